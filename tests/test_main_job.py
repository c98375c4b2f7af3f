"""Fit on English and correct Spanish, end to end with mBERT."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

import skiso
from skiso.datasets import load_sample
from tests.helpers import MBERT, cosine_matrix

ENGLISH, SPANISH = load_sample("en"), load_sample("es")


def published_method():
    return make_pipeline(
        skiso.TextEncoder(MBERT, output="tokens"),
        skiso.TokenPooler(skiso.ClusterNullifier(random_state=0)),
    )


def by_hand():
    """The published method with scikit-learn's k-means and PCA, and SciPy's correlation."""
    encoder = skiso.TextEncoder(MBERT, output="tokens")
    english, spanish = encoder.transform(ENGLISH.texts).vectors, encoder.transform(SPANISH.texts)
    kmeans = KMeans(7, n_init=1, random_state=0).fit(english)
    tokens, labels = spanish.vectors.copy(), kmeans.predict(spanish.vectors)
    for label in np.unique(labels):
        pca = PCA(12, svd_solver="full").fit(english[kmeans.labels_ == label])
        own = tokens[labels == label]
        tokens[labels == label] = own - pca.inverse_transform(pca.transform(own))
    means = np.array([own.mean(axis=0) for own in np.split(tokens, spanish.lengths.cumsum()[:-1])])
    cosines = cosine_matrix(means[::2], means[1::2]).diagonal()
    return stats.spearmanr(cosines, SPANISH.scores).statistic


def test_vectors_from_anywhere():
    encoder = make_pipeline(skiso.TextEncoder(MBERT, output="tokens"), skiso.TokenPooler())
    english, spanish = encoder.fit_transform(ENGLISH.texts), encoder.transform(SPANISH.texts)
    fixed = skiso.AllButTheTop().fit(english).transform(spanish)
    assert skiso.metrics.mean_cosine(fixed) < skiso.metrics.mean_cosine(spanish) - 0.1


def test_token_pipeline():
    pipe = published_method().fit(ENGLISH.texts)
    assert pipe.transform(SPANISH.texts).shape == (320, 768)
    score = skiso.STSScorer()(pipe, SPANISH.pairs, SPANISH.scores)
    assert score == pytest.approx(by_hand(), abs=0.005)


def test_search_on_pairs():
    search = GridSearchCV(
        skiso.PairSimilarity(published_method()),
        {"transformer__tokenpooler__transformer__n_components": [4, 12]},
        scoring={"sts": skiso.STSScorer(), "isotropy": skiso.IsotropyScorer()},
        refit="sts",
        cv=KFold(2, shuffle=True, random_state=0),
        error_score="raise",
    ).fit(ENGLISH.pairs, ENGLISH.scores)
    assert np.ptp(search.cv_results_["mean_test_isotropy"]) > 0
    best, texts = search.best_estimator_, ENGLISH.texts[:3]
    assert np.array_equal(best.transform(texts), best.transformer_.transform(texts))
    scores = []
    for train, test in search.cv.split(ENGLISH.pairs):
        pipe = clone(search.best_estimator_.transformer).fit(ENGLISH.pairs[train].T.ravel())
        cosines = cosine_matrix(*map(pipe.transform, ENGLISH.pairs[test].T)).diagonal()
        scores.append(stats.spearmanr(cosines, ENGLISH.scores[test]).statistic)
    assert search.best_score_ == pytest.approx(np.mean(scores), abs=1e-3)
