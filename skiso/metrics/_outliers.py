"""Outlier dimensions (Kovaleva et al. 2021)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skiso._core.arrays import Matrix, beside
from skiso._core.moments import Spread, Weights
from skiso._core.params import check_real
from skiso._core.vectors import matrix_of


def outlier_dimensions(X: Any, *, threshold: float = 3.0) -> Any:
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
        The indices, in increasing order. For a tensor, a tensor on its device.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso.metrics import outlier_dimensions
    >>> X = np.random.default_rng(0).normal(size=(100, 50))
    >>> X[:, 7] -= 9
    >>> outlier_dimensions(X).tolist()
    [7]
    """
    check_real("threshold", threshold, minimum=0, strict=True)
    return beside(Entries.of(matrix_of(X)).outliers(threshold), X)


class Entries(NamedTuple):
    """The mean vector, and the standard deviation of all of a matrix's entries."""

    means: NDArray[np.float64]
    deviation: float

    @classmethod
    def of(cls, X: Matrix, weights: Weights = None) -> "Entries":
        return cls.from_spread(Spread.of(X, weights))

    @classmethod
    def from_spread(cls, spread: Spread) -> "Entries":
        weight, means, trace = spread
        return cls(means, float(np.sqrt(trace / (weight * len(means)) + means.var())))

    def outliers(self, threshold: float = 3.0) -> NDArray[np.intp]:
        check_real("threshold", threshold, minimum=0, strict=True)
        return np.flatnonzero(np.abs(self.means - self.means.mean()) > threshold * self.deviation)
