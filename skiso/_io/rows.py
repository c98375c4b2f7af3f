"""What every format is read into: numbered rows of cells, under column names."""

import gzip
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

MAX_LINE = 2**24  # Characters; a long book has 2**22.
SAMPLE_ROWS = 1000  # The layout is judged from this many.


@dataclass(frozen=True)
class Options:
    """What the user said about a file. The public readers document each field."""

    columns: dict[str, str | int | None] = field(default_factory=dict)
    header: bool | None = None
    separator: str | None = None
    sheet: str | None = None
    encoding: str = "utf-8-sig"
    unused: tuple[str, ...] = ()  # Roles whose columns are recognized, and then not read.
    packed: bool = False
    keyed: bool = False  # Whether rows are looked up by id, and may have a title, as in a corpus.


class Row(NamedTuple):
    number: int  # As an editor or a spreadsheet shows it.
    cells: list[Any]


class Table(NamedTuple):
    names: list[str] | None  # None without a header.
    width: int
    rows: Iterator[Row]
    unit: str = "line"  # What a row's number counts.
    decimal_comma: bool = False  # Whether a comma in a number is surely its decimal mark.


def peek(items: Iterable[T], n: int) -> tuple[list[T], Iterator[T]]:
    """The first ``n`` items, and an iterator over all of them."""
    items = iter(items)
    first = list(itertools.islice(items, n))
    return first, itertools.chain(first, items)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def key_of(name: Any) -> str:
    """A column name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_text(path: Path, encoding: str) -> Any:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding)


def read_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, without their line ends."""
    with open_text(path, encoding) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), start=1):
            if len(line) == MAX_LINE:
                raise ValueError(f"line {number} is past the limit of {MAX_LINE:,} characters.")
            if number == 1 and line.startswith("```"):
                raise ValueError("line 1 is a Markdown code fence. Delete it and its partner.")
            yield number, line.removesuffix("\n")
