"""What every transformer of vectors has in common."""

from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skiso._core.arrays import Matrix
from skiso._core.vectors import check_input


class VectorTransformer(TransformerMixin, BaseEstimator):
    """A transformer of dense vectors that keeps float32 and float64."""

    # An attribute that only a completed fit sets.
    _fitted_attribute: str

    def _check_transform_input(self, X: Any) -> Matrix:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return check_input(self, X, reset=False)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._fitted_attribute)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
