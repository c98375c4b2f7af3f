"""A saved model, as the steps that its queries and its documents go through."""

from pathlib import Path
from typing import Any

import skiso
from skiso._core.delegate import steps_of


def load_sides(path: Path) -> tuple[list[Any], list[Any]]:
    estimator = skiso.load(path)
    return _side(estimator, "query_transformer_"), _side(estimator, "transformer_")


def _side(estimator: Any, name: str) -> list[Any]:
    steps = []
    for step in steps_of(estimator):
        if hasattr(step, "query_transformer_"):
            steps += _side(getattr(step, name), name)
        else:
            steps += steps_of(getattr(step, "pipeline_", step))
    return steps


def takes_texts(steps: list[Any]) -> bool:
    return bool(steps) and isinstance(steps[0], skiso.TextEncoder | skiso.IsotropicEncoder)


def required_languages(steps: list[Any]) -> list[Any]:
    """The languages to choose from, if a step cannot do without labels."""
    for step in steps:
        if isinstance(step, skiso.PerLanguage) and step.on_missing == "raise":
            return step.languages_
        if found := required_languages(steps_of(getattr(step, "transformer_", None))):
            return found
    return []
