"""The mean cosine between vectors, and each dimension's part in it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiso._core.blocks import row_blocks
from skiso._core.params import check_flag
from skiso._core.vectors import unit_rows, vectors_of


def mean_cosine(X: Any) -> float:
    """The mean cosine over all pairs of distinct rows: near 1 in a narrow cone.

    It is exact and takes O(n d) time, since for unit rows ``u`` it equals
    ``(|sum u|^2 - n) / (n (n - 1))``. A zero row has cosine 0 with every other.

    Its blind spot: any centred data scores near 0, however uneven its spread.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features), or Tokens

    Examples
    --------
    >>> from skiso.metrics import mean_cosine
    >>> round(mean_cosine([[1, 0], [2, 0], [0, 3]]), 3)
    0.333
    """
    return float(np.clip(cosine_contributions(X).sum(), -1, 1))


def cosine_contributions(X: Any, *, share: bool = False) -> NDArray[np.float64]:
    """Each dimension's part in the mean cosine (Timkey and van Schijndel 2021).

    A dimension contributes ``x_i y_i / (|x| |y|)`` to a cosine, here averaged exactly over
    all pairs of distinct rows. One that contributes most of it is called rogue.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features), or Tokens
    share : bool, default=False
        If False the values add up to :func:`mean_cosine`. If True they are divided by it
        and add up to 1, which says little when the mean cosine is near 0.

    Returns
    -------
    ndarray of shape (n_features,)

    Examples
    --------
    >>> from skiso.metrics import cosine_contributions
    >>> cosine_contributions([[4, 3, 0], [4, 0, 3]])
    array([0.64, 0.  , 0.  ])
    """
    check_flag("share", share)
    X = vectors_of(X, min_rows=2)
    sums, squares = np.zeros((2, X.shape[1]))
    for rows in row_blocks(*X.shape):
        units = unit_rows(X[rows], np.float64)
        sums += units.sum(axis=0)
        squares += np.einsum("ij,ij->j", units, units)
    contributions = (sums**2 - squares) / (len(X) * (len(X) - 1))
    if not share:
        return contributions
    if abs(contributions.sum()) < 1e-12:
        raise ValueError("The mean cosine is 0, so shares of it are undefined. Use share=False.")
    return contributions / contributions.sum()
