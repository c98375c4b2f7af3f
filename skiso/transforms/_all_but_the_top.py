"""All-but-the-top (Mu and Viswanath 2018)."""

import functools
import warnings
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin

from skiso._core.blocks import IN_CACHE, map_blocks
from skiso._core.moments import Moments
from skiso._core.params import check_integer
from skiso._core.spectrum import project_out
from skiso.transforms._affine import Affine, removing
from skiso.transforms._from_moments import MomentsTransformer, Summary


class AllButTheTop(OneToOneFeatureMixin, MomentsTransformer):
    """Subtract the mean and project out the top principal components.

    With the top components ``U`` as rows, ``z = x - mean`` becomes ``z - (z @ U.T) @ U``.
    The width and the basis stay as they are.

    Parameters
    ----------
    n_components : int, optional
        How many components to remove. None is Mu and Viswanath's (2018) rule of about one
        per hundred dimensions, and at least 1. With 0 the vectors are only centred.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
    components_ : ndarray of shape (n_components_, n_features)
        The removed directions. Any beyond the data's rank are zero.
    n_components_ : int
    n_samples_seen_ : int
        The number of rows of positive weight.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    See Also
    --------
    ClusterNullifier : The same, in each cluster of the space.
    Whitener : Shrinks the dominant directions instead of removing them.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import AllButTheTop
    >>> X = 50 + np.random.default_rng(0).normal(size=(5000, 3)) * [10, 1, 1]
    >>> AllButTheTop().fit_transform(X).std(axis=0).round(1)
    array([0., 1., 1.])
    """

    _saved = ("components_", "n_components_", "_removes_all")

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def transform(self, X: Any) -> Any:
        """Correct vectors of shape (n_samples, n_features)."""
        X = self._check_transform_input(X)
        kernel = functools.partial(project_out, self.mean_, self.components_)
        return map_blocks(kernel, X, X.shape[1], scale=IN_CACHE)

    def _as_affine(self) -> Affine:
        self._review_stream()
        return removing(self.mean_, self.components_.T, self.components_)

    def _state(self) -> dict[str, Any]:
        state = super()._state()
        if state.get("n_components_") == 0:  # A mean can be updated without the scatter.
            state.pop("_scatter", None)
        return state

    def _seen(self) -> Moments:
        if hasattr(self, "_scatter"):
            return super()._seen()
        if self.n_components != 0:
            raise ValueError("This was saved with n_components=0, and kept only a mean. Use fit.")
        scatter = np.zeros((len(self._mean), len(self._mean)))
        return Moments(self.n_samples_seen_, self._weight, self._mean, scatter)

    def _n_removed(self, width: int) -> int:
        return max(round(width / 100), 1) if self.n_components is None else int(self.n_components)

    def _check_params(self, width: int) -> None:
        check_integer("n_components", self.n_components, minimum=0, optional=True)
        if self._n_removed(width) >= width:
            raise ValueError(
                f"n_components={self._n_removed(width)} would remove every direction of "
                f"vectors with n_features={width}; it must be less than the width."
            )

    def _solve(self, summary: Summary) -> bool:
        self.mean_ = summary.moments.mean.astype(summary.dtype)
        self.n_components_ = self._n_removed(len(self.mean_))
        self.components_ = np.zeros((self.n_components_, len(self.mean_)), dtype=summary.dtype)
        self._removes_all = False
        if self.n_components_ == 0:
            return False
        # One direction more shows whether anything is left.
        principal = summary.top(self.n_components_ + 1)
        n_real = min(principal.rank(), self.n_components_)
        self.components_[:n_real] = principal.axes[:n_real]
        self._removes_all = principal.rank() <= self.n_components_
        return principal.needs_float64()

    def _review_fit(self) -> None:
        if self._removes_all:
            warnings.warn(
                f"The {self.n_samples_seen_} fitted rows span no more than the "
                f"{self.n_components_} direction(s) removed, so they all come out as zero. "
                "Fit on more distinct rows, or lower n_components.",
                stacklevel=5,
            )
