"""PCA and ZCA whitening."""

import functools
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from skiso._core.arrays import Block, like, namespace
from skiso._core.blocks import map_blocks
from skiso._core.names import input_names, numbered_names
from skiso._core.params import check_choice, check_flag, check_integer, check_real
from skiso._core.spectrum import NULL_TOLERANCE, QUICK_FLOOR, centre_and_multiply, spectrum
from skiso._core.vectors import check_matrix
from skiso.transforms._affine import Affine
from skiso.transforms._from_moments import MomentsTransformer, Summary


class Whitener(MomentsTransformer):
    """Give every principal direction the same variance.

    With the covariance's eigenvectors ``U`` (as rows) and eigenvalues ``l``::

        PCA:  (x - mean) @ U.T / sqrt(l + regularization * mean(l))
        ZCA:  the same, then @ U

    ZCA turns the result back into the input's basis, which leaves cosines as they are and
    keeps vectors comparable with those from another fit.

    Parameters
    ----------
    n_components : int, optional
        Keep only this many top directions. None keeps the full width, which ZCA requires.
    method : {"pca", "zca"}, default="pca"
        "pca" gives the principal directions as columns. "zca" turns them back, keeping the basis.
    center : bool, default=True
        If False, nothing is subtracted and the second moment about the origin stands in
        for the covariance, as in a truncated SVD.
    regularization : float, default=0.0
        Limits how far weak directions are amplified. Around 1 it tames the dominant
        directions and leaves the rest; very large values only centre and rotate.
    tol : float, default=1e-7
        Without regularization, a direction whose eigenvalue is at most ``tol`` times the
        largest comes out as zero, so that rounding noise is not amplified.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        What is subtracted; zeros if ``center=False``.
    components_ : ndarray of shape (n_components, n_features)
        The principal directions, largest first.
    explained_variance_ : ndarray of shape (n_components,)
        Their eigenvalues. The covariance is divided by n, where scikit-learn's PCA
        divides by n - 1.
    whitening_ : ndarray of shape (n_features, n_components)
        The whole map: ``transform(X)`` is ``(X - mean_) @ whitening_``.
    rank_ : int
        The number of eigenvalues above ``tol``, kept or not.
    n_samples_seen_ : int
        The number of rows of positive weight.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    See Also
    --------
    AllButTheTop : Removes the dominant directions and leaves the rest unscaled.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import Whitener
    >>> X = 50 + np.random.default_rng(0).normal(size=(500, 3)) * [10, 1, 0.1]
    >>> Whitener().fit_transform(X).std(axis=0).round(3)
    array([1., 1., 1.])
    """

    _saved = ("components_", "explained_variance_", "whitening_", "rank_", "_spread")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "pca",
        center: bool = True,
        regularization: float = 0.0,
        tol: float = NULL_TOLERANCE,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.center = center
        self.regularization = regularization
        self.tol = tol

    def transform(self, X: Any) -> Any:
        """Whiten vectors of shape (n_samples, n_features)."""
        X = self._check_transform_input(X)
        kernel = functools.partial(centre_and_multiply, self.mean_, self.whitening_)
        return map_blocks(kernel, X, self.whitening_.shape[1])

    def inverse_transform(self, X: Any) -> Any:
        """Map whitened vectors back. Dropped and null directions come back at their mean."""
        check_is_fitted(self)
        X = check_matrix(X)
        width = self.whitening_.shape[1]
        if X.shape[1] != width:
            raise ValueError(f"X has width {X.shape[1]}, but this Whitener's output has {width}.")
        colouring = self._spread[:, np.newaxis] * self.components_
        if self.method == "zca":
            colouring = self.components_.T @ colouring
        kernel = functools.partial(_colour, colouring, self.mean_)
        return map_blocks(kernel, X, self.n_features_in_)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The input's names for ZCA, which keeps the basis; else "whitener0" and so on."""
        check_is_fitted(self)
        names = input_names(self, input_features)
        return names if self.method == "zca" else numbered_names(self, self.whitening_.shape[1])

    def _as_affine(self) -> Affine:
        self._review_stream()
        return Affine(self.whitening_, mean=self.mean_)

    def _check_params(self, width: int) -> None:
        check_integer("n_components", self.n_components, minimum=1, optional=True)
        check_choice("method", self.method, ["pca", "zca"])
        check_flag("center", self.center)
        check_real("regularization", self.regularization, minimum=0)
        check_real("tol", self.tol, minimum=0, maximum=0.5)
        if self.n_components is not None and self.n_components > width:
            raise ValueError(
                f"n_components={self.n_components} is more than the input's width, "
                f"n_features={width}."
            )
        if self.method == "zca" and self.n_components not in (None, width):
            raise ValueError(
                f"method='zca' keeps all {width} dimensions, got "
                f"n_components={self.n_components}. Use method='pca' to reduce the width."
            )

    def _solve(self, summary: Summary) -> bool:
        moments, dtype = summary.moments, summary.dtype
        principal = summary.whole if self.center else spectrum(moments.second_moment())
        self.rank_ = principal.rank(self.tol)
        spread = np.sqrt(principal.variances + self.regularization * principal.variances.mean())
        if self.regularization == 0:
            spread[self.rank_ :] = 0
        kept = slice(self.n_components)
        axes, spread = principal.axes[kept], spread[kept]
        whitening = axes.T * np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        if self.method == "zca":
            whitening = whitening @ axes

        self.whitening_ = np.ascontiguousarray(whitening, dtype=dtype)
        self.components_ = axes.astype(dtype)
        self.explained_variance_ = principal.variances[kept].astype(dtype)
        self._spread = spread.astype(dtype)
        self.mean_ = (moments.mean if self.center else np.zeros_like(moments.mean)).astype(dtype)
        weakest = spread[spread > 0].min(initial=np.inf) ** 2
        return bool(weakest < QUICK_FLOOR * principal.variances[0] or self.tol < NULL_TOLERANCE)

    def _review_fit(self) -> None:
        n_rows, width = self.n_samples_seen_, self.whitening_.shape[1]
        if self.rank_ == 0:
            raise ValueError(
                f"There is no variance to whiten: all {n_rows} sample(s) seen are identical."
            )
        if self.regularization == 0 and n_rows < 2 * width:
            warnings.warn(
                f"Whitener estimated {width} directions from only {n_rows} rows, so it will "
                f"amplify noise in new rows. Fit on at least {2 * width} rows, set "
                "regularization, or lower n_components.",
                stacklevel=5,
            )


def _colour(colouring: NDArray[Any], mean: NDArray[Any], block: Block, out: Block = None) -> Block:
    return namespace(block).add(block @ like(colouring, block), like(mean, block), out=out)
