"""Find the table in a grid of cells: skip its title and blank rows, and find its header."""

import itertools
import re
import statistics
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from skiso._io.cells import as_number, is_number
from skiso._io.names import KNOWN, LIKELY, USUAL
from skiso._io.rows import Options, Row, Table, check_columns, is_blank, key_of, peek, sample_size
from skiso.exceptions import Option, OptionError

_TITLE_ROWS = 20
_NAME = re.compile(r"[^\W\d][\w\-]*( [\w\-]+){0,2}")
_STS_BENCHMARK = ["genre", "file", "year", "number", "score", "sentence1", "sentence2"]
TOTALS = {"Total", "Totals", "TOTAL", "Grand Total", "Sum", "SUM"}


def find_table(grid: Iterable[Row], options: Options, unit: str) -> Table:
    def is_filled(row: Row) -> bool:
        # A lone "" is how a table of one column holds an empty text.
        if not (filled := row.cells == [""] or not all(map(is_blank, row.cells))):
            gaps.extend([row.number] * (len(row.cells) > 1))
        return filled

    gaps: list[int] = []
    sample, rows = peek(filter(is_filled, grid), 4)
    if not sample:
        return Table(None, 0, rows, unit)
    check_columns(widest := max(len(row.cells) for row in sample))
    sample, rows = peek(rows, sample_size(widest) + _TITLE_ROWS * (widest < 2000))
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
    gaps[:] = [number for number in gaps if number > sample[start].number or not start + has_header]
    if not has_header:
        width = max(statistics.multimode(len(row.cells) for row in body))
        return Table(None, width, _checked(rows, None, width, unit), unit, gaps=gaps)
    names = ["" if cell is None else str(cell).strip() for cell in sample[start].cells]
    if body and all(len(row.cells) == len(names) + 1 and row.cells[-1] for row in body[:50]):
        names.insert(0, "")  # R leaves out the name of its row names.
    return Table(names, len(names), _checked(rows, names, len(names), unit), unit, gaps=gaps)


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
    if body and numbers_columns(first.cells, [row.cells for row in body]):
        return True
    if not body or not _has_names(first):
        return False
    columns = list(itertools.zip_longest(*(row.cells for row in body)))
    if any(cell in column for cell, column in zip(first.cells, columns, strict=False) if cell):
        return False
    tops_numbers = any(statistics.mean(map(is_number, column)) > 0.5 for column in columns)
    if tops_numbers and all(len(str(cell).split()) < 3 for cell in first.cells):
        return True
    # A class that never comes again, or a word such as "title", does not look like the others.
    stands_out = not LIKELY.isdisjoint(map(key_of, first.cells)) or (
        len(body) > 3 and any(min(Counter(map(str, own)).values()) > 1 for own in columns)
    )
    if tops_numbers or stands_out or statistics.mean(map(_has_names, body)) < 0.1:
        raise OptionError(
            f"{unit} {first.number}, {first.cells}, could be column names or data. Say which, ",
            *("with ", Option("header", True), " or ", Option("header", False), "."),
        )
    return False


def numbers_columns(first: list[Any], body: list[list[Any]]) -> bool:
    """Whether a row names dimensions: 1, 2, 3 above fractions, or distinct words above numbers."""
    # From the right, since a comment sign or R's row names shift the left.
    under = zip(reversed(first), *map(reversed, body[:20]), strict=False)
    tops = [(str(top).lstrip("# "), own) for top, *own in under if all(map(is_number, own))][::-1]
    if len(set(words := [top for top, _ in tops if not is_number(top)])) > max(2, len(tops) / 2):
        return len(set(words)) == len(words)
    counted = [(int(top), own) for top, own in tops if top.isdecimal() and len(top) < 6]
    if len(counted) < 2 or len(counted) + len(words) < len(tops):
        return False
    steps = {b - a for (a, _), (b, _) in itertools.pairwise(counted)}
    over_fractions = all(
        any(not as_number(cell).is_integer() for cell in own) for _, own in counted
    )
    return min(steps) > 0 and (
        (over_fractions and len(counted) > 2) or (steps == {1} and len(counted) > 8)
    )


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
        if len(cells) != width:
            row = Row(row.number, cells[:width] + [None] * (width - len(cells)))
        if width > 1 and row.cells == names:
            raise ValueError(f"{unit} {row.number} repeats the header. Delete it.")
        yield row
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
    return isinstance(first, str) and first.strip(" :") in TOTALS and all(map(is_number, rest))


def _is_sts_benchmark(row: Row) -> bool:
    numbers = [is_number(cell) for cell in row.cells[:7]]
    return _n_filled(row) in (7, 9) and numbers[:2] + numbers[3:] == [0, 0, 1, 1, 0, 0]


def _is_sentence(cell: Any) -> bool:
    return isinstance(cell, str) and (
        len(cell.split()) > 3 or cell.rstrip().endswith(tuple(".!?。"))
    )


def _has_names(row: Row) -> bool:
    cells = [cell for cell in row.cells if not is_blank(cell)]
    return all(isinstance(cell, str) and _NAME.fullmatch(cell.strip("# \t")) for cell in cells)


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
