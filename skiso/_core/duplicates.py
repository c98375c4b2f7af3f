"""Find equal rows in linear time, without the copy that sorting them would take."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skiso._core.blocks import row_blocks
from skiso._core.pairs import Samples, is_texts
from skiso._core.tokens import Tokens


def row_hashes(X: NDArray[Any]) -> NDArray[np.uint64]:
    """64 bits per row: equal for equal rows, and 0 for zero rows."""
    wide = X.dtype.itemsize >= 8
    n_words = X.shape[1] * (2 if wide else 1)
    multipliers = np.random.default_rng(0).integers(2**64, size=n_words, dtype=np.uint64) | 1
    hashes = np.empty(len(X), dtype=np.uint64)
    for rows in row_blocks(*X.shape):
        # Adding zero turns -0.0 into 0.0.
        words = np.add(X[rows], 0, dtype="f8" if wide else "f4", order="C").view(np.uint32)
        # Small whole numbers differ in their high bits only; fold those into the low ones.
        words ^= words >> 16
        hashes[rows] = words @ multipliers
    return hashes


def identify(samples: Samples) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number the distinct samples in order. Return each row's number, and each one's first row."""
    keys: Any
    if isinstance(samples, Tokens):
        keys = np.array([hashlib.sha256(text.tobytes()).digest() for text in samples], dtype=object)
    else:
        keys = samples if is_texts(samples) else row_hashes(samples)
    codes = pd.factorize(keys)[0]
    return codes, np.unique(codes, return_index=True)[1]
