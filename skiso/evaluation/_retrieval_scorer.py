"""Retrieval of documents by queries."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from skiso._core.blocks import row_blocks
from skiso._core.compose import check_same_width, embed
from skiso._core.duplicates import identify
from skiso._core.labels import check_language, check_pair_language, join_language, take
from skiso._core.links import Links
from skiso._core.neighbours import crowding
from skiso._core.pairs import check_pairs, check_samples, describe, join_samples
from skiso._core.params import check_choice, check_integer
from skiso._core.vectors import unit_rows
from skiso.evaluation._scorer import Parts, Scorer
from skiso.metrics._ranking import Ranks


@dataclass(frozen=True, eq=False)
class RetrievalScorer(Scorer):
    """How well queries find their documents among all the documents, from 0 to 1.

    Call it as ``scorer(estimator, pairs)`` on (query, relevant document) pairs; ``y`` is
    ignored. Equal queries are one query with several relevant documents, and equal
    documents are one document. Tied scores count as their average over orders. Memory grows
    with the number of pairs, not with its square.

    Parameters
    ----------
    metric : {"top1", "ndcg", "map"}, default="top1"
        The share of queries whose first result is relevant, the mean normalized discounted
        cumulative gain, or the mean average precision.
    corpus : texts, vectors or tokens, optional
        More documents to search among, of the same kind as those in the pairs.
    k : int, optional
        Count only the first ``k`` results for "ndcg" and "map". None counts all.
    similarity : {"cosine", "csls"}, default="cosine"
        "csls" (Conneau et al. 2018) marks down hubs: documents close to their ten nearest
        queries. It makes a query's result depend on the other queries.
    corpus_language : str or array-like of shape (n_corpus,), optional
        Required with a corpus when the pairs come with ``language``, unless all their
        documents are in one language, which is then the default.

    Examples
    --------
    >>> from skiso import RetrievalScorer
    >>> pairs = [([1, 0], [9, 1]), ([0, 1], [1, 9])]
    >>> RetrievalScorer()(None, pairs)
    1.0
    >>> RetrievalScorer("map", corpus=[[9, 0]])(None, pairs)
    0.75
    """

    metric: str = "top1"
    _: KW_ONLY
    corpus: Any = field(default=None, repr=False)
    k: int | None = None
    similarity: str = "cosine"
    corpus_language: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, ["top1", "ndcg", "map"])
        check_integer("k", self.k, minimum=1, optional=True)
        check_choice("similarity", self.similarity, ["cosine", "csls"])

    def _score(self, parts: Parts, X: Any, y: Any, language: Any) -> float:
        queries, documents = check_pairs(X)
        query_language, document_language = check_pair_language(language, len(queries))
        if self.corpus is not None:
            corpus = check_samples(self.corpus, name="corpus")
            if describe(corpus) != describe(documents):
                raise ValueError(
                    f"corpus holds {describe(corpus)}, but the pairs {describe(documents)}."
                )
            documents = join_samples(documents, corpus)
            document_language = self._with_corpus_language(document_language, len(corpus))

        query_transformer, transformer = parts.sides()
        query_of_pair, rows = identify(queries)
        query_vectors = embed(query_transformer, queries[rows], take(query_language, rows))
        document_of_pair, rows = identify(documents)
        document_vectors = embed(transformer, documents[rows], take(document_language, rows))
        check_same_width(query_vectors, document_vectors)
        n_pairs = len(query_of_pair)
        links = Links(query_of_pair, document_of_pair[:n_pairs], np.ones(n_pairs)).merged()
        left, right = unit_rows(query_vectors), unit_rows(document_vectors)
        if self.similarity == "csls":
            # One more coordinate subtracts half of each document's mean cosine with its nearest
            # queries. CSLS's other term is the same for all of a query's documents.
            blocks = row_blocks(len(right), len(left), scale=8)
            penalty = np.concatenate([crowding(right[rows] @ left.T) for rows in blocks]) / 2
            left, right = np.pad(left, [(0, 0), (0, 1)], constant_values=-1), np.c_[right, penalty]
        scores = Ranks.of(left, right.__getitem__, len(right), links).scores(self.metric, self.k)
        if self.metric == "map" and self.k:  # Over as many relevant documents as k can hold.
            scores *= np.maximum(np.bincount(links.query) / self.k, 1)
        return float(scores.mean())

    def _with_corpus_language(self, labels: Any, n_corpus: int) -> Any:
        if labels is None:
            return None
        language = self.corpus_language
        if language is None:
            if len(set(labels)) > 1:
                raise ValueError(
                    "The pairs' documents are in several languages, so the corpus needs its own "
                    "labels: set corpus_language."
                )
            language = [labels[0]] * n_corpus
        return join_language(labels, check_language(language, n_corpus))
