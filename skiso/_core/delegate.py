"""Fit and apply a user's transformer, handing metadata to the steps that request it.

This works whether or not the user has turned on scikit-learn's metadata routing. Inner
steps also give arrays, whatever output container is set globally.
"""

from typing import Any

from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from skiso._core.labels import Language


def is_identity(transformer: Any) -> bool:
    return transformer is None or (isinstance(transformer, str) and transformer == "passthrough")


def steps_of(estimator: Any) -> list[Any]:
    """The estimators that data passes through, looking inside pipelines and wrappers."""
    if is_identity(estimator):
        return []
    if isinstance(estimator, FrozenEstimator):
        return steps_of(estimator.estimator)
    if isinstance(estimator, Pipeline):
        return [inner for _, step in estimator.steps for inner in steps_of(step)]
    if hasattr(estimator, "best_estimator_"):
        return steps_of(estimator.best_estimator_)
    return [estimator]


def chain(steps: list[Any]) -> Pipeline | None:
    """Fitted steps as one transformer."""
    return Pipeline([(str(index), step) for index, step in enumerate(steps)]) if steps else None


def check_transformer(transformer: Any, name: str) -> None:
    is_instance = not isinstance(transformer, type)
    can_transform = hasattr(transformer, "fit") and hasattr(transformer, "transform")
    if not (is_identity(transformer) or (is_instance and can_transform)):
        raise TypeError(
            f"{name} must be an instance with fit and transform, None or 'passthrough', "
            f"got {transformer!r}."
        )


def fit_copy(transformer: Any, X: Any, language: Language = None, **metadata: Any) -> Any:
    """Return a fitted clone of ``transformer``, or None if it stands for no change."""
    if is_identity(transformer):
        return None
    check_transformer(transformer, "transformer")
    fitted = clone(transformer)
    _fit(fitted, X, {"language": language, **metadata})
    return fitted


def apply(transformer: Any, X: Any, language: Language = None, **metadata: Any) -> Any:
    """Transform ``X`` with a fitted transformer or pipeline."""
    for step in steps_of(transformer):
        X = _call(step, "transform", (X,), {"language": language, **metadata})
    return X


def _fit(estimator: Any, X: Any, metadata: dict[str, Any]) -> None:
    if isinstance(estimator, Pipeline) and metadata["language"] is not None:
        # Step by step, because a frozen step hides its requests from the pipeline's routing.
        steps = [step for _, step in estimator.steps if not is_identity(step)]
        for position, step in enumerate(steps, start=1):
            _fit(step, X, metadata)
            if position < len(steps):
                X = apply(step, X, **metadata)
    else:
        _call(estimator, "fit", (X, None), metadata)


def _call(estimator: Any, method: str, arguments: tuple[Any, ...], offered: dict[str, Any]) -> Any:
    names = [name for name, value in offered.items() if value is not None]
    wanted = get_routing_for_object(estimator).consumes(method, names) if names else []
    with config_context(transform_output="default", enable_metadata_routing=bool(wanted) or None):
        return getattr(estimator, method)(*arguments, **{name: offered[name] for name in wanted})
