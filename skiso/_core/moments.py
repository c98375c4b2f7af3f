"""Weighted count, mean and scatter matrix, which merge exactly."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skiso._core.blocks import row_blocks

MAX_WIDTH = 16_384


class Moments(NamedTuple):
    """The first two moments of a set of weighted rows, in float64."""

    n_rows: int
    weight: float
    mean: NDArray[np.float64]
    scatter: NDArray[np.float64]  # The sum of w (x - mean)(x - mean)^T.

    @classmethod
    def empty(cls, width: int) -> "Moments":
        if width > MAX_WIDTH:
            raise ValueError(
                f"The vectors have width {width}, and the limit is {MAX_WIDTH}, because a "
                "width x width matrix is needed. Rows must be samples: is the array transposed?"
            )
        return cls(0, 0.0, np.zeros(width), np.zeros((width, width)))

    @classmethod
    def of(cls, X: NDArray[Any], weights: NDArray[np.float64] | None = None) -> "Moments":
        """The moments of the rows of ``X``. Rows of weight zero are not counted."""
        blocks = (
            _block_moments(X[rows], None if weights is None else weights[rows])
            for rows in row_blocks(*X.shape)
        )
        return functools.reduce(cls.merge, blocks, cls.empty(X.shape[1]))

    def merge(self, other: "Moments") -> "Moments":
        """The moments of both sets together (Chan, Golub and LeVeque's update)."""
        if self.n_rows == 0 or other.n_rows == 0:
            return self if self.n_rows else other
        weight = self.weight + other.weight
        share = other.weight / weight
        shift = other.mean - self.mean
        scatter = np.outer(self.weight * share * shift, shift)
        scatter += self.scatter
        scatter += other.scatter
        return Moments(self.n_rows + other.n_rows, weight, self.mean + share * shift, scatter)

    def covariance(self) -> NDArray[np.float64]:
        """Divided by the total weight, not one less, so that the weights' scale is irrelevant."""
        return self.scatter / self.weight

    def second_moment(self) -> NDArray[np.float64]:
        """The mean of x x^T: the covariance about the origin."""
        return self.covariance() + np.outer(self.mean, self.mean)


def group_moments(
    X: NDArray[Any], groups: NDArray[np.intp], n_groups: int, weights: NDArray[np.float64] | None
) -> list[Moments]:
    """The moments of each group of rows, without copying a whole group."""
    result = []
    for group in range(n_groups):
        members = np.flatnonzero(groups == group)
        moments = Moments.empty(X.shape[1])
        for block in row_blocks(len(members), X.shape[1]):
            rows = members[block]
            moments = moments.merge(
                _block_moments(X[rows], None if weights is None else weights[rows])
            )
        result.append(moments)
    return result


def group_means(X: NDArray[Any], codes: NDArray[np.intp], n_groups: int) -> NDArray[np.float64]:
    """The mean of each group's rows. Rows with the code -1 belong to none."""
    members = np.flatnonzero(codes >= 0)
    shares = 1 / np.bincount(codes[members])[codes[members]]
    averaging = sparse.csc_array((shares, (codes[members], members)), (n_groups, len(X)))
    means = np.zeros((n_groups, X.shape[1]))
    for rows in row_blocks(*X.shape):
        present = np.unique(codes[rows][codes[rows] >= 0])  # There may be as many groups as rows.
        means[present] += averaging[:, rows][present] @ X[rows].astype(np.float64)
    return means


def _block_moments(block: NDArray[Any], weights: NDArray[np.float64] | None) -> Moments:
    if weights is not None and not weights.all():
        block, weights = block[weights > 0], weights[weights > 0]
    if len(block) == 0:
        return Moments.empty(block.shape[1])
    # Centre before the product: embeddings lie far from the origin, and X^T X - n m m^T
    # would cancel their variance away. Starting from a real row leaves equal rows exactly zero.
    origin = block[0].astype(np.float64)
    centred = block - origin
    offset = np.average(centred, axis=0, weights=weights)
    centred -= offset
    if weights is not None:
        centred *= np.sqrt(weights)[:, np.newaxis]
    weight = len(block) if weights is None else weights.sum()
    return Moments(len(block), float(weight), origin + offset, centred.T @ centred)
