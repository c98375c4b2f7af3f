"""Fit candidates on a split and measure them, and join a candidate's splits into a trial."""

import contextlib
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skiso._core.labels import take
from skiso._core.neighbours import cosine_neighbours
from skiso._core.pairs import Samples
from skiso.evaluation._diagnose import NEIGHBOUR_ROWS, same_label_share
from skiso.evaluation._findings import N_NEIGHBOURS
from skiso.evaluation._pair_similarity import check_same_width, embed
from skiso.evaluation._selection.candidates import Candidate
from skiso.evaluation._selection.fitting import Fitter
from skiso.evaluation._selection.splits import Rows, Split
from skiso.evaluation._selection.table import Table
from skiso.evaluation._selection.tasks import Floats, Outcome, Setting, ami, score_part
from skiso.metrics._isoscore import rough_isoscore


@dataclass
class Trial:
    """A candidate's results. ``values`` and ``weights`` run over the parts' scored rows."""

    failed: bool = False
    note: str = ""
    measures: dict[str, float] = field(default_factory=dict)
    values: Floats = field(default_factory=lambda: np.empty(0))
    weights: Floats = field(default_factory=lambda: np.empty(0))
    seed_variance: float = 0.0


@dataclass
class Attempt:
    """A candidate's results on one split: each measure with the number of rows behind it."""

    failed: bool = False
    note: str = ""
    width: int = 0
    seconds: float = 0.0
    observed: list[dict[str, tuple[float, int]]] = field(default_factory=list)
    scored: list[tuple[Floats, Floats, float]] = field(default_factory=list)  # As in Trial.


def attempt_all(
    candidates: list[Candidate],
    samples: Samples | None,
    setting: Setting,
    split: Split,
    untouched: NDArray[Any] | None,
) -> dict[str, Attempt]:
    """Measure candidates of one view, keeping each one's failure or first warning as a note.

    ``untouched`` is given when there are no labels, and the vectors are compared with it.
    """
    if samples is None:
        note = f"failed: it reads {candidates[0].view}, which this input does not give"
        return {candidate.name: Attempt(failed=True, note=note) for candidate in candidates}
    fitter, attempts = Fitter(samples, setting.table, split.fit), {}
    for candidate in candidates:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                attempt = _attempt(candidate, fitter, setting, split, untouched)
                attempt.note = _one_line(f"warning: {caught[0].message}") if caught else ""
            except Exception as error:
                if candidate.estimator is None:  # Then the data is at fault, not a candidate.
                    raise
                attempt = Attempt(True, _one_line(f"failed: {type(error).__name__}: {error}"))
        attempts[candidate.name] = attempt
    return attempts


def join_attempts(attempts: list[Attempt]) -> Trial:
    if failure := next((attempt for attempt in attempts if attempt.failed), None):
        return Trial(failed=True, note=failure.note)
    observed: defaultdict[str, list[tuple[float, int]]] = defaultdict(list)
    for found in (found for attempt in attempts for found in attempt.observed):
        for name, value in found.items():
            observed[name].append(value)
    measures = {name: _weighted_mean(values) for name, values in observed.items()}
    measures["width"] = attempts[-1].width
    measures["seconds"] = float(np.mean([attempt.seconds for attempt in attempts]))
    trial = Trial(note=next(filter(None, (own.note for own in attempts)), ""), measures=measures)
    if scored := [part for attempt in attempts for part in attempt.scored]:
        values, weights, seed_variances = zip(*scored, strict=True)
        shares = np.array([own.sum() for own in weights])
        trial.values = np.concatenate(values)
        trial.weights = np.concatenate(weights) / shares.sum()
        trial.seed_variance = (shares / shares.sum()) ** 2 @ seed_variances
    return trial


def _attempt(
    candidate: Candidate,
    fitter: Fitter,
    setting: Setting,
    split: Split,
    untouched: NDArray[Any] | None,
) -> Attempt:
    table, start = setting.table, time.perf_counter()
    vectors_of = _embedder(fitter.fit_for_scoring(candidate), fitter.samples, table)
    scored = [vectors_of(part.test) for part in split.parts]
    attempt = Attempt(width=scored[0].shape[1], seconds=time.perf_counter() - start)
    languages = table.row_language()
    for part, vectors in zip(split.parts, scored, strict=True):
        own = None if languages is None else languages[part.test]
        if untouched is None:
            outcome = score_part(setting, part, vectors_of)
            attempt.scored.append((outcome.values, outcome.weights, outcome.seed_variance))
            found = _by_language(outcome, own)
        else:
            found = _neighbourhoods(vectors, untouched[part.test], own)
        with contextlib.suppress(ValueError):  # Undefined for equal rows or a width of 1.
            found["isotropy"] = (rough_isoscore(vectors), len(part.test))
        attempt.observed.append(found)
    return attempt


def _embedder(sides: tuple[Any, Any], samples: Samples, table: Table) -> Callable[[Rows], Any]:
    """A function from rows to their vectors, first sides first, that computes each set once."""
    known: dict[bytes, NDArray[Any]] = {}

    def through(transformer: Any, chosen: Rows) -> NDArray[Any]:
        vectors = embed(transformer, samples[chosen], take(table.language, chosen))
        if len(vectors) != len(chosen):
            raise ValueError(f"it returned {len(vectors)} rows for {len(chosen)}")
        return vectors

    def vectors_of(rows: Rows) -> NDArray[Any]:
        key = rows.tobytes()
        if key not in known:
            if sides[0] is sides[1]:
                known[key] = through(sides[0], table.samples_of(rows))
            else:
                queries, documents = through(sides[0], rows), through(sides[1], rows + table.n_rows)
                check_same_width(queries, documents)
                known[key] = np.concatenate([queries, documents])
        return known[key]

    return vectors_of


def _by_language(outcome: Outcome, languages: Any) -> dict[str, tuple[float, int]]:
    """Each measure, with the number of rows behind it."""
    found: dict[str, tuple[float, int]] = {}
    if languages is None:
        return found
    for name in pd.unique(languages):
        rows = languages == name
        with contextlib.suppress(ValueError):  # Too few of its rows in this part for a score.
            found[f"score_{name}"] = (outcome.rescore(rows), int(rows.sum()))
    codes, names = pd.factorize(languages)
    if outcome.clusters is not None and len(names) > 1:
        following = np.mean([ami(codes, clusters) for clusters in outcome.clusters])
        found["language_ami"] = (float(following), len(codes))
    return found


def _neighbourhoods(
    vectors: NDArray[Any], untouched: NDArray[Any], languages: Any
) -> dict[str, tuple[float, int]]:
    if len(vectors) < 3:
        return {}
    rows = np.random.default_rng(0).permutation(len(vectors))[:NEIGHBOUR_ROWS]
    k = min(N_NEIGHBOURS, (len(rows) - 1) // 2)
    after, before = cosine_neighbours(vectors[rows], k), cosine_neighbours(untouched[rows], k)
    kept = (after[:, :, np.newaxis] == before[:, np.newaxis, :]).any(axis=2).mean()
    found = {"neighbours_kept": (float(kept), len(rows))}
    if languages is not None:
        own, chance = same_label_share(pd.factorize(languages[rows])[0], after)
        if own is not None and chance is not None and chance < 1:
            found["language_mixing"] = ((1 - own) / (1 - chance), len(rows))
    return found


def _weighted_mean(observations: list[tuple[float, int]]) -> float:
    values, sizes = zip(*observations, strict=True)
    return float(np.average(values, weights=sizes))


def _one_line(text: str) -> str:
    return " ".join(text.split())
