"""Binary formats, which hand over whole columns."""

import itertools
import math
import mmap
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from skiso._core.extras import require
from skiso._io.records import from_records
from skiso._io.rows import Options, Row, Table, check_columns, peek, sample_size, suffix_of
from skiso.exceptions import Option, OptionError

_BLOCK_ROWS = 8192
_VECS = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}
MAPPED = (".npy", *_VECS)


def load_array(path: Path) -> Any:
    """A read-only memory map."""
    if (dtype := _VECS.get(suffix_of(path))) is not None:
        width, size = int(*np.fromfile(path, "<i4", count=1)), path.stat().st_size
        if width < 1 or size % (4 + width * np.dtype(dtype).itemsize):
            raise ValueError(f"it is cut off, or its rows do not all have {width} values.")
        rows = np.memmap(path, [("width", "<i4"), ("values", dtype, (width,))], mode="r")
        if (rows["width"] != width).any():
            raise ValueError(f"its rows do not all have {width} values.")
        return rows["values"]
    with path.open("rb") as file:
        if np.lib.format.read_magic(file) == (1, 0):
            shape, _, kind = np.lib.format.read_array_header_1_0(file)
            needed, size = file.tell() + math.prod(shape) * kind.itemsize, path.stat().st_size
            if size < needed and not kind.hasobject:
                raise ValueError(f"it is cut off: it has {size:,} of its {needed:,} bytes.")
    return np.load(path, mmap_mode="r", allow_pickle=False)


def open_array(path: Path, options: Options) -> Table:
    return _from_arrays({"": load_array(path)}, Options())._replace(names=None)


def open_npz(path: Path, options: Options) -> Table:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        try:
            arrays = dict(archive)
        except ValueError as error:
            problem = f"an array cannot be opened safely ({error})."
            raise ValueError(f"{problem} Save strings with .astype(str).") from None
    return _from_arrays(arrays, options)


def open_safetensors(path: Path, options: Options) -> Table:
    try:
        return _from_arrays(load_file(path), options)
    except SafetensorError as error:
        raise ValueError(f"it is cut off or damaged ({error}).") from None
    except (TypeError, AttributeError) as error:
        raise ValueError(f"NumPy lacks its type of number ({error}). Save float32.") from None


def open_hdf5(path: Path, options: Options) -> Table:
    h5py = require("h5py", extra="hdf5", needed_by="Reading HDF5")
    if path.exists() and not h5py.is_hdf5(path):
        raise ValueError("it is no HDF5 file.")
    names: list[str] = []
    (file := h5py.File(path)).visit(names.append)
    arrays = {name: file[name] for name in names if isinstance(file[name], h5py.Dataset)}
    if {"train", "test", "neighbors"} <= arrays.keys():  # ann-benchmarks: the corpus by default.
        name = str(options.columns.get("vector", "train"))
        arrays = {name: arrays[name]} if name in arrays else arrays
    if any(name.endswith(("block0_values", "_i_table")) for name in names):
        raise ValueError("it is in pandas' own layout. Save the frame as Parquet.")
    return _from_arrays(arrays, options)


def open_word2vec(path: Path, options: Options) -> Table:
    """Two counts on a line, and then each word, a space and its float32 values."""
    with path.open("rb") as file:
        counts = file.readline(40).split()
        if len(counts) != 2 or not all(map(bytes.isdigit, counts)):
            raise ValueError("it is a binary file, but not in word2vec's format.")
        data, start = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), file.tell()
    n_rows, width = map(int, counts)

    def rows(start: int) -> Iterator[Row]:
        for number in range(1, n_rows + 1):
            space = data.find(b" ", start)
            word, start = data[start:space].lstrip(b"\n"), space + 1 + 4 * width
            if space < 0 or start > len(data):
                raise ValueError(f"it is cut off in vector {number:,} of {n_rows:,}.")
            values = np.frombuffer(data[space + 1 : start], "<f4")
            yield Row(number, [word.decode(options.encoding or "utf-8"), values])
        if data[start : start + 100].strip():
            raise ValueError(f"more follows the {n_rows:,} vectors that its first line promises.")

    return Table(["word", "vector"], 2, rows(start), "row")


