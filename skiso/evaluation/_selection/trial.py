"""Fit one candidate on every split and measure it."""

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

from skiso._core.delegate import fit_copy
from skiso._core.labels import take
from skiso._core.neighbours import cosine_neighbours
from skiso._core.pairs import Samples
from skiso.evaluation._diagnose import NEIGHBOUR_ROWS, same_label_share
from skiso.evaluation._findings import N_NEIGHBOURS
from skiso.evaluation._pair_similarity import check_same_width, embed
from skiso.evaluation._selection.candidates import Candidate
from skiso.evaluation._selection.splits import Rows, Split
from skiso.evaluation._selection.table import Table
from skiso.evaluation._selection.tasks import Floats, Outcome, Setting, ami, score_part
from skiso.metrics import isoscore


@dataclass
class Trial:
    """A candidate's results. ``values`` and ``weights`` run over the parts' scored rows."""

    failed: bool = False
    note: str = ""
    measures: dict[str, float] = field(default_factory=dict)
    values: Floats = field(default_factory=lambda: np.empty(0))
    weights: Floats = field(default_factory=lambda: np.empty(0))
    seed_variance: float = 0.0


def fit_sides(candidate: Candidate, samples: Samples, table: Table, fit: Rows) -> tuple[Any, Any]:
    """The fitted transformers of the first and the second side, which are usually one."""

    def fit_on(transformer: Any, chosen: Rows) -> Any:
        return fit_copy(transformer, samples[chosen], take(table.language, chosen))

    if not candidate.by_side:
        fitted = fit_on(candidate.estimator, fit)
        return fitted, fitted
    if np.isin(fit, table.corpus()).any():
        raise ValueError("it needs queries and documents, and the corpus in fit_on has no sides")
    if not (fit >= table.n_rows).any():
        raise ValueError("every document is also scored; protocol='transductive' can fit on them")
    return (
        fit_on(candidate.estimator.query_transformer, fit[fit < table.n_rows]),
        fit_on(candidate.estimator.transformer, fit[fit >= table.n_rows]),
    )


def run_trial(
    candidate: Candidate,
    samples: Samples | None,
    setting: Setting,
    splits: list[Split],
    untouched: NDArray[Any] | None,
) -> Trial:
    """Measure a candidate, keeping its failure or first warning as a note.

    ``untouched`` is given when there are no labels, and the vectors are compared with it.
    """
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            if samples is None:
                raise ValueError(f"it reads {candidate.view}, which this input does not give")
            trial = _measure(candidate, samples, setting, splits, untouched)
        except Exception as error:
            if candidate.estimator is None:  # Then the data is at fault, not a candidate.
                raise
            return Trial(failed=True, note=_one_line(f"failed: {type(error).__name__}: {error}"))
    trial.note = _one_line(f"warning: {caught[0].message}") if caught else ""
    return trial


def _measure(
    candidate: Candidate,
    samples: Samples,
    setting: Setting,
    splits: list[Split],
    untouched: NDArray[Any] | None,
) -> Trial:
    table, outcomes = setting.table, []
    languages = table.row_language()
    observed: defaultdict[str, list[tuple[float, int]]] = defaultdict(list)
    seconds = 0.0
    for split in splits:
        start = time.perf_counter()
        vectors_of = _embedder(fit_sides(candidate, samples, table, split.fit), samples, table)
        scored = [vectors_of(part.test) for part in split.parts]
        seconds += time.perf_counter() - start
        for part, vectors in zip(split.parts, scored, strict=True):
            own = None if languages is None else languages[part.test]
            if untouched is None:
                outcomes.append(score_part(setting, part, vectors_of))
                found = _by_language(outcomes[-1], own)
            else:
                found = _neighbourhoods(vectors, untouched[part.test], own)
            with contextlib.suppress(ValueError):  # Undefined for equal rows or a width of 1.
                found["isotropy"] = (isoscore(vectors), len(part.test))
            for name, value in found.items():
                observed[name].append(value)

    measures = {name: _weighted_mean(values) for name, values in observed.items()}
    trial = Trial(
        measures={**measures, "width": vectors.shape[1], "seconds": seconds / len(splits)}
    )
    if outcomes:
        shares = np.array([outcome.weights.sum() for outcome in outcomes])
        trial.values = np.concatenate([outcome.values for outcome in outcomes])
        trial.weights = np.concatenate([outcome.weights for outcome in outcomes]) / shares.sum()
        trial.seed_variance = (shares / shares.sum()) ** 2 @ [o.seed_variance for o in outcomes]
    return trial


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
