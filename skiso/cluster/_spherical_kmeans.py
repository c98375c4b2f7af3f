"""k-means on directions (Dhillon and Modha 2001)."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils import Tags, check_random_state
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_is_fitted, validate_data

from skiso._core.arrays import working_dtype
from skiso._core.base import VectorTransformer, all_or_nothing
from skiso._core.blocks import BLOCK_VALUES, IN_CACHE, map_blocks
from skiso._core.params import check_integer, check_real
from skiso._core.threads import threaded_map
from skiso._core.vectors import (
    check_input,
    check_vectors,
    check_weights,
    in_memory,
    require_some_weight,
    unit_rows,
)
from skiso.cluster._lloyd import assign, run_lloyd

_SEEDING_ROWS = 10_000


class SphericalKMeans(ClassNamePrefixFeaturesOutMixin, ClusterMixin, VectorTransformer):
    """Cluster rows by direction, minimizing the sum of ``1 - cos(row, its centre)``.

    The rows' lengths play no part. Input may be dense or sparse, such as tf-idf. A cluster
    that empties takes the worst-served row. A zero row has no direction: it moves no
    centre, gets label 0, and is at distance 1 from every centre.

    Parameters
    ----------
    n_clusters : int, default=8
        How many clusters to form.
    n_init : int, default=10
        The number of k-means++ starts, of which the best is kept. Each is seeded from at
        most 10,000 rows, drawn at random, and then uses all.
    init : "k-means++" or array-like of shape (n_clusters, n_features), default="k-means++"
        Given centres are used for a single start.
    max_iter : int, default=300
        The most rounds of one start.
    tol : float, default=0.0
        A start ends when no row moves, or the inertia falls by less than this fraction.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Unit vectors.
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The weighted sum of the rows' cosine distances to their centres.
    n_iter_ : int
        The iterations of the best start.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    Examples
    --------
    >>> from skiso import SphericalKMeans
    >>> X = [[1, 0], [100, 5], [0, 1], [5, 100]]
    >>> labels = SphericalKMeans(2, random_state=0).fit_predict(X)
    >>> (labels == labels[0]).tolist()
    [True, True, False, False]
    """

    _fitted_attribute = "cluster_centers_"
    _saved = ("cluster_centers_", "labels_", "inertia_", "n_iter_", "_n_features_out")

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 10,
        init: str | ArrayLike = "k-means++",
        max_iter: int = 300,
        tol: float = 0.0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
        """
        for name in "n_clusters", "n_init", "max_iter":
            check_integer(name, getattr(self, name), minimum=1)
        check_real("tol", self.tol, minimum=0)
        units = self._unit_rows(X, reset=True)
        weights = _weights(sample_weight, units)
        require_some_weight(weights)
        pull = np.where(row_norms(units) > 0, weights, 0)
        if np.count_nonzero(pull) < self.n_clusters:
            raise ValueError(
                f"n_clusters={self.n_clusters} needs as many non-zero rows of positive weight, "
                f"got n_samples={np.count_nonzero(pull)}."
            )

        starts, shares = self._starts(units, pull), pull / pull.max()
        with threaded_map(when=units.size > 2 * BLOCK_VALUES) as each:
            runs = (run_lloyd(units, shares, own, self.max_iter, self.tol, each) for own in starts)
            best = min(runs, key=lambda run: run.inertia)
        n_found = np.count_nonzero(np.bincount(best.labels, pull))
        if n_found < self.n_clusters:
            warnings.warn(
                f"Only {n_found} of n_clusters={self.n_clusters} clusters have rows; X may "
                "have fewer distinct directions than that.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self.cluster_centers_, self.labels_, self.n_iter_ = best.centres, best.labels, best.n_iter
        self.inertia_ = float(best.inertia * pull.max() + (weights - pull).sum())
        self._n_features_out = self.n_clusters
        return self

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Return the index of each row's nearest centre."""
        return assign(self._unit_rows(X, reset=False), self.cluster_centers_)[0]

    def transform(self, X: Any) -> NDArray[Any]:
        """Return the cosine distances to the centres, of shape (n_samples, n_clusters)."""
        units = self._unit_rows(X, reset=False)
        return np.clip(1 - units @ self.cluster_centers_.T.astype(units.dtype), 0, 2)

    def score(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the inertia of ``X``, so that greater is better."""
        units = self._unit_rows(X, reset=False)
        return -float(_weights(sample_weight, units) @ assign(units, self.cluster_centers_)[1])

    def _starts(self, units: Any, weights: NDArray[np.float64]) -> list[NDArray[Any]]:
        if not isinstance(self.init, str):
            centres = unit_rows(check_vectors(self.init, name="init"), units.dtype)
            shape = (self.n_clusters, units.shape[1])
            if centres.shape != shape or not centres.any(axis=1).all():
                raise ValueError(
                    f"init must be non-zero rows of shape {shape}, got {centres.shape}."
                )
            return [centres]
        if self.init != "k-means++":
            raise ValueError(f"init must be 'k-means++' or an array of centres, got {self.init!r}.")
        random_state = check_random_state(self.random_state)
        return [_seeds(units, weights, self.n_clusters, random_state) for _ in range(self.n_init)]

    def _unit_rows(self, X: Any, *, reset: bool) -> Any:
        if not reset:
            check_is_fitted(self)
        if not sparse.issparse(X):
            X = check_input(self, X, reset=reset)
            X = X if isinstance(X, np.ndarray) else in_memory(X)
            return map_blocks(unit_rows, X, X.shape[1], scale=IN_CACHE)
        dtype = working_dtype(X.dtype)
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=dtype, copy=True)
        X.sum_duplicates()
        return sparse.csr_array(normalize(X, copy=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _seeds(
    units: Any, weights: NDArray[np.float64], n_clusters: int, random_state: np.random.RandomState
) -> NDArray[Any]:
    rows = np.flatnonzero(weights)
    limit = max(_SEEDING_ROWS, 50 * n_clusters)
    if len(rows) > limit:
        rows = np.sort(random_state.choice(rows, limit, replace=False))
    # Between unit rows the squared distance is 2 (1 - cos), so the Euclidean seeding fits.
    # scikit-learn would convert float32 rows anew for every centre.
    centres, _ = kmeans_plusplus(
        units[rows].astype(np.float64, copy=False),
        n_clusters,
        sample_weight=weights[rows] / weights.max(),
        x_squared_norms=np.ones(len(rows)),
        random_state=random_state,
    )
    return centres.astype(units.dtype)


def _weights(sample_weight: ArrayLike | None, X: Any) -> NDArray[np.float64]:
    weights = check_weights(sample_weight, X.shape[0])
    return np.ones(X.shape[0]) if weights is None else weights
