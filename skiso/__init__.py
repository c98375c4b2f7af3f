"""Diagnose and correct the geometry of text embeddings."""

from skiso import datasets, metrics
from skiso._core.tokens import Tokens
from skiso.evaluation import IsotropyScorer, PairSimilarity, STSScorer
from skiso.text import TextEncoder, TokenPooler
from skiso.transforms import AllButTheTop, ClusterNullifier, Whitener

__version__ = "0.1.0"

__all__ = [
    "AllButTheTop",
    "ClusterNullifier",
    "IsotropyScorer",
    "PairSimilarity",
    "STSScorer",
    "TextEncoder",
    "TokenPooler",
    "Tokens",
    "Whitener",
    "datasets",
    "metrics",
]
