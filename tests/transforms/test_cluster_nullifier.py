import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_argmin

from skiso import AllButTheTop, ClusterNullifier
from skiso.metrics import mean_cosine, partition_isotropy
from skiso.transforms import _cluster_nullifier
from tests.helpers import blobs, cone


@pytest.mark.parametrize("kmeans_rows", [10_000, 300])
def test_matches_a_pca_per_cluster_on_new_rows(kmeans_rows, monkeypatch):
    monkeypatch.setattr(_cluster_nullifier, "_KMEANS_ROWS", kmeans_rows)
    X, labels = blobs(400)
    fitted = ClusterNullifier(3, n_components=4, random_state=0).fit(X[::2])
    for label in range(3):
        pca = PCA(4, svd_solver="full").fit(X[::2][labels[::2] == label])
        new = X[1::2][labels[1::2] == label]
        expected = new - pca.inverse_transform(pca.transform(new))
        assert_allclose(fitted.transform(new), expected, atol=1e-9)
    assert fitted.cluster_centers_.shape == (3, 20)
    assert fitted.components_.shape == (3, 4, 20)


def test_one_weighted_cluster_is_all_but_the_top():
    X, weights = cone(), np.random.default_rng(0).uniform(size=600)
    result = ClusterNullifier(1, n_components=3).fit(X, sample_weight=weights).transform(X)
    assert_allclose(result, AllButTheTop(3).fit(X, sample_weight=weights).transform(X), atol=1e-9)


def test_rows_find_their_cluster_far_from_the_origin():
    X = cone(offset=3000, dtype=np.float32)
    fitted = ClusterNullifier(5, n_components=0, random_state=0).fit(X)
    centres = fitted.cluster_centers_
    nearest = pairwise_distances_argmin(X.astype(float), centres.astype(float))
    assert_allclose(fitted.transform(X), X - centres[nearest])


def test_real_tokens_become_isotropic(minilm_tokens):
    X = minilm_tokens.vectors
    corrected = ClusterNullifier(3, random_state=0).fit_transform(X)
    assert partition_isotropy(X) < 0.3 < 0.5 < partition_isotropy(corrected)
    assert mean_cosine(X) > 0.02 > 0.002 > abs(mean_cosine(corrected))


@pytest.mark.parametrize(("size", "n_removed"), [(2, 0), (5, 2), (13, 6)])
def test_a_small_cluster_keeps_some_signal(size, n_removed):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(200, 30)), 100 + rng.normal(size=(size, 30))])
    with pytest.warns(UserWarning, match=f"{n_removed} from a cluster of {size} rows"):
        fitted = ClusterNullifier(2, random_state=0).fit(X)
    assert np.linalg.norm(fitted.transform(X[200:]), axis=1).min() > 0.1
    assert sorted(fitted.components_.any(axis=2).sum(axis=1)) == [n_removed, 12]


@pytest.mark.parametrize("copies", [1, 20])
def test_a_cluster_of_one_distinct_row_is_merged(copies):
    X = np.vstack([blobs(100, 2)[0], np.full((copies, 20), 200.0)])
    with pytest.warns(UserWarning, match="1 of 3 clusters.*merged"):
        fitted = ClusterNullifier(3, n_components=0, random_state=0).fit(X)
    assert len(fitted.cluster_centers_) == 2
    assert np.linalg.norm(fitted.transform(X), axis=1).min() > 0.1


def test_as_many_components_as_columns():
    with pytest.warns(UserWarning, match="below the width, 8"):
        assert ClusterNullifier(2).fit_transform(cone(width=8)).std() > 0.01


def test_identical_rows():
    with pytest.raises(ValueError, match=r"50 sample.* identical"):
        ClusterNullifier().fit(np.full((50, 20), 0.1))
