"""Queries, a corpus and relevance judgements: a user's own, and two public sets."""

import contextlib
import dataclasses
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import Bunch

from skiso._core.duplicates import connect
from skiso._core.params import check_choice
from skiso._io.batches import naming, read_whole
from skiso._io.columns import NoSuchColumnError
from skiso._io.judgements import read_judgements
from skiso._io.rows import Options
from skiso.datasets._download import Folder, fetch_file, fetch_lines
from skiso.datasets._read import ColumnChoice, File, file_options
from skiso.exceptions import Option, OptionError


def read_search(
    path: File,
    split: str | None = None,
    *,
    queries: File | None = None,
    corpus: File | None = None,
    texts: bool | None = None,
    columns: ColumnChoice = None,
    encoding: str | None = None,
) -> Bunch:
    """Read queries, a corpus and their relevance judgements, and join them by id.

    Parameters
    ----------
    path : str or path
        A folder or zip in BEIR's layout: ``queries``, ``corpus`` and ``qrels/SPLIT``, each in
        any format that skiso reads. Or else the file of judgements, in BEIR's or TREC's columns.
    split : str, optional
        Which judgements of a folder to read. By default the first that it has of "train",
        "dev" and "test". Queries that only the other splits judge are left out.
    queries, corpus : str or path, optional
        Files of texts or of vectors, with an id column. They are needed if ``path`` is a file
        of judgements, and otherwise replace the folder's. A title is put before its text. The
        ids of a .npy file are the lines of NAME.ids.txt, or else its row numbers from 0.
    texts : bool, optional
        Whether to read texts or vectors. By default vectors, where a file has them.
    columns : dict, optional
        As in :func:`read_texts`, with the roles "text", "title", "vector" and "id". They are
        the corpus's columns, and the queries' too if that file has them all.
    encoding : str, optional
        Of the text files. By default it is detected.

    Returns
    -------
    Bunch
        ``queries`` and ``corpus``, lists of texts or arrays of vectors; ``query_ids`` and
        ``corpus_ids``; ``relevance``, a sparse (n_queries, n_documents) matrix of the grades
        above 0; and ``split``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from skiso.datasets import read_search
    >>> _ = Path("q.csv").write_text("id,text\\nq1,Why is the sky blue?\\n")
    >>> _ = Path("d.csv").write_text("id,text\\nd7,Grass is green.\\nd9,Air scatters light.\\n")
    >>> _ = Path("qrels.txt").write_text("q1 0 d9 2\\n")
    >>> read_search("qrels.txt", queries="q.csv", corpus="d.csv").relevance.toarray()
    array([[0., 2.]])
    """
    path = Path(path).expanduser()
    options = file_options(columns, None, None, None, encoding)
    with _unzipped(path, options) as opened:
        data = _read(opened, split, queries, corpus, texts, options)
        if opened == path:
            return data
        # A memory map would outlive its file.
        return Bunch(**{k: np.array(v) if isinstance(v, np.memmap) else v for k, v in data.items()})


