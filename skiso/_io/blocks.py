"""The body of a table, some thousands of rows at a time."""

import contextlib
import functools
import itertools
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skiso._io.columns import Columns
from skiso._io.header import TOTALS
from skiso._io.rows import Options, Row, Table, is_blank, open_text, peek

_ROWS = 2048
_CELLS_FOR_PANDAS = 2**22


class Block(NamedTuple):
    """Some rows, from which to take one column's cells, or those of many as a grid."""

    numbers: NDArray[Any]
    column: Callable[[int], Any]
    grid: Callable[[list[int]], Any]


def blocks_of(
    path: Path, table: Table, rows: Iterator[Row], columns: Columns, options: Options
) -> Iterator[Block]:
    n_read = 0
    if table.blocks is not None:
        for own in table.blocks:
            numbers = np.arange(n_read, n_read := n_read + len(own[0])) + 1
            yield Block(numbers, own.__getitem__, functools.partial(_stacked, own))
        return
    top, rows = peek(rows, 100)
    if table.separator and len(columns.roles.get("vector", ())) > 1 and path.is_file():
        # Where pandas meets something unusual, the rows take over, and read it or name it.
        with contextlib.suppress(ValueError):
            for block in _by_pandas(path, table, top, columns, options):
                n_read += len(block.numbers)
                yield block
            return
    rows = itertools.islice(rows, n_read, None)
    while batch := list(itertools.islice(rows, _ROWS)):
        yield _of_rows(batch)


def without_empty(block: Block, columns: Columns, kind: str) -> tuple[Block, list[int]]:
    """The block less its pairs with an empty side or its rows with no vector, and their numbers."""
    roles = {"pairs": ["first", "second"], "vectors": ["vector"]}.get(kind, [])
    is_empty = np.zeros(len(block.numbers), dtype=bool)
    for own in (block.column(columns.roles[role][0]) for role in roles):
        if isinstance(own, list):
            is_empty |= list(map(is_blank, own))
    if not is_empty.any():
        return block, []
    every = zip(*map(block.column, range(len(columns.names))), strict=True)
    rows = [Row(number, list(own)) for number, own in zip(block.numbers, every, strict=True)]
    if kind == "vectors":  # A single missing value is an error of its own.
        is_empty &= [all(is_blank(row.cells[i]) for i in columns.roles["vector"]) for row in rows]
    return _of_rows(list(itertools.compress(rows, ~is_empty))), block.numbers[is_empty].tolist()


def _by_pandas(
    path: Path, table: Table, top: list[Row], columns: Columns, options: Options
) -> Iterator[Block]:
    """A column per dimension, for as long as the file is plain CSV."""
    dimensions = columns.roles["vector"]
    others = sorted(set(range(table.width)).difference(dimensions))
    needed = [i for role in ("id", "language", "group") for i in columns.roles.get(role, ())]
    unusual = TOTALS.union(table.names or ()) - {""}
    with contextlib.ExitStack() as stack:
        with warnings.catch_warnings(action="ignore"):  # The encoding has been reported.
            file = stack.enter_context(open_text(path, options.encoding))
        for _ in range(top[0].number - 1):
            file.readline()
        for frame in pd.read_csv(
            file,
            sep=str(table.separator),
            header=None,
            dtype=dict.fromkeys(others, object),
            na_filter=False,
            low_memory=False,
            chunksize=_CELLS_FOR_PANDAS // table.width + len(top),
        ):
            if frame.shape[1] != table.width:
                raise ValueError
            grid, texts = frame[dimensions].to_numpy(), {i: frame[i].tolist() for i in others}
            is_plain = grid.dtype.kind in "fi" and -3e38 < grid.min() <= grid.max() < 3e38
            for i, own in texts.items():
                is_plain &= not any("\n" in text or text in unusual for text in own)
                is_plain &= not (i in needed and any(map(is_blank, own)))
                is_plain &= frame.index[0] > 0 or own[: len(top)] == [row.cells[i] for row in top]
            if not is_plain:
                raise ValueError
            lines = frame.index.to_numpy() + top[0].number
            yield _of_grid(lines, texts, grid.astype(np.float32, order="C"))


def _of_grid(numbers: NDArray[Any], others: dict[int, Any], grid: NDArray[Any]) -> Block:
    return Block(numbers, others.get, lambda _: grid)


def _stacked(columns: list[Any], chosen: list[int]) -> NDArray[Any]:
    return np.ascontiguousarray(np.array([columns[i] for i in chosen]).T)


def _of_rows(rows: list[Row]) -> Block:
    def grid(chosen: list[int]) -> list[Any]:
        return [[row.cells[i] for i in chosen] for row in rows]

    numbers = np.array([row.number for row in rows])
    return Block(numbers, lambda column: [row.cells[column] for row in rows], grid)
