"""An estimator over pairs, so that scikit-learn can split and search on them."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skiso._core.compose import Sides, Step, check_same_width, check_transformer, embed, fit_copy
from skiso._core.labels import check_pair_language, join_language
from skiso._core.pairs import check_pairs, check_scores, join_samples, paired_cosines
from skiso._core.training import Needs, Training, TwoSided, fit_sides, needs_of
from skiso.evaluation._correlation import correlate_with_gold
from skiso.transforms._per_language import warn_if_guessing


class PairSimilarity(TwoSided):
    """Predict the cosine of each pair, after transforming both of its sides.

    One row is one pair, so splitters keep its sides together. Gold scores are used for
    fitting only by a step that learns from pairs, such as :class:`PairAdapter`.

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
        The fitted clone, which ``transform`` applies to single samples. After a grid search,
        ``best_estimator_.transform(texts)`` therefore gives the corrected vectors.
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

    def __init__(self, transformer: Step = None, *, query_transformer: Step = None) -> None:
        self.transformer = transformer
        self.query_transformer = query_transformer

    def fit(self, X: Any, y: Any = None, language: Any = None, corpus: Any = None) -> Self:
        """Fit the transformer on the samples in the pairs.

        Parameters
        ----------
        X : n pairs
            (n, 2) texts, (n, 2, width) vectors, a list of 2-tuples or a two-column frame.
        y : array-like of shape (n,), optional
            Gold scores or matches, for a step that learns from pairs.
        language : str, tuple of two str, or array-like of shape (n,) or (n, 2), optional
            Passed to the steps that take it.
        corpus : single samples, optional
            More documents to fit on. They count as second sides. Beside a corpus, ``X`` may also
            be single queries and ``y`` their relevance, as for ``compare(task="search")``.
        """
        if corpus is None or y is None or not _are_single(X):
            training = Training.of_pairs(X, y, language, corpus)
        elif language is None:
            training = Training.of_search(X, y, corpus, 0)
        else:
            raise ValueError("To fit with language labels, give pairs and not single queries.")
        self.query_transformer_, self.transformer_ = self._learn(training)
        return self

    def predict(self, X: Any, language: Any = None) -> NDArray[np.float64]:
        """Return each pair's cosine. It is 0 where a side is the zero vector."""
        check_is_fitted(self)
        return paired_cosines(
            *embed_sides(Sides(self.query_transformer_, self.transformer_), X, language)
        )

    def score(self, X: Any, y: Any, language: Any = None) -> float:
        """Return Spearman's correlation of the cosines with the gold scores ``y``."""
        warn_if_guessing(self, language)
        cosines = self.predict(X, language)
        return correlate_with_gold(cosines, check_scores(y, len(cosines)), "spearman")

    def _needs(self) -> Needs:
        return needs_of(self.transformer) if self.query_transformer is None else "sides"

    def _learn(self, training: Training) -> Sides:
        if self.query_transformer is None:
            return fit_sides(self.transformer, training)
        check_transformer(self.query_transformer, "query_transformer")
        for_queries = fit_copy(self.query_transformer, *training.side("query"))
        return Sides(for_queries, fit_copy(self.transformer, *training.side("document")))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.string = True
        return tags


def _are_single(X: Any) -> bool:
    first = next(iter(X.to_numpy() if hasattr(X, "to_numpy") else X), "")
    return isinstance(first, str) or isinstance(first[0], Real)


def embed_sides(sides: Sides, X: Any, language: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """The vectors of both sides of the pairs ``X``."""
    first, second = check_pairs(X)
    n_pairs = len(first)
    languages = check_pair_language(language, n_pairs)
    if not sides.differ:
        both = embed(sides.document, join_samples(first, second), join_language(*languages))
        return both[:n_pairs], both[n_pairs:]
    queries = embed(sides.query, first, languages[0])
    documents = embed(sides.document, second, languages[1])
    check_same_width(queries, documents)
    return queries, documents
