"""Rank documents for queries a block at a time, and score the rankings as trec_eval does.

Documents with equal scores count as the average over all their orders.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skiso._core.blocks import row_blocks
from skiso._core.links import Floats, Links, Rows, positions

METRICS = {"ndcg": "nDCG", "recall": "recall", "mrr": "MRR", "map": "MAP", "top1": "top-1"}

# Scores this close are tied: a matrix product rounds equal rows differently in different places.
_TIE = 5e-7


class Ranks(NamedTuple):
    """For each link, how many documents score higher than its own, and how many the same."""

    links: Links  # In order of query, and then of rank. Every query has one.
    ahead: Rows
    tied: Rows  # Counting the link's own document.

    @classmethod
    def of(
        cls,
        queries: NDArray[Any],
        documents: Callable[[Rows], NDArray[Any]],
        n_documents: int,
        links: Links,
    ) -> Self:
        """Rank by dot product. ``documents`` gives vectors by position, and is asked once each."""
        if n_documents < 2:
            raise ValueError("Retrieval needs at least 2 distinct documents to choose from, got 1.")
        # The relevant documents go first, since their scores are what the others' are set against.
        relevant = np.unique(links.document)
        others = np.setdiff1d(np.arange(n_documents), relevant, assume_unique=True)
        later = [others[rows] for rows in row_blocks(len(others), queries.shape[1], scale=4)]

        def by_query(block: Rows) -> Iterator[NDArray[Any]]:
            vectors = documents(block)
            for rows in row_blocks(len(queries), len(block), scale=4):
                yield from queries[rows] @ vectors.T

        return cls._count(map(by_query, [relevant, *later]), links, relevant)

    @classmethod
    def of_scores(cls, scores: NDArray[Any], links: Links) -> Self:
        """From a whole matrix of shape (n_queries, n_documents)."""
        return cls._count([scores], links, np.arange(scores.shape[1]))

    @classmethod
    def of_shortlist(cls, scores: NDArray[Any], found: Rows, links: Links) -> Self:
        """From the scores of the documents ``found`` for each query. No other is ever shown."""
        ahead, tied = np.full(len(links.query), 2**31), np.ones(len(links.query), dtype=np.intp)
        for rows in row_blocks(len(ahead), found.shape[1]):
            query = links.query[rows]
            link, place = np.nonzero(found[query] == links.document[rows, np.newaxis])
            gaps = scores[query[link]] - scores[query[link], place, np.newaxis]
            ahead[rows.start + link] = (gaps > _TIE).sum(axis=1)
            tied[rows.start + link] = (np.abs(gaps) <= _TIE).sum(axis=1)
        order = np.lexsort((ahead, links.query))
        return cls(links.take(order), ahead[order], tied[order])

    @classmethod
    def _count(cls, blocks: Iterable[Iterable[NDArray[Any]]], links: Links, first: Rows) -> Self:
        """Each block gives every query's scores. The documents of the first are ``first``."""
        links = links.take(np.argsort(links.query, kind="stable"))
        bounds = np.searchsorted(links.query, np.arange(links.query[-1] + 2)).tolist()
        column, own = positions(links.document, first), np.empty(len(links.query))
        ahead, reached = np.zeros((2, len(own)), dtype=np.intp)
        for number, block in enumerate(blocks):
            for query, scores in enumerate(block):
                mine = slice(bounds[query], bounds[query + 1])
                if number == 0:
                    own[mine] = scores[column[mine]]
                rivals = np.sort(scores[scores >= float(own[mine].min()) - 2 * _TIE])
                ahead[mine] += len(rivals) - rivals.searchsorted(own[mine] + _TIE)
                reached[mine] += len(rivals) - rivals.searchsorted(own[mine] - _TIE)
        order = np.lexsort((ahead, links.query))
        return cls(links.take(order), ahead[order], (reached - ahead)[order])

    def scores(self, metric: str, k: int | None = None) -> Floats:
        """Each query's score over its first ``k`` results. A grade is its own gain in nDCG."""
        query, grade, ahead, tied = self.links.query, self.links.grade, self.ahead, self.tied
        k = 1 if metric == "top1" else k or np.iinfo(np.int32).max
        n_relevant, starts = np.bincount(query), np.searchsorted(query, query)
        shown = np.clip(k - ahead, 0, tied)  # How many of the ranks that it may have are within k.

        def over_ranks(function: Callable[[Rows], Floats]) -> Floats:
            """The sum of ``function(rank)`` over those ranks."""
            start = np.where(shown, ahead, 0)
            sums = np.append(0, np.cumsum(function(np.arange(1, (start + shown).max() + 1))))
            return sums[start + shown] - sums[start]

        if metric == "recall":
            return np.bincount(query, shown / tied) / n_relevant
        if metric == "ndcg":
            found = np.bincount(query, grade * over_ranks(_discount) / tied)
            best, rank = grade[np.lexsort((-grade, query))], np.arange(len(query)) - starts + 1
            return found / np.bincount(query, best * _discount(rank) * (rank <= k))

        # The relevant documents ahead of a link's tie, and those in it.
        keys = query * (ahead.max() + 1) + ahead
        before = np.searchsorted(keys, keys) - starts
        beside = np.minimum(np.searchsorted(keys, keys, side="right") - starts - before, tied)
        if metric == "map":
            # Each place before it in its tie holds a relevant document with this probability.
            share = (beside - 1) / np.maximum(tied - 1, 1)
            precision = (before + 1 - share * (ahead + 1)) * over_ranks(lambda rank: 1 / rank)
            return np.bincount(query, (precision + share * shown) / tied) / n_relevant
        first = np.unique(starts)
        result = np.minimum(shown[first], 1) / (ahead[first] + 1)
        for row in np.flatnonzero((tied[first] > 1) & (shown[first] > 0)):
            result[row] = _reciprocal_rank(
                *(own[first[row]] for own in (ahead, tied, beside, shown))
            )
        return result


def shortlist(
    queries: NDArray[Any], documents: Callable[[Rows], NDArray[Any]], n_documents: int, size: int
) -> Rows:
    """The positions of each query's ``size`` best documents by dot product, in no order."""
    best, found = np.empty((len(queries), 0), queries.dtype), np.empty((len(queries), 0), np.intp)
    for rows in row_blocks(n_documents, max(queries.shape)):
        block = np.arange(rows.start, rows.stop)
        best = np.hstack([best, queries @ documents(block).T])
        found = np.hstack([found, np.broadcast_to(block, (len(queries), len(block)))])
        kept = np.argpartition(best, max(best.shape[1] - size, 0), axis=1)[:, -size:]
        best, found = (np.take_along_axis(own, kept, axis=1) for own in (best, found))
    return found


def _discount(rank: Rows) -> Floats:
    return 1 / np.log2(rank + 1)


def _reciprocal_rank(ahead: int, tied: int, n_relevant: int, shown: int) -> float:
    """The mean of 1 / rank for the first relevant document of a tie, if it is shown."""
    places = np.arange(shown)
    hit = np.minimum(n_relevant / (tied - places), 1)  # Given that no earlier place was one.
    reached = np.append(1, np.cumprod(1 - hit)[:-1])
    return float((reached * hit / (ahead + 1 + places)).sum())
