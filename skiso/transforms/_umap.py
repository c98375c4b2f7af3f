"""UMAP as a scikit-learn transformer."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from skiso._core.arrays import working_dtype
from skiso._core.base import VectorTransformer, all_or_nothing
from skiso._core.extras import require
from skiso._core.names import input_names, numbered_names
from skiso._core.params import check_integer, check_real
from skiso._core.vectors import check_input, in_memory
from skiso.exceptions import NotSavableError


class UMAPReducer(VectorTransformer):
    """Reduce vectors with UMAP (McInnes et al. 2018), which keeps each row's neighbours.

    It often helps clustering. Its output is not meant for cosines: the origin is arbitrary.
    umap-learn, from the ``umap`` extra, is imported at the first ``fit``, and compiles for
    about a minute the first time that it runs in an environment.

    Parameters
    ----------
    n_components : int, default=10
        The output's width.
    n_neighbors : int, default=15
        ``fit`` needs more rows than this, and at least ``n_components + 2``.
    min_dist : float, default=0.1
        How tightly rows may be packed, from 0 to 1.
    metric : str, default="euclidean"
        Any of umap-learn's, such as "cosine".
    random_state : int, RandomState or None, default=None
        With a seed the result is repeatable, and umap-learn runs on one thread.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        The fitted rows in the reduced space.
    umap_ : umap.UMAP
        The fitted model. It holds the fitted rows.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    Notes
    -----
    UMAP learns positions, not a function. ``transform`` on the fitted array returns those
    positions; any other batch is placed by a new stochastic optimization. So a row's result
    depends on its batch, and two of scikit-learn's checks cannot be met:
    ``check_methods_subset_invariance`` and ``check_methods_sample_order_invariance``.
    The checks that fit on 15 rows or fewer need a lower ``n_neighbors``.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import UMAPReducer
    >>> X = np.random.default_rng(0).normal(size=(60, 30))
    >>> UMAPReducer(2, random_state=0).fit_transform(X).shape
    (60, 2)
    """

    _fitted_attribute = "embedding_"

    def __init__(
        self,
        n_components: int = 10,
        *,
        n_neighbors: int = 15,
        min_dist: float = 0.1,
        metric: str = "euclidean",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.min_dist = min_dist
        self.metric = metric
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Lay out vectors of shape (n_samples, n_features). ``y`` is never used."""
        check_integer("n_components", self.n_components, minimum=1)
        check_integer("n_neighbors", self.n_neighbors, minimum=2)
        check_real("min_dist", self.min_dist, minimum=0, maximum=1)
        X = in_memory(check_input(self, X, reset=True))
        # The spectral start takes n_components + 1 eigenvectors, which must be fewer than all.
        minimum = max(self.n_neighbors + 1, self.n_components + 2)
        if len(X) < minimum:
            raise ValueError(
                f"UMAPReducer needs at least {minimum} rows for n_neighbors={self.n_neighbors} "
                f"and n_components={self.n_components}, got n_samples={len(X)}."
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ImportWarning)  # About its TensorFlow variant.
            umap = require("umap", extra="umap", needed_by="UMAPReducer")
        seeded = self.random_state is not None
        self.umap_ = umap.UMAP(
            n_components=int(self.n_components),
            n_neighbors=int(self.n_neighbors),
            min_dist=self.min_dist,
            metric=self.metric,
            random_state=check_random_state(self.random_state) if seeded else None,
            n_jobs=1 if seeded else -1,
            compatibility_layout=True,  # The published algorithm, whatever the default becomes.
        ).fit(_as_float32(X))
        self.embedding_ = _placed(self.umap_.embedding_, X)
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """Place vectors among the fitted ones. The result depends on the batch; see Notes."""
        X = in_memory(self._check_transform_input(X))
        return _placed(self.umap_.transform(_as_float32(X)), X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns "umapreducer0", "umapreducer1" and so on."""
        check_is_fitted(self)
        input_names(self, input_features)
        return numbered_names(self, self.embedding_.shape[1])

    def _state(self) -> dict[str, Any]:
        if hasattr(self, "umap_"):
            raise NotSavableError(
                "a fitted UMAP holds compiled code, which only a pickle can store. Save its "
                "output instead, or use a linear reduction."
            )
        return super()._state()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = self.random_state is None
        return tags


def _as_float32(X: NDArray[Any]) -> NDArray[np.float32]:
    # Always a copy: UMAP keeps the array, and its compiled code refuses read-only ones.
    return np.array(X, dtype=np.float32, order="C")


def _placed(embedding: NDArray[Any], X: NDArray[Any]) -> NDArray[Any]:
    lost = np.flatnonzero(~np.isfinite(embedding).all(axis=1))
    if lost.size:
        raise ValueError(
            f"UMAP could not place row {lost[0]}: under this metric it is as far as can be "
            "from every other row. Remove it, or choose another metric."
        )
    return embedding.astype(working_dtype(X.dtype))
