import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline

import skiso
from skiso import ARIScorer, NMIScorer, SphericalKMeans, Whitener
from skiso.datasets import load_sample
from tests.helpers import blobs

X, Y = blobs(spread=0.5)
NAMES = np.array(["art", "food", "sport"])[Y]


@pytest.mark.parametrize(
    ("clusterer", "reference"),
    [
        ("kmeans", KMeans(3, n_init=10, random_state=0)),
        ("spherical", SphericalKMeans(3, random_state=0)),
        (AgglomerativeClustering(), AgglomerativeClustering(3)),
        (GaussianMixture(), GaussianMixture(3, n_init=10, random_state=0)),
        (AgglomerativeClustering(None, distance_threshold=8),) * 2,
    ],
    ids=str,
)
def test_matches_clustering_by_hand(clusterer, reference):
    whitener = Whitener(5).fit(X)
    found = reference.fit_predict(whitener.transform(X))
    scorer = pickle.loads(pickle.dumps(NMIScorer(clusterer)))
    expected = normalized_mutual_info_score(Y, found, average_method="geometric")
    assert scorer(whitener, X, NAMES) == pytest.approx(expected)
    assert ARIScorer(clusterer)(whitener, X, NAMES) == pytest.approx(adjusted_rand_score(Y, found))


@pytest.mark.parametrize("final", [KMeans(7, random_state=0), DBSCAN(0.7)])
def test_a_final_clusterer_gives_the_labels(final):
    pipe = make_pipeline(Whitener(3), final)
    expected = normalized_mutual_info_score(Y, pipe.fit_predict(X))
    assert NMIScorer(average_method="arithmetic")(pipe, X, Y) == pytest.approx(expected)
    assert NMIScorer()(pipe, X, Y) != pytest.approx(expected)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "y is None"),
        (Y[1:], "180 rows and labels of shape"),
        (["a"] * 180, "only one class"),
        ([*NAMES[1:], None], "row 179 is missing"),
        (X[:, 0], "continuous"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        NMIScorer()(None, X, y)


def test_bad_clusterer():
    for clusterer in "dbscan", KMeans, Whitener():
        with pytest.raises(ValueError, match="clusterer must be"):
            ARIScorer(clusterer)


def test_one_search_swaps_every_correction(minilm_vectors):
    corrections = [
        "passthrough",
        Whitener(10),
        skiso.AllButTheTop(),
        skiso.ClusterNullifier(4, n_components=4, random_state=0),
        skiso.UMAPReducer(random_state=0),
    ]
    search = GridSearchCV(
        Pipeline([("correct", "passthrough")]),
        {"correct": corrections},
        scoring={"nmi": NMIScorer(), "ari": ARIScorer(), "isotropy": skiso.IsotropyScorer()},
        refit="nmi",
        cv=StratifiedKFold(2, shuffle=True, random_state=0),
        error_score="raise",
    ).fit(minilm_vectors, np.repeat(load_sample().topics, 2))
    scores = pd.DataFrame(search.cv_results_).filter(like="mean_test")
    assert scores.shape == (5, 3)
    assert scores.notna().all(axis=None)
    assert scores["mean_test_isotropy"].idxmax() == 1
    # On sentence vectors, the clusters that ClusterNullifier removes are the topics.
    assert scores["mean_test_nmi"].idxmin() == 3
    assert skiso.correlate(search, "isotropy", ["nmi", "ari"])["n"].tolist() == [5, 5]
