"""Look inside composed estimators, and fit and apply them with the metadata that they request.

This works whether or not the user has turned on scikit-learn's metadata routing. Inner
steps also give arrays, whatever output container is set globally.
"""

from typing import Any, Literal, NamedTuple, Self, TypeAlias

from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted

from skiso._core.labels import Language
from skiso._core.vectors import check_vectors

Side: TypeAlias = Literal["query", "document"]
Step: TypeAlias = BaseEstimator | None  # None changes nothing.


class Wrapper:
    """An estimator whose fit makes other estimators, which then do its work."""

    def _inner(self, side: Side) -> Step:
        raise NotImplementedError


class Sides(NamedTuple):
    """A fitted map: what queries go through, and what all else does. Usually they are one."""

    query: Step
    document: Step

    @classmethod
    def of(cls, fitted: Step) -> Self:
        query, document = (steps_of(fitted, side) for side in ("query", "document"))
        return cls(fitted, fitted) if query == document else cls(chain(query), chain(document))

    @property
    def differ(self) -> bool:
        return self.query is not self.document

    def then(self, other: "Sides") -> "Sides":
        query, document = (chain([*own_steps(a), *own_steps(b)]) for a, b in zip(self, other))  # noqa: B905
        return Sides(query if self.differ or other.differ else document, document)


def is_identity(transformer: object) -> bool:
    return transformer is None or (isinstance(transformer, str) and transformer == "passthrough")


def steps_of(estimator: Step, side: Side | None = None) -> list[BaseEstimator]:
    """The estimators that data passes through, inside scikit-learn's containers.

    Given a ``side``, it also opens skiso's wrappers, which must be fitted.
    """
    if estimator is None or is_identity(estimator):
        return []
    if isinstance(estimator, Pipeline):
        inner = [step for _, step in estimator.steps]
    elif isinstance(estimator, FrozenEstimator):
        inner = [estimator.estimator]
    elif hasattr(estimator, "best_estimator_"):
        inner = [estimator.best_estimator_]
    elif side is not None and isinstance(estimator, Wrapper):
        check_is_fitted(estimator)
        inner = [estimator._inner(side)]
    else:
        return [estimator]
    return [step for own in inner for step in steps_of(own, side)]


def chain(steps: list[Any]) -> Step:
    """Steps as one transformer, named as ``make_pipeline`` would."""
    if len(steps) < 2:
        return steps[0] if steps else None
    return make_pipeline(*steps)


def own_steps(transformer: Step) -> list[Any]:
    """A pipeline's steps as they stand in it, so that frozen ones stay frozen."""
    steps = getattr(transformer, "steps", [(None, transformer)])
    return [step for _, step in steps if not is_identity(step)]


def check_transformer(transformer: object, name: str) -> None:
    is_instance = not isinstance(transformer, type)
    can_transform = hasattr(transformer, "fit") and hasattr(transformer, "transform")
    if not (is_identity(transformer) or (is_instance and can_transform)):
        raise TypeError(
            f"{name} must be an instance with fit and transform, None or 'passthrough', "
            f"got {transformer!r}."
        )


def fit_copy(
    transformer: Step, X: Any, language: Language = None, *, y: Any = None, **metadata: Any
) -> Step:
    """Return a fitted clone of ``transformer``, or None if it stands for no change."""
    if is_identity(transformer):
        return None
    check_transformer(transformer, "transformer")
    fitted = clone(transformer)
    _fit(fitted, X, y, {"language": language, **metadata})
    return fitted


def apply(transformer: Step, X: Any, language: Language = None, **metadata: Any) -> Any:
    """Transform ``X`` with a fitted transformer or pipeline."""
    for step in steps_of(transformer):
        X = _call(step, "transform", (X,), {"language": language, **metadata})
    return X


def embed(transformer: Step, samples: Any, language: Language = None) -> NDArray[Any]:
    """``apply``, where the result must be one finite vector per sample."""
    name = "X" if transformer is None else "The transformer's output"
    vectors = check_vectors(apply(transformer, samples, language), name=name)
    if len(vectors) != len(samples):
        raise ValueError(f"The transformer returned {len(vectors)} rows for {len(samples)}.")
    return vectors


def check_same_width(queries: NDArray[Any], documents: NDArray[Any]) -> None:
    if queries.shape[1] != documents.shape[1]:
        raise ValueError(
            f"query_transformer gives width {queries.shape[1]} and transformer "
            f"{documents.shape[1]}; a cosine needs them equal."
        )


def _fit(estimator: BaseEstimator, X: Any, y: Any, metadata: dict[str, Any]) -> None:
    if isinstance(estimator, Pipeline) and metadata["language"] is not None:
        # Step by step, because a frozen step hides its requests from the pipeline's routing.
        steps = own_steps(estimator)
        for position, step in enumerate(steps, start=1):
            _fit(step, X, y, metadata)
            if position < len(steps):
                X = apply(step, X, **metadata)
    else:
        _call(estimator, "fit", (X, y), metadata)


def _call(step: BaseEstimator, method: str, given: tuple[Any, ...], offered: dict[str, Any]) -> Any:
    names = [name for name, value in offered.items() if value is not None]
    wanted = get_routing_for_object(step).consumes(method, names) if names else []
    with config_context(transform_output="default", enable_metadata_routing=bool(wanted) or None):
        return getattr(step, method)(*given, **{name: offered[name] for name in wanted})
