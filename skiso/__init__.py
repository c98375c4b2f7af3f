"""Diagnose and correct the geometry of text embeddings."""

from skiso import datasets, export, metrics, plot
from skiso._core.tokens import Tokens
from skiso._persistence import load, save
from skiso.cluster import SphericalKMeans
from skiso.evaluation import (
    ARIScorer,
    AutoCorrector,
    Comparison,
    Diagnosis,
    IsotropyScorer,
    NMIScorer,
    PairSimilarity,
    RetrievalScorer,
    STSScorer,
    compare,
    correlate,
    diagnose,
)
from skiso.text import IsotropicEncoder, TextEncoder, TokenPooler
from skiso.transforms import (
    AllButTheTop,
    ClusterNullifier,
    LanguageEraser,
    MatchedWhitener,
    OutlierDimensionRemover,
    PerLanguage,
    UMAPReducer,
    Whitener,
)

__version__ = "0.1.0"

__all__ = [
    "ARIScorer",
    "AllButTheTop",
    "AutoCorrector",
    "ClusterNullifier",
    "Comparison",
    "Diagnosis",
    "IsotropicEncoder",
    "IsotropyScorer",
    "LanguageEraser",
    "MatchedWhitener",
    "NMIScorer",
    "OutlierDimensionRemover",
    "PairSimilarity",
    "PerLanguage",
    "RetrievalScorer",
    "STSScorer",
    "SphericalKMeans",
    "TextEncoder",
    "TokenPooler",
    "Tokens",
    "UMAPReducer",
    "Whitener",
    "compare",
    "correlate",
    "datasets",
    "diagnose",
    "export",
    "load",
    "metrics",
    "plot",
    "save",
]
