"""Read a file's samples a batch at a time, with their ids, labels, scores and languages."""

import contextlib
import functools
import itertools
import os
import warnings
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from sklearn.utils import Bunch

from skiso._core.moments import check_width
from skiso._core.packed import unpack
from skiso._io import cells
from skiso._io.columns import Columns, WrongKindError
from skiso._io.rows import SAMPLE_ROWS, Options, Row, Table, peek, read_lines, suffix_of
from skiso._io.sources import load_npy, open_table
from skiso.exceptions import Option, OptionError

_BATCH_ROWS = 2048
_FIELDS = ("ids", "labels", "scores", "language", "groups")
_DAMAGED = (BadZipFile, EOFError, zlib.error, KeyError, SyntaxError, RecursionError)


def read_batches(
    path: str | os.PathLike[str], kinds: Sequence[str], options: Options
) -> Iterator[Bunch]:
    """Batches of the first of ``kinds`` ("vectors", "texts", "pairs") that the file holds.

    Each has ``kind``, ``samples``, the ``_FIELDS``, ``numbers``, ``columns`` and their
    ``listing``. A memory map is a single batch.
    """
    path = Path(path).expanduser()
    with naming(path, options):
        if (
            suffix_of(path) == ".npy"
            and not options.columns
            and (whole := _memory_map(path, kinds))
        ):
            if options.keyed and (beside := path.with_suffix(".ids.txt")).is_file():
                whole.ids = _objects([text for _, text in read_lines(beside, options.encoding)])
                if (n_ids := len(whole.ids)) != len(whole.samples):
                    raise ValueError(f"{beside} has {n_ids} ids for {len(whole.samples)} rows.")
            yield _unpacked(whole, options)
            return
        table = open_table(path, options, kinds)
        sample, rows = peek(table.rows, SAMPLE_ROWS)
        if not sample:
            raise ValueError("it has no rows of data.")
        kind, columns = _interpret(table, sample, kinds, options)
        is_numpy = suffix_of(path) in (".npy", ".npz")
        if is_numpy and kind == "vectors" and not columns.holds_vectors(columns.roles["vector"][0]):
            raise ValueError("it has no array of shape (n, width), only flat ones.")
        for role in options.unused:  # What is not needed cannot be wrong.
            columns.roles.pop(role, None)
        width = None
        while batch := list(itertools.islice(rows, _BATCH_ROWS)):
            result = _convert(batch, table, kind, columns, width)
            if isinstance(result.samples, np.ndarray) and result.samples.dtype != object:
                check_width(width := result.samples.shape[-1])
            yield _unpacked(result, options)


def read_whole(path: str | os.PathLike[str], kinds: Sequence[str], options: Options) -> Bunch:
    first, *rest = read_batches(path, kinds, options)
    for name in ("samples", "numbers", *_FIELDS) if rest else ():
        if first[name] is not None:
            first[name] = np.concatenate([batch[name] for batch in (first, *rest)])
    if first.labels is not None:
        labels = cells.merge_spellings(first.labels.tolist())
        first.labels = _objects([label or None for label in labels])
    first.path = path
    return first


def _unpacked(batch: Bunch, options: Options) -> Bunch:
    if options.packed and batch.samples.dtype != object:
        batch.samples = unpack(batch.samples)
    return batch


def _memory_map(path: Path, kinds: Sequence[str]) -> Bunch | None:
    array = load_npy(path)
    kind = "vectors" if array.ndim == 2 else "pairs" if array.shape[1:-1] == (2,) else None
    if kind not in kinds or array.dtype.kind not in "fiub" or array.size == 0:
        return None
    return Bunch(
        kind=kind, samples=array, numbers=None, columns={}, listing="", **dict.fromkeys(_FIELDS)
    )


def _interpret(
    table: Table, sample: list[Row], kinds: Sequence[str], options: Options
) -> tuple[str, Columns]:
    errors = []
    for kind in kinds:
        try:
            return kind, Columns(table, sample, kind, options)
        except WrongKindError as error:
            errors.append(error)
    raise errors[0]


def _convert(
    batch: list[Row], table: Table, kind: str, columns: Columns, width: int | None
) -> Bunch:
    def place(role: str) -> cells.Place:
        titles = [columns.title(column) for column in columns.roles[role]]
        return cells.Place(lambda i: f"{table.unit} {batch[i].number}", titles, table.decimal_comma)

    def read(role: str, convert: Any) -> Any:
        if role not in columns.roles:
            return None
        try:
            values = convert([row.cells[columns.roles[role][0]] for row in batch], place(role))
        except ValueError as error:
            if role not in ("id", "label", "language", "group"):
                raise
            problem = f"{error} To ignore that column, use "
            raise OptionError(problem, Option("columns", {role: None}), ".") from None
        return _objects(values) if isinstance(values, list) else values

    def numbers(role: str) -> Any:
        grid = [[row.cells[column] for column in columns.roles[role]] for row in batch]
        return cells.to_numbers(grid, place(role), np.float32)

    vectors = functools.partial(cells.to_vectors, width=width)
    language = read("language", cells.to_languages)
    if kind == "texts":
        samples = read("text", functools.partial(cells.to_texts, allow_empty=True))
        if "title" in columns.roles:
            titles = read("title", cells.to_optional_texts)
            samples = _objects([f"{a} {b}".strip() for a, b in zip(titles, samples, strict=True)])
        if empty := np.flatnonzero(samples == "").tolist():
            warnings.warn(f"{place('text')(empty[0])} is an empty text.", stacklevel=2)
    elif kind == "vectors":
        first, *others = columns.roles["vector"]
        is_list = not others and columns.holds_vectors(first)
        samples = read("vector", vectors) if is_list else numbers("vector")
    elif kind != "pairs":
        samples = np.empty(len(batch), dtype=object)
    else:
        samples = _pairs(read, columns, width)
        sides = [read(role, cells.to_languages) for role in ("language1", "language2")]
        if all(side is not None for side in sides):
            language = np.column_stack(sides)
    return Bunch(
        kind=kind,
        samples=samples,
        ids=read("id", cells.to_ids),
        labels=read("label", cells.to_optional_texts),
        scores=read("score", cells.to_scores),
        language=language,
        groups=read("group", cells.to_texts),
        numbers=np.array([row.number for row in batch]),
        columns={role: [columns.title(i) for i in own] for role, own in columns.roles.items()},
        listing=columns.listing(),
    )


def _pairs(read: Any, columns: Columns, width: int | None) -> Any:
    if not columns.holds_vectors(columns.roles["first"][0]):
        return np.column_stack([read(side, cells.to_texts) for side in ("first", "second")])
    first = read("first", functools.partial(cells.to_vectors, width=width))
    second = read("second", functools.partial(cells.to_vectors, width=first.shape[1]))
    return np.stack([first, second], axis=1)


def _objects(values: list[Any]) -> Any:
    return np.array(values, dtype=object)


@contextlib.contextmanager
def naming(path: Path, options: Options) -> Iterator[None]:
    """Put the file's name before the cause of an error."""
    try:
        yield
    except UnicodeError as error:
        problem = (
            f"Cannot read {path}: it is not {options.encoding.removesuffix('-sig')} text. Save "
            "it as UTF-8, or name its encoding, such as cp1252 or utf-16, with "
        )
        raise OptionError(problem, Option("encoding"), ".") from error
    except OptionError as error:
        raise type(error)(f"Cannot read {path}: ", *error.args) from None
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None
    except _DAMAGED as error:
        raise ValueError(
            f"Cannot read {path}: it is damaged, or not what its name says."
        ) from error
