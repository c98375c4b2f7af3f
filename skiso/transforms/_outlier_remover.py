"""Zero the outlier dimensions."""

from typing import Any, Self

from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin

from skiso._core.base import VectorTransformer
from skiso._core.dtypes import working_dtype
from skiso._core.vectors import check_input, check_weights, require_some_weight
from skiso.metrics._outliers import Entries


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

    def __init__(self, threshold: float = 3.0) -> None:
        self.threshold = threshold

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the outlier dimensions of vectors of shape (n_samples, n_features)."""
        X = check_input(self, X, reset=True)
        weights = check_weights(sample_weight, len(X))
        require_some_weight(weights)
        self.dimensions_ = Entries.of(X, weights).outliers(self.threshold)
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """Return a copy of ``X`` with those dimensions at zero."""
        X = self._check_transform_input(X)
        result = X.astype(working_dtype(X.dtype))
        result[:, self.dimensions_] = 0
        return result
