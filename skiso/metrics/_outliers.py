"""Outlier dimensions (Kovaleva et al. 2021)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skiso._core.blocks import row_blocks
from skiso._core.params import check_real
from skiso._core.vectors import vectors_of


def outlier_dimensions(X: Any, *, threshold: float = 3.0) -> NDArray[np.intp]:
    """The dimensions whose mean lies far from the mean of all entries of ``X``.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features), or Tokens
    threshold : float, default=3.0
        How far, in standard deviations of all entries of ``X``. The deviation of the mean
        vector alone is much smaller, and would find outliers in any model.

    Returns
    -------
    ndarray of int
        The indices, in increasing order.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso.metrics import outlier_dimensions
    >>> X = np.random.default_rng(0).normal(size=(100, 50))
    >>> X[:, 7] -= 9
    >>> outlier_dimensions(X).tolist()
    [7]
    """
    return Entries.of(vectors_of(X)).outliers(threshold)


class Entries(NamedTuple):
    """The mean vector, and the standard deviation of all of a matrix's entries."""

    means: NDArray[np.float64]
    deviation: float

    @classmethod
    def of(cls, X: NDArray[Any], weights: NDArray[np.float64] | None = None) -> "Entries":
        shares = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
        means, variance = np.zeros(X.shape[1]), 0.0
        for rows in row_blocks(*X.shape):
            means += shares[rows] @ X[rows]
        for rows in row_blocks(*X.shape):
            centred = X[rows] - means.mean()
            variance += shares[rows] @ np.einsum("ij,ij->i", centred, centred) / X.shape[1]
        return cls(means, float(np.sqrt(variance)))

    def outliers(self, threshold: float = 3.0) -> NDArray[np.intp]:
        check_real("threshold", threshold, minimum=0, strict=True)
        return np.flatnonzero(np.abs(self.means - self.means.mean()) > threshold * self.deviation)
