"""The scatter of what differs between rows that belong together, and the map that damps it.

Neighbours, classes, matching pairs and repeated words all say which rows belong together.
With ``S`` the scatter of their differences, the map is ``(S + r * mean eigenvalue)^(-1/2)``.
"""

import functools
import operator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skiso._core.arrays import Block, Matrix, to_numpy
from skiso._core.blocks import reduce_blocks, row_blocks
from skiso._core.links import Floats, Links, Rows
from skiso._core.moments import block_scale, group_means
from skiso._core.spectrum import spectrum


def inverse_root(scatter: Floats, regularization: float, power: float = 1 / 2) -> Floats:
    variances, axes = spectrum(scatter)
    return axes.T / (variances + regularization * variances.mean()) ** power @ axes


def damping(scatter: Floats, regularization: float, power: float = 1 / 2) -> Floats:
    """``inverse_root``, at the scale that leaves an average direction about as long as it was.

    Where nothing differs, nothing is damped.
    """
    if (trace := np.trace(scatter)) <= 0:
        return np.eye(len(scatter))
    unit = scatter * len(scatter) / trace
    return inverse_root(unit, regularization, power) * (1 + regularization) ** power


def narrowed(matrix: Floats, covariance: Floats, width: int | None) -> Floats:
    """The map, and then the ``width`` directions in which its output varies most."""
    if width is None:
        return matrix
    return matrix @ spectrum(matrix.T @ covariance @ matrix, top=width).axes.T


def scatter_within(X: Matrix, codes: Rows) -> Floats:
    """The scatter of rows about the means of their groups. The code -1 belongs to none."""
    means = group_means(X, codes, max(codes.max() + 1, 1))
    summarise = functools.partial(_about_means, means)
    return reduce_blocks(summarise, operator.add, X, codes, scale=block_scale(X.shape[1]))


def _about_means(means: Floats, block: Block, codes: Rows) -> Floats:
    deviations = to_numpy(block)[codes >= 0] - means[codes[codes >= 0]]
    return deviations.T @ deviations


def scatter_between(first: Matrix, second: Matrix, links: Links) -> Floats:
    """The sum of ``grade * (a - b)(a - b)^T`` over links from rows ``a`` to rows ``b``.

    Multiplied out, it costs a product per row and not per link. Rows should be centred.
    """
    width = first.shape[1]
    scatter, links = np.zeros((width, width)), links.take(np.argsort(links.query, kind="stable"))
    for part in row_blocks(len(links.query), 1, scale=_links_per_block(links, width)):
        own = links.take(part)
        (rows, row), (columns, column) = (np.unique(end, return_inverse=True) for end in own[:2])
        a, b = first[rows].astype(np.float64), second[columns].astype(np.float64)
        weights = sparse.csr_array((own.grade, (row, column)))
        cross = a.T @ (weights @ b)
        scatter += _weighted(a, weights.sum(axis=1)) + _weighted(b, weights.sum(axis=0))
        scatter -= cross + cross.T
    return scatter


def _links_per_block(links: Links, width: int) -> float:
    """As a scale for ``row_blocks``: enough links to reach a block's worth of distinct rows."""
    n_rows = max(len(np.unique(end)) for end in links[:2])
    return 2 * len(links.query) / max(n_rows, 1) / width


def _weighted(X: Floats, weights: NDArray[np.float64]) -> Floats:
    scaled = X * np.sqrt(weights)[:, np.newaxis]
    return scaled.T @ scaled
