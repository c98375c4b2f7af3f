"""Scoring, diagnosing and choosing corrections."""

from skiso.evaluation._isotropy_scorer import IsotropyScorer
from skiso.evaluation._pair_similarity import PairSimilarity
from skiso.evaluation._sts_scorer import STSScorer

__all__ = [
    "IsotropyScorer",
    "PairSimilarity",
    "STSScorer",
]
