"""PerLanguage, LanguageEraser and MatchedWhitener."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from sklearn import config_context
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skiso import (
    AllButTheTop,
    LanguageEraser,
    MatchedWhitener,
    PerLanguage,
    RetrievalScorer,
    TextEncoder,
    TokenPooler,
    Whitener,
)
from skiso.datasets import load_sample
from tests.helpers import MBERT, cone

LANGUAGE = np.array(["es", "en", "tr"] * 200, dtype=object)
X = cone() + np.tile(3 * np.random.default_rng(1).normal(size=(3, 20)), (200, 1))
ALL = [PerLanguage(), LanguageEraser(), LanguageEraser(method="leace"), MatchedWhitener()]


@pytest.mark.parametrize("estimator", ALL, ids=repr)
class TestEach:
    def test_float32_frames_pickles_and_clones(self, estimator):
        frame = pd.DataFrame(X.astype(np.float32)).add_prefix("d")
        fitted = clone(estimator).set_output(transform="pandas")
        result = fitted.fit_transform(frame, language=pd.Series(LANGUAGE))
        assert result.dtypes.eq(np.float32).all()
        assert result.columns.tolist() == frame.columns.tolist()
        options = {"language": "es"} if isinstance(estimator, PerLanguage) else {}
        one_row = pickle.loads(pickle.dumps(fitted)).transform(frame[:1], **options)
        assert_allclose(one_row, result[:1], atol=1e-4)

    def test_global_pandas_output(self, estimator):
        with config_context(transform_output="pandas"):
            assert clone(estimator).fit_transform(X, language=LANGUAGE).shape == X.shape

    def test_labels_are_required_and_checked(self, estimator):
        with pytest.raises(ValueError, match=r"needs language=.*enable_metadata_routing"):
            clone(estimator).fit(X)
        with pytest.raises(ValueError, match="each of the 600 rows"):
            clone(estimator).fit(X, language=LANGUAGE[1:])


@pytest.mark.parametrize(
    "transformer",
    [
        None,
        Whitener(method="zca"),
        StandardScaler(),
        make_pipeline(AllButTheTop(), StandardScaler()),
    ],
)
def test_per_language_equals_separate_fits(transformer, small_blocks):
    result = PerLanguage(transformer).fit_transform(X, language=LANGUAGE)
    for name in "en", "es", "tr":
        own = X[name == LANGUAGE]
        expected = own - own.mean(axis=0) if transformer is None else transformer.fit_transform(own)
        assert_allclose(result[name == LANGUAGE], expected, atol=1e-9)


@pytest.mark.parametrize(
    "transformer",
    [Whitener(), PCA(3), make_pipeline(AllButTheTop(), PCA()), FunctionTransformer(np.fliplr)],
)
def test_a_change_of_basis_is_refused(transformer):
    with pytest.raises(ValueError, match=r"refuses.*basis"):
        PerLanguage(transformer).fit(X, language=LANGUAGE)


@pytest.mark.parametrize(
    ("language", "message"),
    [
        (None, "needs language="),
        (["es", None, "tr"], "row 1 is missing"),
        (["es", "en", np.nan], "row 2 is missing"),
        (["", "en", "tr"], "row 0 is missing"),
        (["es", "fr", "tr"], r"row 1 is 'fr', not one of \['en', 'es', 'tr'\]"),
    ],
)
def test_missing_and_unseen_labels(language, message):
    fitted = PerLanguage().fit(X, language=LANGUAGE)
    with pytest.raises(ValueError, match=f"{message}.*on_missing='nearest'"):
        fitted.transform(X[:3], language=language)
    expected = fitted.transform(X[:3], language=LANGUAGE[:3])
    result = fitted.set_params(on_missing="nearest").transform(X[:3], language=language)
    assert_allclose(result, expected)


def test_unlabelled_rows_join_the_nearest_language_in_fit():
    partly = np.where(np.arange(600) < 60, LANGUAGE, None)
    result = PerLanguage(on_missing="nearest").fit_transform(X, language=partly)
    assert_allclose(result, PerLanguage().fit_transform(X, language=LANGUAGE))


@pytest.mark.parametrize("copies", [1, 30])
def test_a_language_of_one_row_keeps_its_content(copies):
    data, language = np.vstack([X, *[X[:1] + 1] * copies]), [*LANGUAGE, *["sw"] * copies]
    with pytest.warns(UserWarning, match="{'sw': 1}"):
        result = PerLanguage().fit_transform(data, language=language)
    assert_allclose(result[-1], data[-1] - data.mean(axis=0))


class TestInsideTokenPooler:
    texts = [
        X[name == LANGUAGE][start : start + 10] for name in ("en", "es") for start in range(99)
    ]
    language = ["en"] * 99 + ["es"] * 99

    def test_a_label_covers_a_text_s_tokens(self):
        result = TokenPooler(PerLanguage()).fit_transform(self.texts, language=self.language)
        expected = self.texts[-1].mean(axis=0) - np.vstack(self.texts[99:]).mean(axis=0)
        assert_allclose(result[-1], expected)

    def test_one_long_text_is_one_row(self):
        texts, language = [*self.texts, X[LANGUAGE == "tr"]], [*self.language, "tr"]
        with pytest.warns(UserWarning, match="{'tr': 1}"):
            result = TokenPooler(PerLanguage()).fit_transform(texts, language=language)
        assert np.linalg.norm(result[-1]) > 1

    def test_a_text_has_one_nearest_language(self):
        pooler = TokenPooler(PerLanguage(on_missing="nearest"))
        pooler.fit(self.texts, language=self.language)
        mostly_spanish = [np.vstack([self.texts[-1], self.texts[0][:3]])]
        assert_allclose(pooler.transform(mostly_spanish), pooler.transform(mostly_spanish, "es"))

    def test_an_error_names_the_text(self):
        pooler = TokenPooler(PerLanguage()).fit(self.texts, language=self.language)
        with pytest.raises(ValueError, match="row 2 is 'fr'"):
            pooler.transform(self.texts[:3], language=["en", "en", "fr"])


@pytest.mark.parametrize("method", ["lsar", "leace"])
def test_eraser_equalizes_the_means_with_a_projection(method):
    eraser = LanguageEraser(method=method).fit(X, language=LANGUAGE)
    erased = eraser.transform(X)
    assert_allclose(pd.DataFrame(erased).groupby(LANGUAGE).mean(), 0, atol=1e-9)
    assert_allclose(eraser.transform(erased + eraser.mean_), erased, atol=1e-9)
    assert np.linalg.matrix_rank(erased) == 18


def test_leace_matches_the_paper_s_formula_and_moves_rows_least():
    centred = X - X.mean(axis=0)
    whitening = np.linalg.inv(linalg.sqrtm(centred.T @ centred))
    cross = whitening @ centred.T @ pd.get_dummies(LANGUAGE).to_numpy(float)
    removed = np.linalg.inv(whitening) @ cross @ np.linalg.pinv(cross, rcond=1e-8) @ whitening
    leace, lsar = (
        LanguageEraser(method=method).fit_transform(X, language=LANGUAGE)
        for method in ("leace", "lsar")
    )
    assert_allclose(leace, centred - centred @ removed.T, atol=1e-8)
    assert np.linalg.norm(leace - centred) < np.linalg.norm(lsar - centred)


def test_a_probe_finds_the_language_of_real_vectors_before_and_not_after():
    codes = ["en", "es", "tr", "ar"]
    texts = [text for code in codes for text in load_sample(code).texts[:80]]
    vectors = TokenPooler().fit_transform(TextEncoder(MBERT, output="tokens").transform(texts))
    language, train = np.repeat(codes, 80), np.arange(320) % 4 < 2

    def probe(X):
        fitted = LogisticRegression(max_iter=1000).fit(X[train], language[train])
        return fitted.score(X[~train], language[~train])

    eraser = LanguageEraser().fit(vectors[train], language=language[train])
    assert probe(vectors) > 0.95
    assert probe(eraser.transform(vectors)) < 0.35


def test_eraser_limits():
    assert LanguageEraser(1).fit(X, language=LANGUAGE).components_.shape == (1, 20)
    with pytest.raises(ValueError, match="at most 2"):
        LanguageEraser(3).fit(X, language=LANGUAGE)
    with pytest.raises(ValueError, match="two or more languages"):
        LanguageEraser().fit(X, language="en")
    with pytest.raises(ValueError, match="row 0 is missing"):
        LanguageEraser().fit(X, language=[None, *LANGUAGE[1:]])
    with pytest.warns(UserWarning, match="only 30 rows"):
        LanguageEraser(method="leace").fit(X[:30], language=LANGUAGE[:30])


@pytest.mark.parametrize(("mismatch", "language"), [(0.75, "en"), (0, LANGUAGE)])
def test_without_matches_the_matched_whitener_is_zca(mismatch, language):
    result = MatchedWhitener(mismatch).fit_transform(X, language=language)
    assert_allclose(result, Whitener(method="zca", regularization=1).fit_transform(X), atol=1e-9)


def test_it_learns_from_unpaired_rows_what_translation_does_not_keep():
    rng = np.random.default_rng(0)
    pairs = np.repeat(rng.normal(size=(900, 1, 30)), 2, axis=1)
    pairs[..., :10] = rng.normal(size=(900, 2, 10))
    pairs += 0.6 * rng.normal(size=pairs.shape)
    unpaired = np.vstack([pairs[:450, 0], rng.permutation(pairs[:450, 1])])
    scores = [
        RetrievalScorer()(whitener.fit(unpaired, language=["es"] * 450 + ["en"] * 450), pairs[450:])
        for whitener in (MatchedWhitener(mismatch, random_state=0) for mismatch in (0, 0.75))
    ]
    assert scores[1] > scores[0] + 0.05
