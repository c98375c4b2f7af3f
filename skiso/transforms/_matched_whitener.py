"""Whitening that also damps the directions in which matching rows differ."""

import functools
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import check_random_state

from skiso._core.arrays import working_dtype
from skiso._core.base import VectorTransformer, all_or_nothing
from skiso._core.blocks import map_blocks
from skiso._core.labels import check_language, language_codes, missing_language_error
from skiso._core.moments import Moments, can_be_quick
from skiso._core.neighbours import mutual_neighbours
from skiso._core.params import check_real
from skiso._core.spectrum import NULL_TOLERANCE, centre_and_multiply
from skiso._core.texts import check_words
from skiso._core.vectors import check_input, in_memory
from skiso._core.within import inverse_root, scatter_within
from skiso.transforms._affine import Affine

_MATCHED_ROWS = 5000


class MatchedWhitener(OneToOneFeatureMixin, VectorTransformer):
    """One ZCA map that damps what differs between rows that should mean the same.

    It needs no parallel text. Rows of two languages that are each other's nearest
    neighbours are taken for translations. With a single language, the occurrences of one
    word are matched instead. The directions in which matched rows differ are taken for noise.
    With the covariance ``C`` and those differences' covariance ``D``, scaled to ``C``'s trace::

        S = (1 - mismatch) * C + mismatch * D
        x -> (x - mean) @ (S + regularization * mean eigenvalue) ** -1/2

    It is meant for token vectors, inside :class:`TokenPooler`, where common words find their
    translations in any two texts. It is fitted with language labels and applied without.
    With nothing to match it equals ``Whitener(method="zca")`` at the same regularization.

    Parameters
    ----------
    mismatch : float, default=0.75
        From 0 to 1. It is scaled down in proportion if there are fewer matches than dimensions.
    regularization : float, default=1.0
        As in :class:`Whitener`, but it must be positive.
    random_state : int, RandomState or None, default=None
        Draws the at most 5,000 rows per language that are matched. Each language is
        matched with the one that has the most rows.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
    whitening_ : ndarray of shape (n_features, n_features)
        ``transform(X)`` is ``(X - mean_) @ whitening_``.
    n_matches_ : int
        The number of mutual neighbours, or of repeated occurrences of words.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import MatchedWhitener
    >>> rng = np.random.default_rng(0)
    >>> english = rng.normal(size=(200, 20))
    >>> spanish = english.copy()
    >>> spanish[:, 0] = rng.normal(size=200)  # A dimension that translation does not keep.
    >>> X, language = np.vstack([english, spanish]), ["en"] * 200 + ["es"] * 200
    >>> MatchedWhitener().fit_transform(X, language=language).std(axis=0)[:3].round(1)
    array([0.2, 0.9, 0.9])
    """

    __metadata_request__fit = {"language": True, "words": True}
    _fitted_attribute = "whitening_"
    _saved = ("mean_", "whitening_", "n_matches_")

    def __init__(
        self,
        mismatch: float = 0.75,
        *,
        regularization: float = 1.0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.mismatch = mismatch
        self.regularization = regularization
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, language: Any = None, words: Any = None) -> Self:
        """Learn the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        language : str or array-like of shape (n_samples,)
            A row without a label counts in the covariance, and is not matched.
        words : array-like of n_samples strings, optional
            Each row's token, used if there is one language. :class:`TokenPooler` supplies it.
        """
        check_real("mismatch", self.mismatch, minimum=0, maximum=1)
        check_real("regularization", self.regularization, minimum=0, strict=True)
        X = in_memory(check_input(self, X, reset=True))
        labels = check_language(language, len(X))
        if labels is None:
            raise missing_language_error("MatchedWhitener.fit")
        moments = Moments.of(X, quick=can_be_quick(X))
        if not moments.scatter.any():
            raise ValueError(
                f"There is no variance to whiten: all {len(X)} sample(s) are identical."
            )

        covariance = moments.covariance()
        whitening = inverse_root(covariance, self.regularization)
        codes, languages = language_codes(labels)
        if len(languages) > 1:
            n_matches, noise = self._between_translations(X, codes, whitening)
        else:
            n_matches, noise = _within_words(X, words)
        self.n_matches_ = n_matches
        if np.trace(noise) > NULL_TOLERANCE * np.trace(moments.scatter):
            share = self.mismatch * min(n_matches / X.shape[1], 1)
            noise *= np.trace(covariance) / np.trace(noise)
            whitening = inverse_root((1 - share) * covariance + share * noise, self.regularization)
        self.mean_ = moments.mean.astype(working_dtype(X.dtype))
        self.whitening_ = whitening.astype(self.mean_.dtype)
        return self

    def transform(self, X: Any) -> Any:
        """Whiten vectors of shape (n_samples, n_features). No labels are needed."""
        X = self._check_transform_input(X)
        kernel = functools.partial(centre_and_multiply, self.mean_, self.whitening_)
        return map_blocks(kernel, X, X.shape[1])

    def _as_affine(self) -> Affine:
        return Affine(self.whitening_, mean=self.mean_)

    def _between_translations(
        self, X: NDArray[Any], codes: NDArray[np.intp], whitening: NDArray[np.float64]
    ) -> tuple[int, NDArray[np.float64]]:
        """The number of matches and the scatter of their differences, each language centred."""
        sizes = np.bincount(codes[codes >= 0])
        differences = Moments.empty(X.shape[1])
        random_state = check_random_state(self.random_state)
        whitening = whitening.astype(np.float32)

        def sample(code: int) -> tuple[NDArray[Any], NDArray[Any]]:
            rows = X[random_state.permutation(np.flatnonzero(codes == code))[:_MATCHED_ROWS]]
            centred = (rows - rows.mean(axis=0, dtype=np.float64)).astype(np.float32)
            return centred, centred @ whitening

        largest, *others = np.argsort(-sizes, kind="stable")
        pivot, whitened_pivot = sample(largest)
        for code in others:
            rows, whitened = sample(code)
            own, theirs = mutual_neighbours(whitened, whitened_pivot)
            differences = differences.merge(Moments.of(rows[own] - pivot[theirs]))
        # Never empty: the highest CSLS of all is always mutual.
        return differences.n_rows, differences.weight * differences.second_moment()


def _within_words(X: NDArray[Any], words: Any) -> tuple[int, NDArray[np.float64]]:
    """The number of repeated occurrences, and their scatter about their words' means."""
    if words is None:
        return 0, np.zeros((X.shape[1], X.shape[1]))
    codes, distinct = pd.factorize(np.array(check_words(words, len(X)), dtype=object))
    return len(X) - len(distinct), scatter_within(X, codes)
