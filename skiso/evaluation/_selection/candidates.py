"""The corrections that are tried."""

import importlib.util
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skiso._core.delegate import check_transformer, is_identity, steps_of
from skiso.evaluation._pair_similarity import PairSimilarity
from skiso.text import IsotropicEncoder, TextEncoder, TokenPooler
from skiso.transforms import (
    AllButTheTop,
    ClusterNullifier,
    LanguageEraser,
    MatchedWhitener,
    OutlierDimensionRemover,
    PerLanguage,
    UMAPReducer,
    Whitener,
)
from skiso.transforms._projection import Projection

NO_CHANGE = "no change"

_WIDTHS = (16, 64, 256)


class Candidate(NamedTuple):
    name: str
    estimator: Any  # A transformer, a PairSimilarity that treats the sides apart, or None.
    view: str = "vectors"
    stand_in: Any = None  # The same map, if there is a faster way to fit it for scoring.

    @property
    def scored_estimator(self) -> Any:
        return self.estimator if self.stand_in is None else self.stand_in

    @property
    def by_side(self) -> bool:
        return isinstance(self.estimator, PairSimilarity)


class Situation(NamedTuple):
    """What decides which of the default candidates make sense."""

    task: str
    width: int
    n_fit: int  # Samples in the smallest fit.
    views: frozenset[str]
    has_words: bool
    has_sides: bool  # False when fitting on a corpus, which has neither queries nor documents.
    on_missing: str | None  # For PerLanguage; None if a fit would not see two languages.
    max_width: int | None  # None unless it is less than the width.
    seed: int


def default_candidates(case: Situation) -> list[Candidate]:
    found = [*_reductions(case)]
    if case.max_width is None:
        found = [*_full_width(case), *found, *_token_level(case)]
    return [Candidate(NO_CHANGE, None), *found]


def given_candidates(candidates: Any, *, takes_pairs: bool) -> list[Candidate]:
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
    found = [_given(name, estimator, takes_pairs) for name, estimator in named]
    found = [candidate for candidate in found if candidate.estimator is not None]
    if not found:
        raise ValueError(f"candidates holds nothing to compare with {NO_CHANGE!r}.")
    return [Candidate(NO_CHANGE, None), *found]


def _given(name: str, estimator: Any, takes_pairs: bool) -> Candidate:
    if is_identity(estimator):
        return Candidate(NO_CHANGE, None)
    if name == NO_CHANGE:
        raise ValueError(f"The name {NO_CHANGE!r} is kept for the untouched input.")
    transformer = estimator
    if isinstance(estimator, PairSimilarity) and takes_pairs:
        if estimator.query_transformer is None:
            return _given(name, estimator.transformer, takes_pairs)
        transformer = estimator.query_transformer
    check_transformer(transformer, f"The candidate {name!r}")
    first = next(iter(steps_of(transformer)), None)
    if isinstance(first, TextEncoder | IsotropicEncoder):
        return Candidate(name, estimator, "texts")
    return Candidate(name, estimator, "tokens" if isinstance(first, TokenPooler) else "vectors")


def _full_width(case: Situation) -> Iterator[Candidate]:
    yield Candidate("centre", AllButTheTop(0))
    yield Candidate("all but the top", AllButTheTop())
    yield Candidate("remove outliers", OutlierDimensionRemover())
    for regularization in 0, 0.1, 1, 10:
        yield Candidate(f"ZCA, regularization {regularization}", _zca(regularization))
    yield Candidate("cluster nullifier", ClusterNullifier(random_state=case.seed))
    if case.task == "classification":
        # A control: the probe's penalty depends on scale, so a gain may come from that alone.
        yield Candidate("standardize", StandardScaler())
    if case.task == "retrieval" and case.has_sides:
        each_side = PairSimilarity(AllButTheTop(0), query_transformer=AllButTheTop(0))
        yield Candidate("centre each side", each_side)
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
    if case.task == "clustering" and importlib.util.find_spec("umap") is not None:
        width = min(10, case.max_width or case.width)
        yield Candidate(f"UMAP {width}", UMAPReducer(width, random_state=case.seed))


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


def _language_steps(case: Situation) -> Iterator[tuple[str, Any]]:
    if case.on_missing is not None:
        yield "centre each language", _per_language(case)
        yield "erase language", LanguageEraser()


def _per_language(case: Situation) -> PerLanguage:
    return PerLanguage(on_missing=case.on_missing or "raise")


def _zca(regularization: float) -> Whitener:
    return Whitener(method="zca", regularization=regularization)
