"""An estimator over pairs, so that scikit-learn can split and search on them."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skiso._core.delegate import apply, chain, check_transformer, fit_copy, steps_of
from skiso._core.labels import Language, check_pair_language, join_language
from skiso._core.pairs import check_pairs, check_scores, join_samples, paired_cosines
from skiso._core.vectors import check_vectors
from skiso.evaluation._correlation import correlate_with_gold
from skiso.evaluation._lost_labels import warn_if_guessing


class PairSimilarity(BaseEstimator):
    """Predict the cosine of each pair, after transforming both of its sides.

    One row is one pair, so splitters keep its sides together. Gold scores are used for
    scoring only, never for fitting.

    Parameters
    ----------
    transformer : transformer, optional
        Turns single samples (texts, tokens or vectors) into vectors, and is fitted on both
        sides of the pairs. None compares vectors as they are.
    query_transformer : transformer, optional
        For a first side that needs its own prompt or mean. It is fitted on the first side
        and ``transformer`` on the second. Both must give vectors in the same basis.

    Attributes
    ----------
    transformer_ : transformer or None
        The fitted clone; it transforms single samples.
    query_transformer_ : transformer or None
        The fitted transformer of the first side. Without a ``query_transformer`` it is
        ``transformer_`` itself.

    Examples
    --------
    >>> from skiso import AllButTheTop, PairSimilarity
    >>> pairs = [([9, 8], [9, 8]), ([9, 10], [9, 10]), ([8, 9], [10, 9])]
    >>> PairSimilarity().fit(pairs).predict(pairs).round(2)
    array([1.  , 1.  , 0.99])
    >>> PairSimilarity(AllButTheTop(0)).fit(pairs).predict(pairs)
    array([ 1.,  1., -1.])
    """

    __metadata_request__fit = {"language": True}
    __metadata_request__predict = {"language": True}
    __metadata_request__score = {"language": True}

    def __init__(self, transformer: Any = None, *, query_transformer: Any = None) -> None:
        self.transformer = transformer
        self.query_transformer = query_transformer

    def fit(self, X: Any, y: Any = None, language: Any = None) -> Self:
        """Fit the transformer on the samples in the pairs.

        Parameters
        ----------
        X : n pairs
            (n, 2) texts, (n, 2, width) vectors, a list of 2-tuples or a two-column frame.
        y : array-like of shape (n,), optional
            Only checked.
        language : str, tuple of two str, or array-like of shape (n,) or (n, 2), optional
            Passed to the steps that take it.
        """
        first, second = check_pairs(X)
        if y is not None:
            check_scores(y, len(first))
        languages = check_pair_language(language, len(first))
        if self.query_transformer is None:
            samples = join_samples(first, second)
            fitted = fit_copy(self.transformer, samples, join_language(*languages))
            self.query_transformer_, self.transformer_ = query_side(fitted), fitted
        else:
            check_transformer(self.query_transformer, "query_transformer")
            self.query_transformer_, self.transformer_ = (
                fit_copy(self.query_transformer, first, languages[0]),
                fit_copy(self.transformer, second, languages[1]),
            )
        return self

    def predict(self, X: Any, language: Any = None) -> NDArray[np.float64]:
        """Return each pair's cosine. It is 0 where a side is the zero vector."""
        check_is_fitted(self)
        return paired_cosines(*embed_sides(self.query_transformer_, self.transformer_, X, language))

    def score(self, X: Any, y: Any, language: Any = None) -> float:
        """Return Spearman's correlation of the cosines with the gold scores ``y``."""
        warn_if_guessing(self, language)
        cosines = self.predict(X, language)
        return correlate_with_gold(cosines, check_scores(y, len(cosines)), "spearman")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.string = True
        return tags


def query_side(transformer: Any) -> Any:
    """What first sides go through: an ``AutoCorrector`` may have a map of its own for them."""
    steps = steps_of(transformer)
    own = [step.query_transformer_ if _has_two_sides(step) else step for step in steps]
    return transformer if own == steps else chain(own)


def _has_two_sides(step: Any) -> bool:
    return hasattr(step, "query_transformer_") and step.query_transformer_ is not step.transformer_


def embed_sides(
    first_transformer: Any, second_transformer: Any, X: Any, language: Any
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The vectors of both sides of the pairs ``X``."""
    first, second = check_pairs(X)
    n_pairs = len(first)
    languages = check_pair_language(language, n_pairs)
    if first_transformer is second_transformer:
        both = embed(first_transformer, join_samples(first, second), join_language(*languages))
        return both[:n_pairs], both[n_pairs:]
    queries = embed(first_transformer, first, languages[0])
    documents = embed(second_transformer, second, languages[1])
    check_same_width(queries, documents)
    return queries, documents


def check_same_width(queries: NDArray[Any], documents: NDArray[Any]) -> None:
    if queries.shape[1] != documents.shape[1]:
        raise ValueError(
            f"query_transformer gives width {queries.shape[1]} and transformer "
            f"{documents.shape[1]}; a cosine needs them equal."
        )


def embed(transformer: Any, samples: Any, language: Language) -> NDArray[Any]:
    """One vector per sample."""
    name = "X" if transformer is None else "The transformer's output"
    return check_vectors(apply(transformer, samples, language), name=name)
