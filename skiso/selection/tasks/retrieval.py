"""Retrieval from pairs of a query and a relevant document."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skiso._core.links import Rows
from skiso.evaluation import PairSimilarity
from skiso.evaluation._ranking import query_scores
from skiso.selection._candidates import Candidate, Situation
from skiso.selection._data import Data, Part
from skiso.selection._task import Score, Task
from skiso.selection._views import Embedder
from skiso.transforms import AllButTheTop


class Retrieval(Task):
    metrics = {"map": "MAP", "top1": "top-1", "ndcg": "nDCG"}
    rows, targets = "pairs", None

    def read(self, X: Any, y: Any, language: Any) -> Data:
        data = Data.of_pairs(X, language, self.name)
        if y is not None:
            raise ValueError(
                "task='retrieval' takes no y: every pair is a query and a relevant document. "
                "Keep only the relevant pairs, or use task='sts' for graded ones."
            )
        return data

    def score(self, data: Data, part: Part, parts: list[Part], vectors: Embedder) -> Score:
        links, distinct = [], []
        identities = np.split(data.identity[data.samples_of(part.test)], 2)
        for identity, own in zip(identities, np.split(vectors.of_rows(part.test), 2), strict=True):
            _, first, codes = np.unique(identity, return_index=True, return_inverse=True)
            links.append(codes)
            distinct.append(own[first])
        scores = query_scores(distinct[0], distinct[1], np.column_stack(links), metric=self.metric)
        values, weights = scores[links[0]], 1 / np.bincount(links[0])[links[0]]
        return Score(values, weights, lambda rows: np.average(values[rows], weights=weights[rows]))

    def chance(self, data: Data, scored: Rows) -> None:
        """It depends on each part's documents."""

    def candidates(self, case: Situation) -> Iterator[Candidate]:
        if case.has_sides and case.max_width is None:
            each_side = PairSimilarity(AllButTheTop(0), query_transformer=AllButTheTop(0))
            yield Candidate("centre each side", each_side)

    def notes(self, data: Data, parts: list[Part]) -> Iterator[str]:
        if len(parts) > 1:
            sizes = [len(np.unique(data.identity[data.n_rows + part.test])) for part in parts]
            yield (
                f"Each query searches its own fold's documents, about {np.mean(sizes):.0f}; a "
                "larger collection scores lower."
            )


TASK = Retrieval
