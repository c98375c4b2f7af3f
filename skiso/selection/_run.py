"""Fit and score every candidate on every split."""

import contextlib
import functools
import time
import warnings
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from skiso._core.compose import Sides, Step, chain, own_steps
from skiso._core.labels import Language, take
from skiso._core.links import Floats, Rows
from skiso._core.neighbours import cosine_neighbours
from skiso._core.progress import progress_bar
from skiso._core.training import Training, fit_sides
from skiso.diagnostics._measures import same_label_share
from skiso.diagnostics._rows import N_NEIGHBOURS, NEIGHBOUR_ROWS
from skiso.metrics._isoscore import rough_isoscore
from skiso.selection._budget import Budget
from skiso.selection._candidates import Candidate
from skiso.selection._data import Data, Part
from skiso.selection._splits import Split
from skiso.selection._task import Score, Task
from skiso.selection._views import Embedder, View
from skiso.transforms._from_moments import FitRows
from skiso.transforms._quantizer import last_quantizer

SHORTLIST_FROM, _FINALISTS = 200_000, 4


@dataclass
class Trial:
    """A candidate's results on one split or, added up, on all. Lists have an item per part."""

    failed: bool = False
    note: str = ""
    width: int | None = None
    n_bytes: int | None = None  # Of a stored vector.
    seconds: list[float] = field(default_factory=list)
    values: list[Floats] = field(default_factory=list)
    weights: list[Floats] = field(default_factory=list)
    seed_variances: list[float] = field(default_factory=list)
    observed: list[tuple[str, float, int]] = field(default_factory=list)  # Name, value, rows.
    cosines: list[tuple[Floats, Floats]] = field(default_factory=list)

    def __add__(self, other: "Trial") -> "Trial":
        if self.failed or other.failed:
            return self if self.failed else other
        lists = {k: v + vars(other)[k] for k, v in vars(self).items() if isinstance(v, list)}
        return Trial(
            note=self.note or other.note, width=other.width, n_bytes=other.n_bytes, **lists
        )

    @property
    def score(self) -> float:
        return float(np.average(np.concatenate(self.values), weights=np.concatenate(self.weights)))

    def measures(self) -> dict[str, Any]:
        """Its cells in the table, other than the score."""
        seen = pd.DataFrame(self.observed, columns=["name", "value", "rows"]).groupby("name")
        means = {name: np.average(own["value"], weights=own["rows"]) for name, own in seen}
        seconds = np.mean(self.seconds) if self.seconds else np.nan
        return {
            **means,
            "width": self.width,
            "bytes": self.n_bytes,
            "seconds": seconds,
            "note": self.note,
        }


