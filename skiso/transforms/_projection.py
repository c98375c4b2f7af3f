"""Plain PCA from moments, with which ``compare`` scores its PCA candidates."""

import functools
from typing import Any

from skiso._core.blocks import map_blocks
from skiso._core.spectrum import centre_and_multiply
from skiso.transforms._from_moments import MomentsTransformer, Summary


class Projection(MomentsTransformer):
    """scikit-learn's ``PCA(n_components)`` with an exact solver, on a spectrum that is shared."""

    def __init__(self, n_components: int) -> None:
        self.n_components = n_components

    def transform(self, X: Any) -> Any:
        kernel = functools.partial(centre_and_multiply, self.mean_, self.components_.T)
        return map_blocks(kernel, self._check_transform_input(X), self.n_components)

    def _solve(self, summary: Summary) -> bool:
        self.mean_ = summary.moments.mean.astype(summary.dtype)
        self.components_ = summary.whole.axes[: self.n_components].astype(summary.dtype)
        return False  # Weak directions are not amplified.
