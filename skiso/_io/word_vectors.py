"""The text formats of word2vec, fastText, GloVe and ``numpy.savetxt``."""

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator

from skiso._io.cells import is_number
from skiso._io.header import find_table, numbers_columns
from skiso._io.rows import Line, Options, Row, Table, check_columns, peek, sample_size


def is_word_vectors(sample: list[Line]) -> bool:
    """Whether most lines end in numbers that spaces set apart."""
    lines = [_fields(text) for _, text in sample[:50] if text.strip()]
    if lines and "\t" in sample[0][1] and not _is_plain_number(lines[0][-1]):
        return False  # A table with a header.
    votes = [len(own) > 1 and all(map(_is_plain_number, own[1:][-300:])) for own in lines]
    return bool(votes) and statistics.mean(votes) >= 0.5


def read_word_vectors(lines: Iterable[Line], options: Options) -> Table:
    # numpy.savetxt writes its header as a comment; in a vocabulary, "#" is a word.
    lines = itertools.dropwhile(lambda line: re.match(r"# ([^-\d]|[\d\s]+$)", line[1]), lines)
    top, split = peek(((n, _fields(text)) for n, text in lines if text.strip()), 2)
    check_columns(len(top[-1][1]))
    sample, split = peek(split, sample_size(len(top[-1][1])))
    first, body, n_declared = sample[0][1], sample[1:] or sample, None
    n_fields = min(statistics.multimode(len(own) for _, own in body))
    if len(first) == 2 and all(map(str.isdigit, first)) and (n_fields > 2 or first[1] == "1"):
        n_declared, n_fields = int(first[0]), int(first[1]) + 1
        next(split)
    elif (
        options.header
        or not _is_plain_number(first[-1])
        or numbers_columns(first, [own for _, own in body])
    ):
        # R leaves the name of its row names out, and puts names and ids in quotes.
        names = [""] * (len(first) == n_fields - 1) + first
        grid = itertools.chain([(sample[0][0], names)], itertools.islice(split, 1, None))
        rows = (Row(number, [own.strip('"') for own in cells]) for number, cells in grid)
        return find_table(rows, options, "line")
    elif all(is_number(own[0]) for _, own in sample) and not _are_numbered(sample):
        return find_table(itertools.starmap(Row, split), options, "line")
    return Table(["word", "vector"], 2, _entries(split, n_fields - 1, n_declared))


def _entries(
    split: Iterator[tuple[int, list[str]]], width: int, n_declared: int | None
) -> Iterator[Row]:
    n_rows = 0
    for number, fields in split:
        # A few of GloVe's words, such as ". . .", hold spaces.
        word, values = fields[:-width], fields[-width:]
        if not word or (len(word) > 1 and is_number(word[-1])):
            raise ValueError(f"line {number} has {len(fields) - 1} values, not {width}.")
        n_rows += 1
        yield Row(number, [" ".join(word), values])
    if n_declared not in (None, n_rows):
        raise ValueError(f"its first line promises {n_declared} vectors, but {n_rows} follow.")


def _fields(text: str) -> list[str]:
    # Not str.split(): to fastText, a no-break space is a word.
    return [field for field in text.replace("\t", " ").split(" ") if field]


def _is_plain_number(field: str) -> bool:
    return is_number(field) or re.fullmatch("[-+]?(nan|inf)", field, re.IGNORECASE) is not None


def _are_numbered(sample: list[tuple[int, list[str]]]) -> bool:
    """Whether whole numbers stand before fractions, as the ids of items do."""
    return all(own[0].isdigit() for _, own in sample) and "." in sample[0][1][-1]
