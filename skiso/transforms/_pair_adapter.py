"""A linear map learned from pairs."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from skiso._core.base import all_or_nothing
from skiso._core.compose import Sides
from skiso._core.links import Floats, Links, Rows
from skiso._core.moments import Moments
from skiso._core.params import check_choice, check_flag, check_integer, check_real
from skiso._core.training import Needs, Training, TwoSided
from skiso._core.vectors import unit_rows
from skiso._core.within import damping, narrowed, scatter_between
from skiso.metrics._ranking import Ranks
from skiso.transforms._affine import Affine
from skiso.transforms._contrastive import Maps, descend
from skiso.transforms._judged import Judged, per_query

_REGULARIZATIONS = (10.0, 3.0, 1.0, 0.3, 0.1)  # Of equal scores, the gentlest wins.
_STEPS_PER_CHECK, _PATIENCE, _MAX_STEPS = 10, 2, 100
_SPARE = 0.1  # If no more of the queries were held out, training again on all gains too little.


class PairAdapter(TwoSided):
    """Learn a linear map under which matching pairs have higher cosines.

    Each side is centred and scaled to length 1. With ``S`` the mean of ``(q - d)(q - d)^T``
    over the matching pairs, each query weighing the same, the closed form is::

        W = (S + regularization * mean eigenvalue) ** -1/2

    It damps what differs between texts that should match. If some pairs do not match, the
    directions in which those differ after ``W`` are then stretched by their deviation.

    The contrastive form starts from there and trains each side's map to pick a query's own
    documents from the rest. It stops when held-out training queries gain no more. With
    thousands of queries it gains more than the closed form.

    Parameters
    ----------
    n_components : int, optional
        Keep this many of the directions that vary most after the map. None keeps the width.
    method : {"closed-form", "contrastive"}, default="closed-form"
        "contrastive" trains the closed form further, which takes longer and more pairs.
    regularization : float or "auto", default="auto"
        Greater is gentler. For the closed form, "auto" takes the best of 0.1 to 10 on held-out
        training queries. It is 3 where some pairs do not match or the queries are fewer than
        10, and otherwise 1 for the contrastive form.
    n_steps : int, optional
        Train the contrastive form for this many steps, with no queries held out.
    symmetric : bool, optional
        Whether both sides share one map and one mean, as duplicates need. By default they do
        if ``y`` marks pairs that do not match.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    transformer_, query_transformer_ : Affine
        The maps of ``transform`` and ``transform_queries``. Compare their output by cosine.
    regularization_ : float
    n_steps_ : int
        The contrastive steps taken; 0 for the closed form.
    n_features_in_ : int

    See Also
    --------
    CorpusAdapter : Also changes the documents one by one.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import PairAdapter, RetrievalScorer
    >>> rng = np.random.default_rng(0)
    >>> pairs = rng.normal(size=(400, 1, 20)).repeat(2, axis=1)
    >>> pairs[:, :, :3] = 4 * rng.normal(size=(400, 2, 3))  # What matching texts do not share.
    >>> adapter = PairAdapter().fit(pairs[:300])
    >>> RetrievalScorer()(None, pairs[300:]) < 0.2, RetrievalScorer()(adapter, pairs[300:])
    (True, 1.0)
    """

    __metadata_request__fit = {"corpus": True}
    _saved = ("regularization_", "n_steps_")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "closed-form",
        regularization: float | str = "auto",
        n_steps: int | None = None,
        symmetric: bool | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.regularization = regularization
        self.n_steps = n_steps
        self.symmetric = symmetric
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, corpus: Any = None) -> Self:
        """Learn the map.

        Parameters
        ----------
        X : n pairs of vectors
            An array or memory map of shape (n, 2, width), or a list of 2-tuples. Queries first.
        y : array-like of shape (n,), optional
            Whether each pair matches: 0/1, True/False or yes/no. Graded scores count as a match
            in proportion to their place between the lowest and the highest. None: all match.
        corpus : array-like of shape (n_documents, width), optional
            More documents, which count in the mean and as wrong answers.
        """
        self.query_transformer_, self.transformer_ = self._learn(
            Training.of_pairs(X, y, corpus=corpus)
        )
        return self

    def _needs(self) -> Needs:
        return "pairs"

    def _settled(self) -> Self:
        steps = self.n_steps_ if self.method == "contrastive" else None
        return clone(self).set_params(regularization=self.regularization_, n_steps=steps)

    def _learn(self, training: Training) -> Sides:
        self._check_params()
        data = Judged.of(training, "PairAdapter")
        matching, others = _weighted(data.links, training.is_graded)
        is_symmetric = len(others.query) > 0 if self.symmetric is None else self.symmetric
        data, rng = data.centred(together=is_symmetric), check_random_state(self.random_state)
        self.n_features_in_ = width = data.queries.shape[1]
        covariance = np.eye(width)
        if self.n_components is not None:
            sides = (Moments.of(side, quick=True) for side in (data.queries, data.documents))
            covariance = np.mean([own.covariance() for own in sides], axis=0)
        folds = (
            [] if len(others.query) and self.method != "contrastive" else list(data.held_out(rng))
        )

        def scatter(links: Links) -> Floats:
            return scatter_between(data.queries, data.documents, links)

        def solve(within: Floats, regularization: float) -> Floats:
            matrix = damping(within, regularization)
            if len(others.query):  # Fewer pairs than dimensions must not flatten the rest.
                ridge = 0.3 * width / len(others.query)
                matrix = matrix @ damping(matrix @ apart @ matrix, ridge, power=-1 / 2)
            return narrowed(matrix, covariance, self.n_components and min(self.n_components, width))

        whole, apart = scatter(matching), scatter(others)
        if self.regularization != "auto":
            self.regularization_ = float(self.regularization)
        elif len(others.query) or not folds:
            self.regularization_ = 3.0
        elif self.method == "contrastive":
            self.regularization_ = 1.0
        else:
            totals = np.zeros(len(_REGULARIZATIONS))
            for fold in folds:  # Scatters add up, so a fold's can be taken out.
                rest, score = whole - scatter(matching.of(fold[0])), _Scorer(data, matching, *fold)
                totals += [score([solve(rest, own)] * 2) for own in _REGULARIZATIONS]
            self.regularization_ = _REGULARIZATIONS[totals.argmax()]

        maps: Any = [solve(whole, self.regularization_)] * 2
        self.n_steps_ = 0
        self._held_out: tuple[Rows, Rows] | None = None  # What the fitted map has not learned from.
        if self.method == "contrastive":
            links = Links._make(map(np.append, matching, others._replace(grade=0 * others.grade)))
            train = functools.partial(descend, data, shared=is_symmetric, rng=rng)
            self.n_steps_ = self.n_steps or 0
            if self.n_steps is None and folds:
                held_out = folds[0][0]
                start = solve(whole - scatter(matching.of(held_out)), self.regularization_)
                steps = train(links.take(~np.isin(links.query, held_out)), start)
                self.n_steps_, stopped = _best_stop(steps, _Scorer(data, matching, *folds[0]))
                if len(held_out) <= _SPARE * len(np.unique(matching.query)):
                    maps, self._held_out = stopped, folds[0]
            if self._held_out is None:
                maps = next(itertools.islice(train(links, maps[0]), self.n_steps_, None))

        query, document = (
            Affine(matrix.astype(side.mean.dtype), mean=side.mean)
            for matrix, side in zip(maps, (data.queries, data.documents), strict=True)
        )
        return Sides(document if is_symmetric else query, document)

    def _check_params(self) -> None:
        check_integer("n_components", self.n_components, minimum=1, optional=True)
        check_choice("method", self.method, ["closed-form", "contrastive"])
        check_integer("n_steps", self.n_steps, minimum=0, optional=True)
        if self.regularization != "auto":
            check_real(
                "regularization, if not 'auto',", self.regularization, minimum=0, strict=True
            )
        if self.symmetric is not None:
            check_flag("symmetric", self.symmetric)


class _Scorer:
    """The nDCG@10 of held-out queries under a map for each side."""

    def __init__(self, data: Judged, links: Links, queries: Rows, documents: Rows) -> None:
        self.sides = data.queries[queries], data.documents[documents]
        self.links = links.within(queries, documents)

    def __call__(self, maps: Any) -> float:
        a, b = (
            unit_rows(X @ own.astype(np.float32)) for X, own in zip(self.sides, maps, strict=True)
        )
        return float(Ranks.of_scores(a @ b.T, self.links).scores("ndcg", 10).mean())


def _weighted(links: Links, is_graded: bool) -> tuple[Links, Links]:
    """The matching links and the others, each with its weight as its grade."""
    if not (links.grade > 0).any() and not (is_graded and len(np.unique(links.grade)) > 1):
        raise ValueError("PairAdapter needs at least one matching pair, and there is none.")
    if not is_graded or np.ptp(links.grade) == 0:
        return per_query(links), links.take(links.grade < 0)
    match = (links.grade - links.grade.min()) / np.ptp(links.grade)
    return links._replace(grade=match).take(match > 0), links._replace(grade=1 - match).take(
        match < 1
    )


def _best_stop(steps: Iterator[Maps], score: _Scorer) -> tuple[int, Maps]:
    best = (-1.0, 0, next(steps))
    checked = itertools.islice(steps, _STEPS_PER_CHECK - 1, _MAX_STEPS, _STEPS_PER_CHECK)
    for check, maps in enumerate(itertools.chain([best[2]], checked)):
        if (found := score(maps)) > best[0]:
            best = found, check, maps
        elif check - best[1] >= _PATIENCE:
            break
    return _STEPS_PER_CHECK * best[1], best[2]
