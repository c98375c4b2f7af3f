"""Score vectors on a task, and work out how much each row moves that score.

Every score here is, to first order, the mean of one value per row: the score plus the row's
influence. Those values give paired standard errors without resampling.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_mutual_info_score

from skiso._core.pairs import paired_cosines
from skiso.evaluation._correlation import correlate_with_gold
from skiso.evaluation._ranking import METRICS as RETRIEVAL_METRICS
from skiso.evaluation._ranking import query_scores
from skiso.evaluation._selection.splits import Part, Rows
from skiso.evaluation._selection.table import Table

Floats = NDArray[np.float64]

# The first of each is the default.
METRICS = {
    "sts": ("spearman",),
    "retrieval": ("map", *(name for name in RETRIEVAL_METRICS if name != "map")),
    "clustering": ("ami",),
    "classification": ("balanced_accuracy",),
}
KMEANS_STARTS = 5


class Setting(NamedTuple):
    table: Table
    task: str
    metric: str
    scored: Rows  # The scored rows of all parts, in order.
    seeds: list[int]  # One per k-means run on a part.


class Outcome(NamedTuple):
    """A part's result. Its score is the mean of ``values``, weighted by ``weights``."""

    values: Floats
    weights: Floats
    rescore: Callable[[NDArray[np.bool_]], float]  # The score of some rows; ValueError if none.
    seed_variance: float = 0.0
    clusters: list[NDArray[Any]] | None = None


def score_part(setting: Setting, part: Part, vectors_of: Callable[[Rows], Any]) -> Outcome:
    scorers = {
        "sts": _sts,
        "retrieval": _retrieval,
        "clustering": _clustering,
        "classification": _classification,
    }
    return scorers[setting.task](setting, part, vectors_of)


def _sts(setting: Setting, part: Part, vectors_of: Callable[[Rows], Any]) -> Outcome:
    cosines, gold = paired_cosines(*np.split(vectors_of(part.test), 2)), _labels(setting)[part.test]
    return Outcome(
        spearman_values(cosines, gold),
        np.ones(len(gold)),
        lambda rows: correlate_with_gold(cosines[rows], gold[rows], "spearman"),
    )


def spearman_values(x: Floats, y: Floats) -> Floats:
    """Spearman's correlation plus each row's influence on it."""
    rho = correlate_with_gold(x, y, "spearman")
    u, v = (stats.rankdata(values) / len(values) for values in (x, y))
    su, sv = stats.zscore(u), stats.zscore(v)
    # Pearson's influence on the ranks, and a row's push on the ranks of the rows above it.
    influence = su * sv - rho * (su**2 + sv**2) / 2
    influence += _sum_above(x, (sv - rho * su) / u.std()) + _sum_above(y, (su - rho * sv) / v.std())
    return rho + influence - influence.mean()


def _sum_above(keys: Floats, values: Floats) -> Floats:
    """For each row, the sum of ``values / n`` over rows with a greater key; ties count half."""
    level = np.unique(keys, return_inverse=True)[1]
    sums = np.bincount(level, values) / len(keys)
    return (sums.sum() - np.cumsum(sums) + sums / 2)[level]


def _retrieval(setting: Setting, part: Part, vectors_of: Callable[[Rows], Any]) -> Outcome:
    table = setting.table
    links, distinct = [], []
    identities = np.split(table.identity[table.samples_of(part.test)], 2)
    for identity, vectors in zip(identities, np.split(vectors_of(part.test), 2), strict=True):
        _, first, codes = np.unique(identity, return_index=True, return_inverse=True)
        links.append(codes)
        distinct.append(vectors[first])
    scores = query_scores(distinct[0], distinct[1], np.column_stack(links), metric=setting.metric)
    values, weights = scores[links[0]], 1 / np.bincount(links[0])[links[0]]
    return Outcome(
        values, weights, lambda rows: float(np.average(values[rows], weights=weights[rows]))
    )


def _classification(setting: Setting, part: Part, vectors_of: Callable[[Rows], Any]) -> Outcome:
    y = _labels(setting)
    probe = LogisticRegression(class_weight="balanced", max_iter=1000)
    predicted = probe.fit(vectors_of(part.train), y[part.train]).predict(vectors_of(part.test))
    truth = y[part.test]
    correct = (predicted == truth).astype(np.float64)

    # Classes are balanced over all parts together, since a part may lack one.
    weights = 1 / np.bincount(y[setting.scored])[truth]
    return Outcome(
        correct,
        weights,
        lambda rows: float(pd.Series(correct[rows]).groupby(truth[rows]).mean().mean()),
    )


def _clustering(setting: Setting, part: Part, vectors_of: Callable[[Rows], Any]) -> Outcome:
    y = _labels(setting)
    train, test, truth = vectors_of(part.train), vectors_of(part.test), y[part.test]
    runs = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Collapsed vectors just score 0.
        for seed in setting.seeds:
            kmeans = KMeans(len(np.unique(y[part.train])), n_init=KMEANS_STARTS, random_state=seed)
            runs.append(kmeans.fit(train).predict(test))
    values = np.array([ami_values(truth, found) for found in runs])
    return Outcome(
        values.mean(axis=0),
        np.ones(len(truth)),
        lambda rows: float(np.mean([ami(truth[rows], found[rows]) for found in runs])),
        seed_variance=float(values.mean(axis=1).var(ddof=1)),
        clusters=runs,
    )


def ami(classes: NDArray[Any], found: NDArray[Any]) -> float:
    """NMI corrected for chance. On a fold's few rows, NMI itself rewards any even split."""
    if len(pd.unique(classes)) < 2:
        raise ValueError("The scored rows have only one class.")
    if len(np.unique(found)) < 2:
        return 0.0
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        return float(adjusted_mutual_info_score(classes, found, average_method="geometric"))


def ami_values(classes: NDArray[np.intp], found: NDArray[np.intp]) -> Floats:
    """The adjusted mutual information plus each row's influence on it."""
    score = ami(classes, found)
    # A row's surprise, -log p, under each labelling and under both: their means are entropies.
    a, b, joint = (
        -np.log(np.bincount(codes)[codes] / len(codes))
        for codes in (classes, found, classes * (found.max() + 1) + found)
    )
    information, normalizer = a + b - joint, np.sqrt(a.mean() * b.mean())
    gap = normalizer - information.mean()
    if gap < 1e-12:  # One cluster, or a perfect match.
        return np.full(len(classes), score)
    # With E for chance, score = (I - E) / (N - E), and so N - E = gap / (1 - score).
    influence = information - score * normalizer * (a / a.mean() + b / b.mean()) / 2
    influence *= (1 - score) / gap
    return score + influence - influence.mean()


def _labels(setting: Setting) -> NDArray[Any]:
    assert setting.table.y is not None
    return setting.table.y
