"""Read a file's samples a batch at a time, with their ids, labels, scores and languages."""

import contextlib
import functools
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
from skiso._io.arrays import MAPPED, load_array
from skiso._io.blocks import Block, blocks_of, without_empty
from skiso._io.columns import Columns, WrongKindError
from skiso._io.rows import Options, Row, Table, peek, read_lines, sample_size, suffix_of
from skiso._io.sources import open_table
from skiso.exceptions import Option, OptionError

_FIELDS = ("ids", "labels", "scores", "language", "groups")
_DAMAGED = (BadZipFile, EOFError, zlib.error, KeyError, SyntaxError, RecursionError)


def read_batches(
    path: str | os.PathLike[str], kinds: Sequence[str], options: Options
) -> Iterator[Bunch]:
    """Batches of the first of ``kinds`` ("vectors", "texts", "pairs") that the file holds.

    Each has ``kind``, ``samples``, the ``_FIELDS``, ``numbers``, ``columns``, their ``listing``
    and those ``left`` unread. A memory map is a single batch.
    """
    path = Path(path).expanduser()
    with naming(path, options):
        if suffix_of(path) in MAPPED and not options.columns and (mapped := _mapped(path, kinds)):
            if options.keyed and (beside := path.with_suffix(".ids.txt")).is_file():
                mapped.ids = _objects([text for _, text in read_lines(beside, options.encoding)])
                if (n_ids := len(mapped.ids)) != len(mapped.samples):
                    raise ValueError(f"{beside} has {n_ids} ids for {len(mapped.samples)} rows.")
            yield _unpacked(mapped, options)
            return
        table = open_table(path, options, kinds)
        sample, rows = peek(table.rows, sample_size(table.width))
        if not sample:
            raise ValueError("it has no rows of data.")
        kind, columns = _interpret(table, sample, kinds, options)
        is_arrays = suffix_of(path) in (*MAPPED, ".npz", ".safetensors", ".h5", ".hdf5")
        if (
            is_arrays
            and kind == "vectors"
            and not columns.holds_vectors(columns.roles["vector"][0])
        ):
            raise ValueError("it has no array of shape (n, width), only flat ones.")
        # Without ids, a row of missing values that was dropped would shift the others.
        gaps = table.gaps if kind == "vectors" and "id" not in columns.roles else []
        for role in options.unused:  # What is not needed cannot be wrong.
            columns.roles.pop(role, None)
        width, empty, result = None, [], None
        for whole in blocks_of(path, table, rows, columns, options):
            block, dropped = without_empty(whole, columns, kind)
            empty += dropped
            if len(block.numbers) and (options.skip_empty or not (empty or gaps)):
                result = _convert(block, table, kind, columns, width)
                if result.samples.dtype != object:
                    check_width(width := result.samples.shape[-1])
                yield _unpacked(result, options)
        if empty := sorted([*empty, *gaps]):
            what = "an empty side" if kind == "pairs" else "no vector"
            found = f"{table.unit} {empty[0]} has {what}"
            if result is None and options.skip_empty:
                raise ValueError(f"{found}, and so has every other.")
            found += f", as {len(empty):,} of the rows do" * (len(empty) > 1)
            if not options.skip_empty:
                problem = f"{found}. Fill that in, or skip and count such rows with "
                raise OptionError(problem, Option("skip_empty", True), ".")
            warnings.warn(f"Skipped {len(empty):,} row(s) of {path}: {found}.", stacklevel=2)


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


def _mapped(path: Path, kinds: Sequence[str]) -> Bunch | None:
    array = load_array(path)
    kind = "vectors" if array.ndim == 2 else "pairs" if array.shape[1:-1] == (2,) else None
    if kind not in kinds or array.dtype.kind not in "fiub" or array.size == 0:
        return None
    absent = dict.fromkeys([*_FIELDS, "numbers"])
    return Bunch(kind=kind, samples=array, columns={}, listing="", left=[], **absent)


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


def _convert(block: Block, table: Table, kind: str, columns: Columns, width: int | None) -> Bunch:
    def place(role: str) -> cells.Place:
        titles = [columns.title(column) for column in columns.roles[role]]
        return cells.Place(
            lambda i: f"{table.unit} {block.numbers[i]}", titles, table.decimal_comma
        )

    def read(role: str, convert: Any) -> Any:
        if role not in columns.roles:
            return None
        try:
            values = convert(block.column(columns.roles[role][0]), place(role))
        except ValueError as error:
            if role not in ("id", "label", "language", "group"):
                raise
            problem = f"{error} To ignore that column, use "
            raise OptionError(problem, Option("columns", {role: None}), ".") from None
        return _objects(values) if isinstance(values, list) else values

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
        if others or columns.holds_numbers(first):
            samples = cells.to_numbers(block.grid([first, *others]), place("vector"), np.float32)
        else:
            samples = read("vector", vectors)
    elif kind != "pairs":
        samples = np.empty(len(block.numbers), dtype=object)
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
        numbers=block.numbers,
        columns={role: [columns.title(i) for i in own] for role, own in columns.roles.items()},
        listing=columns.listing(),
        left=columns.left(),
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
        name = getattr(error, "encoding", options.encoding)
        problem = f"Cannot read {path}: not all of it is {name} text. Name its encoding with "
        raise OptionError(problem, Option("encoding"), ".") from error
    except OptionError as error:
        raise type(error)(f"Cannot read {path}: ", *error.args) from None
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None
    except _DAMAGED as error:
        raise ValueError(
            f"Cannot read {path}: it is damaged, or not what its name says."
        ) from error
