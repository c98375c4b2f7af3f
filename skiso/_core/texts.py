"""Validation of texts."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from scipy import sparse


def check_texts(X: Any, *, name: str = "X") -> list[str]:
    """Return the strings of a list, array, Series or one-column frame."""
    if isinstance(X, str | bytes):
        raise TypeError(
            f"{name} is a single string, but a list of texts is expected. "
            "For one text, pass [text]."
        )
    if sparse.issparse(X) or isinstance(X, Mapping | Set) or not isinstance(X, Iterable):
        raise TypeError(f"{name} must be a list of texts, got {type(X).__name__}.")
    shape = getattr(X, "shape", ())
    if len(shape) > 1:
        if shape[1:] != (1,):
            raise ValueError(
                f"{name} must hold one text per row, got shape {tuple(shape)}. Select one "
                "column, or give pairs of texts to PairSimilarity or a pair scorer."
            )
        X = np.asarray(X, dtype=object)[:, 0]
    texts = list(X)
    if not texts:
        raise ValueError(f"{name} is empty; at least one text is required.")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            advice = (
                "Give pairs of texts to PairSimilarity or a pair scorer."
                if isinstance(text, tuple | list)
                else "Drop the row, or use '' for a missing text."
            )
            raise TypeError(f"Row {row} of {name} is {text!r:.60}, not a string. {advice}")
    return [str(text) for text in texts]


def check_words(words: Any, n_rows: int) -> list[str]:
    """Return one string per vector."""
    words = check_texts(words, name="words")
    if len(words) != n_rows:
        raise ValueError(f"Got {n_rows} vectors and {len(words)} words; give one per vector.")
    return words
