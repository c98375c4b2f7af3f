"""Paired differences from no change, and whether the best of many is more than luck."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from skiso._core.links import Rows
from skiso.selection._candidates import NO_CHANGE
from skiso.selection._run import Run, Trial

FALSE_WINNER_RATE = 0.05

_N_DRAWS = 20_000
_ROUNDING = 1e-9


def results_table(trials: dict[str, Trial], run: Run) -> pd.DataFrame:
    """A row per candidate, best first."""
    table = pd.DataFrame([trial.measures() for trial in trials.values()], index=list(trials))
    last = ["isotropy", "width", "bytes", "seconds", "note"]
    first = sorted(table.columns.difference(last), key=lambda name: (name[:6] != "score_", name))
    table = table.reindex(columns=first + last).astype({"width": "Int64", "bytes": "Int64"})
    if run.data.is_labelled:
        chance = run.task.chance(run.data, run.scored)
        scores = paired_differences(trials, run.units[run.scored], chance, run.task.seed)
        scores = scores.reindex(table.index)
        table = scores.assign(clear=scores["clear"].eq(True)).join(table)
        table = table.sort_values("score", ascending=False, kind="stable")
    if run.budget.max_bytes is None:
        table = table.drop(columns="bytes")
    elif table["score"][NO_CHANGE] > 0:
        table.insert(5, "kept", table["score"] / table["score"][NO_CHANGE])
    return table.rename_axis("candidate")


def paired_differences(
    trials: dict[str, Trial], units: Rows, chance: tuple[float, float] | None, seed: int
) -> pd.DataFrame:
    """Each trial's score, its difference from the first, a 95% interval and whether it is clear.

    Failed trials get no row, but if they were dropped for their scores, they count as tried.
    ``units`` gives the independent unit of each scored row. A clear gain must also be
    clearly above ``chance``, where that is known.
    """
    n_tried = sum(trial.width is not None for trial in trials.values()) - 1
    trials = {name: trial for name, trial in trials.items() if not trial.failed}
    units = pd.factorize(units)[0]
    n_units = units.max() + 1
    if n_units < 2:
        raise ValueError("All scored rows are equal or in one group, so there is no interval.")
    values = np.array([np.concatenate(trial.values) for trial in trials.values()])
    parts = next(iter(trials.values())).weights  # They depend on the rows alone.
    weights = np.concatenate(parts) / sum(map(np.sum, parts))
    scores = values @ weights
    # Each unit's part in each score's error. Rows of one unit err together, so they are summed.
    errors = np.array([np.bincount(units, own) for own in weights * (values - scores[:, None])])
    errors *= np.sqrt(n_units / (n_units - 1))
    paired = errors[1:] - errors[0]
    shares = np.array([own.sum() for own in parts]) / sum(map(np.sum, parts))
    seed_variances = np.array([trial.seed_variances for trial in trials.values()]) @ shares**2
    covariance = paired @ paired.T + np.diag(seed_variances[1:]) + seed_variances[0]

    difference = scores - scores[0]
    deviation = np.sqrt([0, *covariance.diagonal()])
    critical = _critical_value(covariance, n_units - 1, seed)
    if n_tried >= len(trials):  # How the dropped ones vary with the rest is unknown: Bonferroni.
        critical = float(stats.t.ppf(1 - FALSE_WINNER_RATE / n_tried, n_units - 1))
    clear = difference > critical * deviation + _ROUNDING
    if chance is not None:
        level, inflation = chance
        clear &= scores - level > critical * np.sqrt(inflation * (errors**2).sum(axis=1))
    margin = stats.t.ppf(0.975, n_units - 1) * deviation
    columns = {
        "score": scores,
        "difference": difference,
        "low": difference - margin,
        "high": difference + margin,
        "clear": clear,
    }
    return pd.DataFrame(columns, index=list(trials))


def _critical_value(covariance: NDArray[Any], degrees: int, seed: int) -> float:
    """The t that the luckiest candidate passes 5% of the time if none is better.

    Simulating the maximum, unlike Bonferroni's bound, does not count near-copies twice.
    """
    deviation = np.sqrt(covariance.diagonal())
    varying = np.flatnonzero(deviation > _ROUNDING)
    if varying.size == 0:
        return float(stats.t.ppf(1 - FALSE_WINNER_RATE, degrees))
    correlation = (covariance / np.outer(*[np.maximum(deviation, _ROUNDING)] * 2))[varying][
        :, varying
    ]
    rng = np.random.default_rng(seed)
    draws = rng.multivariate_normal(
        np.zeros(len(varying)), correlation, _N_DRAWS, method="eigh", check_valid="ignore"
    )
    luckiest = draws.max(axis=1) / np.sqrt(rng.chisquare(degrees, _N_DRAWS) / degrees)
    return float(np.quantile(luckiest, 1 - FALSE_WINNER_RATE))
