"""Duplicate detection: do matching pairs have higher cosines than the others?"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skiso._core.duplicates import connect
from skiso._core.links import Floats, Rows
from skiso._core.params import check_real
from skiso._core.relevance import check_matches
from skiso.selection._data import Data, Part
from skiso.selection._task import Score
from skiso.selection._views import Embedder
from skiso.selection.tasks.sts import Similarity, sum_above

# Pairs that share a text stay together, if that leaves this many groups, and none this large.
_MIN_GROUPS, _MAX_SHARE = 20, 1 / 3


class Duplicates(Similarity):
    metrics = {"auc": "AUC", "average_precision": "average precision"}
    options = ("precision", "max_bytes")
    always_normalizes = has_threshold = True
    tries_reductions = False

    def read(self, X: Any, y: Any, language: Any) -> Data:
        if "precision" in self.given:
            check_real("precision", self.given["precision"], minimum=0, maximum=1, strict=True)
        data = Data.of_pairs(X, language, self.name)
        matches = check_matches(y, data.n_rows)
        if np.ptp(matches) == 0:
            raise ValueError(
                f"y has only one class: {'all' if matches[0] else 'no'} pairs match, and both "
                "kinds are needed. For matching pairs alone, use task='retrieval'."
            )
        return data.graded(matches)

    def ties(self, data: Data) -> Rows:
        first, second = data.identity[: 2 * data.n_rows].reshape(2, -1)
        groups = connect(first, second, len(data.samples))[first]
        sizes = np.unique(groups, return_counts=True)[1]
        self.fits_on_shared = len(sizes) < _MIN_GROUPS or sizes.max() > _MAX_SHARE * data.n_rows
        return super().ties(data) if self.fits_on_shared else groups

    def score(self, data: Data, part: Part, parts: list[Part], vectors: Embedder) -> Score:
        cosines = vectors.similarities(part.test)
        matches = data.labels[part.test]
        measure = auc_values if self.metric == "auc" else average_precision_values
        return Score(
            measure(cosines, matches),
            np.ones(len(matches)),
            lambda rows: float(measure(cosines[rows], matches[rows]).mean()),
            cosines=(cosines, matches),
        )

    def chance(self, data: Data, scored: Rows) -> tuple[float, float]:
        return 0.5 if self.metric == "auc" else float(data.labels[scored].mean()), 1.0

    def notes(self, data: Data, parts: list[Part]) -> Iterator[str]:
        if self.fits_on_shared:
            yield (
                "So many pairs share a text that keeping those in one fold would leave too few "
                "groups. Only equal pairs stay together, so the scores are for new pairs of "
                "known texts, and may be lower for new texts."
            )


TASK = Duplicates


def auc_values(cosines: Floats, matches: Floats) -> Floats:
    """The area under the ROC curve plus each row's influence on it (DeLong et al. 1988)."""
    share = _share_of(matches)
    # The share of the other class that each row is rightly ordered with.
    beaten = sum_above(-cosines, 1 - matches) / (1 - share)
    placement = np.where(matches, beaten, sum_above(cosines, matches) / share)
    auc = placement[matches > 0].mean()
    return auc + (placement - auc) / np.where(matches, share, 1 - share)


def average_precision_values(cosines: Floats, matches: Floats) -> Floats:
    """The average precision plus each row's influence on it."""
    share = _share_of(matches)
    called = sum_above(cosines, np.ones(len(matches)), tie=1)
    precision = sum_above(cosines, matches, tie=1) / called
    score = precision[matches > 0].mean()
    # A row also moves the precision at each match that is ranked no higher.
    pull = matches * sum_above(-cosines, matches / called, tie=1)
    pull -= sum_above(-cosines, matches * precision / called, tie=1)
    return score + (matches * (precision - score) + pull) / share


def _share_of(matches: Floats) -> float:
    if np.ptp(matches) == 0:
        raise ValueError("The scored pairs have only one class.")
    return float(matches.mean())
