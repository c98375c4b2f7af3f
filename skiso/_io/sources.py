"""Open each kind of file as a table."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skiso._core.extras import require
from skiso._io.cells import is_number
from skiso._io.delimited import NO_SEPARATOR, find_separator, read_delimited
from skiso._io.header import find_table, named_header
from skiso._io.rows import (
    SAMPLE_ROWS,
    Options,
    Row,
    Table,
    is_blank,
    open_text,
    peek,
    read_lines,
    suffix_of,
)
from skiso._io.word_vectors import is_word_vectors, read_word_vectors
from skiso.exceptions import Option, OptionError

_UNSUPPORTED = {
    **dict.fromkeys([".pkl", ".pickle", ".pt", ".pth", ".joblib"], "opening it could run code"),
    **dict.fromkeys([".xls", ".ods", ".bin", ".zip", ".skiso"], "that format is not read"),
}


def open_table(path: Path, options: Options, kinds: Sequence[str]) -> Table:
    suffix, wants_vectors = suffix_of(path), "vectors" in kinds
    if suffix in _UNSUPPORTED:
        raise ValueError(
            f"{_UNSUPPORTED[suffix]}. Save the data as .npy, Parquet, CSV, xlsx or plain text."
        )
    if suffix in BY_SUFFIX:
        return BY_SUFFIX[suffix](path, options)
    sample, lines = peek(read_lines(path, options.encoding), SAMPLE_ROWS)
    is_table = suffix in (".csv", ".tsv", ".tab")
    separator = options.separator
    if separator is None and (is_table or not is_word_vectors(sample)):
        separator = find_separator(sample, "\t;|," if is_table or wants_vectors else "\t")
    if separator in (None, NO_SEPARATOR) and is_word_vectors(sample):
        if wants_vectors:
            return read_word_vectors(lines)
        if max(text.count(" ") for _, text in sample) > 4:
            raise ValueError("it holds vectors, but texts are expected.")
        separator = find_separator(sample, "\t")
    may_have_header = is_table or kinds[0] in ("labels", "scores")
    if separator is None or (separator == NO_SEPARATOR and not may_have_header):
        rows = (Row(number, [text]) for number, text in lines if text.strip())
        header = next(rows, None) if options.header else None
        return Table(header.cells if header else None, 1, rows)
    table = find_table(read_delimited(lines, separator), options, "line")
    return table._replace(decimal_comma=separator == ";")


def _json(path: Path, options: Options) -> Table:
    """One value per line, or one array of them."""
    with open_text(path, options.encoding) as file:
        # In JSON Lines, a line may be an array of texts or numbers too.
        opening = r"\s*\[" if suffix_of(path) == ".json" else r"\s*\[ *[{\n]"
        if re.match(opening, file.read(1000)):
            file.seek(0)
            return _from_records(enumerate(_parse(file.read(), 1), start=1), options, "record")
    lines = read_lines(path, options.encoding)
    return _from_records(
        ((n, _parse(text, n)) for n, text in lines if text.strip()), options, "line"
    )


def _parse(text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"line {first_line + error.lineno - 1} is not valid JSON: {error.msg} at character "
            f"{error.colno}. Give one value per line, or one array in a file named .json."
        ) from None


def _from_records(records: Iterable[tuple[int, Any]], options: Options, unit: str) -> Table:
    sample, records = peek(records, SAMPLE_ROWS)
    first = sample[0][1] if sample else None
    if isinstance(first, dict):
        if len(sample) == 1 and len(first) > 1 and all(map(_is_collection, first.values())):
            raise ValueError(
                "it is one JSON object of columns or of words, but a record per row is needed. "
                "pandas writes those with to_json(orient='records', lines=True)."
            )
        keys = (key for _, record in sample if isinstance(record, dict) for key in _flat(record))
        names = {key.strip().casefold(): key for key in keys}
        rows = (Row(n, _values(record, names, f"{unit} {n}")) for n, record in records)
        return Table(list(names.values()), len(names), rows, unit)
    if isinstance(first, list) and not all(map(is_number, first)):
        grid = (Row(n, record if isinstance(record, list) else [record]) for n, record in records)
        return find_table(grid, options, unit)
    return Table(None, 1, (Row(number, [record]) for number, record in records), unit)


def _values(record: Any, keys: Iterable[str], where: str) -> list[Any]:
    if not isinstance(record, dict):
        raise ValueError(f"{where} is {record!r:.40}, but the others are JSON objects.")
    folded = {key.strip().casefold(): value for key, value in _flat(record).items()}
    return [folded.get(key) for key in keys]


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """The fields of a nested object are the columns "outer.inner"."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        is_nested = isinstance(value, dict)
        flat |= {f"{key}.{k}": own for k, own in value.items()} if is_nested else {key: value}
    return flat


