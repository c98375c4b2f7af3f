"""Corrections of vectors, one estimator a file."""

from skiso.transforms._affine import Affine
from skiso.transforms._all_but_the_top import AllButTheTop
from skiso.transforms._cluster_nullifier import ClusterNullifier
from skiso.transforms._language_eraser import LanguageEraser
from skiso.transforms._matched_whitener import MatchedWhitener
from skiso.transforms._outlier_remover import OutlierDimensionRemover
from skiso.transforms._per_language import PerLanguage
from skiso.transforms._umap import UMAPReducer
from skiso.transforms._whitener import Whitener

__all__ = [
    "Affine",
    "AllButTheTop",
    "ClusterNullifier",
    "LanguageEraser",
    "MatchedWhitener",
    "OutlierDimensionRemover",
    "PerLanguage",
    "UMAPReducer",
    "Whitener",
]
