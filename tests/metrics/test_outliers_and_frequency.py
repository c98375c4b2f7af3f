import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skiso import OutlierDimensionRemover, TextEncoder, Tokens
from skiso.datasets import load_sample
from skiso.metrics import frequency_bias, outlier_dimensions
from tests.helpers import MINILM

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("threshold", [0.5, 1, 3])
def test_outliers_match_the_definition(threshold, small_blocks):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 60)) + 7 + rng.normal(size=60) + 9 * (np.arange(60) == 4)
    expected = np.flatnonzero(abs(X.mean(axis=0) - X.mean()) > threshold * X.std())
    assert expected.size
    assert_array_equal(outlier_dimensions(X, threshold=threshold), expected)
    removed = OutlierDimensionRemover(threshold).fit(X).transform(X[:5])
    assert_array_equal(removed, X[:5] * ~np.isin(np.arange(60), expected))


def test_the_deviation_is_of_all_entries_not_of_the_mean_vector():
    X = np.random.default_rng(0).normal(size=(2000, 60))
    X[:, 3] += 1
    means = X.mean(axis=0)
    assert means[3] > means.mean() + 3 * means.std()
    assert outlier_dimensions(X).size == 0
    assert outlier_dimensions(np.full((50, 7), 0.1)).size == 0


def vocabulary(signal):
    """150 words, 8 occurrences each, whose first dimension carries log frequency."""
    rng = np.random.default_rng(0)
    types, logs = rng.normal(size=(150, 200)), rng.normal(size=150)
    types[:, :20] += signal * logs[:, None]
    ids = np.repeat(np.arange(150), 8)
    return types[ids] + 0.1 * rng.normal(size=(1200, 200)), [f"w{i}" for i in ids], 10 ** logs[ids]


def test_frequency_bias_finds_a_direction_but_does_not_memorize_words():
    X, words, frequencies = vocabulary(signal=2)
    assert frequency_bias(X, frequencies, words=words) > 0.9
    X, words, frequencies = vocabulary(signal=0)
    assert frequency_bias(X, frequencies, words=words) < 0.05
    assert frequency_bias(X, frequencies) < 0.05


def test_frequencies_as_a_mapping_or_series():
    X, words, frequencies = vocabulary(signal=1)
    table = dict(zip(words, frequencies, strict=True))
    expected = frequency_bias(X, frequencies, words=words)
    assert frequency_bias(Tokens([X], [words]), table) == expected
    assert frequency_bias(X, pd.Series(table), words=words) == expected


def test_real_words_reveal_their_frequency():
    words = TextEncoder(MINILM, output="words").transform(load_sample().texts)
    shuffled = RNG.permutation(words.vectors)
    assert frequency_bias(words, "en") > 0.4
    assert frequency_bias(shuffled, "en", words=words.words) < 0.05


@pytest.mark.parametrize(
    ("frequencies", "words", "message"),
    [
        ("en", None, "needs the words"),
        ("su", list("abcdef"), "no list for 'su'"),
        ("en", ["em", "##bed", *"abcd"], "sub-word token"),
        ({"a": 1}, list("abcdef"), "no entry for 'b', the word in row 1"),
        ([1, 2, 0, 4, 5, 6], None, "positive, got 0.0 in row 2"),
        ([1, 2], None, "6 vectors and frequencies"),
        ([1] * 6, list("abcdef"), "same frequency"),
        ("en", list("aaabbb"), "distinct words, got 2"),
    ],
)
def test_bad_frequencies(frequencies, words, message):
    with pytest.raises(ValueError, match=message):
        frequency_bias(np.eye(6), frequencies, words=words)


def test_frequency_bias_is_scikit_learn_s_ridge_regression(small_blocks):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 8)) * np.arange(8) + 5
    target = X[:, 1] + rng.normal(size=300)
    folds = GroupKFold(5, shuffle=True, random_state=0).split(X, groups=np.arange(300))
    predicted = cross_val_predict(make_pipeline(StandardScaler(), Ridge(8)), X, target, cv=folds)
    assert frequency_bias(X, 10**target) == pytest.approx(r2_score(target, predicted))
