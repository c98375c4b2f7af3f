"""A rotation after which the sign of every coordinate carries information."""

import functools
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.utils import check_random_state
from sklearn.utils.random import sample_without_replacement
from sklearn.utils.validation import check_is_fitted

from skiso._core.arrays import working_dtype
from skiso._core.base import VectorTransformer, all_or_nothing
from skiso._core.blocks import map_blocks, on_rows
from skiso._core.links import Floats
from skiso._core.moments import MAX_WIDTH, Moments, Spread, can_be_quick, check_width
from skiso._core.names import input_names, numbered_names
from skiso._core.params import check_choice, check_integer
from skiso._core.spectrum import centre_and_multiply, spectrum
from skiso._core.vectors import check_input, unit_rows
from skiso.transforms._affine import Affine

_ITQ_ROWS, _ITQ_ROUNDS = 10_000, 10


class Rotator(VectorTransformer):
    """Centre and rotate vectors, so that a few bits per coordinate describe them well.

    In a narrow cone most coordinates have the same sign in every row, so their bits say nothing.
    Centring balances the signs, and a rotation shares the variance out among the coordinates.
    As the last step of a model, this improves any store's own binary quantization.

    Parameters
    ----------
    method : {"itq", "random"}, default="itq"
        "itq" (Gong et al. 2013) starts at random, and then turns the rows towards their own
        signs. That suits most data; "random" can be better where neighbours are very close.
    n_components : int, optional
        The output's width. If that is less than the input's, the top principal components are
        kept first. If it is more, the extra bits make Hamming distances more exact.
    random_state : int, RandomState or None, default=0
        Seeds the rotation, and draws the at most 10,000 rows that "itq" looks at.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
    rotation_ : ndarray of shape (n_features, n_components)
        ``transform(X)`` is ``(X - mean_) @ rotation_``.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    See Also
    --------
    Quantizer : Makes the bits.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import Rotator
    >>> X = 5 + np.random.default_rng(0).normal(size=(2000, 4))
    >>> (X > 0).mean(axis=0), (Rotator().fit_transform(X) > 0).mean(axis=0).round(1)
    (array([1., 1., 1., 1.]), array([0.5, 0.5, 0.5, 0.5]))
    """

    _fitted_attribute = "rotation_"
    _saved = ("mean_", "rotation_")

    def __init__(
        self,
        method: str = "itq",
        *,
        n_components: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the rotation from vectors of shape (n_samples, n_features). ``y`` is ignored."""
        check_choice("method", self.method, ["itq", "random"])
        check_integer("n_components", self.n_components, minimum=1, optional=True)
        X = check_input(self, X, reset=True)
        width, rng = int(self.n_components or X.shape[1]), check_random_state(self.random_state)
        check_width(X.shape[1])
        if width > MAX_WIDTH:
            raise ValueError(f"n_components must be at most {MAX_WIDTH}, got {width}.")
        if width < X.shape[1]:
            moments = Moments.of(X, quick=can_be_quick(X))
            mean, basis = moments.mean, spectrum(moments.covariance(), top=width).axes.T
        else:
            mean, basis = Spread.of(X).mean, np.eye(X.shape[1])
        rotation = np.linalg.qr(rng.normal(size=(width, basis.shape[1])))[0].T
        if self.method == "itq":
            rows = np.sort(
                sample_without_replacement(len(X), min(len(X), _ITQ_ROWS), random_state=rng)
            )
            rotation = on_rows(functools.partial(_itq, mean, basis, rotation), X, rows)
        self.mean_ = mean.astype(working_dtype(X.dtype))
        self.rotation_ = (basis @ rotation).astype(self.mean_.dtype)
        return self

    def transform(self, X: Any) -> Any:
        """Centre and rotate vectors of shape (n_samples, n_features)."""
        X = self._check_transform_input(X)
        kernel = functools.partial(centre_and_multiply, self.mean_, self.rotation_)
        return map_blocks(kernel, X, self.rotation_.shape[1])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns "rotator0", "rotator1" and so on."""
        check_is_fitted(self)
        input_names(self, input_features)
        return numbered_names(self, self.rotation_.shape[1])

    def _as_affine(self) -> Affine:
        return Affine(self.rotation_, mean=self.mean_)


def _itq(mean: Floats, basis: Floats, rotation: Floats, X: NDArray[Any]) -> Floats:
    """In turn, take the rotated rows' signs, and the rotation that comes nearest to them."""
    units = unit_rows(centre_and_multiply(mean, basis, X), np.float32)
    for _ in range(_ITQ_ROUNDS):
        signs = np.sign(units @ rotation.astype(np.float32))
        # A trace of the old rotation settles the directions that few rows leave open.
        rotation = linalg.polar(units.T @ signs + 1e-3 * rotation)[0]
    return rotation
