"""Write vectors a batch at a time, atomically, in the format that the suffix names."""

import contextlib
import csv
import itertools
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skiso._core.atomic import check_destination, replacing
from skiso._core.extras import require
from skiso._io.cells import is_number
from skiso._io.rows import peek

# Vectors (n, width) or pairs (n, 2, width), and their ids if there are any.
Batch: TypeAlias = tuple[NDArray[Any], NDArray[np.object_] | None]


def write_vectors(path: Path, batches: Iterable[Batch]) -> list[Path]:
    """Return the files written: ``path`` and, for .npy with ids, a text file of those."""
    writers = {".npy": _npy, ".parquet": _parquet, ".csv": _csv, ".vec": _word2vec}
    suffix = path.suffix.lower()
    if suffix not in writers:
        raise ValueError(f"Cannot write {path}: the name must end in {', '.join(writers)}.")
    check_destination(path)
    ((vectors, ids),), batches = peek(batches, 1)
    if vectors.ndim == 3 and suffix in (".csv", ".vec"):
        raise ValueError(f"Cannot write pairs of vectors to {path}. Use .npy or .parquet.")
    if suffix == ".vec" and ids is None:
        raise ValueError(
            f"Cannot write {path}: that format needs words or ids, and there are none."
        )
    beside = path.with_suffix(".ids.txt") if suffix == ".npy" else None
    with contextlib.ExitStack() as stack:
        partial = stack.enter_context(replacing(path))
        if beside and ids is not None:
            batches = _listing_ids(batches, stack.enter_context(replacing(beside)))
        writers[suffix](partial, batches)
    if beside and ids is None and beside.exists():
        warnings.warn(f"These rows have no ids, so {beside} is not about them.", stacklevel=2)
    return [path, beside] if beside and ids is not None else [path]


def _listing_ids(batches: Iterator[Batch], path: Path) -> Iterator[Batch]:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for vectors, ids in batches:
            file.writelines(f"{name}\n" for name in _without(ids, "\r\n", "a line break"))
            yield vectors, ids


def _npy(path: Path, batches: Iterator[Batch]) -> None:
    first = next(batches)[0]

    def write_header(n_rows: int) -> None:
        # NumPy pads the header, so that the number of rows can be filled in afterwards.
        header = np.lib.format.header_data_from_array_1_0(np.ascontiguousarray(first))
        np.lib.format.write_array_header_1_0(file, header | {"shape": (n_rows, *first.shape[1:])})

    with path.open("wb") as file:
        write_header(n_rows := 0)
        for vectors in itertools.chain([first], (vectors for vectors, _ in batches)):
            file.write(np.ascontiguousarray(vectors, first.dtype).data)
            n_rows += len(vectors)
        file.seek(0)
        write_header(n_rows)


def _parquet(path: Path, batches: Iterator[Batch]) -> None:
    arrow = require("pyarrow", extra="parquet", needed_by="Writing Parquet")
    from pyarrow import parquet

    def table(vectors: NDArray[Any], ids: Any) -> Any:
        sides = {"embedding": vectors}
        if vectors.ndim == 3:
            sides = {"embedding1": vectors[:, 0], "embedding2": vectors[:, 1]}
        lists = arrow.FixedSizeListArray.from_arrays
        columns = {name: lists(own.ravel(), own.shape[1]) for name, own in sides.items()}
        return arrow.table(columns if ids is None else {"id": ids.tolist(), **columns})

    (first,), tables = peek(itertools.starmap(table, batches), 1)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for own in tables:
            writer.write_table(own)


def _csv(path: Path, batches: Iterator[Batch]) -> None:
    ((vectors, ids),), batches = peek(batches, 1)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id"] * (ids is not None) + [f"x{i}" for i in range(vectors.shape[1])])
        for vectors, ids in batches:
            for row, values in enumerate(vectors.astype(str).tolist()):
                writer.writerow(values if ids is None else [_as_text(ids[row]), *values])


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts with one of these, unless an apostrophe leads."""
    return f"'{cell}" if cell.startswith(tuple("=+-@\t\r")) and not is_number(cell) else cell


def _word2vec(path: Path, batches: Iterator[Batch]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(" " * 24 + "\n")  # Room for the counts.
        n_rows = 0
        for vectors, ids in batches:
            words = _without(ids, " \t\r\n", "a space")
            for word, values in zip(words, vectors.astype(str).tolist(), strict=True):
                file.write(f"{word} {' '.join(values)}\n")
            n_rows += len(vectors)
        file.seek(0)
        file.write(f"{n_rows} {vectors.shape[1]}")


def _without(ids: Any, characters: str, what: str) -> Any:
    for name in ids:
        if any(character in name for character in characters):
            raise ValueError(f"The id {name!r} holds {what}. Write .parquet or .csv instead.")
    return ids
