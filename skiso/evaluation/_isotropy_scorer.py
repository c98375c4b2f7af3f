"""Isotropy of an estimator's output."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skiso._core.compose import apply
from skiso._core.params import check_choice
from skiso.evaluation._pair_similarity import PairSimilarity, embed_sides
from skiso.evaluation._scorer import Parts, Scorer, row_language
from skiso.metrics import isoscore, mean_cosine, partition_isotropy, partition_uniformity

_MEASURES: dict[str, Callable[[Any], float]] = {
    "isoscore": isoscore,
    "cosine": lambda X: 1 - mean_cosine(X),
    "partition": partition_isotropy,
    "partition_uniformity": partition_uniformity,
}


@dataclass(frozen=True)
class IsotropyScorer(Scorer):
    """The isotropy of the vectors that an estimator makes; greater is more isotropic.

    More isotropic is not more useful: report it beside a task's score, and select on that.

    Call it as ``scorer(estimator, X)``. With a :class:`PairSimilarity`, ``X`` is pairs and
    both sides are measured together. Where a pipeline ends in a clusterer or another
    predictor, the vectors that enter it are measured.

    Parameters
    ----------
    metric : {"isoscore", "cosine", "partition", "partition_uniformity"}, default="isoscore"
        A measure from :mod:`skiso.metrics`; "cosine" is 1 minus the mean cosine.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import IsotropyScorer, Whitener
    >>> X = np.random.default_rng(0).normal(size=(500, 3)) * [10, 1, 1]
    >>> round(IsotropyScorer()(None, X), 2), round(IsotropyScorer()(Whitener().fit(X), X), 2)
    (0.02, 1.0)
    """

    metric: str = "isoscore"

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, _MEASURES)

    def _score(self, parts: Parts, X: Any, y: Any, language: Any) -> float:
        if isinstance(parts.final, PairSimilarity):
            vectors = np.concatenate(embed_sides(parts.sides(), X, language))
        else:
            vectors = apply(parts.transformer, X, row_language(X, language))
        return _MEASURES[self.metric](vectors)
