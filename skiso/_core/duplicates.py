"""Find equal rows in linear time, without the copy that sorting them would take."""

import hashlib
import operator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skiso._core.arrays import Block, Matrix, to_numpy
from skiso._core.blocks import reduce_blocks
from skiso._core.links import Rows
from skiso._core.pairs import Samples, is_texts
from skiso._core.tokens import Tokens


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


def connect(first: Rows, second: Rows, size: int) -> Rows:
    """Number ``size`` items so that ``first[i]`` and ``second[i]`` always share a number."""
    edges = sparse.coo_array((np.ones(len(first)), (first, second)), (size, size))
    return connected_components(edges, directed=False)[1].astype(np.intp)
