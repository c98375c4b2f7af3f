"""Principal axes of a covariance matrix, and projecting them out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

# Relative to the largest eigenvalue. In MiniLM's vectors the direction that LayerNorm
# empties measures 9e-10 after storage as float16, and the smallest real one 7e-5.
NULL_TOLERANCE = 1e-7


class Spectrum(NamedTuple):
    variances: NDArray[np.float64]  # (k,), largest first.
    axes: NDArray[np.float64]  # (k, d), unit rows.

    def rank(self, tolerance: float = NULL_TOLERANCE) -> int:
        """How many of these directions hold more than rounding noise."""
        return int(np.count_nonzero(self.variances > tolerance * self.variances[0]))


def spectrum(covariance: NDArray[np.float64], top: int | None = None) -> Spectrum:
    """The ``top`` eigenpairs of a symmetric matrix, or all of them."""
    width = len(covariance)
    if top is None or top > width // 8:
        values, vectors = np.linalg.eigh(covariance)
    else:
        values, vectors = linalg.eigh(covariance, subset_by_index=(width - top, width - 1))
        if len(values) < top:  # LAPACK's partial solver can lose repeated eigenvalues.
            values, vectors = np.linalg.eigh(covariance)
    axes = vectors.T[::-1][:top]
    # An eigenvector's sign is arbitrary. Fix it, so that equal data gives equal output.
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return Spectrum(np.maximum(values[::-1][:top], 0), axes * signs[:, np.newaxis])


def eigenvalues(covariance: NDArray[np.float64]) -> NDArray[np.float64]:
    """All eigenvalues, largest first."""
    return np.maximum(np.linalg.eigvalsh(covariance)[::-1], 0)


def project_out(X: NDArray[Any], mean: NDArray[Any], axes: NDArray[Any]) -> NDArray[Any]:
    """Centre the rows and remove their parts along orthonormal (or zero) ``axes``."""
    centred = X - mean.astype(X.dtype, copy=False)
    axes = axes.astype(X.dtype, copy=False)
    centred -= (centred @ axes.T) @ axes
    return centred
