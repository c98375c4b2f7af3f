"""Whitening of what differs between near neighbours."""

import functools
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state
from sklearn.utils.random import sample_without_replacement

from skiso._core.base import all_or_nothing
from skiso._core.blocks import on_rows
from skiso._core.duplicates import identify_near
from skiso._core.links import Floats, Links
from skiso._core.moments import Spread, check_width
from skiso._core.neighbours import cosine_neighbours
from skiso._core.params import check_integer
from skiso._core.within import damping, scatter_between
from skiso.transforms._within import WithinWhitener

_SEARCHED_ROWS = 10_000


class NeighborWhitener(WithinWhitener):
    """Damp what differs between near neighbours, and keep the directions that they share.

    Near neighbours mostly share a topic and differ in wording, so topics stand out more
    afterwards. No labels are needed. With ``S`` the scatter of the differences between each
    row and its nearest rows by cosine::

        W = (S + regularization * mean eigenvalue) ** -1/2

    The output is the directions of ``(x - mean) @ W`` in which rows vary most together with their
    neighbours, each stretched by the square root of that deviation. Compare it by cosine, or
    normalize it before k-means.

    Parameters
    ----------
    n_components : int or None, default=64
        The output's width, if the input is as wide. None keeps the width and the basis, and
        stretches each component by its whole deviation.
    n_neighbors : int, default=10
        With no more distinct rows than this, every other row is a neighbour.
    regularization : float, default=0.3
        Greater is gentler.
    random_state : int, RandomState or None, default=0
        Past 10,000 rows, neighbours are found among that many, drawn at random. The mean uses
        every row.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
    whitening_ : ndarray of shape (n_features, n_components)
        ``transform(X)`` is ``(X - mean_) @ whitening_``.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    See Also
    --------
    ClassWhitener : The same from labels, which gains more.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from skiso import NeighborWhitener, SphericalKMeans
    >>> X = np.random.default_rng(0).normal(size=(200, 100))
    >>> X[:100, :10] += 2
    >>> topics = make_pipeline(NeighborWhitener(8), SphericalKMeans(2, random_state=0))
    >>> np.bincount(topics.fit_predict(X)).tolist()
    [100, 100]
    """

    def __init__(
        self,
        n_components: int | None = 64,
        *,
        n_neighbors: int = 10,
        regularization: float = 0.3,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.regularization = regularization
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the map from vectors of shape (n_samples, n_features). ``y`` is ignored."""
        check_integer("n_neighbors", self.n_neighbors, minimum=1)
        X = self._read(X)
        check_width(X.shape[1])
        mean = Spread.of(X).mean
        rng, size = check_random_state(self.random_state), min(len(X), _SEARCHED_ROWS)
        rows = np.sort(sample_without_replacement(len(X), size, random_state=rng))
        among = functools.partial(_between_neighbours, mean, int(self.n_neighbors))
        differing, shared = on_rows(among, X, rows)
        self._solve(X, mean, damping(differing, self.regularization), shared)
        return self


def _between_neighbours(mean: Floats, n_neighbors: int, X: NDArray[Any]) -> tuple[Floats, Floats]:
    """The scatter of the neighbours' differences, and of what they share."""
    # Copies of a row would fill its neighbourhood, and show nothing of what differs.
    X = X[np.unique(identify_near(X), return_index=True)[1]] - mean.astype(X.dtype)
    if (k := min(n_neighbors, len(X) - 1)) == 0:
        return np.zeros((len(mean), len(mean))), np.zeros((len(mean), len(mean)))
    nearest = cosine_neighbours(X, k)
    links = Links(np.arange(len(X)).repeat(k), nearest.ravel(), np.ones(nearest.size))
    shared = X.T @ sum(X[column].astype(np.float64) for column in nearest.T)
    return scatter_between(X, X, links), shared + shared.T
