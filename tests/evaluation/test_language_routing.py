"""``language`` reaches every step and scorer that needs it, or its absence is reported."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline, make_union

import skiso
from skiso import LanguageEraser, PairSimilarity, PerLanguage, STSScorer, TokenPooler
from tests.helpers import blobs, graded_pairs

CLEAN, GOLD = graded_pairs(nuisance=0)
LANGUAGE = np.random.default_rng(0).choice(["en", "es"], size=(200, 2)).astype(object)
PAIRS = CLEAN + 5 * np.where(LANGUAGE == "en", 1, -1)[..., None]
FOLDS = KFold(3, shuffle=True, random_state=0)
SCORING = {
    "sts": STSScorer(),
    "retrieval": skiso.RetrievalScorer("map"),
    "isotropy": skiso.IsotropyScorer(),
}


@pytest.mark.parametrize(
    "transformer",
    [
        PerLanguage(),
        LanguageEraser(),
        make_pipeline(PerLanguage(), "passthrough", PCA(16)),
        make_union(PerLanguage(), LanguageEraser()),
        make_pipeline(
            FrozenEstimator(PerLanguage().fit(PAIRS.reshape(-1, 16), language=LANGUAGE.ravel())),
            PCA(16),
        ),
    ],
    ids=["centre", "erase", "pipeline", "union", "frozen"],
)
def test_direct_calls_need_no_global_setting(transformer):
    fitted = PairSimilarity(transformer).fit(PAIRS, language=LANGUAGE)
    assert PairSimilarity().fit(PAIRS).score(PAIRS, GOLD) < 0.5
    assert fitted.score(PAIRS, GOLD, language=LANGUAGE) > 0.75
    assert STSScorer()(fitted.transformer_, PAIRS, GOLD, language=LANGUAGE) > 0.75


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("en", ["en", "en"]),
        (("es", "en"), ["es", "en"]),
        (["es"] * 200, ["es"] * 2),
        (pd.Series([("es", "en")] * 200), ["es", "en"]),
    ],
)
def test_short_forms(short, full):
    fitted = PairSimilarity(PerLanguage()).fit(PAIRS, language=LANGUAGE)
    assert_allclose(fitted.predict(PAIRS, short), fitted.predict(PAIRS, [full] * 200))


def test_labels_of_the_wrong_shape():
    with pytest.raises(ValueError, match=r"\(200,\) or \(200, 2\), got shape \(2,\)"):
        PairSimilarity(PerLanguage()).fit(PAIRS, language=["es", "en"])


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_cross_validate_equals_a_loop(routing, n_jobs):
    options = {"cv": FOLDS, "params": {"language": LANGUAGE}, "n_jobs": n_jobs}
    estimator = PairSimilarity(make_pipeline(PerLanguage(), PCA(8)))
    scores = cross_validate(estimator, PAIRS, GOLD, scoring=SCORING, error_score="raise", **options)
    own = cross_validate(estimator, PAIRS, GOLD, error_score="raise", **options)
    assert_allclose(own["test_score"], scores["test_sts"])
    for fold, (train, test) in enumerate(FOLDS.split(PAIRS)):
        estimator.fit(PAIRS[train], language=LANGUAGE[train])
        for name, scorer in SCORING.items():
            expected = scorer(estimator, PAIRS[test], GOLD[test], language=LANGUAGE[test])
            assert scores[f"test_{name}"][fold] == pytest.approx(expected)


def test_a_search_mixes_candidates_that_take_it_and_others(routing):
    search = GridSearchCV(
        PairSimilarity(),
        {"transformer": ["passthrough", skiso.AllButTheTop(0), PerLanguage()]},
        scoring=SCORING,
        refit="sts",
        cv=FOLDS,
        error_score="raise",
    ).fit(PAIRS, GOLD, language=LANGUAGE)
    assert search.best_index_ == 2
    assert search.score(PAIRS, GOLD, language=LANGUAGE) > 0.75


def test_pipelines_of_tokens_and_clusterers(routing):
    X, y = blobs(spread=2)
    language = np.array(["en", "es"] * 90)
    tokens = skiso.Tokens((X + 30 * (language == "en")[:, None])[:, None])
    pipe = make_pipeline(TokenPooler(PerLanguage()), KMeans(3, n_init=5, random_state=0))
    scores = cross_validate(
        pipe,
        tokens,
        y,
        cv=FOLDS,
        scoring={"nmi": skiso.NMIScorer(), "ari": skiso.ARIScorer(), "iso": SCORING["isotropy"]},
        params={"language": language},
        error_score="raise",
    )
    assert min(scores["test_nmi"].min(), scores["test_ari"].min()) > 0.95
    assert len(set(pipe.fit(tokens, language=language).predict(tokens, language=language))) == 3


@pytest.mark.parametrize("scoring", [None, STSScorer()])
def test_with_routing_off_the_loss_is_reported(scoring):
    def run(transformer):
        options = {"scoring": scoring, "params": {"language": LANGUAGE}, "error_score": "raise"}
        cross_validate(PairSimilarity(transformer), PAIRS, GOLD, **options)

    with pytest.raises(ValueError, match="enable_metadata_routing"):
        run(PerLanguage())
    with pytest.warns(UserWarning, match="language is guessed.*enable_metadata_routing"):
        run(make_pipeline(PerLanguage(on_missing="nearest"), PCA(8)))
