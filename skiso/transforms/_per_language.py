"""A correction fitted on each language apart."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin

from skiso._core.arrays import Matrix, subset, working_dtype
from skiso._core.base import VectorTransformer, all_or_nothing
from skiso._core.blocks import row_blocks
from skiso._core.compose import Step, apply, fit_copy, steps_of
from skiso._core.duplicates import row_hashes
from skiso._core.labels import check_language, language_codes, missing_language_error
from skiso._core.moments import group_means
from skiso._core.neighbours import Centres
from skiso._core.params import check_choice, check_integer
from skiso._core.vectors import check_input, in_memory
from skiso.transforms._all_but_the_top import AllButTheTop

_OPT_IN = " To give such rows the nearest fitted language, set on_missing='nearest'."


class PerLanguage(OneToOneFeatureMixin, VectorTransformer):
    """Fit one copy of a transformer per language. By default, centre each language.

    A multilingual model puts each language in a region of its own, and moving the regions
    onto each other makes cosines across languages mean more. If the languages' texts cover
    different subjects, this removes the subjects too: fit on balanced text.

    Parameters
    ----------
    transformer : transformer, optional
        None subtracts the mean. It must keep the basis, which it shows by keeping its
        input's feature names, as :class:`AllButTheTop` and ZCA do. One that rotates or
        reduces each language on its own, such as PCA, would make cosines across languages
        meaningless, and is refused.
    on_missing : {"raise", "nearest"}, default="raise"
        For a row with no label or one not seen in ``fit``. "nearest" treats it as the
        language whose mean is nearest.
    min_rows : int, default=10
        The mean of very few rows is mostly their content, and centring would erase it. A
        language with fewer distinct rows (or texts, inside :class:`TokenPooler`) uses a copy
        fitted on all languages together, with a warning.

    Attributes
    ----------
    languages_ : list
        The labels seen, sorted.
    transformers_ : dict
        The fitted copy for each language.
    means_ : ndarray of shape (n_languages, n_features)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    See Also
    --------
    LanguageEraser : Needs labels at ``fit`` only.

    Examples
    --------
    >>> from skiso import PerLanguage
    >>> X, language = [[1, 9], [3, 9], [21, 0], [23, 0]], ["en", "en", "es", "es"]
    >>> fitted = PerLanguage(min_rows=2).fit(X, language=language)
    >>> fitted.transform([[25, 1]], language="es")
    array([[3., 1.]], dtype=float32)
    """

    __metadata_request__fit = {"language": True, "text_ids": True}
    __metadata_request__transform = {"language": True, "text_ids": True}
    _fitted_attribute = "transformers_"
    _saved = ("languages_", "transformers_", "means_")

    def __init__(
        self, transformer: Any = None, *, on_missing: str = "raise", min_rows: int = 10
    ) -> None:
        self.transformer = transformer
        self.on_missing = on_missing
        self.min_rows = min_rows

    @all_or_nothing
    def fit(
        self, X: Any, y: Any = None, language: Any = None, text_ids: ArrayLike | None = None
    ) -> Self:
        """Fit a copy on each language's rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        language : str or array-like of shape (n_samples,)
            None, NaN or "" marks a row without a label.
        text_ids : array-like of shape (n_samples,), optional
            Rows with one id are the tokens of one text, which counts once for ``min_rows``
            and has one nearest language. :class:`TokenPooler` supplies it.
        """
        check_choice("on_missing", self.on_missing, ["raise", "nearest"])
        check_integer("min_rows", self.min_rows, minimum=1)
        X = in_memory(check_input(self, X, reset=True))
        labels, texts = check_language(language, len(X)), _text_codes(text_ids, len(X))
        if labels is None or not (languages := language_codes(labels)[1]):
            raise missing_language_error("PerLanguage.fit")
        self.languages_ = languages
        self.means_ = group_means(X, self._known_codes(labels), len(languages))
        codes = self._codes(X, labels, texts)

        identities = row_hashes(X) if text_ids is None else texts
        sizes = {
            name: len(pd.unique(identities[codes == code])) for code, name in enumerate(languages)
        }
        small = {name: size for name, size in sizes.items() if size < self.min_rows}
        shared = self._fit_one(X, "all languages") if small else None
        self.transformers_ = {
            name: shared if name in small else self._fit_one(subset(X, codes == code), repr(name))
            for code, name in enumerate(languages)
        }
        if small:
            warnings.warn(
                f"These languages have fewer than min_rows={self.min_rows} distinct rows, and "
                f"use a fit on all languages together: {small}.",
                stacklevel=3,
            )
        return self

    def transform(
        self, X: Any, language: Any = None, text_ids: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Correct each row with its language's copy.

        Parameters
        ----------
        X, language, text_ids
            As in ``fit``.
        """
        X = in_memory(self._check_transform_input(X))
        codes = self._codes(X, check_language(language, len(X)), _text_codes(text_ids, len(X)))
        result = np.empty(X.shape, dtype=working_dtype(X.dtype))
        for code in np.unique(codes):
            members = np.flatnonzero(codes == code)
            for block in row_blocks(len(members), X.shape[1], scale=8):
                rows = members[block]
                result[rows] = apply(self.transformers_[self.languages_[code]], X[rows])
        return result

    def fit_transform(
        self, X: Any, y: Any = None, language: Any = None, text_ids: ArrayLike | None = None
    ) -> NDArray[Any]:
        """``fit``, then ``transform``, both with ``language``."""
        return self.fit(X, y, language, text_ids).transform(X, language, text_ids)

    def _fit_one(self, X: Matrix, name: str) -> Any:
        template = AllButTheTop(0) if self.transformer is None else self.transformer
        try:
            # Only skiso's estimators can read a language's rows without a copy of them.
            fitted = fit_copy(template, X if isinstance(template, VectorTransformer) else X[:])
        except ValueError as error:
            raise ValueError(f"PerLanguage could not fit {name}: {error}") from error
        if fitted is not None and not _keeps_basis(fitted, X.shape[1]):
            raise ValueError(
                f"PerLanguage refuses {template!r}: it does not keep its input's feature names, "
                "so each language would get a basis of its own and cosines across languages "
                "would be meaningless. Use Whitener(method='zca'), or put this step after "
                "PerLanguage, where all languages share it."
            )
        return fitted

    def _known_codes(self, labels: NDArray[np.object_]) -> NDArray[np.intp]:
        return pd.Index(self.languages_, dtype=object).get_indexer(pd.Index(labels, dtype=object))

    def _codes(
        self, X: NDArray[Any], labels: NDArray[np.object_] | None, texts: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        """Each row's position in ``languages_``."""
        codes = np.full(len(X), -1) if labels is None else self._known_codes(labels)
        unknown = np.flatnonzero(codes < 0)
        if unknown.size == 0:
            return codes
        if self.on_missing == "raise":
            if labels is None:
                raise missing_language_error("PerLanguage", _OPT_IN)
            label, row = labels[unknown[0]], texts[unknown[0]]
            problem = "missing" if label is None else f"{label!r}, not one of {self.languages_}"
            raise ValueError(f"The language of row {row} is {problem}.{_OPT_IN}")
        text_of_row, distinct = pd.factorize(texts[unknown])
        text_means = group_means(subset(X, codes < 0), text_of_row, len(distinct))
        codes[unknown] = Centres.of(self.means_).nearest(text_means)[text_of_row]
        return codes


def language_steps(estimator: Step) -> Iterator[PerLanguage]:
    """The ``PerLanguage`` steps of a fitted estimator, those that correct tokens included."""
    for step in steps_of(estimator, "query") + steps_of(estimator, "document"):
        if isinstance(step, PerLanguage):
            yield step
        else:
            yield from language_steps(getattr(step, "transformer_", None))


def warn_if_guessing(estimator: Step, language: object) -> None:
    """With metadata routing off, ``cross_validate`` gives ``language`` to ``fit`` alone."""
    if language is None and any(
        step.on_missing == "nearest" and len(getattr(step, "languages_", [])) > 1
        for step in language_steps(estimator)
    ):
        warnings.warn(
            "Scoring got no language=, so each row's language is guessed. In cross_validate "
            "or a search, call sklearn.set_config(enable_metadata_routing=True) first. To "
            "score the guessing itself, pass a None for each row.",
            stacklevel=3,
        )


def _text_codes(text_ids: ArrayLike | None, n_rows: int) -> NDArray[np.intp]:
    ids = np.arange(n_rows) if text_ids is None else np.asarray(text_ids)
    if ids.shape != (n_rows,):
        raise ValueError(f"text_ids must have shape ({n_rows},), got {ids.shape}.")
    return ids


def _keeps_basis(fitted: Any, width: int) -> bool:
    names = [f"x{index}" for index in range(width)]
    try:
        return list(fitted.get_feature_names_out(names)) == names
    except AttributeError:
        return False
