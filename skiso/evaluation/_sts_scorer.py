"""Semantic textual similarity."""

from dataclasses import dataclass
from typing import Any

from skiso._core.pairs import check_scores, paired_cosines
from skiso._core.params import check_choice
from skiso.evaluation._correlation import CORRELATIONS, correlate_with_gold
from skiso.evaluation._pair_similarity import embed_sides
from skiso.evaluation._scorer import Parts, Scorer


@dataclass(frozen=True)
class STSScorer(Scorer):
    """The correlation of pairs' cosines with gold similarity scores, from -1 to 1.

    Call it as ``scorer(estimator, pairs, gold)``, with a :class:`PairSimilarity` or any
    fitted transformer of single samples.

    Parameters
    ----------
    correlation : {"spearman", "pearson"}, default="spearman"
        Spearman's compares ranks, and Pearson's the values themselves.

    Examples
    --------
    >>> from skiso import STSScorer
    >>> pairs = [([1, 0], [1, 0]), ([1, 0], [1, 1]), ([1, 0], [0, 1])]
    >>> STSScorer()(None, pairs, [5, 3, 0])
    1.0
    """

    correlation: str = "spearman"

    def __post_init__(self) -> None:
        check_choice("correlation", self.correlation, CORRELATIONS)

    def _score(self, parts: Parts, X: Any, y: Any, language: Any) -> float:
        cosines = paired_cosines(*embed_sides(parts.sides(), X, language))
        return correlate_with_gold(cosines, check_scores(y, len(cosines)), self.correlation)
