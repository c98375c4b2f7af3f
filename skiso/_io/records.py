"""JSON: find the records in a document, and make columns of their nested fields."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from skiso._io.cells import is_number
from skiso._io.header import find_table
from skiso._io.names import KNOWN, SAMPLE_NAMES, is_vector_name
from skiso._io.rows import SAMPLE_ROWS, Options, Row, Table, key_of, open_text, peek, suffix_of
from skiso.exceptions import Option, OptionError

MAX_DEPTH = 32
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep, which is the limit."
_DIMENSION = re.compile(r"([defvx]|pc|(dim|emb|feat|vec|col)\D*)?\d+")

Record = dict[str, Any]


def open_json(path: Path, options: Options) -> Table:
    values, numbered = peek(_values(path, options), 2)
    if len(values) != 1:
        return from_records(numbered, options, "line")
    whole = values[0][1]
    if isinstance(whole, dict):
        whole = _records_in(_limited(whole), options.header) or [whole]
    elif not isinstance(whole, list) or (suffix_of(path) != ".json" and _is_flat(whole)):
        whole = [whole]
    return from_records(enumerate(whole, start=1), options, "record")


def from_records(numbered: Iterable[tuple[int, Any]], options: Options, unit: str) -> Table:
    sample, numbered = peek(numbered, 1)
    first = _limited(sample[0][1]) if sample else None
    if isinstance(first, list) and not all(map(is_number, first)):
        grid = (Row(n, record if isinstance(record, list) else [record]) for n, record in numbered)
        return find_table(grid, options, unit)
    if not isinstance(first, dict):
        return Table(None, 1, (Row(number, [record]) for number, record in numbered), unit)

    def flattened() -> Iterator[tuple[int, Record]]:
        for number, record in numbered:
            if not isinstance(record, dict):
                raise ValueError(f"{unit} {number} is {record!r:.40}, but others are JSON objects.")
            if options.wants_vectors and not _is_one_sample(record):
                yield from ((number, own) for own in _rows_of(record, chosen))
            else:
                yield number, dict(_fields(record, chosen))

    chosen = [str(name) for name in options.columns.values()]
    top, records = peek(flattened(), SAMPLE_ROWS)
    names = {key.strip().casefold(): key for _, record in top for key in record}
    folded = ((n, {key.strip().casefold(): own[key] for key in own}) for n, own in records)
    rows = (Row(number, list(map(own.get, names))) for number, own in folded)
    return Table(list(names.values()), len(names), rows, unit)


def _values(path: Path, options: Options) -> Iterator[tuple[int, Any]]:
    """One value per line or, if the first line leaves its value open, one in all."""
    with open_text(path, options.encoding) as file:
        filled = ((n, line.rstrip()) for n, line in enumerate(file, start=1) if line.strip())
        for position, (number, line) in enumerate(filled):
            try:
                try:
                    value = json.loads(line)
                except json.JSONDecodeError as error:
                    if position > 0 or error.pos < len(line):
                        raise
                    value = json.loads(f"{line}\n{file.read()}")
            except RecursionError:
                raise ValueError(_TOO_DEEP) from None
            except json.JSONDecodeError as error:
                raise ValueError(
                    f"line {number + error.lineno - 1} is not valid JSON: {error.msg} at "
                    f"character {error.colno}. Give one value per line, or one in all."
                ) from None
            yield number, value


def _records_in(whole: Record, header: bool | None) -> list[Any]:
    """The rows of an object that holds a table, wherever that is and whichever way round."""
    values, keys = list(whole.values()), list(map(key_of, whole))
    if isinstance(whole.get("columns"), list) and isinstance(rows := whole.get("data"), list):
        index = whole.get("index") or range(len(rows))  # pandas' orient="split"
        by_name = zip(map(str, whole["columns"]), zip(*rows, strict=True), strict=True)
        return _by_column({"": index, **dict(by_name)})
    if len(filled := list(filter(None, values))) > 1 and all(map(_is_numbers, filled)):
        share = len(list(filter(_DIMENSION.fullmatch, keys))) / len(keys)
        are_mixed = len({float in map(type, own) for own in filled}) > 1
        is_clear = (share >= 0.5) == are_mixed and share < 1
        if _are_columns(whole, header, are_mixed if is_clear else None):
            return _by_column(whole)
        return [{"id": name, "vector": own} for name, own in whole.items()]
    if "customid" in keys or _is_one_sample(whole):
        return []
    is_named = not KNOWN.isdisjoint(keys)
    is_grid = all(isinstance(own, dict) and own.keys() == values[0].keys() for own in values)
    are_uneven = all(isinstance(own, dict) for own in values) and not is_grid
    if are_uneven and not is_named and _is_one_sample(values[0]):
        return [{"": name} | own for name, own in whole.items()]
    if is_grid and len(values) > (not is_named) and len(values[0]) > 1:
        grid = [list(own.values()) for own in values]
        down, across = _are_alike(grid), _are_alike(zip(*grid, strict=True))
        if is_named == KNOWN.isdisjoint(map(key_of, values[0])):
            down, across = is_named, not is_named
        if _are_columns(whole, header, None if down == across else down):
            return [{"": i} | {name: own[i] for name, own in whole.items()} for i in values[0]]
        return [{"": name} | own for name, own in whole.items()]

    lists = {name: own for name, own in _fields(whole, []) if isinstance(own, list) and own}
    plain = {name: own for name, own in lists.items() if not isinstance(own[0], dict)}
    words = {name: own for name, own in plain.items() if not _is_numbers(own)}
    if leading := (
        [own for name, own in plain.items() if _holds_vector(name, own[0])]
        or [own for name, own in words.items() if key_of(name) in {*SAMPLE_NAMES, "input"}]
        or list(words.values()) * (plain.keys() == whole.keys())
    ):
        is_column = {name: len(own) == len(leading[0]) for name, own in lists.items()}
        return _by_column(
            {k: own for k, own in lists.items() if is_column[k] or k in ("id", "ids")}
        )
    tables = [_in_order(own) for own in values if _is_records(own)]
    inner = (own for name, own in whole.items() if isinstance(own, dict) and name != "schema")
    tables += filter(None, (_records_in(own, header) for own in inner))
    tables = [own for own in tables if _holds_vector("", own[0])] or tables
    return tables[0] if len(tables) == 1 else []


def _is_one_sample(record: Record) -> bool:
    """Whether it has a text or a vector of its own, and is no envelope around records."""
    return not any(_is_records(record.get(key)) for key in ("data", "results", "items")) and any(
        (isinstance(own, str) or _is_numbers(own)) and key_of(name) in {*SAMPLE_NAMES, "values"}
        for name, own in record.items()
    )


def _are_columns(whole: Record, header: bool | None, guess: bool | None) -> bool:
    if header is None and guess is None:
        raise OptionError(
            f"its keys, {list(whole)[:3]} and so on, could name columns or rows. For columns use ",
            *(Option("header", True), ", and for rows ", Option("header", False), "."),
        )
    return bool(guess if header is None else header)


def _by_column(columns: Record) -> list[Record]:
    if len({len(own or ()) for own in columns.values()}) > 1:
        raise ValueError(f"its lists, {list(columns)[:3]} and so on, differ in length.")
    return [dict(zip(columns, own, strict=True)) for own in zip(*columns.values(), strict=True)]


def _rows_of(record: Record, chosen: list[str]) -> list[Record]:
    """One row or, if its vectors are in a list of objects as an API's are, one for each."""
    row = dict(_fields(record, chosen))
    lists = [name for name, own in row.items() if _is_records(own) and _holds_vector(name, own)]
    if len(lists) != 1 or any(_holds_vector(name, row[name]) for name in row.keys() - lists):
        return [row]
    items = _in_order(row.pop(lists[0]))
    return [row | own for item in items for own in _rows_of({lists[0]: item}, chosen)]


