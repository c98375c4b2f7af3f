"""How well the clusters of vectors agree with known classes."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone, is_clusterer
from sklearn.cluster import KMeans
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

from skiso._core.arrays import working_dtype
from skiso._core.compose import apply
from skiso._core.labels import check_classes
from skiso._core.params import check_choice, check_integer
from skiso._core.vectors import check_vectors
from skiso.cluster import SphericalKMeans
from skiso.evaluation._scorer import Parts, Scorer, row_language

_CLUSTERERS = {"kmeans": KMeans, "spherical": SphericalKMeans}
_MIXTURES = (GaussianMixture, BayesianGaussianMixture)


@dataclass(frozen=True)
class _ClusteringScorer(Scorer):
    clusterer: Any = "kmeans"
    _: KW_ONLY
    n_init: int = 10
    random_state: int | None = 0

    def __post_init__(self) -> None:
        named = isinstance(self.clusterer, str) and self.clusterer in _CLUSTERERS
        given = hasattr(self.clusterer, "fit_predict") and not isinstance(self.clusterer, type)
        if not (named or given):
            raise ValueError(
                "clusterer must be 'kmeans', 'spherical' or an instance with fit_predict, "
                f"got {self.clusterer!r}."
            )
        check_integer("n_init", self.n_init, minimum=1)

    def _score(self, parts: Parts, X: Any, y: Any, language: Any) -> float:
        vectors = apply(parts.transformer, X, row_language(X, language))
        final = parts.final
        if final is not None and (is_clusterer(final) or isinstance(final, _MIXTURES)):
            # One that cannot place new rows, such as DBSCAN, can only cluster them afresh.
            label = final.predict if hasattr(final, "predict") else clone(final).fit_predict
            found = label(vectors)
            return self._agreement(check_classes(y, len(found)), found)
        if not sparse.issparse(vectors):
            vectors = check_vectors(vectors)
        classes = check_classes(y, vectors.shape[0])
        vectors = vectors.astype(working_dtype(vectors.dtype), copy=False)
        return self._agreement(classes, self._clusterer(classes.max() + 1).fit_predict(vectors))

    def _clusterer(self, n_classes: int) -> Any:
        named = isinstance(self.clusterer, str)
        clusterer = _CLUSTERERS[self.clusterer]() if named else clone(self.clusterer)
        size = "n_components" if isinstance(clusterer, _MIXTURES) else "n_clusters"
        wanted = {size: int(n_classes), "n_init": self.n_init, "random_state": self.random_state}
        # A parameter left at None, as with a distance threshold, is decided by the clusterer.
        own = {name for name, value in clusterer.get_params().items() if name != size or value}
        return clusterer.set_params(**{name: wanted[name] for name in wanted.keys() & own})

    def _agreement(self, classes: NDArray[np.intp], found: NDArray[Any]) -> float:
        raise NotImplementedError


@dataclass(frozen=True)
class NMIScorer(_ClusteringScorer):
    """Cluster an estimator's output and compare with the classes ``y``: NMI, from 0 to 1.

    The number of clusters is the number of classes, which may be strings. Where the
    estimator is or ends in a clusterer, its own labels are used instead.

    Parameters
    ----------
    clusterer : "kmeans", "spherical" or a clusterer, default="kmeans"
        A clone gets the number of clusters, ``n_init`` and ``random_state``, if it has them.
    n_init : int, default=10
        The number of starts. The best is chosen by the clusterer's objective, never by ``y``.
    random_state : int or None, default=0
    average_method : {"geometric", "arithmetic", "min", "max"}, default="geometric"
        The mean of the two entropies that divides the mutual information. The default is
        Ait-Saada and Nadif's (2023); scikit-learn's is "arithmetic".

    Examples
    --------
    >>> from skiso import NMIScorer
    >>> NMIScorer()(None, [[0, 1], [0, 2], [9, 1], [9, 2]], ["art", "art", "sport", "sport"])
    1.0
    """

    _: KW_ONLY
    average_method: str = "geometric"

    def __post_init__(self) -> None:
        super().__post_init__()
        choices = ["geometric", "arithmetic", "min", "max"]
        check_choice("average_method", self.average_method, choices)

    def _agreement(self, classes: NDArray[np.intp], found: NDArray[Any]) -> float:
        return float(
            metrics.normalized_mutual_info_score(classes, found, average_method=self.average_method)
        )


@dataclass(frozen=True)
class ARIScorer(_ClusteringScorer):
    """Like :class:`NMIScorer`, with the adjusted Rand index: 0 for chance, 1 for a match.

    Parameters
    ----------
    clusterer, n_init, random_state
        As in :class:`NMIScorer`.

    Examples
    --------
    >>> from skiso import ARIScorer
    >>> ARIScorer("spherical")(None, [[1, 0], [9, 1], [0, 1], [1, 9]], [0, 0, 1, 1])
    1.0
    """

    def _agreement(self, classes: NDArray[np.intp], found: NDArray[Any]) -> float:
        return float(metrics.adjusted_rand_score(classes, found))
