import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from sklearn.decomposition import PCA

from skiso import Whitener
from tests.helpers import cone


def test_pca_matches_scikit_learn_up_to_the_divisor():
    X = cone()
    expected = PCA(6, whiten=True, svd_solver="full").fit_transform(X) * np.sqrt(600 / 599)
    assert_allclose(Whitener(6).fit_transform(X), expected, atol=1e-9)


@pytest.mark.parametrize("regularization", [0, 0.3])
def test_zca_is_the_inverse_square_root(regularization):
    X = cone()
    covariance = np.cov(X.T, ddof=0)
    covariance += regularization * np.trace(covariance) / 20 * np.eye(20)
    expected = (X - X.mean(axis=0)) @ np.linalg.inv(linalg.sqrtm(covariance))
    result = Whitener(method="zca", regularization=regularization).fit_transform(X)
    assert_allclose(result, expected, atol=1e-9)


def test_uncentred_is_a_truncated_svd():
    X = cone()
    expected = np.linalg.svd(X, full_matrices=False)[0][:, :4] * np.sqrt(600)
    assert_allclose(abs(Whitener(4, center=False).fit_transform(X)), abs(expected), atol=1e-8)


@pytest.mark.parametrize("method", ["pca", "zca"])
@pytest.mark.parametrize("regularization", [0, 2])
def test_inverse_transform(method, regularization):
    X = cone()
    whitener = Whitener(method=method, regularization=regularization).fit(X[:300])
    assert_allclose(whitener.inverse_transform(whitener.transform(X)), X)


def test_inverse_of_a_reduction_is_the_projection():
    X = cone()
    whitener, pca = Whitener(5).fit(X), PCA(5, svd_solver="full").fit(X)
    expected = pca.inverse_transform(pca.transform(X))
    assert_allclose(whitener.inverse_transform(whitener.transform(X)), expected)
    with pytest.raises(ValueError, match=r"width 20.*has 5"):
        whitener.inverse_transform(X)


def test_float32_far_from_the_origin():
    X = cone(5000, 64, dtype=np.float32, offset=30, decay=3)
    covariance = np.cov(Whitener().fit_transform(X).T, ddof=0)
    assert_allclose(covariance, np.eye(64), atol=1e-3)


def test_principal_axis_of_two_large_rows():
    X = np.array([[10001, 10000], [10000, 10001]], dtype=np.float32)
    axis = Whitener(1).fit(X).components_[0]
    assert_allclose(axis * np.sign(axis[0]), np.array([1, -1]) / np.sqrt(2), rtol=1e-6)


def test_fewer_rows_than_columns():
    X = cone(60, 40, dtype=np.float32, decay=0.5)
    with pytest.warns(UserWarning, match="40 directions from only 10 rows"):
        whitener = Whitener().fit(X[:10])
    result = whitener.transform(X[10:])
    assert whitener.rank_ == 9
    assert not result[:, 9:].any()
    assert 0 < abs(result).max() < 10
    assert Whitener(regularization=0.1).fit(X[:10]).transform(X[10:]).all()


def test_a_stream_that_ends_too_soon_warns_when_used():
    whitener = Whitener().partial_fit(cone(30))
    with pytest.warns(UserWarning, match="only 30 rows"):
        whitener.transform(cone(2))


@pytest.mark.parametrize("storage", [np.float32, np.float16])
def test_layernorm_s_null_direction_is_not_amplified(minilm_tokens, storage):
    X = minilm_tokens.vectors.astype(storage)
    whitener = Whitener().fit(X[:3000])
    result = whitener.transform(X[3000:])
    assert whitener.rank_ == np.linalg.matrix_rank(X - X.mean(axis=0, dtype=float), tol=0.1) < 384
    assert not result[:, -1].any()
    assert result.std(axis=0).max() < 3


@pytest.mark.parametrize("method", ["pca", "zca"])
def test_constant_column(method):
    X, new = cone(), cone()[:5]
    X[:, 4] = 0.1
    whitener = Whitener(method=method).fit(X)
    assert whitener.rank_ == 19
    assert_allclose(whitener.transform(new), whitener.transform(X[:5]), atol=1e-8)


@pytest.mark.parametrize("regularization", [0, 1])
def test_identical_rows(regularization):
    with pytest.raises(ValueError, match=r"50 sample.* identical"):
        Whitener(regularization=regularization).fit(np.full((50, 3), 0.1))


def test_only_zca_keeps_the_feature_names():
    X = cone(width=2)
    assert Whitener().fit(X).get_feature_names_out().tolist() == ["whitener0", "whitener1"]
    assert Whitener(method="zca").fit(X).get_feature_names_out(["a", "b"]).tolist() == ["a", "b"]