def _fields(record: Record, chosen: list[str], outer: str = "") -> Iterator[tuple[str, Any]]:
    """A nested field is "outer.inner". Deeper ones count beside a vector, or when chosen."""
    for key, value in record.items():
        name = f"{outer}{key}"
        if isinstance(value, dict) and (
            not outer
            or any(own.startswith(f"{name}.") for own in chosen)
            or _holds_vector(name, _limited(value))
        ):
            yield from _fields(value, chosen, f"{name}.")
        else:
            yield name, value


def _holds_vector(name: str, value: Any) -> bool:
    if isinstance(value, dict):
        return any(_holds_vector(f"{name}.{key}", own) for key, own in value.items())
    if _is_numbers(value):
        return any(map(is_vector_name, name.split("."))) or float in map(type, value)
    if isinstance(value, list):
        return bool(value) and _holds_vector(name, value[0])
    return isinstance(value, str) and is_vector_name(name)


def _limited(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, dict | list):
        for own in value.values() if isinstance(value, dict) else value[:1]:
            _limited(own, depth + 1)
    return value


def _in_order(items: list[Record]) -> list[Record]:
    has_index = all(isinstance(own, dict) and type(own.get("index")) is int for own in items)
    return sorted(items, key=lambda own: own["index"]) if has_index else items


def _are_alike(lines: Iterable[Iterable[Any]]) -> bool:
    return all(len(set(map(type, line)) - {type(None)}) < 2 for line in lines)


def _is_flat(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and not isinstance(value[0], dict | list)


def _is_numbers(value: Any) -> bool:
    return _is_flat(value) and type(value[0]) in (int, float)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
