"""Find the table in a grid of cells: skip its title and blank rows, and find its header."""

import itertools
import re
import statistics
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from skiso._io.cells import is_number
from skiso._io.names import KNOWN, USUAL
from skiso._io.rows import SAMPLE_ROWS, Options, Row, Table, is_blank, key_of, peek
from skiso.exceptions import Option, OptionError

_TITLE_ROWS = 20
_NAME = re.compile(r"[^\W\d][\w\-]*( [\w\-]+){0,2}")
_STS_BENCHMARK = ["genre", "file", "year", "number", "score", "sentence1", "sentence2"]
_TOTALS = {"Total", "Totals", "TOTAL", "Grand Total", "Sum", "SUM"}


def find_table(grid: Iterable[Row], options: Options, unit: str) -> Table:
    # A lone "" is how a table of one column holds an empty text.
    filled = (row for row in grid if row.cells == [""] or not all(map(is_blank, row.cells)))
    sample, rows = peek(filled, SAMPLE_ROWS)
    if not sample:
        return Table(None, 0, rows, unit)
    start = None if options.header is False else named_header(sample, options)
    has_header = start is not None
    if start is None:
        start = _after_title(sample)
        if statistics.mean(map(_is_sts_benchmark, sample[start:])) > 0.8:
            # Some of its rows go on to credit their authors.
            cut = (Row(row.number, row.cells[:7]) for row in itertools.islice(rows, start, None))
            return Table(_STS_BENCHMARK, 7, _checked(cut, _STS_BENCHMARK, 7, unit), unit)
        has_header = _is_header(sample[start:], unit) if options.header is None else options.header
    body = sample[start + has_header :]
    _warn_of_skipped(sample[:start], body, unit)
    rows = itertools.islice(rows, start + has_header, None)
    if not has_header:
        width = max(statistics.multimode(len(row.cells) for row in body))
        return Table(None, width, _checked(rows, None, width, unit), unit)
    names = ["" if cell is None else str(cell).strip() for cell in sample[start].cells]
    return Table(names, len(names), _checked(rows, names, len(names), unit), unit)


def named_header(sample: list[Row], options: Options) -> int | None:
    """The position of the row near the top that has the most known column names."""
    given = {key_of(name) for name in options.columns.values() if isinstance(name, str)} - {""}
    known, sure = KNOWN | given, USUAL | given
    best, most = None, 0
    for position, row in enumerate(sample[:_TITLE_ROWS]):
        recurrences = {
            key_of(cell): sum(other.cells[column : column + 1] == [cell] for other in sample)
            for column, cell in enumerate(row.cells)
            if isinstance(cell, str) and key_of(cell) in known and cell.strip()[-1] not in ".!?"
        }
        # A value that recurs is data, such as "id" for Indonesian or "review" as a class.
        found = {key for key, n in recurrences.items() if n <= min(len(recurrences), 2)}
        if len(found) == 1 and not found <= sure and any(map(_is_sentence, row.cells)):
            continue
        if len(found) <= most or _n_filled(row) < min(2, _usual_filled(sample)):
            continue
        above = [_n_filled(other) for other in sample[:position]]
        is_first = all(count < _n_filled(row) for count in above)
        has_numbers = any(map(is_number, row.cells)) and _n_counted(row) < 2
        if (len(found) > 1 or is_first) and not has_numbers:
            best, most = position, len(found)
    return best


def _after_title(sample: list[Row]) -> int:
    """Leading rows of a cell or two are a wider table's title, if a blank row follows."""
    usual = _usual_filled(sample)
    for position, (row, following) in enumerate(itertools.pairwise(sample[:_TITLE_ROWS])):
        if _n_filled(row) >= min(usual, 3):
            break
        if _n_filled(following) >= min(usual - 1, 3) and following.number > row.number + 1:
            return position + 1
        if _n_filled(row) == 1 and _n_filled(following) >= usual and _has_names(following):
            return position + 1
    return 0


