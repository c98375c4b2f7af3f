"""Scorers for scikit-learn's model selection."""

import sys
from typing import Any

import skiso
from skiso.evaluation._clustering_scorers import ARIScorer, NMIScorer
from skiso.evaluation._correlate import correlate
from skiso.evaluation._isotropy_scorer import IsotropyScorer
from skiso.evaluation._pair_similarity import PairSimilarity
from skiso.evaluation._retrieval_scorer import RetrievalScorer
from skiso.evaluation._sts_scorer import STSScorer

__all__ = [
    "ARIScorer",
    "IsotropyScorer",
    "NMIScorer",
    "PairSimilarity",
    "RetrievalScorer",
    "STSScorer",
    "correlate",
]

# Released under this path too, though they live in other layers.
_ELSEWHERE = ["AutoCorrector", "Comparison", "Diagnosis", "compare", "diagnose"]
__all__ += _ELSEWHERE
for _module in "_auto_corrector", "_comparison", "_diagnosis":  # As older pickles name them.
    sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]


def __getattr__(name: str) -> Any:
    if name not in _ELSEWHERE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(skiso, name)
