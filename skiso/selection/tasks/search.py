"""Search: every query ranks the whole corpus, and is scored by its graded judgements."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from skiso._core.links import Links, Rows
from skiso._core.pairs import check_same_columns, check_samples, paired_cosines
from skiso._core.params import check_integer
from skiso._core.relevance import check_relevance
from skiso.evaluation import PairSimilarity
from skiso.metrics._ranking import METRICS, Ranks, shortlist
from skiso.selection._candidates import Candidate, Situation
from skiso.selection._data import Data, Part
from skiso.selection._task import RowKind, Score, TargetKind, Task
from skiso.selection._views import Embedder
from skiso.transforms import AllButTheTop, CorpusAdapter, PairAdapter
from skiso.transforms._quantizer import before_quantizer, last_quantizer

MAX_SCORED_QUERIES = 20_000


class Search(Task):
    metrics = METRICS
    rows: ClassVar[RowKind] = "queries"
    targets: ClassVar[TargetKind] = "relevance"
    options: ClassVar[tuple[str, ...]] = (
        "k",
        "corpus",
        "corpus_language",
        "query_prompt",
        "document_prompt",
    )
    options += ("max_bytes", "rescore")
    by_cosine = always_normalizes = True
    tries_tokens = False  # A corpus has too many to correct in every fold.
    tries_reductions = False
    default_k: int | None = 10

    def __init__(self, metric: str | None, seed: int, **options: Any) -> None:
        metric, _, cutoff = metric.partition("@") if isinstance(metric, str) else (metric, "", "")
        super().__init__(metric and metric.lower(), seed, **options)
        self.k = options.get("k")
        if cutoff:
            if not cutoff.isdecimal() or self.k not in (None, int(cutoff)):
                raise ValueError(f"metric ends in '@{cutoff}', which must be a number and equal k.")
            self.k = int(cutoff)
        check_integer("k", self.k, minimum=1, optional=True)
        self.k = None if self.metric == "top1" else self.k or self.default_k
        if self.metric == "recall":  # Of all results it is always 1.
            self.k = self.k or 10
        self.label = f"{self.metric}@{self.k}" if self.k else self.metric

    def read(self, X: Any, y: Any, language: Any) -> Data:
        if (corpus := self.given.get("corpus")) is None:
            raise ValueError("task='search' needs corpus=: the documents that the queries search.")
        check_same_columns(X, corpus)
        queries = Data.of_queries(X, language, self.name)
        documents = check_samples(corpus, name="corpus")
        sides = language if isinstance(language, tuple) and len(language) == 2 else [None] * 2
        links = check_relevance(y, queries.n_rows, len(documents))
        data = queries.with_corpus(documents, self.given.get("corpus_language", sides[1]))
        judged = np.unique(links.query)
        self._n_judged = len(judged)
        if len(judged) > MAX_SCORED_QUERIES:
            judged = np.random.default_rng(self.seed).permutation(judged)[:MAX_SCORED_QUERIES]
        links = links._replace(document=links.document + data.n_rows)
        return data.changed(links=links, scorable=np.isin(np.arange(data.n_rows), judged))

    def strata(self, data: Data) -> Any:
        return data.scorable

    def queries_of(self, data: Data, rows: Rows) -> Rows:
        """For each of the rows, the row that stands for its query."""
        return rows

    def score(self, data: Data, part: Part, parts: list[Part], vectors: Embedder) -> Score:
        assert data.corpus is not None
        corpus, sides = data.corpus, vectors.sides
        own, query_of_row = np.unique(self.queries_of(data, part.test), return_inverse=True)
        links = data.links_of(part.test).within(part.test, corpus)
        links = links._replace(query=query_of_row[links.query]).merged()
        queries = vectors.indexed(sides.query, own)

        def documents(rows: Rows) -> Any:
            return vectors.indexed(sides.document, corpus[rows])

        ranks = Ranks.of(queries, documents, len(corpus), links)
        values = ranks.scores(self.metric, self.k)[query_of_row]
        weights = 1 / np.bincount(query_of_row)[query_of_row]
        shown, measures = _examples(links, len(corpus)), {}
        if (size := self.given.get("rescore")) and last_quantizer(sides.document):
            found = shortlist(queries, documents, len(corpus), size)
            exact_query, exact_document = map(before_quantizer, sides)
            listed, column = np.unique(found, return_inverse=True)
            exact = (
                vectors.indexed(exact_query, own),
                vectors.indexed(exact_document, corpus[listed]),
            )
            scores = np.array(
                [exact[1][row] @ query for query, row in zip(exact[0], column, strict=True)]
            )
            ranks = Ranks.of_shortlist(scores, found, links)
            measures["rescored"] = float(ranks.scores(self.metric, self.k).mean())
        return Score(
            values,
            weights,
            lambda rows: float(np.average(values[rows], weights=weights[rows])),
            measures=measures,
            cosines=(paired_cosines(queries[shown.query], documents(shown.document)), shown.grade),
        )

    def chance(self, data: Data, scored: Rows) -> None:
        """It depends on the corpus and the judgements."""

    def candidates(self, case: Situation) -> Iterator[Candidate]:
        if case.has_sides and case.max_width is None:
            each_side = PairSimilarity(AllButTheTop(0), query_transformer=AllButTheTop(0))
            yield Candidate("centre each side", each_side)
        # The marks of a CorpusAdapter take two coordinates.
        width = case.max_width and max(case.max_width - 2, 1)
        # Given pairs alone, a winner keeps their width, and both its sides export.
        has_corpus = self.given.get("corpus") is not None
        if has_corpus and case.has_sides and not case.n_taught and case.max_width is None:
            yield Candidate("hubs marked down", CorpusAdapter(random_state=case.seed))
        for name, method in case.pair_methods():
            options: dict[str, Any] = {"method": method, "random_state": case.seed}
            yield Candidate(case.sized(name), PairAdapter(case.max_width, **options))
            if has_corpus:
                adapter = CorpusAdapter(PairAdapter(width, **options), random_state=case.seed)
                yield Candidate(case.sized(f"{name} + documents"), adapter)

    def notes(self, data: Data, parts: list[Part]) -> Iterator[str]:
        if n_unjudged := data.n_rows - self._n_judged:
            yield (
                f"{n_unjudged:,} of {data.n_rows:,} queries have no relevant document, and are "
                "not scored."
            )
        if self._n_judged > MAX_SCORED_QUERIES:
            yield f"A random {MAX_SCORED_QUERIES:,} of the judged queries are scored."
        yield from self._on_the_corpus(data)

    def _on_the_corpus(self, data: Data) -> Iterator[str]:
        if data.n_extra:
            yield (
                "With fit_on, corrections see neither the queries nor the documents that are "
                "searched, which can reverse the verdict. If fit_on holds the documents to "
                "search, pass them as corpus= instead."
            )


TASK = Search


def _examples(links: Links, n_documents: int) -> Links:
    """For a plot: one relevant document of each query, graded 1, and a random other, graded 0."""
    rng = np.random.default_rng(0)
    shuffled = links.take(rng.permutation(len(links.query)))
    query, first = np.unique(shuffled.query, return_index=True)
    others = rng.integers(n_documents, size=len(query))
    keep = ~np.isin(query * n_documents + others, links.query * n_documents + links.document)
    return Links(
        np.append(query, query[keep]),
        np.append(shuffled.document[first], others[keep]),
        np.append(np.ones(len(query)), np.zeros(keep.sum())),
    )
