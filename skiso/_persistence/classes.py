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

import skiso
from skiso._core.base import Saved
from skiso.selection._catalogue import CATALOGUE
from skiso.transforms._document_map import DocumentMap
from skiso.transforms._unit_length import UnitLength

_PUBLIC = [getattr(skiso, name) for name in dir(skiso) if name[0].isupper()]
_OURS = [*_PUBLIC, UnitLength, DocumentMap, *(method.kind() for method in CATALOGUE.values())]
_SCIKIT_LEARN = {
    cluster: "AgglomerativeClustering DBSCAN HDBSCAN KMeans MiniBatchKMeans",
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

CLASSES: dict[str, type] = {f"skiso.{cls.__name__}": cls for cls in _OURS if issubclass(cls, Saved)}
CLASSES |= {
    f"{module.__name__}.{name}": getattr(module, name)
    for module, names in _SCIKIT_LEARN.items()
    for name in names.split()
}
NAMES = {cls: name for name, cls in CLASSES.items()}

# A cache folder holds pickles, so a file may not point at one. A device may not exist elsewhere.
OF_A_MACHINE = ("cache_dir", "device", "memory")


def parameter_names(cls: type) -> list[str]:
    return list(inspect.signature(cls).parameters)


def foreign_state(step: Any) -> dict[str, Any]:
    """What a scikit-learn step has learned.

    A public attribute that one release computes on demand, the next may store, so those are
    saved too. Containers only pass on those of their steps.
    """
    state = dict(vars(step))
    if not isinstance(step, pipeline.Pipeline | pipeline.FeatureUnion | frozen.FrozenEstimator):
        for name, _ in inspect.getmembers_static(type(step), lambda own: isinstance(own, property)):
            if name.endswith("_") and not name.startswith("_") and hasattr(step, name):
                state[name] = getattr(step, name)
    return state


def upgrade_foreign(cls: type, state: dict[str, Any]) -> None:
    """Edit the state that another scikit-learn wrote into what this one reads."""
    if cls is linear_model.RidgeClassifier and "_label_binarizer" in state:
        state.setdefault("classes_", state["_label_binarizer"].classes_)
    for name in [name for name in state if isinstance(getattr(cls, name, None), property)]:
        del state[name]


def allows_remote_code(parameters: Mapping[str, Any]) -> bool:
    return "trust_remote_code" in (parameters.get("tokenizer_kwargs") or {})
