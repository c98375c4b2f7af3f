"""The correlation between pairs' cosines and their gold scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

CORRELATIONS = {"spearman": stats.spearmanr, "pearson": stats.pearsonr}


def correlate_with_gold(cosines: NDArray[Any], gold: NDArray[Any], method: str) -> float:
    if len(gold) < 2:
        raise ValueError(f"A correlation needs at least 2 pairs, got {len(gold)}.")
    if np.ptp(gold) == 0:
        raise ValueError(f"The correlation is undefined: the gold scores are constant, {gold[0]}.")
    # Cosines that should be equal differ by rounding, and its order means nothing.
    if np.ptp(cosines) < 1e-14:
        raise ValueError(
            f"The correlation is undefined: the pairs' cosines are constant, {cosines[0]:.3g}."
        )
    return float(CORRELATIONS[method](cosines, gold).statistic)
