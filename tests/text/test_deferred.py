"""Token vectors that are too many to hold."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from skiso import IsotropicEncoder, TextEncoder, TokenPooler, Tokens, Whitener
from skiso.datasets import load_sample
from skiso.text import _encoder
from skiso.text._sampling import draw_texts
from tests.helpers import MINILM

TEXTS = ["", *load_sample().texts[:120], ""]
BATCH_TOKENS = 150


@pytest.fixture
def batches(monkeypatch):
    """Makes these texts too many to hold. Lists the tokens of each batch that is made."""
    sizes, as_tokens = [], _encoder.as_tokens

    def spy(rows, *rest):
        sizes.append(sum(len(row.words) for row in rows))
        return as_tokens(rows, *rest)

    monkeypatch.setattr(_encoder, "as_tokens", spy)
    monkeypatch.setattr(_encoder, "_HELD_VALUES", 2 * BATCH_TOKENS * 384)
    monkeypatch.setattr("skiso._core.tokens.BATCH_VALUES", BATCH_TOKENS * 384)
    return sizes


@pytest.fixture(scope="module")
def held():
    return TextEncoder(MINILM, output="tokens").transform(TEXTS)


def test_they_behave_as_held_tokens(held, batches):
    encoder = TextEncoder(MINILM, output="tokens")
    tokens = pickle.loads(pickle.dumps(encoder.transform(TEXTS)))
    encoder.set_params(layers=1)
    assert isinstance(tokens, Tokens)
    assert (tokens.shape, batches) == (held.shape, [])
    assert_array_equal(tokens[-2], held[-2])
    assert_array_equal(tokens[[7, 3], ...].vectors, held[[7, 3]].vectors)
    assert tokens[:0].vectors.shape == (0, 384)
    assert_array_equal(np.concatenate(list(tokens)), held.vectors)
    assert "encoded when read" in repr(tokens)
    for name in "vectors", "lengths", "words":
        assert_array_equal(getattr(tokens, name), getattr(held, name))
    assert repr(tokens) == repr(held)


def test_a_pipeline_holds_a_batch_at_a_time(held, batches):
    pooler = TokenPooler(Whitener(8), weighting="sif").fit(held)
    pipe = make_pipeline(TextEncoder(MINILM, output="tokens"), pooler)
    assert_allclose(pipe.transform(TEXTS), pooler.transform(held), atol=1e-6)
    assert max(batches) < 1.5 * BATCH_TOKENS
    assert sum(batches) == len(held.vectors) > 6 * BATCH_TOKENS


def test_truncation_is_reported_once_and_at_once(batches):
    with pytest.warns(UserWarning, match=f"of 122 texts.*first begins '{TEXTS[1][:9]}") as caught:
        tokens = TextEncoder(MINILM, output="tokens", max_length=6).transform(TEXTS)
    assert (len(caught), batches) == (1, [])
    assert tokens.lengths.max() == 4


def test_max_tokens_bounds_what_fit_encodes(held, batches):
    pooler = TokenPooler(Whitener(8), max_tokens=400, random_state=0)
    make_pipeline(TextEncoder(MINILM, output="tokens"), pooler).fit(TEXTS)
    assert 250 < sum(batches) == pooler.transformer_.n_samples_seen_ <= 400
    assert_array_equal(pooler.transformer_.mean_.copy(), pooler.fit(held).transformer_.mean_)


def test_isotropic_encoder_fits_on_a_bounded_sample(encoded, monkeypatch):
    monkeypatch.setattr("skiso.text._isotropic._TEXTS_PER_LANGUAGE", 15)
    texts = list(dict.fromkeys(TEXTS))
    fitted = IsotropicEncoder(MINILM).fit(texts, language=["es"] * 12 + ["en"] * (len(texts) - 12))
    assert len(encoded) == 30
    assert set(texts[:12]) < set(encoded)
    assert fitted.pipeline_[1].max_tokens == 200_000


@pytest.mark.parametrize("seed", range(3))
def test_languages_get_equal_shares(seed):
    labels = np.repeat(np.array(["big", "long", "small"], dtype=object), [2000, 200, 5])
    lengths = np.where(labels == "long", 50, 10)
    rows = draw_texts(lengths, labels, 4050, seed)
    assert [lengths[rows][labels[rows] == name].sum() for name in ("big", "long", "small")] == [
        2000,
        2000,
        50,
    ]
    assert len(draw_texts(lengths, labels, 1, seed)) == 3
