"""What skiso's estimators have in common."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias, TypeVar, cast

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skiso._core.arrays import Matrix
from skiso._core.vectors import check_input

Fields: TypeAlias = tuple[str, ...]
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


class Saved:
    """A class that ``skiso.save`` can write: its parameters, and the fields that it declares."""

    # The attributes that a file holds, besides those that base classes list. Changing this list,
    # or what an entry means, takes a new format version and a step in ``_upgrade``.
    _saved: ClassVar[Fields] = (
        "n_features_in_",
        "feature_names_in_",
        "_sklearn_output_config",
    )

    @classmethod
    def _saved_fields(cls) -> list[str]:
        return [name for base in cls.__mro__ for name in vars(base).get("_saved", ())]

    def _state(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self._saved_fields() if name in vars(self)}

    @classmethod
    def _upgrade(cls, state: dict[str, Any], version: int) -> None:
        """Edit what a file of format ``version`` holds into the fields of the present format."""


class VectorTransformer(Saved, TransformerMixin, BaseEstimator):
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
