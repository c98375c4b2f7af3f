"""The mean cosine between vectors, and each dimension's part in it."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiso._core.arrays import Block, Matrix, as_float64, beside, namespace, to_numpy
from skiso._core.blocks import IN_CACHE, reduce_blocks
from skiso._core.params import check_flag
from skiso._core.vectors import matrix_of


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
    return float(np.clip(contributions_of(matrix_of(X, min_rows=2)).sum(), -1, 1))


def cosine_contributions(X: Any, *, share: bool = False) -> Any:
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
        For a tensor, a tensor on its device.

    Examples
    --------
    >>> from skiso.metrics import cosine_contributions
    >>> cosine_contributions([[4, 3], [12, 5]]).round(2)
    array([0.74, 0.23])
    """
    check_flag("share", share)
    contributions = contributions_of(matrix_of(X, min_rows=2))
    if share:
        if abs(contributions.sum()) < 1e-12:
            raise ValueError("The mean cosine is 0, so its shares are undefined. Use share=False.")
        contributions /= contributions.sum()
    return beside(contributions, X)


def contributions_of(X: Matrix) -> NDArray[np.float64]:
    sums, squares = reduce_blocks(_unit_sums, operator.add, X, scale=2 * IN_CACHE)
    return (sums**2 - squares) / (len(X) * (len(X) - 1.0))


def direction_of(X: Matrix) -> NDArray[np.float64]:
    """The mean of the unit rows."""
    return reduce_blocks(_unit_sums, operator.add, X, scale=2 * IN_CACHE)[0] / len(X)


def _unit_sums(block: Block) -> NDArray[np.float64]:
    """The column sums of the unit rows, and of their squares."""
    xp, block = namespace(block), as_float64(block)
    squares = block * block
    norms = xp.sum(squares, axis=1)
    inverse = 1 / xp.where(norms > 0, norms, xp.ones_like(norms))
    return to_numpy(xp.stack([xp.sqrt(inverse) @ block, inverse @ squares]))
