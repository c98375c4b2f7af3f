"""What a correction may learn from, and the one way in which it is fitted on that."""

import inspect
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from skiso._core.arrays import Stack
from skiso._core.base import Fields, Saved
from skiso._core.compose import Side, Sides, Step, Wrapper, apply, chain, embed, fit_copy, own_steps
from skiso._core.labels import Language, check_language, check_pair_language, join_language, take
from skiso._core.links import Links
from skiso._core.pairs import (
    Samples,
    check_pairs,
    check_same_columns,
    check_samples,
    check_scores,
    followed_by,
    join_samples,
)
from skiso._core.relevance import FLAGS, check_matches, check_relevance

MAX_FIT_DOCUMENTS = 50_000

# Besides samples: nothing, which of them are queries, their classes, or graded links.
Needs: TypeAlias = Literal["nothing", "sides", "labels", "pairs"]


@dataclass(frozen=True)
class Training:
    """Samples to fit on, with whatever else is known of them and may be used."""

    samples: Samples
    language: Language = None
    n_queries: int | None = None  # The samples' first so many. None if they have no sides.
    labels: NDArray[np.intp] | None = None  # A class per sample, or -1.
    links: Links | None = None  # Documents are counted from the first sample that is no query.
    is_graded: bool = False  # Whether a low grade means that a pair does not match.

    @classmethod
    def of_pairs(cls, X: Any, y: Any = None, language: Any = None, corpus: Any = None) -> Self:
        first, second = check_pairs(X)
        labels = join_language(*check_pair_language(language, len(first)))
        samples, rows = followed_by(first, second, "the pairs' second side"), np.arange(len(first))
        if corpus is not None:
            samples = followed_by(samples, check_samples(corpus, name="corpus"), "The corpus")
            if labels is not None:
                labels = np.append(labels, np.full(len(samples) - len(labels), labels[-1]))
        grades = np.ones(len(rows))
        if y is not None:
            is_words = any(str(own).strip().lower() in FLAGS for own in np.ravel(y)[:1])
            grades = (check_matches if is_words else check_scores)(y, len(rows))
        return cls(
            samples, labels, len(rows), links=Links(rows, rows, grades), is_graded=y is not None
        )

    @classmethod
    def of_search(cls, X: Any, relevance: Any, corpus: Any, random_state: Any) -> Self:
        """With the judged documents, and a sample of the others."""
        check_same_columns(X, corpus)
        queries, documents = check_samples(X), check_samples(corpus, name="corpus")
        links = Links.none()
        if relevance is not None:
            links = check_relevance(relevance, len(queries), len(documents))
        drawn = check_random_state(random_state).permutation(len(documents))[:MAX_FIT_DOCUMENTS]
        kept = np.union1d(drawn, links.document)
        samples = followed_by(queries, documents[kept], "The corpus")
        return cls(samples, None, len(queries), links=links.within(np.arange(len(queries)), kept))

    def matching(self) -> Self:
        """Without the links that do not match."""
        links = self.links or Links.none()
        if self.is_graded and len(links.grade):
            links = links.take(links.grade >= (links.grade.min() + links.grade.max()) / 2)
            links = links._replace(grade=np.ones(len(links.grade)))
        return replace(self, links=links, is_graded=False)

    def side(self, side: Side) -> tuple[Samples, Language]:
        if self.n_queries is None:
            raise ValueError("it needs queries and documents, and these samples have no sides")
        if self.n_queries == len(self.samples):
            raise ValueError(
                "every document is also scored; protocol='transductive' can fit on them"
            )
        rows = slice(self.n_queries) if side == "query" else slice(self.n_queries, None)
        return self.samples[rows], take(self.language, rows)

    def through(self, sides: Sides) -> Self:
        if not sides.differ:
            return replace(self, samples=apply(sides.document, self.samples[:], self.language))
        queries = apply(sides.query, *self.side("query"))
        documents = apply(sides.document, *self.side("document"))
        return replace(self, samples=join_samples(queries, documents))


