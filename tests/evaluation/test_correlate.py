import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skiso import correlate

RUNS = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), columns=["a", "b", "mean_test_c"])


def test_matches_scipy():
    result = correlate(RUNS.to_dict("records"), ["a", "b"], "c")
    for name in "a", "b":
        x, y = RUNS[name], RUNS["mean_test_c"]
        expected = [*stats.pearsonr(x, y), *stats.spearmanr(x, y), 9]
        assert result.loc[name, "c"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        (RUNS[:2], "at least 3"),
        (RUNS.drop(columns="a"), r"no column 'a'.*\['b'"),
        (RUNS.assign(a=1), "'a' is constant"),
        (RUNS.assign(a=[1, 2, np.nan] * 3), "'a' has no finite number in row 2"),
    ],
)
def test_bad_tables(runs, message):
    with pytest.raises(ValueError, match=message):
        correlate(runs, "a", "b")
