"""Queries and documents with links between them, as the adapters learn from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skiso._core.arrays import Matrix, Subset, working_dtype
from skiso._core.duplicates import first_alike, row_hashes
from skiso._core.links import Links, Rows
from skiso._core.moments import Spread, check_width
from skiso._core.pairs import describe, form_of
from skiso._core.training import Training
from skiso._core.vectors import unit_rows

# Settings are chosen on about this many held-out queries, among their own and so many documents.
_HELD_OUT_QUERIES, _HELD_OUT_DOCUMENTS = 600, 20_000
MIN_QUERIES = 10  # With fewer, nothing can be held out.


@dataclass(frozen=True)
class UnitRows:
    """``X`` less ``mean``, in rows of length 1, computed when they are read."""

    X: Matrix
    mean: NDArray[Any]
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, key: slice | Rows) -> NDArray[np.float32]:
        return unit_rows(self.X[key] - self.mean, np.float32)


@dataclass(frozen=True)
class Judged:
    queries: Matrix
    documents: Matrix
    links: Links  # Only to the first of equal queries, and of equal documents.
    distinct: Rows  # The first of each set of equal documents.

    @classmethod
    def of(cls, training: Training, name: str) -> Self:
        samples, n_queries = training.samples, training.n_queries
        if form_of(samples)[0] != "vectors":
            raise ValueError(f"{name} needs vectors, got {describe(samples)}. Encode them first.")
        check_width(samples.shape[-1])
        if n_queries is None or training.links is None:
            raise ValueError(f"{name} learns from pairs, and there are none.")
        queries, documents = (
            Subset(samples, rows) for rows in np.split(np.arange(len(samples)), [n_queries])
        )
        query, document = (first_alike(row_hashes(side)) for side in (queries, documents))
        links = Links(
            query[training.links.query], document[training.links.document], training.links.grade
        )
        return cls(queries, documents, links.merged(), np.unique(document))

    def centred(self, *, together: bool) -> Self:
        spreads = [Spread.of(side) for side in (self.queries, self.documents)]
        spreads = [spreads[0].merge(spreads[1])] * 2 if together else spreads
        first, second = (own.mean.astype(working_dtype(self.queries.dtype)) for own in spreads)
        queries, documents = UnitRows(self.queries, first), UnitRows(self.documents, second)
        return replace(self, queries=queries, documents=documents)

    def held_out(self, rng: np.random.RandomState) -> Iterator[tuple[Rows, Rows]]:
        """Disjoint sets of at most a fifth of the queries, and documents for each to search."""
        judged = rng.permutation(np.unique(self.links.query[self.links.grade > 0]))
        if len(judged) < MIN_QUERIES:
            return
        size = min(len(judged) // 5, _HELD_OUT_QUERIES)
        drawn = rng.permutation(self.distinct)[:_HELD_OUT_DOCUMENTS]
        for start in range(0, min(5 * size, _HELD_OUT_QUERIES), size):
            queries = np.sort(judged[start : start + size])
            yield queries, np.union1d(drawn, self.links.of(queries).document)


def per_query(links: Links) -> Links:
    """Grades scaled so that each query's add up to 1."""
    totals: Any = np.bincount(links.query, links.grade)[links.query]
    return links._replace(grade=links.grade / np.where(totals > 0, totals, 1))