def is_search_folder(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip"


@contextlib.contextmanager
def search_file(path: Path, stem: str, options: Options) -> Iterator[Path]:
    """The "corpus" or the "queries" of a folder or zip."""
    with _unzipped(path, options) as folder:
        yield _member(_root(folder), stem)


@contextlib.contextmanager
def _unzipped(path: Path, options: Options) -> Iterator[Path]:
    if path.suffix.lower() != ".zip":
        yield path
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with naming(path, options), zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
        yield Path(folder)


def _root(folder: Path) -> Path:
    """The folder itself, or the one inside it that has the judgements."""
    inner = (own.parent for own in sorted(folder.glob("*/qrels")))
    return folder if any(folder.glob("qrels*")) else next(inner, folder)


def _read(
    path: Path, split: str | None, queries: Any, corpus: Any, texts: bool | None, options: Options
) -> Bunch:
    others: list[Path] = []
    if path.is_dir():
        folder = _root(path)
        splits = {own.name.split(".")[0]: own for own in sorted(folder.glob("qrels/[!.]*"))}
        if splits:
            split = split or next((s for s in ("train", "dev", "test") if s in splits), None)
            split = split or (next(iter(splits)) if len(splits) == 1 else None)
            check_choice("split", split, splits)
            others = [own for name, own in splits.items() if name != split]
        elif split is not None:
            raise ValueError(f"split={split!r}, but {path} has no folder qrels with splits in it.")
        path = splits[str(split)] if splits else _member(folder, "qrels")
        queries, corpus = queries or _member(folder, "queries"), corpus or _member(folder, "corpus")
    elif queries is None or corpus is None:
        path.stat()
        problem = f"{path} is no folder or zip. If it holds judgements, name the other files with "
        raise OptionError(problem, Option("queries"), " and ", Option("corpus"), ".")

    try:
        asked = _entries(Path(queries), texts, options)
    except NoSuchColumnError:  # The names are then those of the corpus, which must have them.
        asked = _entries(Path(queries), texts, dataclasses.replace(options, columns={}))
    documents = _entries(Path(corpus), texts, options)
    if asked.samples.shape[1:] != documents.samples.shape[1:]:
        held = [
            f"vectors of width {own.samples.shape[1]}" if own.samples.ndim > 1 else "texts"
            for own in (asked, documents)
        ]
        raise ValueError(f"{queries} holds {held[0]}, but {corpus} holds {held[1]}.")
    grades = _grades(path, asked, documents, options.encoding)
    rows, columns = np.array(list(grades)).T
    relevance = sparse.csr_array(
        (np.maximum(list(grades.values()), 0), (rows, columns)),
        (len(asked.ids), len(documents.ids)),
    )
    relevance.eliminate_zeros()
    if relevance.nnz == 0:
        raise ValueError(f"{path} names no relevant document: no grade is above 0.")
    elsewhere = {own[0] for other in others for own in read_judgements(other, options.encoding)}
    kept = np.union1d(rows, np.flatnonzero(~pd.Index(asked.ids).isin(elsewhere)))
    return Bunch(
        queries=_plain(asked.samples[kept]),
        corpus=_plain(documents.samples),
        relevance=relevance[kept],
        query_ids=asked.ids[kept],
        corpus_ids=documents.ids,
        split=split,
    )


def _member(folder: Path, stem: str) -> Path:
    found = [own for own in sorted(folder.glob(f"{stem}*")) if own.name.split(".")[0] == stem]
    found = [own for own in found if own.is_file() and not own.name.endswith(".ids.txt")]
    if len(found) != 1:
        problem = f"{len(found)} files" if found else "no file"
        advice = [" Name one with ", Option(stem), "."] * (stem != "qrels")
        raise OptionError(
            f"{folder} has {problem} named {stem}. BEIR's layout is queries.jsonl, corpus.jsonl "
            "and qrels/SPLIT.tsv.",
            *advice,
        )
    return found[0]


def _entries(path: Path, texts: bool | None, options: Options) -> Bunch:
    """Samples with distinct ids."""
    kinds = ["vectors", "texts"] if texts is None else ["texts" if texts else "vectors"]
    unused = ("label", "language", "group")
    data = read_whole(path, kinds, dataclasses.replace(options, unused=unused, keyed=True))
    if data.ids is None:
        data.ids = np.arange(len(data.samples)).astype(str).astype(object)
        data.path = f"{path}, whose rows have no ids and are numbered from 0"
    if (repeated := np.flatnonzero(pd.Index(data.ids).duplicated())).size:
        raise ValueError(f"The id {data.ids[repeated[0]]!r} is repeated in {path}.")
    return data


def _grades(path: Path, asked: Bunch, documents: Bunch, encoding: str | None) -> dict[Any, float]:
    """The grade of each judged pair of positions."""
    known = [{name: row for row, name in enumerate(own.ids)} for own in (asked, documents)]
    grades: dict[Any, float] = {}
    for *ids, grade, place in read_judgements(path, encoding):
        for name, rows, side, own in zip(
            ids, known, ("query", "document"), (asked, documents), strict=True
        ):
            if name not in rows:
                raise ValueError(
                    f"{path}, {place}, names the unknown {side} id {name!r}: it is not in "
                    f"{own.path}."
                )
        if grades.setdefault((known[0][ids[0]], known[1][ids[1]]), grade) != grade:
            raise ValueError(f"{path}, {place}, repeats the ids {ids} with another grade.")
    return grades


def _plain(samples: Any) -> Any:
    return samples.tolist() if samples.dtype == object else samples


def fetch_nfcorpus(split: str = "train", *, data_home: Folder = None) -> Bunch:
    """Fetch NFCorpus: questions on nutrition, and 3,633 medical abstracts (Boteva et al. 2016).

    It is free for academic use, and comes in the layout of BEIR (Thakur et al. 2021).

    Parameters
    ----------
    split : {"train", "dev", "test"}, default="train"
        2,590, 324 or 323 queries, which all search the same corpus.
    data_home : str or path, optional
        The download folder. By default ``SKISO_DATA``, or else the user's cache folder.

    Returns
    -------
    Bunch
        As from :func:`read_search`.
    """
    check_choice("split", split, ["train", "dev", "test"])
    return read_search(fetch_file("search/nfcorpus.zip", data_home), split)


def fetch_nl2bash(split: str = "train", *, data_home: Folder = None) -> Bunch:
    """Fetch nl2bash: descriptions in English of 10,624 shell commands (Lin et al. 2018; MIT).

    Equal texts are merged. Descriptions that share a command stay in one split, so no command
    is relevant in both.

    Parameters
    ----------
    split : {"train", "test"}, default="train"
        The test is a fixed, random fifth. Both search all commands.
    data_home : str or path, optional
        The download folder. By default ``SKISO_DATA``, or else the user's cache folder.

    Returns
    -------
    Bunch
        As from :func:`read_search`. An id is a text's number among the distinct ones.
    """
    check_choice("split", split, ["train", "test"])
    (query, queries), (document, corpus) = (
        pd.factorize(np.array([line.strip() for line in fetch_lines(name, data_home)], object))
        for name in ("search/nl2bash.nl", "search/nl2bash.cm")
    )
    group = connect(query, len(queries) + document, len(queries) + len(corpus))[: len(queries)]
    is_test = np.random.RandomState(0).permutation(group.max() + 1)[group] % 5 == 0
    kept = np.flatnonzero(is_test == (split == "test"))
    return Bunch(
        queries=queries[kept].tolist(),
        corpus=corpus.tolist(),
        relevance=sparse.csr_array((np.ones(len(query)), (query, document))).sign()[kept],
        query_ids=kept.astype(str).astype(object),
        corpus_ids=np.arange(len(corpus)).astype(str).astype(object),
        split=split,
    )
