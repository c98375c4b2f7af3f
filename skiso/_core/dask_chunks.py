"""Run a function of rows in memory on each chunk of a Dask array.

The function is called as ``on_chunk(chunk, ..., first=the number of its first row)``. Dask is
imported only here, and only once the user has passed one of its arrays.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from skiso._core.arrays import working_dtype

T = TypeVar("T")

_FAN_IN = 8


def in_whole_rows(X: Any) -> Any:
    """``X`` with each row in one chunk, and without the empty chunks that filtering leaves."""
    if not hasattr(X, "chunks"):
        raise TypeError(
            f"X is a Dask {type(X).__name__}, but a dask.array is needed. "
            "Use X.to_dask_array(lengths=True)."
        )
    if np.isnan(X.shape).any():
        raise ValueError("The sizes of X's chunks are unknown. Call X.compute_chunk_sizes().")
    if X.ndim != 2 or X.size == 0:
        return X
    return X.rechunk((tuple(size for size in X.chunks[0] if size), -1))


def map_chunks(on_chunk: Callable[..., Any], X: Any, width: int) -> Any:
    import dask

    return X.map_blocks(
        _map_chunk,
        dask.delayed(on_chunk),  # One copy of the fitted arrays in the graph, not one per chunk.
        chunks=(X.chunks[0], (width,)),
        meta=np.empty((0, 0), dtype=working_dtype(X.dtype)),
    )


def reduce_chunks(
    on_chunk: Callable[..., T],
    merge: Callable[[T, T], T],
    X: Any,
    per_row: Sequence[NDArray[Any] | None],
) -> T:
    """A tree of merges on the workers, of which the client receives only the root."""
    import dask

    task = dask.delayed(on_chunk)
    level = []
    for chunk, rows in zip(X.to_delayed().ravel(), _chunk_rows(X), strict=True):
        own = (None if values is None else values[rows] for values in per_row)
        level.append(dask.delayed(_call)(task, chunk, *own, first=rows.start))
    while len(level) > 1:
        groups = (level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN))
        level = [dask.delayed(functools.reduce)(merge, group) for group in groups]
    return level[0].compute()


def on_worker(function: Callable[[NDArray[Any]], T], X: Any) -> T:
    import dask

    return dask.delayed(function)(X).compute()


def _chunk_rows(X: Any) -> Iterator[slice]:
    return itertools.starmap(slice, itertools.pairwise([0, *itertools.accumulate(X.chunks[0])]))


def _call(on_chunk: Callable[..., T], chunk: Any, *per_row: Any, first: int) -> T:
    return on_chunk(np.asarray(chunk), *per_row, first=first)


def _map_chunk(chunk: Any, on_chunk: Callable[..., Any], block_info: Any = None) -> Any:
    return _call(on_chunk, chunk, first=block_info[0]["array-location"][0][0])
