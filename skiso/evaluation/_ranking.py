"""Rank documents for queries a block at a time, and score the rankings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiso._core.blocks import row_blocks
from skiso._core.neighbours import crowding
from skiso._core.vectors import unit_rows

METRICS = ("top1", "ndcg", "map")

_BLOCK_SCALE = 8  # Each block of queries reads every document, so blocks should be few.


def query_scores(
    queries: NDArray[Any],
    documents: NDArray[Any],
    links: NDArray[np.intp],
    *,
    metric: str,
    k: int | None = None,
    similarity: str = "cosine",
) -> NDArray[np.float64]:
    """Each query's score. ``links`` has a row (query, relevant document) for every query."""
    if len(documents) < 2:
        raise ValueError("Retrieval needs at least 2 distinct documents to choose between, got 1.")
    links = np.unique(links, axis=0)
    query = links[:, 0]
    ahead = _irrelevant_ahead(unit_rows(queries), unit_rows(documents), links, similarity)
    # Number each query's relevant documents 1, 2, ... from the best-ranked down.
    ahead = ahead[np.lexsort((ahead, query))]
    n_relevant = np.bincount(query)
    found = np.arange(len(links)) - (np.cumsum(n_relevant) - n_relevant)[query] + 1
    rank = ahead + found

    if metric == "top1":
        return np.bincount(query, rank == 1).astype(np.float64)
    cutoff = k or len(documents)
    if metric == "map":
        gain, ideal = found / rank, np.ones(len(links))
    else:
        gain, ideal = 1 / np.log2(rank + 1), 1 / np.log2(found + 1)
    return np.bincount(query, gain * (rank <= cutoff)) / np.bincount(
        query, ideal * (found <= cutoff)
    )


def _irrelevant_ahead(
    queries: NDArray[Any], documents: NDArray[Any], links: NDArray[np.intp], similarity: str
) -> NDArray[np.intp]:
    """For each link, the irrelevant documents that score at least as high as its own.

    Ties count against the relevant document, so that collapsed vectors cannot score well.
    """
    penalty = _crowding(documents, queries) / 2 if similarity == "csls" else None
    ahead = np.empty(len(links), dtype=np.intp)
    for rows in row_blocks(len(queries), len(documents), scale=_BLOCK_SCALE):
        scores = queries[rows] @ documents.T
        if penalty is not None:
            scores -= penalty
        start, stop = np.searchsorted(links[:, 0], [rows.start, rows.stop])
        query, document = links[start:stop, 0] - rows.start, links[start:stop, 1]
        own = scores[query, document]
        scores[query, document] = -np.inf
        for link, (row, score) in enumerate(zip(query, own, strict=True), start):
            ahead[link] = np.count_nonzero(scores[row] >= score)
    return ahead


def _crowding(documents: NDArray[Any], queries: NDArray[Any]) -> NDArray[Any]:
    """CSLS's term: each document's mean cosine with its nearest queries.

    The query's own term is the same for all its documents, and cannot change a ranking.
    """
    blocks = row_blocks(len(documents), len(queries), scale=_BLOCK_SCALE)
    return np.concatenate([crowding(documents[rows] @ queries.T) for rows in blocks])
