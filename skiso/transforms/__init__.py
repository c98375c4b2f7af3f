"""Corrections of vectors, one estimator a file."""

from skiso.transforms._affine import Affine
from skiso.transforms._all_but_the_top import AllButTheTop
from skiso.transforms._class_whitener import ClassWhitener
from skiso.transforms._cluster_nullifier import ClusterNullifier
from skiso.transforms._corpus_adapter import CorpusAdapter
from skiso.transforms._language_eraser import LanguageEraser
from skiso.transforms._matched_whitener import MatchedWhitener
from skiso.transforms._neighbor_whitener import NeighborWhitener
from skiso.transforms._outlier_remover import OutlierDimensionRemover
from skiso.transforms._pair_adapter import PairAdapter
from skiso.transforms._per_language import PerLanguage
from skiso.transforms._quantizer import Quantizer
from skiso.transforms._rotator import Rotator
from skiso.transforms._umap import UMAPReducer
from skiso.transforms._whitener import Whitener

__all__ = [
    "Affine",
    "AllButTheTop",
    "ClassWhitener",
    "ClusterNullifier",
    "CorpusAdapter",
    "LanguageEraser",
    "MatchedWhitener",
    "NeighborWhitener",
    "OutlierDimensionRemover",
    "PairAdapter",
    "PerLanguage",
    "Quantizer",
    "Rotator",
    "UMAPReducer",
    "Whitener",
]
