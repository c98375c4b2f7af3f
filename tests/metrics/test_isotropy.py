import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from skiso import Tokens
from skiso.metrics import (
    cosine_contributions,
    isoscore,
    mean_cosine,
    partition_isotropy,
    partition_uniformity,
)
from tests.helpers import cone

MEASURES = [mean_cosine, isoscore, partition_isotropy, partition_uniformity]


@pytest.mark.parametrize("seed", range(3))
def test_cosines_match_a_loop_over_pairs(seed, small_blocks):
    X = cone(150, 6, seed=seed, offset=0.3)
    X[7] = 0
    units = X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-300)
    first, second = np.triu_indices(150, k=1)
    expected = (units[first] * units[second]).mean(axis=0)
    assert_allclose(cosine_contributions(X), expected)
    assert_allclose(cosine_contributions(X, share=True), expected / expected.sum())
    assert mean_cosine(X) == pytest.approx(expected.sum())


def test_shares_of_a_zero_mean_cosine_are_refused():
    with pytest.raises(ValueError, match="undefined"):
        cosine_contributions(np.eye(3), share=True)


@pytest.mark.parametrize("both_signs", [True, False])
def test_partition_scores_match_the_formula(both_signs, small_blocks):
    X = cone(200, 6, offset=0.3)
    axes = np.linalg.svd(X, full_matrices=False)[2]
    axes = np.array([axis if axis.max() > -axis.min() else -axis for axis in axes])
    values = np.exp(X @ (np.vstack([axes, -axes]) if both_signs else axes).T).sum(axis=0)
    options = {"both_signs": both_signs}
    assert partition_isotropy(X, **options) == pytest.approx(values.min() / values.max())
    assert partition_uniformity(X, **options) == pytest.approx(values.mean() / values.std())


def test_partition_isotropy_ignores_signs_and_survives_overflow():
    X = cone(200, 6, offset=0, decay=0.1) * 400
    axes = np.linalg.svd(X, full_matrices=False)[2]
    logs = logsumexp(X @ np.vstack([axes, -axes]).T, axis=0)
    assert logs.max() > np.log(np.finfo(float).max)
    for flipped in X, -X:
        assert np.log(partition_isotropy(flipped)) == pytest.approx(logs.min() - logs.max())


@pytest.mark.parametrize("seed", range(3))
def test_isoscore_matches_the_published_steps(seed):
    X, width = cone(seed=seed), 20
    variances = np.linalg.eigvalsh(np.cov(X.T))
    variances *= np.sqrt(width) / np.linalg.norm(variances)
    defect = np.linalg.norm(variances - 1) / np.sqrt(2 * (width - np.sqrt(width)))
    used = (width - defect**2 * (width - np.sqrt(width))) ** 2 / width**2
    assert isoscore(X) == pytest.approx((width * used - 1) / (width - 1))


@pytest.mark.parametrize("measure", MEASURES)
def test_int8_and_tokens(measure):
    X = np.random.default_rng(0).integers(-20, 128, (90, 5)).astype(np.int8)
    expected = pytest.approx(measure(X.astype(float)), rel=1e-6, abs=0)
    assert measure(X) == expected
    assert measure(Tokens([X[:40], X[40:]])) == expected


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(
    ("X", "message"), [([[1.0, 2.0]], "at least 2"), ([[1, 2], [np.nan, 1]], "NaN in row 1")]
)
def test_bad_input(measure, X, message):
    with pytest.raises(ValueError, match=message):
        measure(X)


def test_identical_rows():
    X = np.full((9, 3), 0.1)
    assert mean_cosine(X) == pytest.approx(1)
    assert 0 < partition_isotropy(X) < 1
    with pytest.raises(ValueError, match="identical"):
        isoscore(X)
    with pytest.raises(ValueError, match="undefined"):
        partition_uniformity(0 * X)