def _is_collection(value: Any) -> bool:
    return isinstance(value, dict | list)


def _parquet(path: Path, options: Options) -> Table:
    parquet = require("pyarrow.parquet", extra="parquet", needed_by="Reading Parquet")
    names = parquet.read_schema(path).names

    def cells(column: Any) -> Any:
        is_list = "list" in str(column.type).split("<")[0]
        return column.to_numpy(zero_copy_only=False) if is_list else column.to_pylist()

    def records() -> Iterator[tuple[Any, ...]]:
        with parquet.ParquetFile(path, pre_buffer=False, buffer_size=2**20) as file:
            for batch in file.iter_batches(4096):
                yield from zip(*map(cells, batch.columns), strict=True)

    return _from_columns(names, records())


def _npy(path: Path, options: Options) -> Table:
    return _from_arrays({"": load_npy(path)})._replace(names=None)


def load_npy(path: Path) -> Any:
    with path.open("rb") as file:
        np.lib.format.read_magic(file)
    return np.load(path, mmap_mode="r", allow_pickle=False)


def _npz(path: Path, options: Options) -> Table:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        arrays = {name: own for name in archive if np.ndim(own := _member(archive, name))}
    if chosen := [arrays[name] for name in options.columns.values() if name in arrays]:
        arrays = {name: own for name, own in arrays.items() if len(own) == len(chosen[0])}
    if len({len(array) for array in arrays.values()}) > 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        problem = f"its arrays differ in length: {shapes}. Choose one with "
        raise OptionError(problem, Option("columns", {"vector": ...}), ".")
    return _from_arrays(arrays)


def _member(archive: Any, name: str) -> Any:
    try:
        return archive[name]
    except ValueError as error:
        raise ValueError(
            f"its array {name!r} cannot be opened safely ({error}). Save strings with .astype(str)."
        ) from None


def _from_arrays(arrays: dict[str, Any]) -> Table:
    columns: dict[str, Any] = {}
    for name, array in arrays.items():
        array = np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array
        array = array[:, 0] if array.shape[1:] == (1,) else array
        if array.ndim == 0 or (array.ndim > 2 and (array.ndim, array.shape[1]) != (3, 2)):
            raise ValueError(f"shape {array.shape} is neither (n, width) nor (n, 2, width).")
        if array.ndim == 3 or (array.ndim == 2 and array.dtype.kind == "U"):
            columns |= {f"{name}{side + 1}": array[:, side] for side in range(array.shape[1])}
        else:
            columns[name] = array
    return _from_columns(list(columns), zip(*columns.values(), strict=True))


def _from_columns(names: list[str], records: Iterable[tuple[Any, ...]]) -> Table:
    rows = (Row(number, list(cells)) for number, cells in enumerate(records, start=1))
    return Table(names, len(names), rows, "row")


def _xlsx(path: Path, options: Options) -> Table:
    return find_table(_sheet_rows(path, options), options, "row")


def _sheet_rows(path: Path, options: Options) -> Iterator[Row]:
    import openpyxl

    def rows_of(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs declare too small a range.
        for number, cells in enumerate(sheet.iter_rows(values_only=True), start=1):
            if not all(map(is_blank, cells)):
                yield Row(number, ["" if cell is None else cell for cell in cells])

    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        tops = {own.title: list(itertools.islice(rows_of(own), 50)) for own in book.worksheets}
        title = options.sheet or _data_sheet({n: top for n, top in tops.items() if top}, options)
        if title is not None:
            if title not in tops:
                raise ValueError(f"it has no sheet {title!r}, only {list(tops)}.")
            width = max((len(row.cells) for row in tops[title]), default=0)
            for row in rows_of(book[title]):
                yield Row(row.number, row.cells + [""] * (width - len(row.cells)))


def _data_sheet(tops: dict[str, list[Row]], options: Options) -> str | None:
    """The only sheet with content or, failing that, the only one with known column names."""
    headed = [title for title, top in tops.items() if named_header(top, options) is not None]
    if len(tops) > 1 and len(headed) != 1:
        raise OptionError(f"it has the sheets {list(tops)}. Choose one with ", Option("sheet"), ".")
    return next(iter(headed or tops), None)


BY_SUFFIX = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], _json),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
    **dict.fromkeys([".xlsx", ".xlsm"], _xlsx),
    ".npy": _npy,
    ".npz": _npz,
}
