import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator

from skiso import AllButTheTop, TokenPooler, Tokens, Whitener
from tests.helpers import cone

VECTORS = cone(100, 6, dtype=np.float32)
ARRAYS = np.split(VECTORS, [0, 1, 30, 30, 45, 100])


@pytest.mark.parametrize("pooling", ["mean", "max"])
@pytest.mark.parametrize("form", [list, Tokens])
def test_corrects_then_pools(pooling, form, monkeypatch):
    monkeypatch.setattr("skiso._core.tokens.BATCH_VALUES", 120)
    whitener = Whitener(4).fit(VECTORS)
    pool = getattr(np, pooling)
    expected = [pool(whitener.transform(a), axis=0) if len(a) else np.zeros(4) for a in ARRAYS]
    result = TokenPooler(Whitener(4), pooling=pooling).fit_transform(form(ARRAYS))
    assert result.dtype == np.float32
    assert_allclose(result, expected, atol=1e-5)


def test_texts_without_tokens_alone():
    pooler = TokenPooler(Whitener(4)).fit(ARRAYS)
    assert pooler.transform(ARRAYS[:1]).tolist() == [[0] * 4]
    with pytest.raises(ValueError, match="no tokens"):
        pooler.fit(ARRAYS[:1])


def test_clone_pickle_and_set_params():
    template = TokenPooler(Whitener(4))
    fitted = clone(template).set_params(transformer__n_components=2).fit(ARRAYS)
    assert template.transformer.n_components == 4
    assert not hasattr(fitted.transformer, "mean_")
    assert fitted.transform(ARRAYS).shape == (7, 2)
    assert_allclose(pickle.loads(pickle.dumps(fitted)).transform(ARRAYS), fitted.transform(ARRAYS))


def test_a_frozen_transformer_is_not_refitted():
    frozen = FrozenEstimator(AllButTheTop(0).fit(np.ones((2, 6)) * [[0], [2]] + np.eye(2, 6)))
    result = TokenPooler(frozen).fit_transform(ARRAYS[1:2])
    assert_allclose(result, ARRAYS[1] - frozen.mean_, rtol=1e-6)


def test_global_pandas_output():
    with config_context(transform_output="pandas"):
        frame = TokenPooler(PCA(2)).fit_transform(ARRAYS)
    assert frame.columns.tolist() == ["tokenpooler0", "tokenpooler1"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([np.ones((2, 6)), np.full((1, 6), np.inf)], "row 1 contain NaN or infinity"),
        ([np.ones((2, 5))], "width 5.*width 6"),
        (VECTORS, "output='tokens'"),
        ([], "empty"),
    ],
)
def test_bad_input(X, message):
    with pytest.raises(ValueError, match=message):
        TokenPooler().fit(ARRAYS).transform(X)


def test_impossible_parameters():
    with pytest.raises(ValueError, match="pooling must be one of"):
        TokenPooler(pooling="sum").fit(ARRAYS)
    with pytest.raises(TypeError, match="instance with fit and transform"):
        TokenPooler(Whitener).fit(ARRAYS)


@pytest.mark.parametrize(
    ("weighting", "weights"),
    [
        ("sif", [1 / 76, 1 / 26, 1]),
        ("length", [1, 2, 3**0.5]),
        ("sif+length", [1 / 76, 2 / 26, 3**0.5]),
    ],
)
def test_weighting(weighting, weights):
    pooler = TokenPooler(weighting=weighting).fit(Tokens([np.ones((4, 3))], [[*"aaa", "##ness"]]))
    result = pooler.transform(Tokens([np.eye(3)], [["a", "##ness", "▁猫"]]))
    assert_allclose(result[0], np.divide(weights, sum(weights)))


def test_weighting_needs_words_and_a_mean():
    with pytest.raises(ValueError, match="needs the tokens' strings"):
        TokenPooler(weighting="sif").fit(ARRAYS)
    with pytest.raises(ValueError, match="needs pooling='mean'"):
        TokenPooler(pooling="max", weighting="sif").fit(ARRAYS)
