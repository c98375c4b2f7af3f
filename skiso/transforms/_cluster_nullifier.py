"""Cluster-based isotropy enhancement (Rajaee and Pilehvar 2021, 2022)."""

import functools
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.random import sample_without_replacement

from skiso._core.arrays import Block, Matrix, namespace, working_dtype
from skiso._core.base import VectorTransformer, all_or_nothing
from skiso._core.blocks import cached_blocks, map_blocks, on_rows
from skiso._core.moments import Moments, Weights, can_be_quick, check_width, cluster_moments
from skiso._core.neighbours import Centres
from skiso._core.params import check_integer
from skiso._core.spectrum import Spectrum, project_out, spectrum
from skiso._core.threads import blas_limit_to_oneself
from skiso._core.vectors import check_input, check_weights, require_some_weight
from skiso.transforms._affine import Affine, removing

_KMEANS_ROWS = 10_000


class ClusterNullifier(OneToOneFeatureMixin, VectorTransformer):
    """In each k-means cluster, subtract the mean and project out the top components.

    A row ``x`` nearest to the centre ``c``, whose cluster has the top components ``U``,
    becomes ``z - (z @ U.T) @ U`` with ``z = x - c`` (Rajaee and Pilehvar 2021).

    **This method is for token vectors.** There the clusters are kinds of token, such as
    punctuation and frequent words. The clusters of sentence vectors are their topics, so on
    sentence vectors it removes the topics. Use it inside :class:`TokenPooler`, as below.

    Parameters
    ----------
    n_clusters : int, default=7
        How many k-means clusters the rows are split into.
    n_components : int, default=12
        The components removed per cluster. With 0 each cluster is only centred.
    random_state : int, RandomState or None, default=None
        Seeds k-means.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (k, n_features)
        The clusters' means. ``k`` is less than ``n_clusters`` if some were merged.
    components_ : ndarray of shape (k, n_components, n_features)
        The removed directions, padded with zeros where a cluster lost fewer.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    Notes
    -----
    Two kinds of cluster would come out as all zeros, and are handled with a warning. One
    whose rows are all equal merges into its neighbours. One that spans no more than
    ``n_components`` directions loses half of those it spans.

    k-means sees at most 10,000 rows, drawn at random; means and components use every row.

    See Also
    --------
    AllButTheTop : The same with a single cluster, which makes it linear.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skiso import ClusterNullifier, TextEncoder, TokenPooler
    >>> from skiso.datasets import load_sample
    >>> pipe = make_pipeline(
    ...     TextEncoder("google-bert/bert-base-multilingual-cased", output="tokens"),
    ...     TokenPooler(ClusterNullifier(random_state=0)),
    ... ).fit(load_sample("en").texts)
    >>> pipe.transform(["Los vectores viven en un cono estrecho."]).shape
    (1, 768)
    """

    _fitted_attribute = "components_"
    _saved = ("cluster_centers_", "components_")

    def __init__(
        self,
        n_clusters: int = 7,
        *,
        n_components: int = 12,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_components = n_components
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters and their dominant directions.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
        """
        check_integer("n_clusters", self.n_clusters, minimum=1)
        check_integer("n_components", self.n_components, minimum=0)
        X = check_input(self, X, reset=True)
        weights = check_weights(sample_weight, len(X))
        require_some_weight(weights)
        check_width(X.shape[1])

        centres = self._kmeans_centres(X, weights)
        for quick in can_be_quick(X), False:
            clusters = _measure_clusters(X, weights, centres, quick)
            # One direction more shows whether anything would be left.
            spectra = [spectrum(own.covariance(), top=self.n_components + 1) for own in clusters]
            if not (quick and any(principal.needs_float64() for principal in spectra)):
                break
        if len(clusters) < self.n_clusters:
            warnings.warn(
                f"{self.n_clusters - len(clusters)} of {self.n_clusters} clusters had fewer "
                "than two distinct rows and were merged into their neighbours. Fit on more "
                "rows, or lower n_clusters.",
                stacklevel=3,
            )
        dtype = working_dtype(X.dtype)
        self.cluster_centers_ = np.array([cluster.mean for cluster in clusters], dtype=dtype)
        self.components_ = _dominant_directions(clusters, spectra, self.n_components).astype(dtype)
        return self

    def transform(self, X: Any) -> Any:
        """Correct vectors of shape (n_samples, n_features), each by its nearest cluster."""
        X = self._check_transform_input(X)
        kernel = functools.partial(_nullify, self.cluster_centers_, self.components_)
        return map_blocks(kernel, X, X.shape[1], scale=2)

    def _as_affine(self) -> Affine:
        """Only for a single cluster."""
        (centre,), (axes,) = self.cluster_centers_, self.components_
        return removing(centre, axes.T, axes)

    def _kmeans_centres(self, X: Matrix, weights: Weights) -> NDArray[Any]:
        n_rows = len(X) if weights is None else np.count_nonzero(weights)
        if n_rows < self.n_clusters:
            raise ValueError(
                f"n_clusters={self.n_clusters} needs at least as many rows, got n_samples={n_rows}."
            )
        random_state = check_random_state(self.random_state)
        limit = max(_KMEANS_ROWS, 100 * self.n_clusters)
        if n_rows > limit:
            rows = np.sort(sample_without_replacement(n_rows, limit, random_state=random_state))
        else:
            rows = np.arange(n_rows)
        if weights is not None:
            rows = np.flatnonzero(weights)[rows]
            weights = weights[rows] / weights.max()
        kmeans = KMeans(self.n_clusters, n_init=1, copy_x=False, random_state=random_state)
        return on_rows(functools.partial(_run_kmeans, kmeans, weights), X, rows)


def _nullify(means: NDArray[Any], axes: NDArray[Any], block: Block, out: Block = None) -> Block:
    labels = Centres.of(means).nearest(block)
    out = namespace(block).empty_like(block) if out is None else out
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        for part in cached_blocks(block, len(members)):
            out[members[part]] = project_out(means[label], axes[label], block[members[part]])
    return out


def _run_kmeans(kmeans: KMeans, weights: Weights, sample: NDArray[Any]) -> NDArray[Any]:
    with blas_limit_to_oneself(), warnings.catch_warnings():
        # It warns of duplicate centres, which are merged and reported by fit.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return kmeans.fit(sample, sample_weight=weights).cluster_centers_


def _measure_clusters(
    X: Matrix, weights: Weights, centres: NDArray[Any], quick: bool
) -> list[Moments]:
    """The clusters' moments, after dissolving those that have no spread, smallest first."""
    while True:
        assign = Centres.of(centres).nearest
        clusters = cluster_moments(X, assign, len(centres), weights, quick=quick)
        flat = [label for label, cluster in enumerate(clusters) if not cluster.scatter.any()]
        if not flat:
            return clusters
        if len(clusters) == 1:
            raise ValueError(
                f"There is no variance to correct: all {clusters[0].n_rows} sample(s) are "
                "identical."
            )
        centres = np.delete(centres, min(flat, key=lambda label: clusters[label].weight), axis=0)


def _dominant_directions(
    clusters: list[Moments], spectra: list[Spectrum], n_components: int
) -> NDArray[np.float64]:
    width = len(clusters[0].mean)
    components = np.zeros((len(clusters), n_components, width))
    spared = []
    for directions, cluster, principal in zip(components, clusters, spectra, strict=True):
        n_removed = n_components
        if principal.rank() <= n_components:
            n_removed = principal.rank() // 2
            spared.append(f"{n_removed} from a cluster of {cluster.n_rows} rows")
        directions[:n_removed] = principal.axes[:n_removed]
    if spared:
        advice = (
            f"n_components should be well below the width, {width}."
            if n_components >= width
            else "Fit on more rows, or lower n_clusters or n_components."
        )
        warnings.warn(
            f"Removing n_components={n_components} would leave nothing of {len(spared)} "
            f"cluster(s), so fewer were removed: {', '.join(spared)}. {advice}",
            stacklevel=4,
        )
    return components
