"""Principal axes of a covariance matrix, and the linear maps made from them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from skiso._core.arrays import Block, like, namespace

# Relative to the largest eigenvalue. In MiniLM's vectors the direction that LayerNorm
# empties measures 9e-10 after storage as float16, and the smallest real one 7e-5.
NULL_TOLERANCE = 1e-7
# From quick moments, eigenvalues above this share of the largest are good to three digits.
QUICK_FLOOR = 1e-5


class Spectrum(NamedTuple):
    variances: NDArray[np.float64]  # (k,), largest first.
    axes: NDArray[np.float64]  # (k, d), unit rows.

    def rank(self, tolerance: float = NULL_TOLERANCE) -> int:
        """How many of these directions hold more than rounding noise."""
        return int(np.count_nonzero(self.variances > tolerance * self.variances[0]))

    def top(self, n_directions: int | None) -> "Spectrum":
        return Spectrum(self.variances[:n_directions], self.axes[:n_directions])

    def needs_float64(self) -> bool:
        """Whether a direction is neither clearly real nor null, were the moments quick."""
        return self.rank(QUICK_FLOOR) < self.rank()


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


def project_out(mean: NDArray[Any], axes: NDArray[Any], block: Block, out: Block = None) -> Block:
    """Centre the rows and remove their parts along orthonormal (or zero) ``axes``."""
    centred, axes = namespace(block).subtract(block, like(mean, block), out=out), like(axes, block)
    if len(axes):
        centred -= (centred @ axes.T) @ axes
    return centred


def centre_and_multiply(
    mean: NDArray[Any], matrix: NDArray[Any], block: Block, out: Block = None
) -> Block:
    # Folding the mean into a bias would subtract two large products and lose the digits.
    return namespace(block).matmul(block - like(mean, block), like(matrix, block), out=out)
