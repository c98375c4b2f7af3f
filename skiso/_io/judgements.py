"""Relevance judgements, in BEIR's layout or in TREC's."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skiso._io import cells
from skiso._io.batches import naming
from skiso._io.delimited import NO_SEPARATOR, find_separator, read_delimited
from skiso._io.header import find_table
from skiso._io.rows import SAMPLE_ROWS, Options, Row, Table, key_of, peek, read_lines, suffix_of
from skiso._io.sources import BY_SUFFIX

_NAMES = {
    "query": ("queryid", "qid", "query", "topic", "topicid"),
    "document": ("corpusid", "docid", "documentid", "docno", "pid", "passageid", "document", "doc"),
    "grade": ("score", "relevance", "rel", "grade", "label", "rating"),
}
# Without a header, by the number of columns. TREC's second column is never used.
_POSITIONS = {2: [0, 1], 3: [0, 1, 2], 4: [0, 2, 3]}


def read_judgements(path: Path, encoding: str | None) -> Iterator[tuple[str, str, float, str]]:
    """Each judgement's query id, document id and grade, and where in the file it stands."""
    options = Options(encoding=encoding)
    with naming(path, options):
        table = _open(path, options)
        if not (rows := list(table.rows)):
            raise ValueError("it has no judgements.")
        query, document, *grade = ([row.cells[i] for row in rows] for i in _columns(table))
        places = [f"{table.unit} {row.number}" for row in rows]

        def place(role: str) -> cells.Place:
            return cells.Place(places.__getitem__, [f"the {role}"], table.decimal_comma)

        queries = cells.to_ids(query, place("query's id"))
        documents = cells.to_ids(document, place("document's id"))
        grades = cells.to_scores(grade[0], place("grade")) if grade else np.ones(len(rows))
    return zip(queries, documents, grades.tolist(), places, strict=True)


def _open(path: Path, options: Options) -> Table:
    if (suffix := suffix_of(path)) in BY_SUFFIX:
        return BY_SUFFIX[suffix](path, options)
    sample, lines = peek(read_lines(path, options.encoding), SAMPLE_ROWS)
    separator = find_separator(sample, "\t;|,")
    if separator == NO_SEPARATOR:
        return find_table((Row(n, text.split()) for n, text in lines), options, "line")
    table = find_table(read_delimited(lines, separator), options, "line")
    return table._replace(decimal_comma=separator == ";")


def _columns(table: Table) -> list[int]:
    if table.names is None and table.width in _POSITIONS:
        return _POSITIONS[table.width]
    keys = [key_of(name) for name in table.names or []]
    found = [next((keys.index(n) for n in own if n in keys), -1) for own in _NAMES.values()]
    if len(keys) == 2:
        found.pop()
    if -1 in found:
        raise ValueError(
            f"its columns, {table.names or table.width}, are neither BEIR's (query-id, corpus-id, "
            "score) nor TREC's (query, 0, document, grade, without a header)."
        )
    return found
