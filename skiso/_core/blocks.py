"""The loops over rows, for arrays, memory maps, tensors and Dask arrays alike.

Every estimator and measure is a kernel on a block of rows, run by one of these loops. They
keep temporary arrays small however tall the input is. They also check each block for NaN
and infinity while it is in the CPU's cache, which saves a pass over memory or a disk.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from skiso._core import dask_chunks
from skiso._core.arrays import Block, Matrix, is_dask, is_tensor, namespace, to_numpy, working_dtype
from skiso._core.finite import checked
from skiso._core.threads import threaded_map

T = TypeVar("T")

BLOCK_VALUES = 2**21
# Scales of a block: for a few thin products it should stay in a core's own cache, and on a
# GPU it must be large enough to hide the cost of launching a kernel.
IN_CACHE, _ON_DEVICE = 1 / 26, 8
# What the threads of a reduction may hold at once, in blocks of scale 1.
_BLOCKS_IN_FLIGHT = 16


def row_blocks(n_rows: int, width: int, *, scale: float = 1) -> Iterator[slice]:
    """Slices that cover ``n_rows`` rows, each holding about ``scale * BLOCK_VALUES`` values."""
    # Thinner blocks than this would starve the matrix products.
    step = max(int(scale * BLOCK_VALUES) // max(width, 1), 64)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def cached_blocks(block: Block, n_rows: int | None = None) -> Iterator[slice]:
    """Slices of a block's rows, or of ``n_rows`` of them, for a kernel of a few thin products."""
    n_rows = len(block) if n_rows is None else n_rows
    return row_blocks(n_rows, block.shape[1], scale=_ON_DEVICE if is_tensor(block) else IN_CACHE)


def map_blocks(
    kernel: Callable[..., Block], X: Matrix, width: int, *, scale: float = 1, first: int = 0
) -> Any:
    """Apply a row-wise ``kernel(block, out=None)`` that returns ``width`` columns.

    The kernel writes into ``out`` if it gets one, and else into a new array like its block.
    The result is of the kind of ``X``, and lazy for Dask. ``first`` numbers the first row.
    """
    if is_dask(X):
        on_chunk = functools.partial(map_blocks, kernel, width=width, scale=scale)
        return dask_chunks.map_chunks(on_chunk, X, width)
    blocks = list(row_blocks(len(X), X.shape[1], scale=_ON_DEVICE if is_tensor(X) else scale))
    if len(blocks) == 1:
        return kernel(_read(X, blocks[0], first))
    if is_tensor(X):  # torch has threads of its own, and its gradients rule out ``out``.
        parts = [kernel(_read(X, rows, first)) for rows in blocks]
        return namespace(parts[0]).concat(parts)
    result = np.empty((len(X), width), dtype=working_dtype(X.dtype))

    def fill(start: int) -> None:
        for rows in blocks[start : start + per_task]:
            kernel(_read(X, rows, first), out=result[rows])

    per_task = max(round(1 / scale), 1)
    with threaded_map(when=len(blocks) > per_task) as each:
        list(each(fill, range(0, len(blocks), per_task)))
    return result


def reduce_blocks(
    summarise: Callable[..., T],
    merge: Callable[[T, T], T],
    X: Matrix,
    *per_row: NDArray[Any] | None,
    scale: float = 1,
    first: int = 0,
) -> T:
    """Merge ``summarise(block, *its part of per_row)`` over all blocks, in row order.

    The summaries must be small and hold NumPy arrays, wherever the blocks are.
    """
    if is_dask(X):
        on_chunk = functools.partial(reduce_blocks, summarise, merge, scale=scale)
        return dask_chunks.reduce_chunks(on_chunk, merge, X, per_row)

    def of_block(rows: slice) -> T:
        own = (None if values is None else values[rows] for values in per_row)
        return summarise(_read(X, rows, first), *own)

    scale = max(scale, 1) if is_tensor(X) else scale
    blocks = list(row_blocks(len(X), X.shape[1], scale=scale)) or [slice(0, 0)]
    is_long = len(blocks) > max(2 / scale, 1) and not is_tensor(X)
    with threaded_map(when=is_long, max_threads=_BLOCKS_IN_FLIGHT / scale) as each:
        return functools.reduce(merge, each(of_block, blocks))


def on_rows(function: Callable[[NDArray[Any]], T], X: Matrix, rows: NDArray[np.intp]) -> T:
    """Call ``function`` on a NumPy copy of a few rows. For Dask, that happens on a worker."""
    call = functools.partial(_call_checked, function, rows)
    return dask_chunks.on_worker(call, X[rows]) if is_dask(X) else call(X[rows])


def _call_checked(function: Callable[[NDArray[Any]], T], rows: NDArray[np.intp], block: Block) -> T:
    return function(checked(to_numpy(block), rows))


def _read(X: Matrix, rows: slice, first: int) -> Block:
    return checked(X[rows], range(first + rows.start, first + rows.stop))
