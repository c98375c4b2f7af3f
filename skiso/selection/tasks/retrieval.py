"""Search, given as pairs of a query and a relevant document. Their documents are the corpus."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skiso._core.duplicates import first_alike
from skiso._core.links import Links, Rows
from skiso._core.pairs import check_samples
from skiso.selection._data import Data, Part
from skiso.selection.tasks.search import Search


class Retrieval(Search):
    metrics = {"map": "MAP"} | Search.metrics
    rows, targets = "pairs", None
    always_normalizes = False
    tries_tokens = tries_reductions = True
    default_k = None

    def read(self, X: Any, y: Any, language: Any) -> Data:
        data = Data.of_pairs(X, language, self.name)
        if y is not None:
            raise ValueError(
                "task='retrieval' takes no y: every pair is a query and a relevant document. "
                "Keep only the relevant pairs, or use task='sts' for graded ones."
            )
        if (corpus := self.given.get("corpus")) is not None:
            documents = check_samples(corpus, name="corpus")
            data = data.with_corpus(documents, self.given.get("corpus_language"))
        return data

    def merge_equals(self, data: Data) -> Data:
        """Equal documents are one document."""
        documents = np.arange(data.n_rows, len(data.samples) - data.n_extra)
        first = documents[first_alike(data.identity[documents])]
        links = Links.of_pairs(data.n_rows)._replace(document=first[: data.n_rows])
        return data.changed(links=links, corpus=np.unique(first))

    def queries_of(self, data: Data, rows: Rows) -> Rows:
        """Equal queries are one query with several relevant documents."""
        return rows[first_alike(data.identity[rows])]

    def notes(self, data: Data, parts: list[Part]) -> Iterator[str]:
        return self._on_the_corpus(data)


TASK = Retrieval
