import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize
from sklearn.utils import estimator_checks

from skiso import SphericalKMeans, TextEncoder
from skiso.datasets import fetch_ag_news, fetch_classic3
from tests.helpers import MINILM, blobs, cone, cosine_matrix, needs_data


@estimator_checks.parametrize_with_checks(
    [SphericalKMeans(2, n_init=2)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "KMeans fails it too"
        for kind in ("dense", "sparse")
    },
)
@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("seed", range(3))
def test_matches_a_naive_loop(form, seed, small_blocks):
    X, weights = cone(300, 6, offset=0.2, seed=seed), np.random.default_rng(0).uniform(size=300)
    centres = X[:4]
    for _ in range(100):
        labels = cosine_matrix(X, centres).argmax(axis=1)
        centres = normalize([weights[labels == k] @ normalize(X[labels == k]) for k in range(4)])
    distances = 1 - cosine_matrix(X, centres)

    fitted = SphericalKMeans(4, init=X[:4], tol=0).fit(form(X), sample_weight=weights)
    assert_array_equal(fitted.labels_, labels)
    assert_array_equal(fitted.predict(form(X)), labels)
    assert_allclose(fitted.cluster_centers_, centres)
    assert_allclose(fitted.transform(form(X)), distances)
    assert fitted.inertia_ == pytest.approx(weights @ distances.min(axis=1))
    assert fitted.score(form(X), sample_weight=weights) == pytest.approx(-fitted.inertia_)


def test_lengths_play_no_part_and_input_is_untouched():
    X, labels = blobs(n_classes=5)
    X = (X * np.logspace(-3, 3, len(X))[:, None]).astype(np.float32)
    for given in X, sparse.csr_array(X):
        before = given.copy()
        fitted = SphericalKMeans(5, random_state=0).fit(given)
        assert adjusted_rand_score(labels, fitted.labels_) == 1
        assert fitted.cluster_centers_.dtype == np.float32
        assert (given != before).sum() == 0


def test_more_starts_are_never_worse():
    X = cone(offset=0, decay=0.3)
    inertias = [SphericalKMeans(9, n_init=n, random_state=0).fit(X).inertia_ for n in (1, 4, 16)]
    assert inertias[0] >= inertias[1] >= inertias[2] < inertias[0]


def test_an_empty_cluster_is_refilled():
    X, labels = blobs()
    fitted = SphericalKMeans(3, init=X[[0, 0, 0]]).fit(X)
    assert len(set(fitted.labels_)) == 3
    assert adjusted_rand_score(labels, fitted.labels_) > 0.4


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_zero_rows_move_no_centre(form):
    X = blobs()[0]
    plain = SphericalKMeans(3, random_state=0).fit(X)
    padded = SphericalKMeans(3, random_state=0).fit(form(np.vstack([X, np.zeros((50, 20))])))
    assert_allclose(padded.cluster_centers_, plain.cluster_centers_)
    assert padded.inertia_ == pytest.approx(plain.inertia_ + 50)
    assert padded.transform(np.zeros((1, 20))).tolist() == [[1, 1, 1]]


def test_degenerate_directions():
    with pytest.warns(ConvergenceWarning, match="Only 2 of n_clusters=3"):
        fitted = SphericalKMeans(3, random_state=0).fit([[1, 0], [2, 0], [0, 1], [0, 3]])
    assert fitted.n_iter_ < 5
    opposite = SphericalKMeans(1).fit([[1, 0], [-1, 0]])
    assert np.linalg.norm(opposite.cluster_centers_) == 1


@pytest.mark.parametrize(
    ("estimator", "X", "message"),
    [
        (SphericalKMeans(2), [[1, 1], [0, 0], [0, 0]], "non-zero rows.*n_samples=1"),
        (SphericalKMeans(2, init="random"), np.eye(2), "init must be"),
        (SphericalKMeans(2, init=np.eye(3)), np.eye(2), r"shape \(2, 2\)"),
        (SphericalKMeans(2, n_init=0), np.eye(2), "n_init"),
        (SphericalKMeans(2), sparse.csr_array([[1, 0], [np.nan, 1]]), "NaN"),
    ],
)
def test_bad_input(estimator, X, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X)


@needs_data
def test_tf_idf_of_real_abstracts():
    data = fetch_classic3()
    X = TfidfVectorizer(stop_words="english").fit_transform(data.texts)
    labels = SphericalKMeans(3, random_state=0).fit_predict(X)
    assert adjusted_rand_score(data.labels, labels) > 0.9


@needs_data
@pytest.mark.filterwarnings("ignore:.*has no __module__ attribute:DeprecationWarning")
def test_objective_is_no_worse_than_faiss():
    import faiss

    X = TextEncoder(MINILM).transform([text[:150] for text in fetch_ag_news().texts[:800]])
    peer = faiss.Kmeans(384, 4, spherical=True, nredo=10, seed=0)
    peer.train(X)
    peer_inertia = (1 - (X @ peer.centroids.T).max(axis=1)).sum()
    assert SphericalKMeans(4, random_state=0).fit(X).inertia_ <= peer_inertia * (1 + 1e-5)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_weights_scale_changes_only_the_inertia(scale):
    X = np.random.default_rng(0).normal(size=(100, 5))
    plain, scaled = (
        SphericalKMeans(3, random_state=0).fit(X, sample_weight=own) for own in (1, scale)
    )
    assert plain.labels_.tolist() == scaled.labels_.tolist()
    assert scaled.inertia_ / scale == pytest.approx(plain.inertia_)
