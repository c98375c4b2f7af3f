"""The kinds of array that hold vectors, and the precision in which each is computed."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from array_api_compat import array_namespace, is_torch_array
from numpy.typing import NDArray

# Rows in memory: a NumPy array or a torch tensor. Kernels use only what the two share.
Block: TypeAlias = Any
# Whatever the loops in ``blocks`` can read: a Block, a Subset or a Dask array.
Matrix: TypeAlias = Any


@dataclass(frozen=True)
class Subset:
    """``X[rows]`` without the copy: rows are fetched when a block of them is read."""

    X: Block
    rows: NDArray[np.intp]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.X.shape[1]

    @property
    def dtype(self) -> Any:
        return self.X.dtype

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: slice | NDArray[Any]) -> Block:
        return self.X[self.rows[key]]


@dataclass(frozen=True)
class Stack:
    """``np.concatenate([head, tail])`` without the copy, for a tail such as a mapped corpus."""

    head: Any
    tail: NDArray[Any]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.tail.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.promote_types(working_dtype(self.head.dtype), working_dtype(self.tail.dtype))

    def __len__(self) -> int:
        return len(self.head) + len(self.tail)

    def __getitem__(self, key: slice | NDArray[np.intp]) -> NDArray[Any]:
        rows = np.arange(*key.indices(len(self))) if isinstance(key, slice) else key
        in_head = rows < len(self.head)
        if not in_head.any():
            return self.tail[rows - len(self.head)].astype(self.dtype, copy=False)
        result = np.empty((len(rows), self.shape[1]), self.dtype)
        result[in_head] = self.head[rows[in_head]]
        result[~in_head] = self.tail[rows[~in_head] - len(self.head)]
        return result


def subset(X: Matrix, mask: NDArray[np.bool_]) -> Matrix:
    rows = np.flatnonzero(mask)
    return X[rows] if is_dask(X) else Subset(X, rows)


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def is_tensor(X: Any) -> bool:
    return bool(is_torch_array(X.X if isinstance(X, Subset) else X))


def namespace(block: Block) -> Any:
    """The array API functions for ``block``."""
    return np if isinstance(block, np.ndarray) else array_namespace(block)


def working_dtype(dtype: Any) -> np.dtype[Any]:
    """The dtype in which input of NumPy's or torch's ``dtype`` is computed and returned.

    float64 is kept. Everything else, quantized integers and half precision included,
    becomes float32, so that products neither wrap around nor overflow.
    """
    is_float = dtype.kind == "f" if isinstance(dtype, np.dtype) else dtype.is_floating_point
    return np.dtype(np.float64 if is_float and dtype.itemsize >= 8 else np.float32)


def as_working(block: Block) -> Block:
    xp = namespace(block)
    dtype = xp.float64 if working_dtype(block.dtype).itemsize == 8 else xp.float32
    return block if block.dtype == dtype else xp.astype(block, dtype)


def as_float64(block: Block) -> Block:
    xp = namespace(block)
    return xp.astype(block, xp.float64, copy=False)


def like(values: NDArray[Any], block: Block) -> Block:
    """Fitted NumPy ``values`` in the dtype of ``block`` and on its device."""
    if isinstance(block, np.ndarray):
        return values.astype(block.dtype, copy=False)
    return namespace(block).asarray(values, dtype=block.dtype, device=block.device, copy=True)


def beside(result: NDArray[Any], X: Any) -> Any:
    """A measure's array, as a tensor on the device of ``X`` if that is a tensor."""
    return namespace(X).asarray(result, device=X.device) if is_torch_array(X) else result


def to_numpy(block: Block) -> NDArray[Any]:
    """A NumPy array as it is, or a tensor on the CPU in its working dtype."""
    return block if isinstance(block, np.ndarray) else as_working(block.detach()).cpu().numpy()
