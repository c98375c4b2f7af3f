"""The standard errors behind compare's intervals, against resampling and simulation."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

from skiso.selection._run import Trial
from skiso.selection._statistics import paired_differences
from skiso.selection.tasks.clustering import ami, ami_values
from skiso.selection.tasks.duplicates import auc_values, average_precision_values
from skiso.selection.tasks.sts import spearman_values


def jackknife_error(statistic, *columns):
    n = len(columns[0])
    left_out = [statistic(*(np.delete(column, row) for column in columns)) for row in range(n)]
    return np.std(left_out) * np.sqrt(n - 1)


@pytest.mark.parametrize("noise", [0.3, 1, 10])
def test_spearman_s_error_matches_the_jackknife_with_ties(noise):
    rng = np.random.default_rng(0)
    gold = rng.integers(6, size=300).astype(float)
    x = gold + noise * rng.normal(size=300)
    values = spearman_values(x, gold)
    assert values.mean() == pytest.approx(stats.spearmanr(x, gold).statistic)
    expected = jackknife_error(lambda a, b: stats.spearmanr(a, b).statistic, x, gold)
    assert stats.sem(values) == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize("kept", [0.4, 0.85])
def test_ami_s_error_matches_the_jackknife(kept):
    rng = np.random.default_rng(0)
    classes = rng.choice(3, size=250, p=[0.6, 0.3, 0.1])
    found = np.where(rng.uniform(size=250) < kept, classes, rng.integers(3, size=250))
    values = ami_values(classes, found)
    assert values.mean() == pytest.approx(ami(classes, found))
    assert stats.sem(values) == pytest.approx(jackknife_error(ami, classes, found), rel=0.1)


def trials_of(values, seed_variance=0.0):
    weights = np.full(values.shape[1], 1 / values.shape[1])
    return {
        str(index): Trial(values=[row], weights=[weights], seed_variances=[seed_variance])
        for index, row in enumerate(values)
    }


def test_the_interval_is_a_paired_t_interval():
    values = np.random.default_rng(0).normal(size=(2, 40))
    row = paired_differences(trials_of(values), np.arange(40), None, 0).loc["1"]
    expected = stats.ttest_rel(values[1], values[0]).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(expected)

    copies = paired_differences(trials_of(values.repeat(5, 1)), np.arange(200) // 5, None, 0)
    assert copies.loc["1", "high"] == pytest.approx(row["high"])
    noisy = paired_differences(trials_of(values, seed_variance=0.1), np.arange(40), None, 0)
    assert noisy.loc["1", "high"] > row["high"] + 0.3


def test_among_twenty_equal_candidates_luck_wins_about_one_time_in_twenty():
    rng = np.random.default_rng(0)
    results = [
        paired_differences(trials_of(rng.normal(size=(21, 100))), np.arange(100), None, 0)
        for _ in range(200)
    ]
    assert 3 <= sum(result["clear"].any() for result in results) <= 17
    assert sum((result["low"] > 0).any() for result in results) > 25


def test_a_gain_that_does_not_beat_chance_is_not_clear():
    noise = np.random.default_rng(0).normal(size=100)
    trials = trials_of(noise - noise.mean() + np.array([[0], [0.22]]))  # 2.2 standard errors.
    chances = [None, (0, 1), (0.1, 1), (0, 2)]
    clear = [
        paired_differences(trials, np.arange(100), own, 0).loc["1", "clear"] for own in chances
    ]
    assert clear == [True, True, False, False]


def test_the_seed_noise_of_folds_averages_out():
    folds = {"values": [np.zeros(500)] * 4, "weights": [np.ones(500)] * 4}
    trials = {name: Trial(**folds, seed_variances=[0.02] * 4) for name in "ab"}
    high = paired_differences(trials, np.arange(2000), None, 0).loc["b", "high"]
    assert high == pytest.approx(1.96 * np.sqrt(2 * 0.02 / 4), rel=1e-3)


@pytest.mark.parametrize(
    ("measure", "reference"),
    [(auc_values, roc_auc_score), (average_precision_values, average_precision_score)],
)
def test_the_errors_of_duplicate_scores_match_the_jackknife_with_ties(measure, reference):
    rng = np.random.default_rng(0)
    matches = 1.0 * (rng.uniform(size=300) < 0.3)
    cosines = (1.5 * matches + rng.normal(size=300)).round(1)
    values = measure(cosines, matches)
    assert values.mean() == pytest.approx(reference(matches, cosines))
    assert stats.sem(values) == pytest.approx(
        jackknife_error(reference, matches, cosines), rel=0.05
    )


def test_candidates_that_were_dropped_for_their_scores_still_raise_the_bar():
    noise = np.random.default_rng(0).normal(size=100)
    trials = trials_of(np.array([0 * noise, noise - noise.mean() + 0.22]))
    dropped = {f"dropped {index}": Trial(failed=True, width=4) for index in range(20)}
    for trial in trials.values():
        trial.width = 4
    assert paired_differences(trials, np.arange(100), None, 0).loc["1", "clear"]
    assert not paired_differences(trials | dropped, np.arange(100), None, 0).loc["1", "clear"]
