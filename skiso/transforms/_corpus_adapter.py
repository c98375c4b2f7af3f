"""Changes to single documents: hubs marked down, and documents moved towards their queries."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.base import clone
from sklearn.preprocessing import Normalizer
from sklearn.utils import check_random_state

from skiso._core.base import all_or_nothing
from skiso._core.compose import Sides, Step, chain, embed, fit_copy, is_identity
from skiso._core.links import Floats, Rows
from skiso._core.params import check_real
from skiso._core.training import Needs, Training, TwoSided, fit_sides, needs_of
from skiso._core.vectors import unit_rows
from skiso.metrics._ranking import Ranks
from skiso.transforms._all_but_the_top import AllButTheTop
from skiso.transforms._document_map import DocumentMap, Pull, hubness
from skiso.transforms._judged import Judged
from skiso.transforms._pair_adapter import PairAdapter

_HUB_WEIGHTS, _STEPS = (0.0, 0.25, 0.5, 0.75), (0.1, 0.2, 0.4, 0.7, 1.0)
_MAX_QUERIES = 20_000  # Of which hubs are judged.
_HARMLESS = 0.005  # In nDCG@10.


class CorpusAdapter(TwoSided):
    """Change documents one by one, after a map of both sides.

    A hub is a document that is near many queries, and so turns up where it does not belong.
    Every document's scores are lowered by ``hub_weight`` times its mean cosine with its 8
    nearest training queries, other than those to which it is relevant. That needs no
    judgements, and holds for new documents too.

    With judgements, each judged document also moves by ``step`` towards the mean direction of
    its queries (after Zeighami et al. 2024). It is marked down by as much as that brings it
    nearer to other queries, so that it does not crowd out the documents that had no query.
    ``transform`` knows a judged document by its vector, in any order and through rounding.

    The output has two more coordinates, which carry the marks into any index. Documents go
    through ``transform`` once, offline. The queries' side is affine maps and normalization.

    Parameters
    ----------
    transformer : transformer, optional
        The map that comes first, such as a :class:`PairAdapter`. None centres each side.
    hub_weight, step : float or "auto", default="auto"
        "auto" takes the best on held-out training queries, down to 0. A step is refused if it
        would cost those queries over half a point of nDCG@10, beyond their standard error, had
        their own documents stayed in place. It earns nothing for weakening their rivals. With
        fewer than 10 judged queries they are 0.5 and 0.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    hub_weight_, step_ : float
    transformer_, query_transformer_ : Pipeline
        What ``transform`` and ``transform_queries`` apply. The first holds the vectors of up to
        20,000 training queries, and of the judged documents.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import CorpusAdapter
    >>> rng = np.random.default_rng(0)
    >>> corpus, relevant = rng.normal(size=(50, 20)), np.arange(300) % 50
    >>> queries = (corpus + rng.normal(size=(50, 20)))[relevant] + rng.normal(size=(300, 20))
    >>> adapter = CorpusAdapter().fit(queries, relevant, corpus=corpus)
    >>> scores = adapter.transform_queries(queries) @ adapter.transform(corpus).T
    >>> adapter.step_ > 0, scores.shape
    (True, (300, 50))
    """

    __metadata_request__fit = {"corpus": True}
    _saved = ("hub_weight_", "step_")

    def __init__(
        self,
        transformer: Step = None,
        *,
        hub_weight: float | str = "auto",
        step: float | str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.transformer = transformer
        self.hub_weight = hub_weight
        self.step = step
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, *, corpus: Any, relevance: Any = None) -> Self:
        """Learn from queries.

        Parameters
        ----------
        X : array-like of shape (n_queries, width)
        y : sparse matrix, or list of lists or of dicts, optional
            The queries' relevance, as for ``compare(task="search")``.
        corpus : array-like of shape (n_documents, width)
            The documents that the queries search.
        relevance : optional
            Another name for ``y``.
        """
        training = Training.of_search(X, relevance if y is None else y, corpus, self.random_state)
        self.query_transformer_, self.transformer_ = self._learn(training)
        self.n_features_in_ = training.samples.shape[-1]
        return self

    def _needs(self) -> Needs:
        return "pairs" if needs_of(self.transformer) == "pairs" else "sides"

    def _learn(self, training: Training) -> Sides:
        for name in "hub_weight", "step":
            if getattr(self, name) != "auto":
                check_real(f"{name}, if not 'auto',", getattr(self, name), minimum=0)
        rng, first = check_random_state(self.random_state), self.transformer
        training.side("query")  # Raises if there are no sides.
        training = training.matching()
        data = Judged.of(training, "CorpusAdapter")
        folds, is_open = [], "auto" in (self.hub_weight, self.step)
        if isinstance(first, PairAdapter):
            first = clone(first)
            sides = first._learn(training)
            if is_open and first._held_out is not None:
                folds.append(_Fold(data, sides, first._held_out[0], first._held_out[1], rng))
            first = first._settled()  # Its own settings are chosen once, not in every fold.
        else:
            sides = _first_map(first, training)
        for held_out, searched in data.held_out(rng) if is_open and not folds else ():
            rest = replace(training, links=data.links.take(~np.isin(data.links.query, held_out)))
            folds.append(_Fold(data, _first_map(first, rest), held_out, searched, rng))
        self.hub_weight_ = (
            _choose_hub_weight(folds) if self.hub_weight == "auto" else float(self.hub_weight)
        )
        self.step_ = (
            _choose_step(folds, self.hub_weight_) if self.step == "auto" else float(self.step)
        )

        queries, documents = _units(sides, data.queries[:], data.documents[:])
        rivals = rng.permutation(len(queries))[:_MAX_QUERIES]
        last = DocumentMap().learn(queries[rivals], documents, self.hub_weight_)
        if (self.step_ or self.hub_weight_) and len(data.links.query):
            last.move(Pull(queries, documents, data.links, rivals), self.step_)
        return sides.then(Sides(chain([Normalizer().fit(queries[:1]), last.for_queries()]), last))


def _first_map(transformer: Step, training: Training) -> Sides:
    if not is_identity(transformer):
        return fit_sides(transformer, training)
    return Sides(
        *(fit_copy(AllButTheTop(0), training.side(own)[0]) for own in ("query", "document"))
    )


def _units(sides: Sides, queries: Any, documents: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    return unit_rows(embed(sides.query, queries)), unit_rows(embed(sides.document, documents))


class _Fold:
    """Held-out queries, and what the other training queries would do to their documents."""

    def __init__(
        self, data: Judged, sides: Sides, held_out: Rows, searched: Rows, rng: np.random.RandomState
    ) -> None:
        queries, documents = _units(sides, data.queries[:], data.documents[searched])
        others = np.setdiff1d(np.arange(len(queries)), held_out)
        rivals = rng.permutation(len(others))[:_MAX_QUERIES]
        self._queries, self._links = queries[held_out], data.links.within(held_out, searched)
        self._cosines = self._queries @ documents.T
        self._pull = Pull(queries[others], documents, data.links.within(others, searched), rivals)
        self._hubness = hubness(documents, queries[others[rivals]])
        self._hubness[self._pull.rows] = self._pull.hubness

    def scores(self, hub_weight: float, step: float = 0) -> Floats:
        """Each query's nDCG@10, and what it would be had its own documents not moved."""
        still = self._cosines - hub_weight * self._hubness
        if step == 0:
            return np.array([self._ndcg(still)] * 2)
        scores, rows, (moved, rise) = still.copy(), self._pull.rows, self._pull.moved(step)
        scores[:, rows] = self._queries @ moved.T - rise - hub_weight * self._hubness[rows]
        warm = self._ndcg(scores)
        scores[self._links[:2]] = still[self._links[:2]]
        return np.array([warm, self._ndcg(scores)])

    def _ndcg(self, scores: NDArray[Any]) -> Floats:
        return Ranks.of_scores(scores, self._links).scores("ndcg", 10)


def _choose_hub_weight(folds: list[_Fold]) -> float:
    if not folds:
        return 0.5
    return max(_HUB_WEIGHTS, key=lambda weight: sum(fold.scores(weight)[0].sum() for fold in folds))


def _choose_step(folds: list[_Fold], hub_weight: float) -> float:
    """Longer steps are tried while they gain, and spare the documents that stay in place."""
    if not folds:
        return 0.0
    still = np.hstack([fold.scores(hub_weight) for fold in folds])
    chosen, best = 0.0, 0.0
    for step in _STEPS:
        gain, unmoved = np.hstack([fold.scores(hub_weight, step) for fold in folds]) - still
        # Spoiling judged documents helps held-out queries for other ones, but harms new queries.
        gain -= max(unmoved.mean(), 0)
        if gain.mean() < best - _HARMLESS or unmoved.mean() < -max(_HARMLESS, stats.sem(unmoved)):
            break
        if gain.mean() > max(best, stats.sem(gain)):
            chosen, best = step, gain.mean()
    return chosen
