"""Does a gain that was learned from judgements carry over to queries unlike the judged ones?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skiso._core.links import Rows
from skiso._core.vectors import unit_rows
from skiso.cluster import SphericalKMeans
from skiso.selection._candidates import NO_CHANGE, Candidate
from skiso.selection._run import Run, Trial
from skiso.selection._splits import MIN_SCORED_ROWS, make_splits
from skiso.selection._statistics import paired_differences
from skiso.selection._verdict import effect, within
from skiso.selection._views import View

_N_SUBJECTS, _MIN_QUERIES = 12, 120
# A winner must still gain if this share of its future queries are on subjects that it never saw.
_NEW_SHARE = 0.75


def _on_new_subjects(
    run: Run, rival: Candidate, winner: Candidate, views: dict[str, View]
) -> "pd.Series | None":
    """The winner's difference from a rival, fitted on half the subjects and scored on the rest.

    A subject is a cluster of the queries, each taken together with its relevant documents.
    """
    data, rows = run.data, np.arange(run.data.n_rows)
    if len(np.unique(run.units[run.scored])) < _MIN_QUERIES:
        return None
    links, samples = data.links_of(rows), views["vectors"].samples
    queries, first = np.unique(links.query, return_index=True)
    beside = rows.copy()
    beside[queries] = links.document[first]
    points = sum(unit_rows(own - own.mean(axis=0)) for own in (samples[rows], samples[beside]))
    subject = SphericalKMeans(_N_SUBJECTS, n_init=1, random_state=run.task.seed).fit_predict(points)
    subject = subject[np.unique(run.units, return_index=True)[1]][run.units]
    half = np.argsort(np.argsort(np.bincount(subject)))[subject] % 2 == 0  # Of about equal sizes.
    folds = [(rows[half], rows[~half]), (rows[~half], rows[half])]
    if min(len(data.can_score(test)) for _, test in folds) < MIN_SCORED_ROWS:
        return None
    apart = replace(run, splits=make_splits(data, run.task, "held-out", None, folds, run.units))
    trials = apart.trials([rival, winner], views)
    if any(trial.failed for trial in trials.values()):
        return None
    return paired_differences(trials, run.units[apart.scored], None, run.task.seed).iloc[1]


def review(
    run: Run, name: str, tried: dict[str, Candidate], table: pd.DataFrame, views: dict[str, View]
) -> tuple[str | None, list[str]]:
    """A reason against a learned winner, or else a note on how it does on new subjects."""
    allowed = within(table, run.budget).index
    plain = [own for own in allowed if not tried[own].is_supervised]
    if not plain:
        return None, []
    rival = NO_CHANGE if NO_CHANGE in plain else plain[0]
    if (found := _on_new_subjects(run, tried[rival], tried[name], views)) is None:
        return None, []
    against = f" against the best without judgements, {rival!r}" * (rival != NO_CHANGE)
    gain = table["score"][name] - table["score"][rival]
    if found["high"] < 0 and _NEW_SHARE * found["difference"] + (1 - _NEW_SHARE) * gain < 0:
        return f"on subjects that it was not fitted on it {effect(found)}{against}", []
    return None, [
        "New subjects: the queries were clustered, and the winner fitted on half of the clusters. "
        f"On the other half it {effect(found)}{against}."
    ]


def on_shared_documents(run: Run, before: Trial, after: Trial) -> Iterator[str]:
    """A note on the gain for queries whose relevant documents were not judged in training."""
    is_apart = np.concatenate(
        [_apart(run, split.train, part.test) for split in run.splits for part in split.parts]
    )
    if is_apart.all():
        return
    shared = (
        f"New documents: {np.mean(~is_apart):.0%} of the scored queries share a relevant document "
        "with a training query"
    )
    units = run.units[run.scored][is_apart]
    if len(np.unique(units)) < MIN_SCORED_ROWS:
        yield f"{shared}, so the gain is not known for documents that were never judged."
        return
    weights = [np.concatenate(before.weights)[is_apart]]
    trials = {
        name: Trial(
            values=[np.concatenate(own.values)[is_apart]], weights=weights, seed_variances=[0]
        )
        for name, own in (("before", before), ("after", after))
    }
    gain = paired_differences(trials, units, None, run.task.seed).iloc[1]
    yield f"{shared}. On the {len(np.unique(units)):,} that do not, the winner {effect(gain)}."


def _apart(run: Run, train: Rows, test: Rows) -> NDArray[np.bool_]:
    links = run.data.links_of(test)
    shared = links.query[np.isin(links.document, run.data.links_of(train).document)]
    return ~np.isin(run.units[test], run.units[shared])
