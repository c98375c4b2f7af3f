"""The corrections by name: the methods of ``skiso fit``, and the variants that ``compare`` tries.

Nothing here imports scikit-learn, so that the command line's help stays quick.
"""

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


class Method(NamedTuple):
    path: str  # As in "skiso.transforms._whitener:Whitener", or by its public name.
    settings: Mapping[str, Any] = {}
    options: str = ""  # The parameters that the options of ``skiso fit`` may set.
    tried: Mapping[str, Mapping[str, Any]] = {}  # Default candidates, by name, and their settings.

    def kind(self) -> type:
        return pkgutil.resolve_name(self.path)

    def build(self, seed: int, **settings: Any) -> "BaseEstimator":
        estimator = self.kind()(**{**self.settings, **settings})
        seeded = {"random_state": seed} if "random_state" in estimator.get_params() else {}
        return estimator.set_params(**seeded)


_ZCAS = {f"ZCA, regularization {r}": {"regularization": r} for r in (0, 0.1, 1, 10)}

CATALOGUE = {
    "centre": Method("skiso:AllButTheTop", {"n_components": 0}, tried={"centre": {}}),
    "all-but-the-top": Method("skiso:AllButTheTop", {}, "n_components", {"all but the top": {}}),
    "remove-outliers": Method("skiso:OutlierDimensionRemover", tried={"remove outliers": {}}),
    "pca": Method("sklearn.decomposition:PCA", {}, "n_components"),
    "whiten": Method("skiso:Whitener", {}, "n_components regularization"),
    "zca": Method("skiso:Whitener", {"method": "zca"}, "regularization", _ZCAS),
    "cluster-nullifier": Method(
        "skiso:ClusterNullifier", {}, "n_components n_clusters", {"cluster nullifier": {}}
    ),
    "neighbours": Method("skiso:NeighborWhitener", {}, "n_components regularization"),
    "classes": Method("skiso:ClassWhitener", {}, "n_components regularization unlabeled"),
    "pairs": Method("skiso:PairAdapter", {}, "n_components regularization"),
    "contrastive": Method("skiso:PairAdapter", {"method": "contrastive"}, "n_components"),
    "corpus": Method("skiso:CorpusAdapter"),
    "rotate": Method("skiso:Rotator", {}, "n_components"),
    "centre-each-language": Method("skiso:PerLanguage"),
    "erase-language": Method("skiso:LanguageEraser", {}, "n_components"),
    "isotropic": Method("skiso:IsotropicEncoder"),
}
