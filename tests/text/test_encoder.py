import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skiso import TextEncoder, TokenPooler, Tokens
from tests.helpers import MINILM

TEXTS = ["Embeddings crowd into a narrow cone.", "Hi", "Is anisotropy harmful, or not at all?"]


def hidden_states(model, text, **tokenizer_options):
    """(layers, tokens, width) for one unpadded text, straight from transformers."""
    import torch

    inputs = model.tokenizer(text, return_tensors="pt", **tokenizer_options)
    with torch.no_grad():
        states = model.transformers_model(**inputs, output_hidden_states=True).hidden_states
    return torch.cat(states).numpy()


@pytest.mark.parametrize(
    "form", [list, tuple, np.array, pd.Series, lambda texts: pd.DataFrame({"text": texts})]
)
def test_defaults_equal_sentence_transformers(model, form):
    result = TextEncoder(MINILM, batch_size=2).transform(form(TEXTS))
    assert result.dtype == np.float32
    assert_allclose(result, model.encode(TEXTS), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "pick"),
    [
        ({"layers": 0}, lambda h: h[0]),
        ({"layers": -2}, lambda h: h[5]),
        ({"layers": [1, 6]}, lambda h: (h[1] + h[6]) / 2),
        ({"layers": "mean"}, lambda h: h[1:].mean(axis=0)),
        (
            {"layers": [-1, "mean"], "combine_layers": "concatenate"},
            lambda h: np.hstack([h[-1], h[1:].mean(axis=0)]),
        ),
    ],
)
def test_layers(model, options, pick):
    sentences = TextEncoder(MINILM, **options).transform(TEXTS)
    tokens = TextEncoder(MINILM, output="tokens", **options).transform(TEXTS)
    for row, text in enumerate(TEXTS):
        expected = pick(hidden_states(model, text))
        assert_allclose(sentences[row], expected.mean(axis=0), atol=1e-5)
        assert_allclose(tokens[row], expected[1:-1], atol=1e-5)


@pytest.mark.parametrize(
    ("mode", "added", "kept"),
    [("keep", True, slice(None)), ("drop", True, slice(3, -1)), ("omit", False, slice(2, None))],
)
def test_special_and_prompt_tokens(model, mode, added, kept):
    encoder = TextEncoder(MINILM, special_tokens=mode, prompt="query: ")
    expected = hidden_states(model, "query: Hi", add_special_tokens=added)[-1, kept]
    assert_allclose(encoder.transform(TEXTS)[1], expected.mean(axis=0), atol=1e-5)
    assert_allclose(encoder.set_params(output="tokens").transform(TEXTS)[1], expected, atol=1e-5)


def test_prompts(model, monkeypatch):
    monkeypatch.setattr(model, "prompts", {"ask": "query: "})
    expected = model.encode(TEXTS, prompt="query: ")
    assert_allclose(TextEncoder(MINILM, prompt="query: ").transform(TEXTS), expected, atol=1e-6)
    assert_allclose(TextEncoder(model, prompt_name="ask").transform(TEXTS), expected, atol=1e-6)
    monkeypatch.setattr(model, "default_prompt_name", "ask")
    assert_allclose(TextEncoder(model).transform(TEXTS), expected, atol=1e-6)
    assert not np.allclose(TextEncoder(model, prompt="").transform(TEXTS), expected, atol=1e-3)


def test_words_average_their_sub_tokens():
    tokens = TextEncoder(MINILM, output="tokens").transform(["Embeddings, ☃!"])
    words = TextEncoder(MINILM, output="words").transform(["Embeddings, ☃!"])
    assert tokens.words.tolist() == ["em", "##bed", "##ding", "##s", ",", "[UNK]", "!"]
    assert words.words.tolist() == ["Embeddings", ",", "☃", "!"]
    assert_allclose(words[0], [tokens[0][:4].mean(axis=0), *tokens[0][4:]], atol=1e-6)
    kept = TextEncoder(MINILM, output="words", special_tokens="keep").transform(["Hi"])
    assert kept.words.tolist() == ["[CLS]", "Hi", "[SEP]"]


@pytest.mark.parametrize("mode", [None, "keep", "drop", "omit"])
@pytest.mark.parametrize("texts", [[""], ["", "Hi", " "]])
def test_an_empty_text_gives_a_finite_vector(mode, texts):
    encoder = TextEncoder(MINILM, special_tokens=mode, memory_cache=False)
    assert np.isfinite(encoder.transform(texts)).all()
    for output in "tokens", "words":
        pipe = make_pipeline(encoder.set_params(output=output), TokenPooler())
        vectors = pipe.fit_transform(texts)
        assert vectors.shape == (len(texts), 384)
        assert np.isfinite(vectors).all()


