"""Scoring, diagnosing and choosing corrections."""

from skiso.evaluation._auto_corrector import AutoCorrector
from skiso.evaluation._clustering_scorers import ARIScorer, NMIScorer
from skiso.evaluation._compare import compare
from skiso.evaluation._comparison import Comparison
from skiso.evaluation._correlate import correlate
from skiso.evaluation._diagnose import diagnose
from skiso.evaluation._diagnosis import Diagnosis
from skiso.evaluation._isotropy_scorer import IsotropyScorer
from skiso.evaluation._pair_similarity import PairSimilarity
from skiso.evaluation._retrieval_scorer import RetrievalScorer
from skiso.evaluation._sts_scorer import STSScorer

__all__ = [
    "ARIScorer",
    "AutoCorrector",
    "Comparison",
    "Diagnosis",
    "IsotropyScorer",
    "NMIScorer",
    "PairSimilarity",
    "RetrievalScorer",
    "STSScorer",
    "compare",
    "correlate",
    "diagnose",
]
