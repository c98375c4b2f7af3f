"""Open each kind of file as a table."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from skiso._io import arrays
from skiso._io.delimited import NO_SEPARATOR, find_separator, read_delimited
from skiso._io.header import find_table, named_header
from skiso._io.records import open_json
from skiso._io.rows import Line, Options, Row, Table, is_blank, peek_lines, read_lines, suffix_of
from skiso._io.word_vectors import is_word_vectors, read_word_vectors
from skiso.exceptions import Option, OptionError

_UNSUPPORTED = {
    **dict.fromkeys([".pkl", ".pickle", ".pt", ".pth", ".joblib"], "opening it could run code"),
    **dict.fromkeys([".xls", ".ods", ".zip", ".skiso"], "that format is not read"),
}
_OPENING = re.compile(r"\s*+[\w.]*+\s*+[\[({][\s\[(]*+(np\.\w+\()?[-+]?\.?\d")
_MORE_CELLS = re.compile(r"[\]}][\s,;|]++(?!dtype|device)[^\s\])]|\t[\[({]")


def open_table(path: Path, options: Options, kinds: Sequence[str]) -> Table:
    suffix, wants_vectors = suffix_of(path), "vectors" in kinds
    if suffix in _UNSUPPORTED:
        raise ValueError(
            f"{_UNSUPPORTED[suffix]}. Save the data as .npy, Parquet, CSV, xlsx or plain text."
        )
    if suffix in BY_SUFFIX:
        return BY_SUFFIX[suffix](path, dataclasses.replace(options, wants_vectors=wants_vectors))
    sample, lines = peek_lines(read_lines(path, options.encoding))
    first = next((text for _, text in sample if text.strip(" \t[")), "")
    if wants_vectors and _OPENING.match(first) and ("[[" in first or not _MORE_CELLS.search(first)):
        return Table(None, 1, _printed(lines))
    is_table = suffix in (".csv", ".tsv", ".tab")
    separator = options.separator
    if separator is None and (is_table or not is_word_vectors(sample)):
        separator = find_separator(sample, "\t;|," if is_table or wants_vectors else "\t")
    if separator in (None, NO_SEPARATOR) and is_word_vectors(sample):
        if wants_vectors:
            return read_word_vectors(lines, options)
        if max(text.count(" ") for _, text in sample) > 4:
            raise ValueError("it holds vectors, but texts are expected.")
        separator = find_separator(sample, "\t")
    if wants_vectors and separator:  # numpy.savetxt's comment, unless it names the columns.
        lines = itertools.dropwhile(
            lambda own: own[1][:2] == "# " and separator not in own[1], lines
        )
    may_have_header = is_table or kinds[0] in ("labels", "scores")
    if separator is None or (separator == NO_SEPARATOR and not may_have_header):
        rows = (Row(number, [text]) for number, text in lines if text.strip())
        header = next(rows, None) if options.header else None
        return Table(header.cells if header else None, 1, rows)
    table = find_table(read_delimited(lines, separator), options, "line")
    return table._replace(decimal_comma=separator == ";", separator=separator)


def _printed(lines: Iterable[Line]) -> Iterator[Row]:
    """Vectors in brackets, one after another. NumPy spreads a long one over several lines."""
    parts: list[Line] = []
    depth = 0
    for number, text in lines:
        if parts or text.strip(" \t[](),"):
            parts.append((number, text))
            depth += text.count("(") - text.count(")")
            if not _OPENING.match(parts[0][1]) or (depth <= 0 and re.search(r"[\])}]", text)):
                yield Row(parts[0][0], [" ".join(own for _, own in parts).rstrip(" ,")])
                parts = []
    if parts:
        raise ValueError(f"it is cut off in the vector that starts on line {parts[0][0]}.")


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
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], open_json),
    **dict.fromkeys([".parquet", ".pq", ".arrow", ".feather", ".ipc"], arrays.open_arrow),
    **dict.fromkeys([".xlsx", ".xlsm"], _xlsx),
    **dict.fromkeys([".h5", ".hdf5"], arrays.open_hdf5),
    **dict.fromkeys(arrays.MAPPED, arrays.open_array),
    ".npz": arrays.open_npz,
    ".safetensors": arrays.open_safetensors,
    ".bin": arrays.open_word2vec,
}
