"""Loops over row blocks, which keep temporary arrays small however tall the input is."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiso._core.dtypes import working_dtype

BLOCK_VALUES = 2**21


def row_blocks(n_rows: int, width: int, *, scale: int = 1) -> Iterator[slice]:
    """Slices that cover ``n_rows`` rows, each holding about ``scale * BLOCK_VALUES`` values."""
    # Thinner blocks than this would starve the matrix products.
    step = max(scale * BLOCK_VALUES // max(width, 1), 64)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def map_blocks(
    kernel: Callable[[NDArray[Any]], NDArray[Any]], X: NDArray[Any], width: int
) -> NDArray[Any]:
    """Apply a row-wise ``kernel`` that returns ``width`` columns, in the working dtype."""
    dtype = working_dtype(X.dtype)
    result = np.empty((len(X), width), dtype=dtype)
    for rows in row_blocks(*X.shape):
        result[rows] = kernel(X[rows].astype(dtype, copy=False))
    return result
