"""What every transformer of vectors has in common."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skiso._core.arrays import Matrix
from skiso._core.vectors import check_input

Method = TypeVar("Method", bound=Callable[..., Any])


def all_or_nothing(fit: Method) -> Method:
    """Make a fit that fails leave the estimator as it was, not half old and half new."""

    @functools.wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    return cast(Method, guarded)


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
