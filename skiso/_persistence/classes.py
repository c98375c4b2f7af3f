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

from skiso import cluster as own_cluster
from skiso import evaluation, text, transforms

_SKISO = {
    own_cluster: "SphericalKMeans",
    evaluation: "AutoCorrector Comparison PairSimilarity",
    text: "IsotropicEncoder TextEncoder TokenPooler",
    transforms: "AllButTheTop ClusterNullifier LanguageEraser MatchedWhitener "
    "OutlierDimensionRemover PerLanguage UMAPReducer Whitener",
}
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

CLASSES: dict[str, type] = {
    f"{'skiso' if module in _SKISO else module.__name__}.{name}": getattr(module, name)
    for module, names in (_SKISO | _SCIKIT_LEARN).items()
    for name in names.split()
}
NAMES = {cls: name for name, cls in CLASSES.items()}

# A cache folder holds pickles, so a file may not point at one. A device may not exist elsewhere.
OF_A_MACHINE = ("cache_dir", "device", "memory")


def parameter_names(cls: type) -> list[str]:
    return list(inspect.signature(cls).parameters)


def allows_remote_code(parameters: Mapping[str, Any]) -> bool:
    return "trust_remote_code" in (parameters.get("tokenizer_kwargs") or {})
