"""Which documents go with which queries."""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Rows: TypeAlias = NDArray[np.intp]
Floats: TypeAlias = NDArray[np.float64]


class Links(NamedTuple):
    """Positions of queries and of their documents, with a grade for each link."""

    query: Rows
    document: Rows
    grade: Floats

    @classmethod
    def of_pairs(cls, n_pairs: int, grades: NDArray[Any] | None = None) -> Self:
        """For samples that are all first sides and then all second sides."""
        rows = np.arange(n_pairs)
        return cls(rows, n_pairs + rows, np.ones(n_pairs) if grades is None else grades)

    @classmethod
    def none(cls) -> Self:
        return cls.of_pairs(0)

    def take(self, which: NDArray[Any] | slice) -> Self:
        return type(self)(self.query[which], self.document[which], self.grade[which])

    def of(self, queries: Rows) -> Self:
        """The links of these queries, in their order."""
        links = self.take(np.isin(self.query, queries))
        return links.take(np.argsort(positions(links.query, queries), kind="stable"))

    def merged(self) -> Self:
        """Each pair once, with its highest grade, in order of query."""
        links = self.take(np.lexsort((-self.grade, self.document, self.query)))
        is_new = (np.diff(links.query, prepend=-1) != 0) | (
            np.diff(links.document, prepend=-1) != 0
        )
        return links.take(is_new)

    def within(self, queries: Rows, documents: Rows) -> Self:
        """The links between these, numbered by their places among them."""
        links = type(self)(
            positions(self.query, queries), positions(self.document, documents), self.grade
        )
        return links.take((links.query >= 0) & (links.document >= 0))


def positions(values: Rows, among: Rows) -> Rows:
    """Where each value stands in ``among``, or -1."""
    places = np.full(max(values.max(initial=0), among.max(initial=0)) + 1, -1)
    places[among] = np.arange(len(among))
    return places[values]
