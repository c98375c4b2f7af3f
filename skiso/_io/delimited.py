"""CSV and its relatives: find the separator, and tell quoting from quotes that were typed."""

import csv
import itertools
import re
import statistics
import warnings
from collections import deque
from collections.abc import Iterable, Iterator

from skiso._io.cells import is_number
from skiso._io.names import KNOWN, TEXT_NAMES
from skiso._io.rows import MAX_LINE, Line, Row, check_columns, key_of, peek_lines

NO_SEPARATOR = "\x1f"  # ASCII's unit separator, with which a line is one cell.
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
_QUOTED_BETWEEN_TABS = re.compile(r'(?<![^\t\n]) *+"(?:[^"]++|"")*+"(?![^\t\n])')
_STS_BENCHMARK = re.compile(r"(\d+\t)?main-(captions|forums?|news)\t")  # It quotes nothing.
# A whole cell of three numbers or more in brackets, whose commas are no separators.
_UNQUOTED_VECTOR = re.compile(r"(?<![^,]) *+[\[({]([-+\d.eE ]++,){2,}+[-+\d.eE ]++[\])}](?![^,])")


def find_separator(lines: list[Line], choices: str) -> str:
    """The one that splits nearly all lines alike, and best of all into known column names.

    On a tie the earlier choice wins, so those that are rarer in prose come first.
    """
    filled = [line for line in lines if line[1].strip()]
    if filled and (declared := _SEPARATOR_LINE.match(filled[0][1])):
        return declared[1]
    best, best_marks = NO_SEPARATOR, (0, 0.0)
    for separator in choices:
        rows = [row.cells for row in _records(filled, separator) if any(map(str.strip, row.cells))]
        width = _usual_width(rows)
        if width < 2:
            continue
        check_columns(width)
        body = rows[[len(cells) for cells in rows].index(width) :]
        n_names = max(len(KNOWN.intersection(map(key_of, cells))) for cells in body[:10])
        if not n_names and separator in ",;" and _is_punctuation(body):
            continue
        # Some tab-separated files have more cells in some rows; commas in prose always do.
        fit = statistics.mean(
            len(cells) == width or (separator == "\t" and len(cells) > width) for cells in body
        )
        if (n_names or fit > 0.8) and (n_names, round(fit, 1)) > best_marks:
            best, best_marks = separator, (n_names, round(fit, 1))
    if best_marks[0] < 2 and any(key_of(text) in TEXT_NAMES for _, text in filled[:3]):
        return NO_SEPARATOR
    return best


def read_delimited(lines: Iterable[Line], separator: str) -> Iterator[Row]:
    sample, lines = peek_lines(lines)
    if separator == "\t" and any(_STS_BENCHMARK.match(text) for _, text in sample[:3]):
        return (Row(number, text.split("\t")) for number, text in lines if text)
    lines = (line for line in lines if line[0] > 1 or not _SEPARATOR_LINE.match(line[1]))
    # A program that quotes cells leaves no bare quote, so one shows that quotes are just text.
    unquoted = _QUOTED_BETWEEN_TABS.sub("", "\n".join(text for _, text in sample))
    as_typed = separator == "\t" and '"' in unquoted
    rows = [row.cells for row in _records(sample, separator) if any(map(str.strip, row.cells))]
    return _records(lines, separator, _usual_width(rows), as_typed)


def _is_punctuation(rows: list[list[str]]) -> bool:
    """Whether a space follows the separator, and no column after it has numbers or classes."""
    later = list(zip(*rows, strict=False))[1:]
    return all(
        statistics.mean(cell.startswith(" ") and not is_number(cell) for cell in column) > 0.5
        and len(set(column)) > 0.8 * len(column)
        for column in later
    )


def _usual_width(rows: list[list[str]]) -> int:
    return max(statistics.multimode(map(len, rows)), default=0)


def _records(
    lines: Iterable[Line], separator: str, width: int | None = None, as_typed: bool = False
) -> Iterator[Row]:
    """Each line is read with CSV's quoting or as typed, whichever gives ``width`` cells."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    ahead: deque[Line] = deque()
    source, has_warned = iter(lines), False
    while line := (ahead.popleft() if ahead else next(source, None)):
        number, text = line
        if separator == "," and '"' not in text and any(own in text for own in "[({"):
            text = _UNQUOTED_VECTOR.sub(r'"\g<0>"', text)
        cells = text.split(separator)
        if '"' in text and not (as_typed and len(cells) == width):
            quoted, n_more = _quoted(text, ahead, source, separator)
            spanned = [text, *(own for _, own in itertools.islice(ahead, n_more))]
            joins_rows = n_more > 0 and all(
                own and own.count(separator) + 1 == width for own in spanned
            )
            fits_better = quoted is not None and (len(quoted) == width or len(cells) != width)
            # Few texts hold a tab on every line, but many hold a comma.
            if quoted and fits_better and not (joins_rows and separator == "\t"):
                if joins_rows and not has_warned:
                    has_warned = _warn_of_joined_lines(number, n_more)
                cells = quoted
                for _ in range(n_more):
                    ahead.popleft()
        if text and (cells != [""] or separator == NO_SEPARATOR):
            yield Row(number, cells)


def _quoted(
    text: str, ahead: deque[Line], source: Iterator[Line], separator: str
) -> tuple[list[str] | None, int]:
    """The cells under CSV's rules, or None, and how many more lines they take from ``ahead``."""

    def upcoming() -> Iterator[str]:
        yield text + "\n"
        yield from (own + "\n" for _, own in ahead)
        for line in source:
            ahead.append(line)
            yield line[1] + "\n"

    reader = csv.reader(upcoming(), delimiter=separator, strict=True, skipinitialspace=True)
    try:
        return next(reader), reader.line_num - 1
    except csv.Error:
        return None, 0


def _warn_of_joined_lines(number: int, n_more: int) -> bool:
    warnings.warn(
        f"Lines {number} to {number + n_more} are read as one row, since a quote that opens in "
        'the first closes in the last. If they are rows of their own, write each " in a text '
        'as "" and put the text in quotes.',
        stacklevel=2,
    )
    return True
