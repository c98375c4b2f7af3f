"""Fit on English and correct Spanish, end to end with mBERT."""

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

import skiso
from skiso.datasets import load_sample
from tests.helpers import MBERT

ENGLISH, SPANISH = load_sample("en"), load_sample("es")


def published_method():
    return make_pipeline(
        skiso.TextEncoder(MBERT, output="tokens"),
        skiso.TokenPooler(skiso.ClusterNullifier(random_state=0)),
    )


def test_vectors_from_anywhere():
    encoder = make_pipeline(skiso.TextEncoder(MBERT, output="tokens"), skiso.TokenPooler())
    english, spanish = encoder.fit_transform(ENGLISH.texts), encoder.transform(SPANISH.texts)
    fixed = skiso.AllButTheTop().fit(english).transform(spanish)
    assert skiso.metrics.mean_cosine(fixed) < skiso.metrics.mean_cosine(spanish) - 0.1


def test_token_pipeline():
    pipe = published_method().fit(ENGLISH.texts)
    assert pipe.transform(SPANISH.texts).shape == (320, 768)
    assert 0.1 < skiso.STSScorer()(pipe, SPANISH.pairs, SPANISH.scores) < 1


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
    assert search.best_score_ > 0.1
