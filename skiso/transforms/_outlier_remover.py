"""Zero the outlier dimensions."""

import functools
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin

from skiso._core.arrays import Block, like, namespace
from skiso._core.base import VectorTransformer, all_or_nothing
from skiso._core.blocks import IN_CACHE, map_blocks
from skiso._core.vectors import check_input, check_weights, require_some_weight
from skiso.metrics._outliers import Entries
from skiso.transforms._affine import Affine


class OutlierDimensionRemover(OneToOneFeatureMixin, VectorTransformer):
    """Set to zero the few dimensions that are large in nearly every vector.

    They are found at ``fit`` as in :func:`skiso.metrics.outlier_dimensions`. The width
    stays the same, and where there are none, as in uncased mBERT, so do the vectors.

    Parameters
    ----------
    threshold : float, default=3.0
        In standard deviations of all entries.

    Attributes
    ----------
    dimensions_ : ndarray of int
        The dimensions that are set to zero.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import OutlierDimensionRemover
    >>> X = np.random.default_rng(0).normal(size=(100, 50))
    >>> X[:, 7] -= 9
    >>> OutlierDimensionRemover().fit(X).dimensions_.tolist()
    [7]
    """

    _fitted_attribute = "dimensions_"
    _saved = ("dimensions_",)

    def __init__(self, threshold: float = 3.0) -> None:
        self.threshold = threshold

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the outlier dimensions of vectors of shape (n_samples, n_features)."""
        X = check_input(self, X, reset=True)
        weights = check_weights(sample_weight, len(X))
        require_some_weight(weights)
        self.dimensions_ = Entries.of(X, weights).outliers(self.threshold)
        return self

    def transform(self, X: Any) -> Any:
        """Return a copy of ``X`` with those dimensions at zero."""
        X = self._check_transform_input(X)
        return map_blocks(functools.partial(_mask, self._kept()), X, X.shape[1], scale=IN_CACHE)

    def _kept(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(self.n_features_in_), self.dimensions_, invert=True)

    def _as_affine(self) -> Affine:
        return Affine(np.diag(self._kept().astype(np.float64)))


def _mask(kept: NDArray[np.bool_], block: Block, out: Block = None) -> Block:
    return namespace(block).multiply(block, like(kept, block), out=out)
