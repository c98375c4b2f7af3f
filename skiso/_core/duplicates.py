"""Find equal and nearly equal rows in about linear time, without a copy of them."""

import hashlib
import operator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from skiso._core.arrays import Block, Matrix, to_numpy
from skiso._core.blocks import reduce_blocks, row_blocks
from skiso._core.links import Rows
from skiso._core.moments import Spread
from skiso._core.pairs import Samples, is_texts
from skiso._core.tokens import Tokens

# Rows are copies if they are nearer than this share of the usual length of a row, and of the
# usual distance between two. Storage in bfloat16 moves a row by 0.002 of its length.
_OF_LENGTH, _OF_DISTANCE = 0.02, 0.1
_SKETCH_WIDTH = 12


def row_hashes(X: Matrix) -> NDArray[np.uint64]:
    """64 bits per row: equal for equal rows, and 0 for zero rows."""
    return np.concatenate(reduce_blocks(_hash_block, operator.add, X))


def _hash_block(block: Block) -> list[NDArray[np.uint64]]:
    # Adding zero turns -0.0 into 0.0.
    words = np.add(to_numpy(block), 0, order="C").view(np.uint32)
    # Small whole numbers differ in their high bits only; fold those into the low ones.
    words ^= words >> 16
    multipliers = np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64)
    return [np.einsum("ij,j->i", words, multipliers | 1)]


def identify(samples: Samples) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number the distinct samples in order. Return each row's number, and each one's first row."""
    keys: Any
    if isinstance(samples, Tokens):
        keys = np.array([hashlib.sha256(text.tobytes()).digest() for text in samples], dtype=object)
    else:
        keys = samples if is_texts(samples) else row_hashes(samples)
    codes = pd.factorize(keys)[0]
    return codes, np.unique(codes, return_index=True)[1]


def identify_near(X: Matrix) -> Rows:
    """Number the rows so that those which differ only by rounding noise share a number."""
    (n_rows, width), spread = X.shape, Spread.of(X)
    variance = spread.trace / n_rows
    length, distance = np.sqrt([variance + spread.mean @ spread.mean, 2 * variance])
    radius = min(_OF_LENGTH * length, _OF_DISTANCE * distance)
    codes = pd.factorize(row_hashes(X))[0]
    if width < 3 or radius == 0:  # On a line or in a plane, distinct rows come as close.
        return codes
    # A few random directions shrink all distances about alike, and a tree can search so few.
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(width, min(width, _SKETCH_WIDTH))))[0]
    sketch = np.concatenate([(X[rows] - spread.mean) @ axes for rows in row_blocks(n_rows, width)])
    reach = 1.5 * radius * np.sqrt(axes.shape[1] / width)
    while True:  # Until no group has a copy outside it. Large groups take a few rounds.
        heads = np.unique(codes, return_index=True)[1]
        near = KDTree(sketch[heads]).query(sketch[heads], k=4, distance_upper_bound=reach)[1]
        first, place = np.nonzero((near < len(heads)) & (near != np.arange(len(heads))[:, None]))
        second, is_copy = near[first, place], np.zeros(len(first), dtype=bool)
        for rows in row_blocks(len(first), width):
            gaps = X[heads[first[rows]]].astype(np.float64) - X[heads[second[rows]]]
            is_copy[rows] = np.linalg.norm(gaps, axis=1) <= radius
        if not is_copy.any():
            return codes
        codes = pd.factorize(connect(first[is_copy], second[is_copy], len(heads))[codes])[0]


def first_alike(codes: NDArray[Any]) -> Rows:
    """For each item, the position of the first with its code."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first[inverse]


def connect(first: Rows, second: Rows, size: int) -> Rows:
    """Number ``size`` items so that ``first[i]`` and ``second[i]`` always share a number."""
    edges = sparse.coo_array((np.ones(len(first)), (first, second)), (size, size))
    return connected_components(edges, directed=False)[1].astype(np.intp)
