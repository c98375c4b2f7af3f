"""The cosine from which a pair counts as a match."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# A precision that rests on fewer pairs than this says too little.
_MIN_CALLED = 10


def best_threshold(cosines: NDArray[Any], matches: NDArray[Any], precision: float | None) -> float:
    """The threshold with the best F1 or, given a ``precision``, the lowest that reaches it."""
    levels, level = np.unique(-cosines.astype(np.float64), return_inverse=True)
    called, right = np.cumsum(np.bincount(level)), np.cumsum(np.bincount(level, matches))
    if precision is None:
        last = int(np.argmax(right / (called + right[-1])))
    else:
        reached = np.where(called >= min(_MIN_CALLED, right[-1]), right / called, 0)
        if reached.max() < precision:
            raise ValueError(
                f"No threshold reaches a precision of {precision:.1%}; the most is "
                f"{reached.max():.1%}."
            )
        last = np.flatnonzero(reached >= precision)[-1]
    return -float(levels[last : last + 2].mean())  # Halfway to the next cosine.


def held_out_rates(
    cosines: NDArray[Any], matches: NDArray[Any], folds: NDArray[Any], precision: float | None
) -> tuple[float, float]:
    """The precision and recall of thresholds that were each chosen without the pairs they judge."""
    called = np.zeros(len(cosines), dtype=bool)
    for fold in np.unique(folds):
        own = folds == fold
        try:
            called[own] = cosines[own] >= best_threshold(cosines[~own], matches[~own], precision)
        except ValueError:  # Out of reach without this fold, so none of its pairs is called.
            continue
    right = matches[called].sum()
    return float(right / max(called.sum(), 1)), float(right / matches.sum())


def describe_thresholds(
    pairs: dict[str, NDArray[Any]], units: NDArray[Any], precision: float | None
) -> tuple[dict[str, float], str]:
    """The result's threshold with its precision and recall, and sentences that give them."""
    held_out, fields = (pairs["after"], pairs["match"]), {}
    sentences: list[str] = []
    for wanted in dict.fromkeys([None, precision]):
        try:
            threshold = best_threshold(*held_out, wanted)
        except ValueError as error:
            return {}, " ".join([*sentences, str(error)])
        rates = held_out_rates(*held_out, np.unique(units, return_inverse=True)[1] % 5, wanted)
        fields = {"threshold": threshold, "precision": rates[0], "recall": rates[1]}
        aim = "the best F1" if wanted is None else f"a precision of {100 * wanted:g}%"
        sentences.append(
            f"For {aim}, the threshold is a cosine of {threshold:.4f}; on held-out pairs that "
            f"gives a precision of {rates[0]:.1%} and a recall of {rates[1]:.1%}."
        )
    return fields, " ".join(sentences)
