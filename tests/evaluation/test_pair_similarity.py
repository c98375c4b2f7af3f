import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skiso import AllButTheTop, PairSimilarity, TextEncoder, TokenPooler, Whitener
from tests.helpers import MINILM, cosine_matrix, graded_pairs

PAIRS, GOLD = graded_pairs()


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.ndarray.tolist,
        lambda pairs: [tuple(pair) for pair in pairs],
        lambda pairs: pd.DataFrame({"a": list(pairs[:, 0]), "b": list(pairs[:, 1])}),
    ],
)
def test_fits_on_both_sides(form):
    whitener = Whitener().fit(PAIRS.reshape(-1, 16))
    expected = cosine_matrix(whitener.transform(PAIRS[:, 0]), whitener.transform(PAIRS[:, 1]))
    fitted = PairSimilarity(Whitener()).fit(form(PAIRS), GOLD)
    assert_allclose(fitted.predict(form(PAIRS)), expected.diagonal())
    spearman = stats.spearmanr(expected.diagonal(), GOLD).statistic
    assert fitted.score(form(PAIRS), GOLD) == pytest.approx(spearman)


@pytest.mark.parametrize("form", [list, np.array, pd.DataFrame])
def test_pairs_of_texts(form):
    pairs = [("A cat sleeps.", "A kitten naps."), ("A cat sleeps.", "Taxes rose.")]
    vectors = TextEncoder(MINILM).transform(["A cat sleeps.", "A kitten naps.", "Taxes rose."])
    cosines = PairSimilarity(TextEncoder(MINILM)).fit(form(pairs)).predict(form(pairs))
    assert_allclose(cosines, vectors[1:] @ vectors[0], atol=1e-6)


def test_pairs_of_token_arrays():
    pairs = [(np.tile(a, (2, 1)), np.tile(b, (1 + i % 3, 1))) for i, (a, b) in enumerate(PAIRS)]
    result = PairSimilarity(TokenPooler()).fit(pairs).predict(pairs)
    assert_allclose(result, PairSimilarity().fit(PAIRS).predict(PAIRS))


def test_query_transformer_has_its_own_mean():
    centred = PAIRS - PAIRS.mean(axis=0)
    shifted = PAIRS + np.array([[9], [-4]])
    fitted = PairSimilarity(AllButTheTop(0), query_transformer=AllButTheTop(0)).fit(shifted)
    assert_allclose(fitted.predict(shifted), PairSimilarity().fit(centred).predict(centred))
    with pytest.raises(ValueError, match="width 3 and transformer 16"):
        PairSimilarity(query_transformer=Whitener(3)).fit(PAIRS).predict(PAIRS)


def test_a_zero_vector_has_cosine_zero():
    pairs = PAIRS.copy()
    pairs[3, 1] = 0
    fitted = PairSimilarity().fit(pairs)
    assert fitted.predict(pairs)[3] == 0
    assert np.isfinite(fitted.score(pairs, GOLD))


def test_int8_does_not_wrap_around():
    pairs = np.array([[[127, 127], [127, 127]], [[127, 127], [-128, -128]]], dtype=np.int8)
    assert_allclose(PairSimilarity().fit(pairs).predict(pairs), [1, -1])


def test_clone_pickle_and_set_params():
    fitted = clone(PairSimilarity(Whitener())).set_params(transformer__n_components=3).fit(PAIRS)
    assert fitted.transformer_.components_.shape == (3, 16)
    assert_allclose(pickle.loads(pickle.dumps(fitted)).predict(PAIRS), fitted.predict(PAIRS))
    with pytest.raises(NotFittedError):
        clone(fitted).predict(PAIRS)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (PAIRS, GOLD[1:], "200 pairs and 199 scores"),
        (PAIRS[:3], [1, None, 2], "gold score in row 1"),
        (PAIRS[:2], ["high", "low"], "must be numbers"),
        (PAIRS[:, 0], None, r"Expected pairs.*shape \(200, 16\)"),
        (PAIRS[:, 0, :2], None, r"Expected pairs.*shape \(200, 2\)"),
        (["ab", "cd"], None, "row 0 is 'ab'"),
        ([("a", "b"), ("a", "b", "c")], None, "row 1 is"),
        ([("a", "b"), ("a", None)], None, "Row 1 of the pairs' second side is None"),
        ([("a", [1.0])], None, "first side holds texts"),
        ([([1, 2], [1, 2, 3])], None, "width 2.*width 3"),
        ([([1, 2], [1, 2]), ([1, np.nan], [1, 2])], None, "first side contains NaN in row 1"),
        ("ab", None, "got str"),
        (sparse.eye_array(2), None, "sparse"),
        ([], None, "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(X, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        PairSimilarity().fit(X, y)