def open_arrow(path: Path, options: Options) -> Table:
    """Parquet, or Arrow's own format as a file or a stream."""
    arrow = require("pyarrow", extra="parquet", needed_by="Reading Parquet or Arrow")
    from pyarrow import parquet

    if suffix_of(path) in (".parquet", ".pq"):
        file = parquet.ParquetFile(path, pre_buffer=False, buffer_size=2**20)
        schema, batches = file.schema_arrow, file.iter_batches(_BLOCK_ROWS)
    else:
        is_file = (source := arrow.memory_map(str(path))).read_at(6, 0) == b"ARROW1"
        whole = (arrow.ipc.open_file if is_file else arrow.ipc.open_stream)(source).read_all()
        schema, batches = whole.schema, whole.to_batches(_BLOCK_ROWS)
    check_columns(len(schema))

    def flat(table: Any) -> Any:
        is_nested = any(map(arrow.types.is_struct, table.schema.types))
        return flat(table.flatten()) if is_nested else table

    def cells(column: Any) -> Any:
        column = getattr(column := column.combine_chunks(), "storage", column)  # Of a tensor.
        is_list = hasattr(column, "value_lengths") and _is_numeric(
            getattr(column.type, "value_type", None)
        )
        if column.null_count or not (is_list or _is_numeric(column.type)):
            return column.to_pylist()
        if not is_list or np.ptp(column.value_lengths()):
            return column.to_numpy(zero_copy_only=False)
        return column.flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)

    layout = flat(arrow.Table.from_batches([], schema)).schema
    if any(re.search("list<.*struct<.*list<", str(kind)) for kind in layout.types) and not any(
        _is_numeric(getattr(kind, "value_type", None)) for kind in layout.types
    ):
        records = (record for batch in batches for record in batch.to_pylist())
        return from_records(enumerate(records, start=1), options, "row")
    tables = (flat(arrow.table(batch)) for batch in batches if len(batch))
    names, blocks = layout.names, (list(map(cells, table.columns)) for table in tables)
    index = next(iter((schema.pandas_metadata or {}).get("index_columns", [])), None)
    if isinstance(index, dict):  # pandas keeps a range in the metadata alone.
        numbers = itertools.count(index["start"], index["step"])
        is_plain = (index["start"], index["step"], index["name"]) == (0, 1, None)
        if (index := None if is_plain else str(index["name"] or "")) is not None:
            names = [*names, index]
            blocks = ([*own, list(itertools.islice(numbers, len(own[0])))] for own in blocks)
    return _from_blocks(names, blocks)._replace(id_name=index)


def _is_numeric(kind: Any) -> bool:
    from pyarrow import types

    return kind is not None and (types.is_floating(kind) or types.is_integer(kind))


def _from_arrays(arrays: dict[str, Any], options: Options) -> Table:
    arrays = {name: own for name, own in arrays.items() if own.ndim or len(arrays) == 1}
    for array in arrays.values():
        if array.ndim == 0 or (array.ndim > 2 and (array.ndim, array.shape[1]) != (3, 2)):
            raise ValueError(f"shape {array.shape} is neither (n, width) nor (n, 2, width).")
    if chosen := [arrays[name] for name in options.columns.values() if name in arrays]:
        arrays = {name: own for name, own in arrays.items() if len(own) == len(chosen[0])}
    if len(lengths := {len(array) for array in arrays.values()}) > 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        problem = f"its arrays differ in length: {shapes}. Choose one with "
        raise OptionError(problem, Option("columns", {"vector": ...}), ".")

    def columns(start: int) -> Iterator[tuple[str, Any]]:
        for name, whole in arrays.items():
            array = whole[start : start + _BLOCK_ROWS]
            if array.size and isinstance(array.flat[0], bytes):
                array = np.char.decode(array.astype(bytes), "utf-8")
            array = array[:, 0] if array.shape[1:] == (1,) else array
            if array.ndim == 3 or (array.ndim == 2 and array.dtype.kind == "U"):
                yield from ((f"{name}{i + 1}", array[:, i]) for i in range(array.shape[1]))
            else:
                yield name, array

    starts = range(0, max(lengths, default=0), _BLOCK_ROWS)
    return _from_blocks(list(dict(columns(0))), (list(dict(columns(i)).values()) for i in starts))


def _from_blocks(names: list[str], blocks: Iterable[list[Any]]) -> Table:
    first, blocks = peek(blocks, 1)
    top = zip(
        *(own[: sample_size(5 * len(names))] for block in first for own in block), strict=True
    )
    rows = (Row(number, list(cells)) for number, cells in enumerate(top, start=1))
    return Table(names, len(names), rows, "row", blocks=blocks)
