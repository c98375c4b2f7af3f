"""Refuse NaN, infinity and values whose products would overflow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiso._core.arrays import Block, as_working, namespace, to_numpy


def checked(block: Block, rows: Sequence[int] | NDArray[Any], name: str = "X") -> Block:
    """Return ``block`` in its working dtype. An error names a row by its number in ``rows``."""
    block = as_working(block)
    xp = namespace(block)
    # One fast pass: a sum of squares is finite only if no later product can overflow.
    flat = block.reshape(-1)
    if xp.isfinite(xp.vdot(flat, flat)):
        return block
    block = to_numpy(block)
    invalid = np.argwhere(~np.isfinite(block))
    row, column = invalid[0] if len(invalid) else divmod(np.abs(block).argmax(), block.shape[1])
    value = block[row, column]
    if np.isfinite(value):
        found = f"{value:.3g}, too large to square in {block.dtype},"
    else:
        found = "NaN" if np.isnan(value) else "infinity"
    raise ValueError(f"{name} contains {found} in row {rows[row]}, column {column}.")
