"""Paired differences from no change, and whether the best of many is more than luck."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from skiso.evaluation._selection.trial import Trial

FALSE_WINNER_RATE = 0.05

_N_DRAWS = 20_000
_ROUNDING = 1e-9


class Chance(NamedTuple):
    """The score of vectors that carry no signal, and how much more such a score varies."""

    score: float
    inflation: float = 1.0


def paired_differences(
    trials: dict[str, Trial], units: NDArray[np.intp], chance: Chance | None, seed: int
) -> pd.DataFrame:
    """Each trial's score, its difference from the first, a 95% interval and whether it is clear.

    ``units`` gives the independent unit of each scored row. A clear gain must also be
    clearly above ``chance``, where that is known.
    """
    units = pd.factorize(units)[0]
    n_units = units.max() + 1
    if n_units < 2:
        raise ValueError("All scored rows are equal or in one group, so there is no interval.")
    scores = np.array([trial.weights @ trial.values for trial in trials.values()])
    # Each unit's part in each score's error. Rows of one unit err together, so they are summed.
    errors = np.sqrt(n_units / (n_units - 1)) * np.array(
        [
            np.bincount(units, trial.weights * (trial.values - score))
            for trial, score in zip(trials.values(), scores, strict=True)
        ]
    )
    paired = errors[1:] - errors[0]
    seed_variances = np.array([trial.seed_variance for trial in trials.values()])
    covariance = paired @ paired.T + np.diag(seed_variances[1:]) + seed_variances[0]

    difference = scores - scores[0]
    deviation = np.sqrt([0, *covariance.diagonal()])
    critical = _critical_value(covariance, n_units - 1, seed)
    clear = difference > critical * deviation + _ROUNDING
    if chance is not None:
        clear &= scores - chance.score > critical * np.sqrt(chance.inflation * (errors**2).sum(1))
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
