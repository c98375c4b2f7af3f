"""The only classes that a file can name. A name, once released, stays here for good."""

import inspect
from collections.abc import Mapping
from typing import Any

from sklearn import (
    cluster,
    decomposition,
    discriminant_analysis,
    frozen,
    linear_model,
    model_selection,
    neighbors,
    pipeline,
    preprocessing,
    random_projection,
    svm,
)

from skiso.cluster import SphericalKMeans
from skiso.evaluation import AutoCorrector, Comparison, PairSimilarity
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

_SKISO = [
    *(AllButTheTop, ClusterNullifier, OutlierDimensionRemover, UMAPReducer, Whitener),
    *(LanguageEraser, MatchedWhitener, PerLanguage, SphericalKMeans),
    *(IsotropicEncoder, TextEncoder, TokenPooler, AutoCorrector, Comparison, PairSimilarity),
]
_SCIKIT_LEARN = {
    cluster: "KMeans MiniBatchKMeans",
    decomposition: "IncrementalPCA PCA TruncatedSVD",
    discriminant_analysis: "LinearDiscriminantAnalysis",
    frozen: "FrozenEstimator",
    linear_model: "LinearRegression LogisticRegression Ridge RidgeClassifier",
    model_selection: "GroupKFold KFold ShuffleSplit StratifiedGroupKFold StratifiedKFold",
    neighbors: "NearestCentroid",
    pipeline: "FeatureUnion Pipeline",
    preprocessing: "FunctionTransformer LabelBinarizer MaxAbsScaler MinMaxScaler Normalizer "
    "RobustScaler StandardScaler",
    random_projection: "GaussianRandomProjection",
    svm: "LinearSVC",
}

CLASSES: dict[str, type] = {f"skiso.{cls.__name__}": cls for cls in _SKISO} | {
    f"{module.__name__}.{name}": getattr(module, name)
    for module, names in _SCIKIT_LEARN.items()
    for name in names.split()
}
NAMES = {cls: name for name, cls in CLASSES.items()}

# A cache folder holds pickles, so a file may not point at one. A device may not exist elsewhere.
OF_A_MACHINE = ("cache_dir", "device", "memory")


def parameter_names(cls: type) -> list[str]:
    return list(inspect.signature(cls).parameters)


def allows_remote_code(parameters: Mapping[str, Any]) -> bool:
    return "trust_remote_code" in (parameters.get("tokenizer_kwargs") or {})
