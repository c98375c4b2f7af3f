"""What the whiteners of a within-group scatter share."""

import functools
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from skiso._core.arrays import Matrix, working_dtype
from skiso._core.base import Fields, VectorTransformer
from skiso._core.blocks import map_blocks
from skiso._core.links import Floats
from skiso._core.names import input_names, numbered_names
from skiso._core.params import check_integer, check_real
from skiso._core.spectrum import centre_and_multiply, spectrum
from skiso._core.vectors import check_input
from skiso.transforms._affine import Affine


class WithinWhitener(VectorTransformer):
    _fitted_attribute = "whitening_"
    _saved: ClassVar[Fields] = ("mean_", "whitening_")
    n_components: int | None
    regularization: float

    def transform(self, X: Any) -> Any:
        """Correct vectors of shape (n_samples, n_features). No labels are needed."""
        X = self._check_transform_input(X)
        kernel = functools.partial(centre_and_multiply, self.mean_, self.whitening_)
        return map_blocks(kernel, X, self.whitening_.shape[1])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The input's names if ``n_components`` is None, which keeps the basis; else numbered."""
        check_is_fitted(self)
        names = input_names(self, input_features)
        return numbered_names(self, self.whitening_.shape[1]) if self.n_components else names

    def _as_affine(self) -> Affine:
        return Affine(self.whitening_, mean=self.mean_)

    def _read(self, X: Any) -> Matrix:
        check_integer("n_components", self.n_components, minimum=1, optional=True)
        check_real("regularization", self.regularization, minimum=0, strict=True)
        return check_input(self, X, reset=True)

    def _solve(self, X: Matrix, mean: Floats, damped: Floats, signal: Floats) -> None:
        """After the map ``damped``, stretch and keep the top directions of ``signal``."""
        if not signal.any():
            raise ValueError(
                f"There is no variance to whiten: all {len(X)} sample(s) are identical."
            )
        width = self.n_components and min(int(self.n_components), X.shape[1])
        stretch = 1 / 2 if width is None else 1 / 4  # Cutting the width favours strong ones too.
        variances, axes = spectrum(damped @ signal @ damped, top=width)
        # The ridge keeps the directions that few rows happen not to span.
        scales = (variances / (variances.mean() or 1) + 0.01) ** stretch
        whitening = damped @ (axes.T * scales if width else axes.T * scales @ axes)
        self.mean_ = mean.astype(working_dtype(X.dtype))
        self.whitening_ = np.ascontiguousarray(whitening, dtype=self.mean_.dtype)
