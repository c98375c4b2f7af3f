"""Read users' own vectors, texts and pairs."""

import codecs
import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from sklearn.utils import Bunch

from skiso._io.batches import read_whole
from skiso._io.rows import Options

File = str | os.PathLike[str]
ColumnChoice = Mapping[str, str | int | None] | None


def read_vectors(
    path: File,
    *,
    columns: ColumnChoice = None,
    header: bool | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    as_bunch: bool = False,
    packed: bool = False,
    skip_empty: bool = False,
) -> Any:
    """Read vectors from an array, a table, JSON, or a file of word vectors.

    A table has a column of lists, or a column per dimension.

    Parameters
    ----------
    path, columns, header, separator, sheet, encoding, as_bunch
        As in :func:`read_texts`, with the roles "vector", "id", "label", "language" and "group".
    packed : bool, default=False
        The values are bytes of eight bits, such as sentence-transformers' "binary" and
        "ubinary". Each bit is read as 1 or -1.
    skip_empty : bool, default=False
        Skip the rows that have no vector, and warn with their count. Otherwise they are an error.

    Returns
    -------
    ndarray of shape (n, width), or Bunch
        A read-only memory map for .npy. Binary formats keep their dtype, and numbers in
        text are float32. The Bunch has ``vectors``, ``ids`` (the words, in a file of word
        vectors), ``labels``, ``language`` and ``groups``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from skiso.datasets import read_vectors
    >>> _ = Path("words.vec").write_text("2 3\\nsun 1 0 0.5\\nmoon 0 1 0.5\\n")
    >>> read_vectors("words.vec").shape
    (2, 3)
    >>> read_vectors("words.vec", as_bunch=True).ids.tolist()
    ['sun', 'moon']
    """
    options = file_options(columns, header, separator, sheet, encoding, packed, skip_empty)
    data = _read(path, "vectors", options, as_bunch)
    return _bunch(data, "labels", vectors=data.samples) if as_bunch else data.samples


def read_texts(
    path: File,
    *,
    columns: ColumnChoice = None,
    header: bool | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    as_bunch: bool = False,
) -> Any:
    """Read texts from plain lines, CSV, TSV, JSON Lines, Parquet or xlsx.

    Usual column names are found in any letter case and order, and without a header the
    columns are told by their content. Blank rows and a title above the header are skipped,
    and no other row is. Whatever is ambiguous raises a ValueError that says how to settle it.

    Parameters
    ----------
    path : str or path
        The suffix gives the format. An unknown one is plain lines, or a table if the lines
        have tabs. Text formats may be compressed as .gz.
    columns : dict, optional
        From a role ("text", "id", "label", "language" or "group") to a column's name, to its
        number counted from 1, or to None for no such column.
    header : bool, optional
        Whether the table starts with column names. By default it is worked out.
    separator : str, optional
        The character between cells. By default it is worked out.
    sheet : str, optional
        The sheet of a workbook.
    encoding : str, optional
        By default it is detected, with a warning if it is not UTF-8.
    as_bunch : bool, default=False
        Return the other columns too.

    Returns
    -------
    list of str, or Bunch
        The Bunch has ``texts``, and ``ids``, ``labels``, ``language`` and ``groups``, each an
        array of strings or None.

    Examples
    --------
    >>> from pathlib import Path
    >>> from skiso.datasets import read_texts
    >>> _ = Path("films.csv").write_text("Label;Text\\nspy;007\\ndrama;NA\\n")
    >>> read_texts("films.csv")
    ['007', 'NA']
    >>> read_texts("films.csv", as_bunch=True).labels.tolist()
    ['spy', 'drama']
    """
    data = _read(path, "texts", file_options(columns, header, separator, sheet, encoding), as_bunch)
    texts = data.samples.tolist()
    return _bunch(data, "labels", texts=texts) if as_bunch else texts


def read_pairs(
    path: File,
    *,
    columns: ColumnChoice = None,
    header: bool | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    as_bunch: bool = False,
    skip_empty: bool = False,
) -> Any:
    """Read pairs of texts or of vectors, with their scores if there are any.

    Parameters
    ----------
    path, columns, header, separator, sheet, encoding, as_bunch
        As in :func:`read_texts` and :func:`read_vectors`, with the roles "first", "second",
        "score", "id", "group", and "language" or else "language1" and "language2".
    skip_empty : bool, default=False
        Skip the pairs with an empty side, and warn with their count. Otherwise they are an error.

    Returns
    -------
    pairs : ndarray of shape (n, 2) of strings, or (n, 2, width)
    scores : ndarray of shape (n,), or None
        With ``as_bunch``, one Bunch instead: these, ``ids``, ``language`` and ``groups``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from skiso.datasets import read_pairs
    >>> _ = Path("pairs.csv").write_text("A cat sleeps.;A cat naps.;4,5\\nIt rains.;I sing.;0\\n")
    >>> pairs, scores = read_pairs("pairs.csv")
    >>> pairs[0].tolist(), scores.tolist()
    (['A cat sleeps.', 'A cat naps.'], [4.5, 0.0])
    """
    options = file_options(columns, header, separator, sheet, encoding, skip_empty=skip_empty)
    data = _read(path, "pairs", options, as_bunch)
    return _bunch(data, "scores", pairs=data.samples) if as_bunch else (data.samples, data.scores)


def file_options(
    columns: ColumnChoice,
    header: bool | None,
    separator: str | None,
    sheet: str | None,
    encoding: str | None,
    packed: bool = False,
    skip_empty: bool = False,
) -> Options:
    if not isinstance(columns, Mapping | None):
        raise TypeError(f"columns must be a dict such as {{'text': 'body'}}, got {columns!r}.")
    if not isinstance(header, bool | None):
        raise TypeError(f"header must be True, False or None, got {header!r}.")
    if separator is not None and (len(separator) != 1 or separator in '"\n'):
        raise ValueError(f"separator must be one character, such as ';', got {separator!r}.")
    try:
        name = encoding and codecs.lookup(encoding).name
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}.") from None
    name = "utf-8-sig" if name == "utf-8" else name  # The same, but it allows a BOM.
    return Options(
        dict(columns or {}), header, separator, sheet, name, packed=packed, skip_empty=skip_empty
    )


def _read(path: File, kind: str, options: Options, as_bunch: bool) -> Bunch:
    unused = () if as_bunch else ("id", "label", "language", "language1", "language2", "group")
    return read_whole(path, [kind], dataclasses.replace(options, unused=unused))


def _bunch(data: Bunch, target: str, **samples: Any) -> Bunch:
    return Bunch(**samples, **{name: data[name] for name in (target, "ids", "language", "groups")})
