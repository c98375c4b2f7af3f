"""The fitting logic of transformers that depend on the data through its moments alone."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skiso._core.base import VectorTransformer
from skiso._core.dtypes import working_dtype
from skiso._core.moments import Moments
from skiso._core.vectors import check_input, check_weights, require_some_weight


class MomentsTransformer(VectorTransformer):
    """Gives ``fit`` and ``partial_fit`` to a subclass that can solve for its map."""

    _fitted_attribute = "mean_"

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the correction.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 counts as the row given twice. Only the ratios matter.
        """
        self._learn(X, sample_weight, resume=False)
        self._review_fit()
        self._is_stream = False
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Add a batch. The result equals ``fit`` on all the rows seen so far.

        Each call solves an eigenproblem, so batches of thousands of rows are fastest.
        """
        self._learn(X, sample_weight, resume=self.__sklearn_is_fitted__())
        self._is_stream = True
        return self

    def _learn(self, X: Any, sample_weight: ArrayLike | None, *, resume: bool) -> None:
        X = check_input(self, X, reset=not resume)
        self._check_params(X.shape[1])
        weights = check_weights(sample_weight, len(X))
        moments = Moments.of(X, weights)
        dtype = working_dtype(X.dtype)
        if resume:
            seen = Moments(self.n_samples_seen_, self._weight, self._mean, self._scatter)
            moments, dtype = seen.merge(moments), np.promote_types(dtype, self.mean_.dtype)
        else:
            require_some_weight(weights)
        self._solve(moments, dtype)
        self.n_samples_seen_, self._weight, self._mean, self._scatter = moments

    def _check_transform_input(self, X: Any) -> NDArray[Any]:
        X = super()._check_transform_input(X)
        # A stream's first batches may be too few; that matters only if it ends there.
        if self._is_stream:
            self._review_fit()
        return X

    def _check_params(self, width: int) -> None:
        raise NotImplementedError

    def _solve(self, moments: Moments, dtype: np.dtype[Any]) -> None:
        """Set ``mean_`` and the other fitted arrays, in ``dtype``."""
        raise NotImplementedError

    def _review_fit(self) -> None:
        """Warn or raise if the rows seen cannot support the map."""
        raise NotImplementedError

    mean_: NDArray[Any]
    n_samples_seen_: int
    _weight: float
    _mean: NDArray[np.float64]
    _scatter: NDArray[np.float64]
