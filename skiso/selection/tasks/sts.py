"""Semantic textual similarity: do the pairs' cosines rank them as their gold scores do?"""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from skiso._core.links import Floats, Rows
from skiso._core.pairs import check_scores
from skiso.evaluation._correlation import correlate_with_gold
from skiso.selection._candidates import Candidate, Situation
from skiso.selection._data import Data, Part
from skiso.selection._task import Score, Task
from skiso.selection._views import Embedder
from skiso.transforms import PairAdapter


class Similarity(Task):
    metrics = {"spearman": "Spearman"}
    rows, targets = "pairs", "scores"
    options: ClassVar[tuple[str, ...]] = ("max_bytes",)
    by_cosine = True

    def read(self, X: Any, y: Any, language: Any) -> Data:
        data = Data.of_pairs(X, language, self.name)
        gold = check_scores(y, data.n_rows)
        if np.ptp(gold) == 0:
            raise ValueError(
                f"The gold scores are constant, {gold[0]}, so nothing can be compared."
            )
        return data.graded(gold)

    def ties(self, data: Data) -> Rows:
        """Equal pairs, in either order."""
        sides = np.sort(data.identity[: 2 * data.n_rows].reshape(2, -1), axis=0)
        return np.unique(sides, axis=1, return_inverse=True)[1].ravel()

    def strata(self, data: Data) -> NDArray[Any]:
        gold = data.labels
        return np.digitize(gold, np.linspace(gold.min(), gold.max(), 6)[1:-1])

    def candidates(self, case: Situation) -> Iterator[Candidate]:
        # Fixed strengths, so that cosines, and with them a threshold, mean the same in every fold.
        for strength in 3, 10:
            adapter = PairAdapter(case.max_width, regularization=strength, symmetric=True)
            yield Candidate(f"{case.sized('pair whitening')}, regularization {strength}", adapter)

    def notes(self, data: Data, parts: list[Part]) -> Iterator[str]:
        if len(np.unique(data.labels)) == 2:
            yield (
                "The scores take only two values. The task 'duplicates' is made for yes or no "
                "labels, and gives a threshold too."
            )

    def score(self, data: Data, part: Part, parts: list[Part], vectors: Embedder) -> Score:
        cosines = vectors.similarities(part.test)
        gold = data.labels[part.test]
        return Score(
            spearman_values(cosines, gold),
            np.ones(len(gold)),
            lambda rows: correlate_with_gold(cosines[rows], gold[rows], "spearman"),
        )


TASK = Similarity


def spearman_values(x: Floats, y: Floats) -> Floats:
    """Spearman's correlation plus each row's influence on it."""
    rho = correlate_with_gold(x, y, "spearman")
    u, v = (stats.rankdata(values) / len(values) for values in (x, y))
    su, sv = stats.zscore(u), stats.zscore(v)
    # Pearson's influence on the ranks, and a row's push on the ranks of the rows above it.
    influence = su * sv - rho * (su**2 + sv**2) / 2
    influence += sum_above(x, (sv - rho * su) / u.std()) + sum_above(y, (su - rho * sv) / v.std())
    return rho + influence - influence.mean()


def sum_above(keys: Floats, values: Floats, tie: float = 0.5) -> Floats:
    """For each row, the sum of ``values / n`` over greater keys, and ``tie`` times equal ones."""
    level = np.unique(keys, return_inverse=True)[1]
    sums = np.bincount(level, values) / len(keys)
    return (sums.sum() - np.cumsum(sums) + tie * sums)[level]