class TwoSided(Saved, Wrapper, BaseEstimator):
    """An estimator that learns a map for queries and one for documents."""

    _saved: ClassVar[Fields] = ("query_transformer_", "transformer_")
    query_transformer_: Step
    transformer_: Step

    def transform(self, X: Any, language: Any = None) -> NDArray[Any]:
        """Transform documents, or any samples that are not queries."""
        return self._apply("document", X, language)

    def transform_queries(self, X: Any, language: Any = None) -> NDArray[Any]:
        """Transform queries, or the first sides of pairs."""
        return self._apply("query", X, language)

    def _apply(self, side: Side, X: Any, language: Any) -> NDArray[Any]:
        check_is_fitted(self)
        samples = check_samples(X)
        return embed(self._inner(side), samples, check_language(language, len(samples)))

    def _inner(self, side: Side) -> Step:
        return self.query_transformer_ if side == "query" else self.transformer_

    def _needs(self) -> Needs:
        return "nothing"

    def _learn(self, training: Training) -> Sides:
        raise NotImplementedError


def needs_of(estimator: Step) -> Needs:
    """The most that any of an unfitted estimator's steps needs."""
    found = {_step_needs(step) for step in own_steps(estimator)}
    ranked: tuple[Needs, ...] = ("pairs", "labels", "sides")
    return next((needs for needs in ranked if needs in found), "nothing")


def _step_needs(step: BaseEstimator) -> Needs:
    if isinstance(step, FrozenEstimator):
        return "nothing"
    if hasattr(step, "steps"):
        return needs_of(step)
    if isinstance(step, TwoSided):
        return step._needs()
    if hasattr(step, "transform_queries"):
        return "pairs"
    is_supervised = isinstance(step, BaseEstimator) and get_tags(step).target_tags.required
    return "labels" if is_supervised else "nothing"


def fit_sides(estimator: Step, training: Training) -> Sides:
    """Fit a copy of a transformer or a pipeline, giving each step what it needs and no more."""
    samples, labels, needs = training.samples, training.labels, needs_of(estimator)
    if needs == "nothing":
        # A fit that cannot be called without y gets it too, if every sample has a label.
        asks = (
            labels is not None
            and (labels >= 0).all()
            and any(map(_requires_y, own_steps(estimator)))
        )
        whole = samples[:] if isinstance(samples, Stack) else samples
        return Sides.of(fit_copy(estimator, whole, training.language, y=labels if asks else None))
    first, *rest = own_steps(estimator)
    if rest:
        sides = fit_sides(first, training)
        return sides.then(fit_sides(chain(rest), training.through(sides)))
    if hasattr(first, "steps"):
        return fit_sides(first, training)
    if isinstance(first, TwoSided):
        return clone(first)._learn(training)
    if needs == "pairs" or training.links is not None:
        return _fit_on_pairs(first, training)
    if labels is None or not (labels >= 0).any():
        raise ValueError("it learns from labels, and there are none that it may see")
    if getattr(first, "_takes_unlabeled", False):
        return Sides.of(fit_copy(first, samples, y=np.where(labels < 0, np.nan, labels)))
    rows = np.flatnonzero(labels >= 0)
    return Sides.of(fit_copy(first, samples[rows], take(training.language, rows), y=labels[rows]))


def _requires_y(step: BaseEstimator) -> bool:
    y = inspect.signature(step.fit).parameters.get("y")
    return y is not None and y.default is y.empty


def _fit_on_pairs(step: BaseEstimator, training: Training) -> Sides:
    """A user's own estimator, fitted as ``PairAdapter`` is."""
    links = training.links
    if links is None or len(links.query) == 0:
        raise ValueError("it learns from pairs, and there are none that it may see")
    sides = training.side("query")[0][links.query], training.side("document")[0][links.document]
    fitted: Any = fit_copy(step, np.stack(sides, axis=1), y=links.grade)
    if not hasattr(fitted, "transform_queries"):
        return Sides.of(fitted)
    return Sides(FunctionTransformer(fitted.transform_queries), fitted)
