"""IsoScore (Rudman et al. 2022)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiso._core.arrays import Matrix
from skiso._core.moments import Moments, can_be_quick
from skiso._core.vectors import matrix_of


def isoscore(X: Any) -> float:
    """How evenly the variance fills the dimensions, from 0 (one) to 1 (all equally).

    On the covariance's eigenvalues ``l``, Rudman et al.'s (2022) steps reduce to
    ``((sum l)^2 / sum l^2 - 1) / (d - 1)``.

    Its blind spots: it ignores the mean, so a round cloud far from the origin scores 1.
    With n rows even a round cloud scores only about ``n / (n + d)``.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features), or Tokens

    Examples
    --------
    >>> from skiso.metrics import isoscore
    >>> isoscore([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
    0.5
    """
    X = matrix_of(X, min_rows=2)
    return _isoscore(X, quick=can_be_quick(X))


def rough_isoscore(X: Any) -> float:
    """The same to about six digits, with float32 products however few the rows."""
    return _isoscore(matrix_of(X, min_rows=2), quick=True)


def _isoscore(X: Matrix, *, quick: bool) -> float:
    if X.shape[1] < 2:
        raise ValueError("isoscore needs vectors of width 2 or more, got width 1.")
    scatter = Moments.of(X, quick=quick).scatter
    if not scatter.any():
        raise ValueError(f"isoscore is undefined: all {len(X)} rows are identical.")
    return isoscore_of(scatter)


def isoscore_of(scatter: NDArray[np.float64]) -> float:
    # sum l is the trace and sum l^2 the squared Frobenius norm, so no eigenvalue is needed.
    shape = scatter / np.trace(scatter)
    return float(np.clip((1 / np.vdot(shape, shape) - 1) / (len(scatter) - 1), 0, 1))
