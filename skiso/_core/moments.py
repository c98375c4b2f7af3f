"""Weighted count, mean and scatter matrix, which merge exactly."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skiso._core.arrays import Block, Matrix, as_float64, like, namespace, to_numpy, working_dtype
from skiso._core.blocks import BLOCK_VALUES, IN_CACHE, reduce_blocks

Weights: TypeAlias = NDArray[np.float64] | None

MAX_WIDTH = 16_384

# A float32 product is twice as fast as a float64 one. Over this many values its rounding
# errors average out to about 1e-8 of the largest eigenvalue, if no block is taller than this.
_QUICK_VALUES, _QUICK_ROWS = 2**23, 4096


class Moments(NamedTuple):
    """The first two moments of a set of weighted rows, in float64."""

    n_rows: int
    weight: float
    mean: NDArray[np.float64]
    scatter: NDArray[np.float64]  # The sum of w (x - mean)(x - mean)^T.

    @classmethod
    def empty(cls, width: int) -> "Moments":
        return cls(0, 0.0, np.zeros(width), np.zeros((width, width)))

    @classmethod
    def of(cls, X: Matrix, weights: Weights = None, *, quick: bool = False) -> "Moments":
        """The moments of the rows of ``X``. Rows of weight zero are not counted.

        With ``quick``, input that is not float64 is multiplied in float32; see ``can_be_quick``.
        """
        summarise = functools.partial(block_moments, quick=quick)
        return reduce_blocks(summarise, cls.merge, X, weights, scale=block_scale(X.shape[1]))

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


class Spread(NamedTuple):
    """``Moments`` with only the scatter's trace, which takes O(n d) time."""

    weight: float
    mean: NDArray[np.float64]
    trace: float

    @classmethod
    def of(cls, X: Matrix, weights: Weights = None) -> "Spread":
        return reduce_blocks(cls._of_block, cls.merge, X, weights, scale=2 * IN_CACHE)

    @classmethod
    def _of_block(cls, block: Block, weights: Weights) -> "Spread":
        weights = np.ones(len(block)) if weights is None else weights
        origin = as_float64(block[0])
        centred = block - origin
        offset = like(weights / (weights.sum() or 1), centred) @ centred
        centred -= offset
        squares = to_numpy(namespace(block).vecdot(centred, centred))
        return cls(weights.sum(), to_numpy(origin + offset), float(weights @ squares))

    def merge(self, other: "Spread") -> "Spread":
        weight = self.weight + other.weight
        share, shift = other.weight / (weight or 1), other.mean - self.mean
        between = self.weight * share * (shift @ shift)
        return Spread(weight, self.mean + share * shift, self.trace + other.trace + float(between))


def check_width(width: int) -> None:
    if width > MAX_WIDTH:
        raise ValueError(
            f"The vectors have width {width}, and the limit is {MAX_WIDTH}, because a "
            "width x width matrix is needed. Rows must be samples: is the array transposed?"
        )


def can_be_quick(X: Matrix) -> bool:
    return working_dtype(X.dtype) == np.float32 and len(X) * X.shape[1] >= _QUICK_VALUES


def block_moments(block: Block, weights: Weights = None, *, quick: bool = False) -> Moments:
    if weights is not None and not weights.all():
        block, weights = block[np.flatnonzero(weights)], weights[weights > 0]
    if len(block) == 0:
        return Moments.empty(block.shape[1])
    # Centre before the product: embeddings lie far from the origin, and X^T X - n m m^T
    # would cancel their variance away. Starting from a real row leaves equal rows exactly zero.
    origin = block[0] if quick else as_float64(block[0])
    centred = block - origin
    weight = float(len(block) if weights is None else weights.sum())
    shares = np.full(len(block), 1 / weight) if weights is None else weights / weight
    offset = like(shares, centred) @ centred
    centred -= offset
    if weights is not None:
        centred *= like(np.sqrt(shares), centred)[:, np.newaxis]
    scatter = to_numpy(centred.T @ centred).astype(np.float64, copy=False)
    if weights is not None:
        scatter *= weight
    mean = np.add(to_numpy(origin), to_numpy(offset), dtype=np.float64)
    return Moments(len(block), weight, mean, scatter)


def cluster_moments(
    X: Matrix,
    assign: Callable[[Block], NDArray[np.intp]],
    n_clusters: int,
    weights: Weights,
    *,
    quick: bool,
) -> list[Moments]:
    """The moments of each cluster, in one pass. ``assign`` labels a block's rows."""
    summarise = functools.partial(_of_clusters, assign, n_clusters, quick)
    scale = block_scale(X.shape[1]) * min(n_clusters, 4)
    return reduce_blocks(summarise, merge_each, X, weights, scale=scale)


def _of_clusters(
    assign: Callable[[Block], NDArray[np.intp]],
    n_clusters: int,
    quick: bool,
    block: Block,
    weights: Weights,
) -> list[Moments]:
    return moments_by_label(block, assign(block), n_clusters, weights, quick)


def moments_by_label(
    block: Block, labels: NDArray[Any], n_labels: int, weights: Weights = None, quick: bool = False
) -> list[Moments]:
    members = (np.flatnonzero(labels == label) for label in range(n_labels))
    return [
        block_moments(block[rows], None if weights is None else weights[rows], quick=quick)
        for rows in members
    ]


def merge_each(first: list[Moments], second: list[Moments]) -> list[Moments]:
    return list(map(Moments.merge, first, second))


def group_means(X: Matrix, codes: NDArray[np.intp], n_groups: int) -> NDArray[np.float64]:
    """The mean of each group's rows. Rows with the code -1 belong to none."""
    # Blocks of at least n_groups rows keep the time linear when nearly every row is a group.
    scale = max(n_groups * X.shape[1] / BLOCK_VALUES, 1)
    summarise = functools.partial(_group_sums, n_groups)
    sums = reduce_blocks(summarise, operator.add, X, codes, scale=scale)
    return sums / np.maximum(np.bincount(codes[codes >= 0], minlength=n_groups), 1)[:, np.newaxis]


def _group_sums(n_groups: int, block: Block, codes: NDArray[np.intp]) -> NDArray[np.float64]:
    rows = np.flatnonzero(codes >= 0)
    members = sparse.csr_array((np.ones(len(rows)), (codes[rows], rows)), (n_groups, len(block)))
    return members @ to_numpy(block)


def block_scale(width: int) -> float:
    """Blocks about as tall as the rounding allows, since each costs a few width x width sums."""
    check_width(width)
    return _QUICK_ROWS * width / BLOCK_VALUES
