import copy

import pytest
from numpy.testing import assert_allclose

from skiso import TextEncoder
from skiso.datasets import load_sample
from skiso.text import _views
from tests.helpers import MINILM

TEXTS = ["", *load_sample().texts[:9]]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["tokens", "layers"]),
        ({"prompt": "query: "}, ["tokens", "layers"]),
        ({"special_tokens": "drop"}, ["tokens", "layers"]),
        ({"layers": [2, 3]}, ["tokens"]),
    ],
)
def test_one_pass_gives_what_each_encoder_would(options, names, encoded):
    encoder = TextEncoder(MINILM, **options)
    vectors, views = _views.encode_views(encoder, TEXTS)
    assert sorted(encoded) == sorted(TEXTS)
    assert list(views) == names
    assert_allclose(vectors, encoder.transform(TEXTS), atol=1e-5)
    for view in views.values():
        assert_allclose(view.tokens.vectors, view.encoder.transform(TEXTS).vectors, atol=1e-5)


def test_pooling_that_skips_the_prompt_is_left_to_the_model(model):
    model = copy.deepcopy(model)
    model[1].include_prompt = False
    vectors, _ = _views.encode_views(TextEncoder(model, prompt="query: "), TEXTS[1:])
    assert_allclose(vectors, model.encode(TEXTS[1:], prompt="query: "), atol=1e-5)


def test_too_many_tokens_gives_sentences_only(monkeypatch):
    monkeypatch.setattr(_views, "MAX_TOKENS", 20)
    vectors, views = _views.encode_views(TextEncoder(MINILM), TEXTS)
    assert (vectors.shape, views) == ((10, 384), {})
