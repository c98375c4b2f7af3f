"""Validation of what says which samples match: relevance judgements, and yes or no labels."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skiso._core.links import Floats, Links
from skiso._core.params import is_integer

FLAGS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}

_FORMS = (
    "a sparse matrix of grades, or for each query a list of document positions or a dict of "
    "position to grade"
)


def check_relevance(relevance: Any, n_queries: int, n_documents: int) -> Links:
    """The links of a positive grade, in order of query. There must be one."""
    if sparse.issparse(relevance):
        if relevance.shape != (n_queries, n_documents):
            raise ValueError(
                f"The relevance has shape {relevance.shape}, but there are {n_queries} queries "
                f"and {n_documents} documents."
            )
        matrix = sparse.coo_array(relevance, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        links = Links(matrix.row.astype(np.intp), matrix.col.astype(np.intp), matrix.data)
    else:
        links = _from_lists(relevance, n_queries, n_documents)
    if (invalid := np.flatnonzero(~np.isfinite(links.grade))).size:
        raise ValueError(f"A grade of query {links.query[invalid[0]]} is NaN or infinite.")
    if not (links.grade > 0).any():
        raise ValueError("No query has a relevant document: no grade is above 0.")
    return links.take(links.grade > 0)


def _from_lists(relevance: Any, n_queries: int, n_documents: int) -> Links:
    if isinstance(relevance, str | Mapping | pd.DataFrame) or not isinstance(relevance, Iterable):
        raise TypeError(f"The relevance must be {_FORMS}, got {type(relevance).__name__}.")
    rows = np.asarray(relevance) if hasattr(relevance, "shape") else list(relevance)
    if len(rows) != n_queries:
        raise ValueError(f"Got {n_queries} queries and relevance for {len(rows)}.")
    if all(isinstance(row, list | np.ndarray) and len(row) == n_documents for row in rows):
        raise ValueError(
            "The relevance has an entry per document, like a dense matrix of grades, but lists "
            "are read as positions. Pass scipy.sparse.csr_array(relevance)."
        )
    if all(isinstance(row, tuple) and len(row) == 2 for row in rows):
        raise ValueError(
            "The relevance has a tuple of two per query. Write [position, position] for two "
            "documents, or {position: grade} for one."
        )
    found = []
    for query, row in enumerate(rows):
        if isinstance(row, float):  # As pandas holds whole numbers among missing ones.
            row = None if np.isnan(row) else int(row) if row.is_integer() else row
        if row is not None and (isinstance(row, str) or not np.iterable(row)):
            row = [row]
        if not isinstance(row, Mapping):
            row = dict.fromkeys([] if row is None else row, 1)
        for document, grade in row.items():
            if not (is_integer(document) and 0 <= document < n_documents):
                raise ValueError(
                    f"Query {query} names the unknown document {document!r}. Documents go by "
                    f"their position in the corpus, from 0 to {n_documents - 1}; "
                    "datasets.read_search joins files by id."
                )
            if not isinstance(grade, Real | np.bool_):
                raise ValueError(f"Query {query} has the grade {grade!r}, which is no number.")
            found.append((query, document, grade))
    columns = np.array(found, dtype=np.float64).reshape(-1, 3).T
    return Links(columns[0].astype(np.intp), columns[1].astype(np.intp), columns[2])


def check_matches(y: Any, n_pairs: int) -> Floats:
    """1 for each matching pair and 0 for the others, from 0/1, True/False or yes/no."""
    if y is None:
        raise ValueError("The labels y are required, a yes or no per pair, but y is None.")
    labels = np.asarray(y, dtype=object)
    if labels.shape not in {(n_pairs,), (n_pairs, 1)}:
        raise ValueError(f"Got {n_pairs} pairs and labels of shape {labels.shape}; give one each.")
    known = FLAGS | {"1": 1.0, "1.0": 1.0, "0": 0.0, "0.0": 0.0}
    matches = np.array([known.get(str(label).strip().lower(), np.nan) for label in labels.flat])
    if (invalid := np.flatnonzero(np.isnan(matches))).size:
        raise ValueError(
            f"The label in row {invalid[0]} is {labels.flat[invalid[0]]!r}, but a pair's label "
            "is 0 or 1, True or False, or yes or no. For graded pairs, use task='sts'."
        )
    return matches
