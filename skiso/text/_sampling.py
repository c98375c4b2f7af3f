"""Draw texts up to a budget, fairly among languages."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from skiso._core.labels import Language


def draw_texts(
    lengths: NDArray[np.intp], labels: Language, budget: int, random_state: Any
) -> NDArray[np.intp]:
    """Random rows, in order, whose lengths add up to at most ``budget``.

    The languages get equal shares, and what a small one cannot use goes to the others.
    Each keeps at least one text, even if that passes the budget.
    """
    order = check_random_state(random_state).permutation(np.flatnonzero(lengths))
    codes = np.zeros(len(order)) if labels is None else pd.factorize(labels[order])[0]
    # A text's turn comes when its language has used this much, so that they advance together.
    used_before = pd.Series(lengths[order]).groupby(codes).cumsum().to_numpy() - lengths[order]
    turns = np.argsort(used_before, kind="stable")
    fits = np.cumsum(lengths[order[turns]]) <= budget
    return np.sort(order[turns[fits | (used_before[turns] == 0)]])
