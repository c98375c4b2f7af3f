"""Notice when scoring would guess languages that the caller probably meant to pass."""

import warnings
from typing import Any

from skiso._core.delegate import steps_of
from skiso.transforms import PerLanguage


def warn_if_guessing(estimator: Any, language: Any) -> None:
    """With metadata routing off, ``cross_validate`` gives ``language`` to ``fit`` alone."""
    if language is None and _guesses(estimator):
        warnings.warn(
            "Scoring got no language=, so each row's language is guessed. In cross_validate "
            "or a search, call sklearn.set_config(enable_metadata_routing=True) first. To "
            "score the guessing itself, pass a None for each row.",
            stacklevel=3,
        )


def _guesses(estimator: Any) -> bool:
    for step in steps_of(estimator):
        if isinstance(step, PerLanguage):
            if step.on_missing == "nearest" and len(getattr(step, "languages_", [])) > 1:
                return True
        elif any(
            _guesses(getattr(step, inner, None))
            for inner in ("transformer_", "query_transformer_", "pipeline_")
        ):
            return True
    return False
