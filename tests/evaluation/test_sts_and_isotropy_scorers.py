import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline

from skiso import (
    AllButTheTop,
    IsotropyScorer,
    PairSimilarity,
    STSScorer,
    TextEncoder,
    Whitener,
    metrics,
)
from skiso.datasets import load_sample
from tests.helpers import MINILM, blobs, cone, cosine_matrix, graded_pairs

PAIRS, GOLD = graded_pairs()


@pytest.mark.parametrize("name", ["spearman", "pearson"])
def test_sts_through_any_wrapper(name):
    similarity = PairSimilarity(AllButTheTop(1)).fit(PAIRS)
    fitted = similarity.transformer_
    cosines = cosine_matrix(fitted.transform(PAIRS[:, 0]), fitted.transform(PAIRS[:, 1]))
    expected = getattr(stats, f"{name}r")(cosines.diagonal(), GOLD).statistic
    scorer = pickle.loads(pickle.dumps(STSScorer(name)))
    for estimator in fitted, similarity, FrozenEstimator(similarity), make_pipeline(similarity):
        assert scorer(estimator, PAIRS, GOLD) == pytest.approx(expected)
    assert scorer(None, PAIRS, GOLD) < expected - 0.2


@pytest.mark.parametrize(
    ("pairs", "gold", "message"),
    [
        (PAIRS, np.ones(200), "gold scores are constant"),
        (PAIRS[:, [0, 0]], GOLD, "cosines are constant"),
        (PAIRS[:1], GOLD[:1], "at least 2 pairs"),
        (PAIRS, None, "y is None"),
        (PAIRS, GOLD[:5], "200 pairs and 5 scores"),
    ],
)
def test_an_undefined_correlation_raises(pairs, gold, message):
    with pytest.raises(ValueError, match=message):
        STSScorer()(None, pairs, gold)


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("isoscore", metrics.isoscore),
        ("cosine", lambda X: 1 - metrics.mean_cosine(X)),
        ("partition", metrics.partition_isotropy),
        ("partition_uniformity", metrics.partition_uniformity),
    ],
)
def test_isotropy_of_vectors_and_pairs(name, measure):
    X = PAIRS.reshape(-1, 16)
    expected = pytest.approx(measure(AllButTheTop(1).fit_transform(X)))
    assert IsotropyScorer(name)(AllButTheTop(1).fit(X), X) == expected
    assert IsotropyScorer(name)(PairSimilarity(AllButTheTop(1)).fit(PAIRS), PAIRS) == expected


@pytest.mark.parametrize("final", [KMeans(3, random_state=0), LogisticRegression()])
def test_isotropy_is_measured_on_what_enters_a_predictor(final):
    X, y = blobs()
    assert IsotropyScorer()(make_pipeline(Whitener(), final).fit(X, y), X) == pytest.approx(1)
    assert IsotropyScorer()(final.fit(X, y), X) == metrics.isoscore(X)


def test_isotropy_of_texts(minilm_vectors, minilm_tokens):
    texts = load_sample().texts
    for output, vectors in ("sentence", minilm_vectors), ("tokens", minilm_tokens):
        score = IsotropyScorer()(TextEncoder(MINILM, output=output), texts)
        assert score == pytest.approx(metrics.isoscore(vectors))


def test_searches_in_parallel():
    search = GridSearchCV(
        PairSimilarity(),
        {"transformer": ["passthrough", AllButTheTop(1)]},
        scoring={"sts": STSScorer(), "isotropy": IsotropyScorer()},
        refit="sts",
        n_jobs=2,
        error_score="raise",
    ).fit(PAIRS, GOLD)
    assert search.best_index_ == 1
    assert STSScorer()(search, PAIRS, GOLD) == search.score(PAIRS, GOLD)
    folds = cross_validate(Whitener(), cone(), scoring=IsotropyScorer(), n_jobs=2)
    assert 0.7 < folds["test_score"].min() < 1


def test_a_weighted_search_says_that_scores_are_unweighted():
    scoring = {"isoscore": IsotropyScorer(), "cosine": IsotropyScorer("cosine")}
    search = GridSearchCV(Whitener(), {}, scoring=scoring, refit=False, error_score="raise")
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        search.fit(cone(), sample_weight=np.ones(600))


def test_misuse():
    with pytest.raises(ValueError, match="metric must be one of"):
        IsotropyScorer("iso")
    with pytest.raises(ValueError, match="correlation must be one of"):
        STSScorer("kendall")
    with pytest.raises(TypeError, match="first argument is a fitted estimator"):
        STSScorer()(PAIRS, GOLD)
    with pytest.raises(NotFittedError):
        STSScorer()(PairSimilarity(), PAIRS, GOLD)
