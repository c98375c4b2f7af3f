"""The fitting logic of transformers that depend on the data through its moments alone."""

import functools
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skiso._core.arrays import Matrix, working_dtype
from skiso._core.base import Fields, VectorTransformer, all_or_nothing
from skiso._core.moments import Moments, Weights, can_be_quick
from skiso._core.spectrum import Spectrum, spectrum
from skiso._core.vectors import check_input, check_weights, require_some_weight


class Summary:
    """Moments with their spectrum, which is computed once however many maps are made of it."""

    def __init__(self, moments: Moments, dtype: np.dtype[Any]) -> None:
        self.moments, self.dtype = moments, dtype

    @functools.cached_property
    def whole(self) -> Spectrum:
        return spectrum(self.moments.covariance())

    def top(self, n_directions: int) -> Spectrum:
        if "whole" in vars(self):
            return self.whole.top(n_directions)
        return spectrum(self.moments.covariance(), top=n_directions)


class FitRows:
    """Rows to fit on. Estimators that are given the same one share its summaries."""

    def __init__(self, X: Matrix, weights: Weights = None) -> None:
        self.X, self.weights = X, weights

    @functools.cached_property
    def exact(self) -> Summary:
        return Summary(Moments.of(self.X, self.weights), working_dtype(self.X.dtype))

    @functools.cached_property
    def quick(self) -> Summary:
        if not can_be_quick(self.X):
            return self.exact
        return Summary(Moments.of(self.X, self.weights, quick=True), working_dtype(self.X.dtype))


class MomentsTransformer(VectorTransformer):
    """Gives ``fit`` and ``partial_fit`` to a subclass that can solve for its map."""

    _fitted_attribute = "mean_"
    # The moments are for partial_fit, which can go on from a saved fit.
    _saved: ClassVar[Fields] = (
        "mean_",
        "n_samples_seen_",
        "_weight",
        "_mean",
        "_scatter",
        "_is_stream",
    )

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the correction.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 counts as the row given twice. Only the ratios matter.
        """
        rows = self._rows(X, sample_weight, reset=True)
        require_some_weight(rows.weights)
        return self._fit(rows)

    @all_or_nothing
    def partial_fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Add a batch. The result equals ``fit`` on all the rows seen so far.

        Each call solves an eigenproblem, so batches of thousands of rows are fastest.
        """
        resume = self.__sklearn_is_fitted__()
        rows = self._rows(X, sample_weight, reset=not resume)
        summary = rows.exact  # There is no second look at a stream's earlier batches.
        if resume:
            dtype = np.promote_types(summary.dtype, self.mean_.dtype)
            summary = Summary(self._seen().merge(summary.moments), dtype)
        else:
            require_some_weight(rows.weights)
        self._adopt(summary, is_stream=True)
        return self

    def _fit_shared(self, rows: FitRows) -> Self:
        self._rows(rows.X, None, reset=True)
        return self._fit(rows)

    def _rows(self, X: Any, sample_weight: ArrayLike | None, *, reset: bool) -> FitRows:
        X = check_input(self, X, reset=reset)
        self._check_params(X.shape[1])
        return FitRows(X, check_weights(sample_weight, len(X)))

    def _fit(self, rows: FitRows) -> Self:
        if self._adopt(rows.quick, is_stream=False) and can_be_quick(rows.X):
            self._adopt(rows.exact, is_stream=False)
        self._review_fit()
        return self

    def _adopt(self, summary: Summary, *, is_stream: bool) -> bool:
        needs_float64 = self._solve(summary)
        self.n_samples_seen_, self._weight, self._mean, self._scatter = summary.moments
        self._is_stream = is_stream
        return needs_float64

    def _check_transform_input(self, X: Any) -> Matrix:
        X = super()._check_transform_input(X)
        self._review_stream()
        return X

    def _review_stream(self) -> None:
        # A stream's first batches may be too few; that matters only if it ends there.
        if self._is_stream:
            self._review_fit()

    def _seen(self) -> Moments:
        return Moments(self.n_samples_seen_, self._weight, self._mean, self._scatter)

    def _check_params(self, width: int) -> None:
        """Raise if the parameters are impossible for vectors of this width."""

    def _solve(self, summary: Summary) -> bool:
        """Set the fitted arrays. Return whether they rest on digits that quick moments lack."""
        raise NotImplementedError

    def _review_fit(self) -> None:
        """Warn or raise if the rows seen cannot support the map."""

    mean_: NDArray[Any]
    n_samples_seen_: int
    _weight: float
    _mean: NDArray[np.float64]
    _scatter: NDArray[np.float64]
