"""What a correction may learn from, and the one way in which it is fitted on that."""

import inspect
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from skiso._core.base import Fields, Saved
from skiso._core.compose import Side, Sides, Step, Wrapper, apply, chain, embed, fit_copy, own_steps
from skiso._core.labels import Language, check_language, take
from skiso._core.links import Links
from skiso._core.pairs import Samples, check_samples, join_samples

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
            return replace(self, samples=apply(sides.document, self.samples, self.language))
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
    y = inspect.signature(step.fit).parameters.get("y")
    is_tagged = isinstance(step, BaseEstimator) and get_tags(step).target_tags.required
    return "labels" if is_tagged or (y is not None and y.default is y.empty) else "nothing"


def fit_sides(estimator: Step, training: Training) -> Sides:
    """Fit a copy of a transformer or a pipeline, giving each step what it needs and no more."""
    if needs_of(estimator) == "nothing":
        return Sides.of(fit_copy(estimator, training.samples, training.language))
    first, *rest = own_steps(estimator)
    if rest:
        sides = fit_sides(first, training)
        return sides.then(fit_sides(chain(rest), training.through(sides)))
    if hasattr(first, "steps"):
        return fit_sides(first, training)
    if isinstance(first, TwoSided):
        return clone(first)._learn(training)
    if training.labels is None:
        raise ValueError("it learns from classes, and this task has none")
    rows = np.flatnonzero(training.labels >= 0)
    X, language = training.samples[rows], take(training.language, rows)
    return Sides.of(fit_copy(first, X, language, y=training.labels[rows]))