def _is_header(sample: list[Row], unit: str) -> bool:
    """Whether a first row with no known name is a header. Raise if that cannot be told."""
    first, *body = sample
    if body and _n_counted(first) == _n_filled(first) > 0:
        has_words = any(not is_number(row.cells[-1]) or not is_number(row.cells[0]) for row in body)
        has_fractions = _n_counted(first) > 1 and any(map(_has_fraction, body))
        if has_words or has_fractions or _n_counted(first) > 3:
            return True
    if not body or not _has_names(first):
        return False
    columns = list(itertools.zip_longest(*(row.cells for row in body)))
    if any(cell in column for cell, column in zip(first.cells, columns, strict=False) if cell):
        return False
    tops_numbers = any(statistics.mean(map(is_number, column)) > 0.5 for column in columns)
    if tops_numbers and all(len(str(cell).split()) < 3 for cell in first.cells):
        return True
    if tops_numbers or statistics.mean(map(_has_names, body)) < 0.1:
        raise OptionError(
            f"{unit} {first.number}, {first.cells}, could be column names or data. Say which, ",
            *("with ", Option("header", True), " or ", Option("header", False), "."),
        )
    return False


def _checked(rows: Iterator[Row], names: list[str] | None, width: int, unit: str) -> Iterator[Row]:
    needed = max((i + 1 for i, name in enumerate(names or []) if name), default=0)
    row = None
    for row in rows:
        cells = row.cells
        if len(cells) < (needed or 1) or not all(map(is_blank, cells[width:])):
            raise ValueError(
                f"{unit} {row.number} has {len(cells)} cell(s), but the table has {width} "
                "columns. A text that holds the separator or a line break must be in quotes."
            )
        if names and width > 1 and cells[:width] == names:
            raise ValueError(f"{unit} {row.number} repeats the header. Delete it.")
        yield Row(row.number, cells[:width] + [None] * (width - len(cells)))
    if row is not None and width > 2 and _is_total(row):
        raise ValueError(f"{unit} {row.number} looks like a row of totals, not data. Delete it.")


def _warn_of_skipped(skipped: list[Row], body: list[Row], unit: str) -> None:
    if wide := [row for row in skipped if _n_filled(row) >= _usual_filled(body or skipped)]:
        warnings.warn(
            f"{len(wide)} full row(s) above the header, from {unit} {wide[0].number}, are taken "
            "for a title and not read. If they are data, move the header to the top.",
            stacklevel=2,
        )


def _is_total(row: Row) -> bool:
    first, *rest = (cell for cell in row.cells if not is_blank(cell))
    return isinstance(first, str) and first.strip(" :") in _TOTALS and all(map(is_number, rest))


def _is_sts_benchmark(row: Row) -> bool:
    numbers = [is_number(cell) for cell in row.cells[:7]]
    return _n_filled(row) in (7, 9) and numbers[:2] + numbers[3:] == [0, 0, 1, 1, 0, 0]


def _is_sentence(cell: Any) -> bool:
    return isinstance(cell, str) and (
        len(cell.split()) > 3 or cell.rstrip().endswith(tuple(".!?。"))
    )


def _has_names(row: Row) -> bool:
    cells = [cell for cell in row.cells if not is_blank(cell)]
    return all(isinstance(cell, str) and _NAME.fullmatch(cell.strip()) for cell in cells)


def _n_counted(row: Row) -> int:
    """How many numbers the row has, if they are 0, 1, 2 and so on, as pandas names columns."""
    numbers = [str(cell).strip() for cell in row.cells if is_number(cell)]
    return len(numbers) if numbers == [str(index) for index in range(len(numbers))] else 0


def _has_fraction(row: Row) -> bool:
    return any(is_number(cell) and not str(cell).strip().isdigit() for cell in row.cells)


def _n_filled(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row.cells)


def _usual_filled(rows: list[Any]) -> int:
    return max(statistics.multimode(map(_n_filled, rows[:100])))
