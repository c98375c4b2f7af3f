"""The corrections that are tried."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from skiso._core.compose import Step, check_transformer, is_identity, steps_of
from skiso._core.training import Needs, needs_of
from skiso.evaluation import PairSimilarity
from skiso.exceptions import Option, OptionError
from skiso.selection._catalogue import CATALOGUE
from skiso.text import IsotropicEncoder, TextEncoder, TokenPooler
from skiso.transforms import (
    AllButTheTop,
    ClusterNullifier,
    LanguageEraser,
    MatchedWhitener,
    PerLanguage,
    UMAPReducer,
    Whitener,
)
from skiso.transforms._projection import Projection

NO_CHANGE = "no change"

_WIDTHS = (16, 64, 256)
_NOT_ALWAYS_TRIED = ("contrastive", "plain truncation", "umap")  # So leaving them out never fails.
_CONTRASTIVE_FROM = 500  # Queries. With fewer it does no better than the closed form.


class Candidate(NamedTuple):
    name: str
    estimator: Step
    view: str = "vectors"
    stand_in: Step = None  # The same map, if there is a faster way to fit it for scoring.
    head: Step = None  # Its first steps, if other candidates start with these very ones.

    @property
    def needs(self) -> Needs:
        return needs_of(self.estimator)

    @property
    def is_supervised(self) -> bool:
        return self.needs in ("labels", "pairs")

    @property
    def is_savable(self) -> bool:
        return not any(isinstance(step, UMAPReducer) for step in steps_of(self.estimator))

    @property
    def shares_moments(self) -> bool:
        # The exact types, since a user's subclass may fit in a way of its own.
        kind = type(self.estimator if self.stand_in is None else self.stand_in)
        return kind in (AllButTheTop, Whitener, Projection)


class Situation(NamedTuple):
    """What decides which of the default candidates make sense."""

    width: int
    n_fit: int  # Samples in the smallest fit.
    views: frozenset[str]
    has_words: bool
    has_sides: bool  # False when fitting on a corpus, which has neither queries nor documents.
    on_missing: str | None  # For PerLanguage; None if a fit would not see two languages.
    max_width: int | None  # None unless it is less than the width.
    seed: int
    n_taught: int = 0  # The fewest distinct rows whose labels or links a fit may see.

    def sized(self, name: str) -> str:
        return name if self.max_width is None else f"{name} {self.max_width}"

    def pair_methods(self) -> list[tuple[str, str]]:
        contrastive = [("contrastive", "contrastive")] * (self.n_taught >= _CONTRASTIVE_FROM)
        return [("pair whitening", "closed-form"), *contrastive]


def default_candidates(
    case: Situation, of_task: Iterable[Candidate], *, reductions: bool
) -> list[Candidate]:
    found = [*of_task, *(_reductions(case) if reductions or case.max_width else ())]
    if case.max_width is None:
        found = [*_full_width(case), *found, *_token_level(case)]
    return found


def worth_compressing(of_task: Iterable[Candidate]) -> list[Candidate]:
    """The corrections to cross with widths and bits. A Rotator after them centres."""
    found = [*of_task, Candidate("ZCA, regularization 10", _zca(10))]
    has_sides = any(own.needs == "sides" for own in found)
    return found if has_sides else [Candidate("centre", None), *found]


def edited(found: list[Candidate], exclude: Any, extra: list[Candidate]) -> dict[str, Candidate]:
    """Without the candidates that ``exclude`` names, wholly or by their first words."""
    names = {own.name.lower(): own.name for own in found[1:]}
    dropped = set()
    for given in [exclude] if isinstance(exclude, str) else () if exclude is None else exclude:
        key = str(given).strip().lower()
        matches = (
            [key] if key in names else [n for n in names if re.match(rf"{re.escape(key)}\b", n)]
        )
        if not (key and (matches or key.startswith(_NOT_ALWAYS_TRIED))):
            problem = f" names {given!r}, which is not among the candidates {list(names.values())}."
            raise OptionError(Option("exclude"), problem)
        dropped |= {names[own] for own in matches}
    kept = {own.name: own for own in found if own.name not in dropped}
    if taken := [own.name for own in extra if own.name in kept]:
        raise ValueError(f"There is a candidate {taken[0]!r} already. Rename yours, or exclude it.")
    if len(kept) + len(extra) < 2:
        raise ValueError(f"exclude leaves nothing to compare with {NO_CHANGE!r}.")
    return kept | {own.name: own for own in extra}


def given_candidates(candidates: Any) -> list[Candidate]:
    if isinstance(candidates, list | tuple):
        names = [" ".join(repr(estimator).split()) for estimator in candidates]
        named = [
            (f"{name} #{position}" if names.count(name) > 1 else name, estimator)
            for position, (name, estimator) in enumerate(zip(names, candidates, strict=True), 1)
        ]
    elif isinstance(candidates, Mapping):
        named = [(str(name), estimator) for name, estimator in candidates.items()]
    else:
        raise TypeError(
            f"candidates must be a list of transformers or a dict of them, got {candidates!r}."
        )
    found = [_given(name, estimator) for name, estimator in named]
    found = [candidate for candidate in found if candidate.estimator is not None]
    if not found:
        raise ValueError(f"candidates holds nothing to compare with {NO_CHANGE!r}.")
    return [Candidate(NO_CHANGE, None), *found]


def _given(name: str, estimator: Step) -> Candidate:
    if is_identity(estimator):
        return Candidate(NO_CHANGE, None)
    if name == NO_CHANGE:
        raise ValueError(f"The name {NO_CHANGE!r} is kept for the untouched input.")
    transformer = estimator
    if isinstance(estimator, PairSimilarity):
        if estimator.query_transformer is None:
            return _given(name, estimator.transformer)
        transformer = estimator.query_transformer
    check_transformer(transformer, f"The candidate {name!r}")
    first = next(iter(steps_of(transformer)), None)
    if isinstance(first, TextEncoder | IsotropicEncoder):
        return Candidate(name, estimator, "texts")
    return Candidate(name, estimator, "tokens" if isinstance(first, TokenPooler) else "vectors")


def _full_width(case: Situation) -> Iterator[Candidate]:
    for method in CATALOGUE.values():
        for name, settings in method.tried.items():
            yield Candidate(name, method.build(case.seed, **settings))
    for name, step in _language_steps(case):
        yield Candidate(name, step)
        yield Candidate(f"{name} + ZCA, regularization 3", make_pipeline(step, _zca(3)))


def _reductions(case: Situation) -> Iterator[Candidate]:
    if case.max_width is None:
        widths = [width for width in _WIDTHS if width < min(case.width, case.n_fit)]
        widths = widths or [max(min(case.width, case.n_fit) // 2, 1)]
    else:
        widest = min(case.max_width, case.n_fit)
        widths = sorted({max(widest // divisor, 1) for divisor in (1, 2, 4)})
    for width in widths:
        pca = PCA(width, random_state=case.seed)
        yield Candidate(f"PCA {width}", pca, stand_in=Projection(width))
        yield Candidate(f"whiten {width}", Whitener(width))
        if width == widths[-1]:
            yield Candidate(f"whiten {width}, regularization 3", Whitener(width, regularization=3))
        for name, step in _language_steps(case):
            yield Candidate(f"{name} + PCA {width}", make_pipeline(step, pca))


def _token_level(case: Situation) -> Iterator[Candidate]:
    if "tokens" not in case.views:
        return
    nullifier = ClusterNullifier(random_state=case.seed)
    yield Candidate("tokens: cluster nullifier", TokenPooler(nullifier), "tokens")
    yield Candidate("tokens: ZCA, regularization 1", TokenPooler(_zca(1)), "tokens")
    if not case.has_words:
        return
    # Like IsotropicEncoder's steps, on the tokens that are at hand.
    if case.on_missing is None:
        steps = [TokenPooler(_zca(1), weighting="sif+length"), AllButTheTop(0)]
    else:
        whitener = MatchedWhitener(random_state=case.seed)
        steps = [TokenPooler(whitener, weighting="sif+length"), _per_language(case)]
    if "layers" in case.views:
        yield Candidate("tokens: all layers, ZCA, weights", make_pipeline(*steps), "layers")
    else:
        yield Candidate("tokens: ZCA, weights", make_pipeline(*steps), "tokens")


def _language_steps(case: Situation) -> Iterator[tuple[str, BaseEstimator]]:
    if case.on_missing is not None:
        yield "centre each language", _per_language(case)
        yield "erase language", LanguageEraser()


def _per_language(case: Situation) -> PerLanguage:
    return PerLanguage(on_missing=case.on_missing or "raise")


def _zca(regularization: float) -> Whitener:
    return Whitener(method="zca", regularization=regularization)