@dataclass(frozen=True)
class Run:
    task: Task
    data: Data
    splits: list[Split]
    units: Rows  # Of each row. Rows that share one are not independent.
    budget: Budget
    n_jobs: int | None
    progress: bool

    @property
    def parts(self) -> list[Part]:
        return [part for split in self.splits for part in split.parts]

    @property
    def scored(self) -> Rows:
        """The scored rows of all parts, in order."""
        return np.concatenate([part.test for part in self.parts])

    def trials(self, candidates: list[Candidate], views: dict[str, View]) -> dict[str, Trial]:
        """Each candidate's results. On a large corpus, only a shortlist searches all of it."""
        corpus = self.data.corpus
        if corpus is None or len(corpus) <= SHORTLIST_FROM or len(candidates) <= _FINALISTS + 1:
            return self._trials(candidates, views)
        drawn = np.random.default_rng(self.task.seed).permutation(corpus)[: SHORTLIST_FROM // 4]
        sample = np.union1d(drawn, self.data.links_of(self.scored).document)
        first = replace(self, data=self.data.changed(corpus=sample))._trials(candidates, views)
        ranked = sorted(
            (own for own in candidates[1:] if not first[own.name].failed),
            key=lambda own: (
                not self.budget.allows(first[own.name].width or 0, first[own.name].n_bytes),
                -first[own.name].score,
            ),
        )
        for own in ranked[_FINALISTS:]:
            note = f"not shortlisted, by its score among {len(sample):,} of the documents"
            first[own.name] = Trial(True, note, first[own.name].width)
        return first | self._trials([candidates[0], *ranked[:_FINALISTS]], views)

    def _trials(self, candidates: list[Candidate], views: dict[str, View]) -> dict[str, Trial]:
        # A job is one split of the candidates that share its moments, or their first steps.
        jobs = defaultdict(list)
        for own in candidates:
            jobs[own.shares_moments or id(own if own.head is None else own.head)].append(own)
        untouched = None if self.data.is_labelled else views["vectors"].samples
        results = Parallel(n_jobs=self.n_jobs, return_as="generator")(
            delayed(self._job)(job, views.get(job[0].view), split, untouched)
            for job in jobs.values()
            for split in self.splits
        )
        trials = {candidate.name: Trial() for candidate in candidates}
        with progress_bar(
            "Comparing", len(trials) * len(self.splits), "fit", show=self.progress
        ) as bar:
            for result in results:
                for name, trial in result.items():
                    trials[name] += trial
                bar.update(len(result))
        return trials

    def _job(
        self, candidates: list[Candidate], view: View | None, split: Split, untouched: Any
    ) -> dict[str, Trial]:
        """Try candidates of one view, keeping each one's failure or first warning as a note."""
        if view is None:
            note = f"failed: it reads {candidates[0].view}, which this input does not give"
            return {candidate.name: Trial(failed=True, note=note) for candidate in candidates}
        if candidates[0].is_supervised and not len(split.train):
            note = "left out: every label that it could learn from belongs to a scored row"
            return {candidate.name: Trial(failed=True, note=note) for candidate in candidates}
        fitter, trials = _Fitter(split.training(self.data, view.samples), candidates[0].head), {}
        for candidate in candidates:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                try:
                    start = time.perf_counter()
                    vectors = Embedder(fitter.fit(candidate), view.samples, self.data)
                    widths = [vectors.of_rows(part.test).shape[1] for part in split.parts]
                    trial = Trial(width=widths[0], seconds=[time.perf_counter() - start])
                    quantizer = last_quantizer(vectors.sides.document)
                    trial.n_bytes = quantizer.bytes_per_vector_ if quantizer else 4 * widths[0]
                    for part in split.parts:
                        self._measure(trial, vectors, part, untouched)
                    trial.note = _one_line(f"warning: {caught[0].message}") if caught else ""
                except Exception as error:
                    if candidate.estimator is None:  # Then the data is at fault, not a candidate.
                        raise
                    trial = Trial(True, _one_line(f"failed: {type(error).__name__}: {error}"))
            trials[candidate.name] = trial
        return trials

    def _measure(self, trial: Trial, vectors: Embedder, part: Part, untouched: Any) -> None:
        """Add a part's score to the trial or, without labels, a comparison with ``untouched``."""
        own, languages = vectors.of_rows(part.test), take(self.data.row_language(), part.test)
        if untouched is None:
            score = self.task.score(self.data, part, self.parts, vectors)
            trial.values.append(score.values)
            trial.weights.append(score.weights)
            trial.seed_variances.append(score.seed_variance)
            trial.observed += _by_language(score, languages)
            trial.cosines += [] if score.cosines is None else [score.cosines]
            measures = dict(score.measures)
        else:
            measures = _neighbourhoods(own, untouched[part.test], languages)
        with contextlib.suppress(ValueError):  # Undefined for equal rows or a width of 1.
            measures["isotropy"] = rough_isoscore(own)
        trial.observed += [(name, value, len(part.test)) for name, value in measures.items()]


class _Fitter:
    """Fits the candidates of a job, doing once what they have in common."""

    def __init__(self, training: Training, head: Step) -> None:
        self._training, self._head, self._rows = training, head, FitRows(training.samples)

    @functools.cached_property
    def _after_head(self) -> tuple[Sides, Training]:
        sides = fit_sides(self._head, self._training)
        return sides, self._training.through(sides)

    def fit(self, candidate: Candidate) -> Sides:
        if candidate.shares_moments:
            return Sides.of(
                clone(candidate.stand_in or candidate.estimator)._fit_shared(self._rows)
            )
        if self._head is None:
            return fit_sides(candidate.estimator, self._training)
        sides, training = self._after_head
        rest = own_steps(candidate.estimator)[len(own_steps(self._head)) :]
        return sides.then(fit_sides(chain(rest), training))


def _by_language(score: Score, languages: Language) -> list[tuple[str, float, int]]:
    found = []
    for name in [] if languages is None else pd.unique(languages):
        rows = np.asarray(languages == name)
        with contextlib.suppress(ValueError):  # Too few of its rows in this part for a score.
            found.append((f"score_{name}", score.of_rows(rows), int(rows.sum())))
    return found


def _neighbourhoods(
    vectors: NDArray[Any], untouched: NDArray[Any], languages: Language
) -> dict[str, float]:
    """What can be said without labels."""
    if len(vectors) < 3:
        return {}
    rows = np.random.default_rng(0).permutation(len(vectors))[:NEIGHBOUR_ROWS]
    k = min(N_NEIGHBOURS, (len(rows) - 1) // 2)
    after, before = cosine_neighbours(vectors[rows], k), cosine_neighbours(untouched[rows], k)
    found = {"neighbours_kept": (after[:, :, None] == before[:, None, :]).any(axis=2).mean()}
    if languages is not None:
        own, chance = same_label_share(pd.factorize(languages[rows])[0], after)
        if own is not None and chance is not None and chance < 1:
            found["language_mixing"] = (1 - own) / (1 - chance)
    return found


def _one_line(text: str) -> str:
    return " ".join(text.split())
