"""Diagnose and correct the geometry of text embeddings."""

from skiso import datasets, metrics, plot
from skiso._core.tokens import Tokens
from skiso.cluster import SphericalKMeans
from skiso.evaluation import (
    ARIScorer,
    Diagnosis,
    IsotropyScorer,
    NMIScorer,
    PairSimilarity,
    STSScorer,
    correlate,
    diagnose,
)
from skiso.text import TextEncoder, TokenPooler
from skiso.transforms import (
    AllButTheTop,
    ClusterNullifier,
    OutlierDimensionRemover,
    UMAPReducer,
    Whitener,
)

__version__ = "0.1.0"

__all__ = [
    "ARIScorer",
    "AllButTheTop",
    "ClusterNullifier",
    "Diagnosis",
    "IsotropyScorer",
    "NMIScorer",
    "OutlierDimensionRemover",
    "PairSimilarity",
    "STSScorer",
    "SphericalKMeans",
    "TextEncoder",
    "TokenPooler",
    "Tokens",
    "UMAPReducer",
    "Whitener",
    "correlate",
    "datasets",
    "diagnose",
    "metrics",
    "plot",
]
