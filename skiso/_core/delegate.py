"""Fit and apply a user's transformer, handing ``language`` to the steps that take it.

This works whether or not the user has turned on scikit-learn's metadata routing. Inner
steps also give arrays, whatever output container is set globally.
"""

import contextlib
from collections.abc import Iterator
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


def fit_copy(
    transformer: Any,
    X: Any,
    language: Language = None,
    *,
    name: str = "transformer",
    **fit_params: Any,
) -> Any:
    """Return a fitted clone of ``transformer``, or None if it stands for no change."""
    if is_identity(transformer):
        return None
    if isinstance(transformer, type) or not (
        hasattr(transformer, "fit") and hasattr(transformer, "transform")
    ):
        raise TypeError(
            f"{name} must be an instance with fit and transform, None or 'passthrough', "
            f"got {transformer!r}."
        )
    fitted = clone(transformer)
    _fit(fitted, X, language, fit_params)
    return fitted


def apply(transformer: Any, X: Any, language: Language = None) -> Any:
    """Transform ``X`` with a fitted transformer or pipeline."""
    for step in steps_of(transformer):
        with _offering(step, "transform", language) as metadata:
            X = step.transform(X, **metadata)
    return X


def _fit(estimator: Any, X: Any, language: Language, fit_params: dict[str, Any]) -> None:
    if isinstance(estimator, Pipeline) and (language is not None or fit_params):
        steps = [step for _, step in estimator.steps if not is_identity(step)]
        for position, step in enumerate(steps, start=1):
            _fit(step, X, language, fit_params)
            if position < len(steps):
                X = apply(step, X, language)
    else:
        with _offering(estimator, "fit", language) as metadata:
            estimator.fit(X, None, **metadata, **fit_params)


@contextlib.contextmanager
def _offering(estimator: Any, method: str, language: Language) -> Iterator[dict[str, Any]]:
    """The keyword arguments for ``method``, under settings in which they reach their user."""
    wanted = language is not None and bool(
        get_routing_for_object(estimator).consumes(method, ["language"])
    )
    with config_context(transform_output="default", enable_metadata_routing=wanted or None):
        yield {"language": language} if wanted else {}
