import numpy as np
import pytest
from numpy.testing import assert_allclose

from skiso._core.moments import MAX_WIDTH, Moments, moments_by_label
from tests.helpers import cone


@pytest.mark.parametrize("seed", range(5))
def test_any_split_merges_to_numpy_s_weighted_moments(seed, small_blocks):
    rng = np.random.default_rng(seed)
    X, weights = cone(300, 7, seed=seed), rng.integers(0, 4, 300) * rng.uniform(size=300)
    merged = Moments.empty(7)
    for rows in np.split(rng.permutation(300), np.sort(rng.integers(0, 300, 6))):
        merged = merged.merge(Moments.of(X[rows], weights[rows]))
    assert merged.n_rows == np.count_nonzero(weights)
    assert_allclose(merged.mean, np.average(X, axis=0, weights=weights))
    assert_allclose(merged.covariance(), np.cov(X.T, aweights=weights, ddof=0), atol=1e-13)
    assert_allclose(merged.second_moment(), X.T * weights @ X / weights.sum())


def test_equal_rows_have_exactly_no_scatter(small_blocks):
    assert not Moments.of(np.full((333, 3), 0.1)).scatter.any()


def test_group_moments(small_blocks):
    X, groups = cone(400, 4), np.arange(400) % 3
    *filled, empty = moments_by_label(X, groups, 4)
    for group, moments in enumerate(filled):
        assert_allclose(moments.covariance(), np.cov(X[groups == group].T, ddof=0))
    assert empty.n_rows == 0


def test_width_limit():
    with pytest.raises(ValueError, match=f"limit is {MAX_WIDTH}.*transposed"):
        Moments.of(np.zeros((2, MAX_WIDTH + 1)))