@pytest.mark.parametrize("layers", [None, -1])
def test_truncation_is_counted_even_from_the_cache(layers):
    texts = ["one two three", "one two three four", "one two three five", "one two three four"]
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"3 of 4 texts .* 5 tokens .* 'one two three four'"):
            vectors = TextEncoder(MINILM, max_length=5, layers=layers).transform(texts)
        assert_allclose(vectors, vectors[[0] * 4], atol=1e-5)


def test_the_model_s_own_limit_warns_too():
    with pytest.warns(UserWarning, match="1 of 1 texts were truncated to 256"):
        TextEncoder(MINILM).transform(["word " * 300])


def test_tokenizer_kwargs_and_dtype():
    cased = TextEncoder(MINILM, output="tokens", tokenizer_kwargs={"do_lower_case": False})
    assert cased.transform(["Hi hi"]).words.tolist() == ["[UNK]", "hi"]
    half = TextEncoder(MINILM, dtype="bfloat16", device="cpu").transform(TEXTS)
    assert half.dtype == np.float32
    assert 1e-5 < abs(half - TextEncoder(MINILM).transform(TEXTS)).max() < 1e-2


def test_a_static_model_gives_sentences_only(model):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    static = SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=4)])
    assert_allclose(TextEncoder(static).transform(TEXTS), static.encode(TEXTS), atol=1e-6)
    with pytest.raises(ValueError, match="no transformer layers"):
        TextEncoder(static, output="tokens").transform(TEXTS)


def test_clones_share_the_model_and_pickles_leave_it_out(model):
    assert clone(TextEncoder(model)).model is model
    encoder = TextEncoder(MINILM, layers=[1, 2]).fit(TEXTS)
    expected = encoder.transform(TEXTS)
    assert clone(encoder)._load()[0] is encoder._load()[0]
    assert len(pickle.dumps(encoder)) < 1000
    assert_allclose(pickle.loads(pickle.dumps(encoder)).transform(TEXTS), expected)


def test_set_output_frames_sentences_and_leaves_tokens():
    texts = pd.DataFrame({"text": TEXTS}, index=[7, 8, 9])
    encoder = clone(TextEncoder(MINILM).set_output(transform="pandas"))
    frame = encoder.fit_transform(texts)
    assert (frame.columns[-1], frame.index.tolist()) == ("textencoder383", [7, 8, 9])
    assert isinstance(encoder.set_params(output="tokens").fit_transform(texts), Tokens)
    with config_context(transform_output="pandas"):
        pipe = make_pipeline(encoder, TokenPooler()).fit(texts)
        assert pipe.transform(texts).columns.tolist() == pipe.get_feature_names_out().tolist()


@pytest.mark.parametrize("progress", [True, False])
def test_progress_bar(progress, monkeypatch, capsys):
    monkeypatch.setattr("skiso._core.progress.SECONDS_BEFORE_PROGRESS", 0)
    TextEncoder(MINILM, memory_cache=False, progress=progress).transform(TEXTS)
    assert ("3/3" in capsys.readouterr().err) == progress


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("a bare string", r"single string.*\[text\]"),
        (["a", None], "Row 1 of X is None"),
        (pd.Series(["a", "b", None]), "Row 2 of X is (nan|None)"),
        ([], "empty"),
        ([("a", "b")], "PairSimilarity"),
        (np.array([["a", "b"]]), r"shape \(1, 2\)"),
        ({"a", "b"}, "list of texts, got set"),
    ],
)
def test_bad_texts(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TextEncoder(MINILM).transform(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "token"}, "output must be one of"),
        ({"layers": 7}, "layer 7.* to 6"),
        ({"layers": []}, "layers must be"),
        ({"layers": "last"}, "layers must be"),
        ({"batch_size": 0}, "batch_size"),
        ({"max_length": 513}, "from 3 to 512"),
        ({"prompt_name": "nope"}, "prompt_name must be one of"),
        ({"prompt": "a", "prompt_name": "query"}, "not both"),
        ({"model": 3}, "hub name, a folder"),
    ],
)
def test_impossible_parameters(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TextEncoder(MINILM).set_params(**options).fit(TEXTS)


def test_load_settings_are_refused_for_a_loaded_model(model):
    with pytest.raises(ValueError, match="tokenizer_kwargs applies while"):
        TextEncoder(model, tokenizer_kwargs={"do_lower_case": True}).fit()


def test_unknown_model(tmp_path):
    for name in tmp_path, tmp_path / "missing":
        with pytest.raises(OSError, match=f"Could not load the model '{name}'"):
            TextEncoder(name).transform(TEXTS)


def test_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match="'text' extra"):
        TextEncoder(MINILM).transform(TEXTS)
