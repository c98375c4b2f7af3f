"""What every format is read into: numbered rows of cells, under column names."""

import contextlib
import gzip
import io
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import chardet

from skiso._core.moments import MAX_WIDTH

T = TypeVar("T")
Line = tuple[int, str]

MAX_LINE = 2**24  # Characters; a long book has 2**22.
SAMPLE_ROWS = 1000  # The layout is judged from this many, or from fewer if they are very wide.
_SAMPLE_CELLS = 30_000


@dataclass(frozen=True)
class Options:
    """What the user said about a file. The public readers document each field."""

    columns: dict[str, str | int | None] = field(default_factory=dict)
    header: bool | None = None
    separator: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    unused: tuple[str, ...] = ()  # Roles whose columns are recognized, and then not read.
    packed: bool = False
    skip_empty: bool = False
    wants_vectors: bool = True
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
    gaps: Sequence[int] = ()  # Rows of separators alone, of those that have been read so far.
    blocks: Iterator[list[Any]] | None = None  # Whole columns, of which ``rows`` is a sample.
    separator: str | None = None  # Between the cells of a text file.
    id_name: str | None = None  # The column that the file itself calls its index. "" is the last.


def peek(items: Iterable[T], n: int) -> tuple[list[T], Iterator[T]]:
    """The first ``n`` items, and an iterator over all of them."""
    items = iter(items)
    first = list(itertools.islice(items, n))
    return first, itertools.chain(first, items)


def peek_lines(lines: Iterable[Line]) -> tuple[list[Line], Iterator[Line]]:
    """As ``peek``, for the sample. It ends early if the lines are long."""
    lines, sample, size = iter(lines), [], 0
    for line in lines:
        sample.append(line)
        if len(sample) == SAMPLE_ROWS or (
            (size := size + len(line[1])) > 2**20 and len(sample) > 3
        ):
            break
    return sample, itertools.chain(sample, lines)


def check_columns(n_columns: int) -> None:
    """Before they are looked at one by one. A few may stand beside the dimensions."""
    if n_columns > MAX_WIDTH + 100:
        raise ValueError(f"it has {n_columns:,} columns, and the limit is {MAX_WIDTH} dimensions.")


def sample_size(width: int) -> int:
    return min(max(_SAMPLE_CELLS // max(width, 1), 4), SAMPLE_ROWS)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def key_of(name: Any) -> str:
    """A column name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextlib.contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    """It is opened once, since it may be a pipe."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else io.FileIO
    with (
        io.BufferedReader(opener(path), 200_000) as file,
        io.TextIOWrapper(file, encoding or _encoding_of(file.peek(), path)) as text,
    ):
        yield text


def _encoding_of(head: bytes, path: Path) -> str:
    found = chardet.detect(head, prefer_superset=False, exclude_encodings=["utf-7", "hz"])
    if (encoding := found["encoding"]) is None and b"\0" in head:
        raise ValueError("it is a binary file, in a format that is unknown by this suffix.")
    if encoding is None or encoding.lower() in ("ascii", "utf-8", "utf-8-sig"):
        return "utf-8-sig"
    warnings.warn(f"{path} is not UTF-8, and is read as {encoding}.", stacklevel=2)
    return encoding


def read_lines(path: Path, encoding: str | None) -> Iterator[Line]:
    """Numbered lines, without their line ends."""
    with open_text(path, encoding) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), start=1):
            if len(line) == MAX_LINE:
                raise ValueError(f"line {number} is past the limit of {MAX_LINE:,} characters.")
            if number == 1 and line.startswith("```"):
                raise ValueError("line 1 is a Markdown code fence. Delete it and its partner.")
            yield number, line.removesuffix("\n")
