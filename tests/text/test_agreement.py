"""skiso gives sentence-transformers' own vectors, whatever the model, or refuses by name."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from sklearn.pipeline import make_pipeline

import skiso
from skiso import TextEncoder, TokenPooler, Tokens
from skiso.exceptions import TruncationWarning
from skiso.export import to_sentence_transformer
from skiso.text import _forward
from skiso.text._views import encode_views
from tests.text.families import FAMILIES, TEMPLATE, reference, save_family, save_plain

TEXTS = ["the cat", "Is the café open on Sundays, or only when it rains?", "Hi", " a  b\nc "]
METHODS = {None: "encode", "query": "encode_query", "document": "encode_document"}
EARLIER_LAYER = {"text": {"method": "forward", "method_output_name": ["hidden_states", -2]}}

SETUPS = {
    "right, prompts, truncate_dim": {
        "tokenizer": {"padding_side": "right"},
        "prompts": {"query": "q: ", "passage": "p: ", "other": "o: "},
        "default_prompt_name": "other",
        "truncate_dim": 9,
        "similarity_fn_name": "dot",
    },
    "left, template, limit": {
        "tokenizer": {"padding_side": "left", "chat_template": TEMPLATE},
        "transformer": {"processing_kwargs": {"text": {"max_length": 48}}},
        "prompts": {"query": "q: ", "document": "d: "},
    },
}
CASES = {
    f"{family}, {name}": (family, setup)
    for family in [*FAMILIES, "Router", "static"]
    for name, setup in SETUPS.items()
} | {
    "GPT-2, left": ("GPT-2", {"tokenizer": {"padding_side": "left"}}),
    "an earlier layer": (
        "BERT",
        {
            "transformer": {
                "modality_config": EARLIER_LAYER,
                "module_output_name": "token_embeddings",
            }
        },
    ),
    "a limit for each side": ("BERT", {"transformer": {"query_length": 6, "document_length": 20}}),
    "a template for each side": (
        "Gemma",
        {"tokenizer": {"chat_template": "{{ task }}" + TEMPLATE}},
    ),
}

cut_short = pytest.mark.filterwarnings("ignore::skiso.exceptions.TruncationWarning")


def alone(model, side, **options):
    """The library's vectors of each text in a batch of its own."""
    return [np.asarray(getattr(model, METHODS[side])(text, **options)) for text in TEXTS]


def reloaded(estimator, folder):
    to_sentence_transformer(estimator).save(str(folder), create_model_card=False)
    return SentenceTransformer(str(folder), trust_remote_code=True)


def is_stock(model):
    return not any(type(module).__module__.startswith("skiso") for module in model.modules())


@cut_short
@pytest.mark.parametrize("case", CASES)
def test_agreement(case, tmp_path, encoded):
    family, setup = CASES[case]
    folder = save_family(family, tmp_path, **setup)
    model = reference(folder)
    expected = {side: np.stack(alone(model, side)) for side in METHODS}

    for side in METHODS:
        encoder = TextEncoder(folder, side=side, memory_cache=False, cache_dir="cache")
        for _ in "encoded", "read":
            encoded.clear()
            assert_allclose(encoder.transform(TEXTS), expected[side], atol=1e-4)
        assert encoded == []
        # compare takes its vectors from the pass that gives it tokens.
        assert_allclose(encode_views(encoder, TEXTS)[0], expected[side], atol=1e-4)
        encoder.set_params(output="tokens", special_tokens="keep")
        if family == "static":
            with pytest.raises(ValueError, match="starts with a StaticEmbedding"):
                encoder.transform(TEXTS)
            continue
        own = alone(model, side, output_value="token_embeddings")
        assert_allclose(encoder.transform(TEXTS).vectors, np.concatenate(own), atol=1e-4)
        if case != "an earlier layer":
            last = encoder.set_params(layers=-1).transform(TEXTS)
            assert_allclose(last.vectors, np.concatenate(own), atol=1e-4)

    class Spy(skiso.Affine):
        def transform(self, X):
            seen.extend(X)
            return X

    seen = []
    options = {"encoder": folder, "cv": 2, "progress": False}
    pairs = [(a, b) for a, b in zip(TEXTS, TEXTS[::-1], strict=True)]
    pairs += [(f"{n} {a}", f"{b} {n}") for n in range(4) for a, b in pairs]
    identity = Spy(np.eye(expected[None].shape[1]))
    result = skiso.compare(pairs, task="retrieval", candidates=[identity], **options)
    assert result.best_name == "no change"
    for side, winner in ("query", result.best_query_estimator), ("document", result.best_estimator):
        assert abs(np.array(seen)[:, None] - expected[side]).max(axis=2).min(axis=0).max() < 1e-4
        assert_allclose(unit(winner.transform(TEXTS)), unit(expected[side]), atol=1e-4)

    centre = skiso.AllButTheTop(0).fit(expected[None])
    one_sided = reloaded(make_pipeline(TextEncoder(folder), centre), tmp_path / "one")
    assert is_stock(one_sided)
    for side, method in METHODS.items():
        found = getattr(one_sided, method)(TEXTS)
        assert_allclose(found, centre.transform(expected[side]), atol=1e-4)
    sides = skiso.PairSimilarity(
        TextEncoder(folder, side="document"), query_transformer=TextEncoder(folder, side="query")
    )
    two_sided = reloaded(sides.fit(pairs), tmp_path / "two")
    assert two_sided.similarity_fn_name == model.similarity_fn_name
    assert is_stock(two_sided) == ("for each side" not in case)
    for side, method in METHODS.items():
        assert_allclose(getattr(two_sided, method)(TEXTS), expected[side or "document"], atol=1e-4)


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def chatty(tmp_path_factory):
    setup = {"tokenizer": {"chat_template": TEMPLATE}, "similarity_fn_name": "dot"}
    prompts = {"query": "q: ", "document": "d: "}
    return save_family("Llama", tmp_path_factory.mktemp("chatty"), prompts=prompts, **setup)


@pytest.mark.parametrize("prompt", [None, "own: "])
def test_the_skiso_module_takes_one_prompt_and_the_right_one(chatty, prompt, tmp_path):
    tokens = TextEncoder(chatty, output="tokens", prompt=prompt)
    pooler = TokenPooler(pooling="max").fit(tokens.transform(TEXTS))
    unit_length = skiso.transforms._unit_length.UnitLength()
    loaded = reloaded(make_pipeline(tokens, pooler, unit_length), tmp_path / "out")
    assert (is_stock(loaded), loaded.similarity_fn_name) == (False, "dot")
    for found, text in [
        (loaded.encode(TEXTS), prompt),
        (loaded.encode_query(TEXTS), "q: "),
        (loaded.encode_document(TEXTS), "d: "),
        (loaded.encode(TEXTS, prompt="x: "), "x: "),
    ]:
        expected = pooler.transform(tokens.set_params(prompt=text).transform(TEXTS))
        assert_allclose(found, unit(expected), atol=1e-4)


def test_a_router_s_queries_export_alone(tmp_path):
    folder = save_family("Router", tmp_path, prompts={"query": "q: ", "document": "d: "})
    encoder = TextEncoder(folder, side="query", prompt="mine: ")
    loaded = reloaded(encoder, tmp_path / "out")
    assert is_stock(loaded)
    for encode in loaded.encode, loaded.encode_query:
        assert_allclose(
            encode(TEXTS), alone(reference(folder), "query", prompt="mine: "), atol=1e-4
        )


def test_the_skiso_module_takes_the_right_route(tmp_path):
    folder = save_family("Router", tmp_path, prompts={"query": "q: ", "document": "d: "})
    by_prompt = TextEncoder(folder, prompt="q: ")  # So on the default route, the documents'.
    sides = skiso.PairSimilarity(TextEncoder(folder), query_transformer=by_prompt)
    loaded = reloaded(sides.fit([TEXTS[:2]] * 2), tmp_path / "two")
    assert_allclose(loaded.encode_query(TEXTS), by_prompt.transform(TEXTS), atol=1e-4)

    tokens = TextEncoder(folder, output="tokens", side="document")
    pipe = make_pipeline(tokens, TokenPooler(pooling="max")).fit(TEXTS)
    loaded = reloaded(pipe, tmp_path / "one")
    assert_allclose(loaded.encode(TEXTS), pipe.transform(TEXTS), atol=1e-4)
    tokens.set_params(side="query")
    assert_allclose(loaded.encode_query(TEXTS), pipe.transform(TEXTS), atol=1e-4)


def test_a_template_is_seen_and_dropped(chatty):
    options = {"output": "tokens", "prompt": "q: "}
    kept = TextEncoder(chatty, special_tokens="keep", **options).transform(["the cat"])
    assert "".join(kept.words).endswith("<user><0x0A>the▁cat<0x0A><end>")
    dropped = TextEncoder(chatty, **options).transform(["the cat", ""])
    assert (dropped.words.tolist(), dropped.lengths[1]) == (["t", "he", "▁c", "a", "t"], 0)
    assert_allclose(dropped[0], kept[0][-11:-6], atol=1e-5)
    omitted = TextEncoder(chatty, special_tokens="omit", **options).transform(["the cat"])
    assert omitted.words.tolist() == ["▁the", "▁c", "a", "t"]


def test_truncation_keeps_a_template_s_end_and_warns(chatty):
    with pytest.warns(TruncationWarning, match="1 of 1 texts were truncated to 18"):
        kept, dropped = (
            TextEncoder(chatty, output="tokens", special_tokens=mode, max_length=18).transform(
                ["abcdefghijklmnop"]
            )
            for mode in ("keep", "drop")
        )
    assert "".join(kept.words) == "▁<user><0x0A>abcd<0x0A><end>"
    assert "".join(dropped.words) == "abcd"


def test_a_template_that_repeats_the_text_is_refused_for_dropping(tmp_path):
    folder = save_plain("Gemma", tmp_path, chat_template=TEMPLATE + TEMPLATE)
    assert len(TextEncoder(folder, output="tokens", special_tokens="keep").transform(TEXTS)) == 4
    with pytest.raises(ValueError, match="chat template does not hold the text in one place"):
        TextEncoder(folder, output="tokens").transform(TEXTS)


def test_the_model_s_own_limits_warn(tmp_path):
    limits = {"query_length": 5, "processing_kwargs": {"common": {"max_length": 9}}}
    for name, value in limits.items():
        folder = save_family("BERT", tmp_path / name, transformer={name: value})
        limit = 5 if name == "query_length" else 9
        with pytest.warns(TruncationWarning, match=f"truncated to {limit} "):
            TextEncoder(folder, side="query").transform(TEXTS)
        with pytest.warns(TruncationWarning, match="truncated to 7 "):
            tokens = TextEncoder(folder, side="query", output="tokens", max_length=7).transform(
                TEXTS
            )
        assert tokens.lengths.max() == 5
    uncut = {"processing_kwargs": {"text": {"truncation": False}}}
    encoder = TextEncoder(save_family("BERT", tmp_path, transformer=uncut), max_length=7)
    with pytest.warns(TruncationWarning, match="truncated to 7 "):
        expected = encoder.transform(TEXTS)
    assert_allclose(to_sentence_transformer(encoder).encode(TEXTS), expected, atol=1e-4)


@pytest.mark.parametrize("family", ["GPT-2", "Llama", "Gemma", "T5", "XLNet", "BART"])
@pytest.mark.parametrize("template", [None, TEMPLATE], ids=["plain", "template"])
def test_words_and_empty_texts_of_plain_models(family, template, tmp_path):
    folder = save_plain(family, tmp_path, chat_template=template)
    words = TextEncoder(folder, output="words", layers="mean", max_length=999)
    found = words.transform(["the café  is\nopen 42", ""])
    assert (found.words.tolist(), found.lengths[1]) == (["the", "café", "is", "open", "42"], 0)
    for options in {}, {"layers": 1}:
        alone_and_with = (
            TextEncoder(folder, memory_cache=False, **options).transform(texts)[0]
            for texts in ([""], ["", "a"])
        )
        assert_allclose(*alone_and_with, atol=1e-5, equal_nan=False)


class LastPosition(modules.Pooling):
    """Pooling that counts on left padding, as some models' own code does."""

    def forward(self, features, **kwargs):
        return {**features, "sentence_embedding": features["token_embeddings"][:, -1]}


def test_a_loaded_model_is_served_exactly_and_left_as_it_was(tmp_path):
    folder = save_plain("GPT-2", tmp_path, padding_side="left")
    model = SentenceTransformer(modules=[modules.Transformer(folder), LastPosition(16)])
    before = TextEncoder(model)._load().fingerprint()
    vectors, views = encode_views(TextEncoder(model), TEXTS)
    assert_allclose(TextEncoder(model).transform(TEXTS), vectors, atol=1e-5)
    assert TextEncoder(model)._load().fingerprint() == before
    assert (model.tokenizer.pad_token, views.keys()) == (None, {"tokens", "layers"})
    model.tokenizer.pad_token = model.tokenizer.eos_token
    assert_allclose(vectors, alone(model, None), atol=1e-4)
    assert_allclose(to_sentence_transformer(TextEncoder(model)).encode(TEXTS), vectors, atol=1e-4)


@pytest.mark.parametrize("family", ["ConvBERT", "LongT5", "Pegasus"])
def test_models_that_see_padding_or_run_half_of_themselves(family, tmp_path):
    model = reference(save_plain(family, tmp_path))
    expected = alone(model, None)
    for options in {}, {"layers": -1}:
        assert_allclose(TextEncoder(model, **options).transform(TEXTS), expected, atol=1e-4)
    assert is_stock(to_sentence_transformer(TextEncoder(model)))


@pytest.mark.parametrize(
    ("family", "by_name", "n_checks"),
    [("BERT", True, 1), ("BERT", False, 2), ("ConvBERT", True, 2)],
)
def test_only_a_model_that_cannot_change_skips_a_passed_padding_check(
    family, by_name, n_checks, tmp_path, monkeypatch
):
    folder, check = save_plain(family, tmp_path), Mock(wraps=_forward._padding_shows)
    monkeypatch.setattr(_forward, "_padding_shows", check)
    model = reference(folder)
    encoder = TextEncoder(folder if by_name else model, memory_cache=False)
    for _ in range(2):
        assert_allclose(encoder.transform(TEXTS), alone(model, None), atol=1e-4)
    assert check.call_count == n_checks
    encoder.set_params(layers=-1).transform(TEXTS)
    assert check.call_count == n_checks + 1


class Passing(modules.Transformer):
    def preprocess(self, inputs, *args, **kwargs):
        return super().preprocess(inputs, *args, **kwargs)


class Rewriting(modules.Transformer):
    def preprocess(self, inputs, *args, **kwargs):
        return super().preprocess([f"! {text}" for text in inputs], *args, **kwargs)


@pytest.mark.parametrize("kind", [Passing, Rewriting])
def test_a_model_s_own_preprocessing_is_followed(kind, tmp_path):
    first = kind(save_plain("BERT", tmp_path), max_seq_length=20)
    model = SentenceTransformer(modules=[first, modules.Pooling(16)])
    with pytest.warns(TruncationWarning, match="1 of 4 texts were truncated to 20"):
        assert_allclose(TextEncoder(model).transform(TEXTS), alone(model, None), atol=1e-4)
    words = TextEncoder(model, output="words")
    if kind is Passing:
        assert words.transform(["the cat"]).words.tolist() == ["the", "cat"]
    else:
        with pytest.raises(ValueError, match="starts with a Rewriting"):
            words.transform(["the cat"])


@pytest.mark.parametrize(("family", "n_bytes"), [("GPT-2", [1, 2]), ("Llama", [1, 1, 1])])
def test_length_weights_count_the_text_s_bytes(family, n_bytes, tmp_path):
    encoder = TextEncoder(save_plain(family, tmp_path / "model"), output="tokens")
    tokens = encoder.transform(["b", "cé"])[[1]]
    pooler = TokenPooler(weighting="length").fit(tokens)
    skiso.save(pooler, "new.skiso")
    expected = np.average(tokens[0], axis=0, weights=np.sqrt(n_bytes))
    assert_allclose(skiso.load("new.skiso").transform(tokens)[0], expected, atol=1e-6)
    # The same spelling from another tokenizer is four bytes of text.
    other = pooler.transform(Tokens([np.eye(2, 16)], [["c", "Ã©"]]))
    assert_allclose(other[0, :2], [1 / 3, 2 / 3], atol=1e-6)


def test_files_of_format_2_keep_their_weights_and_their_tokens(tmp_path, monkeypatch):
    kinds = EARLIER_LAYER | {"message": EARLIER_LAYER["text"]}
    pooled = {"modality_config": kinds, "module_output_name": "token_embeddings"}
    folder = save_family("GPT-2", tmp_path, {"chat_template": TEMPLATE}, pooled)
    pipe = make_pipeline(TextEncoder(folder, output="tokens"), TokenPooler(weighting="length"))
    del pipe.fit(TEXTS)[1]._as_spelled
    with monkeypatch.context() as patch:
        patch.setattr("skiso._persistence.file.FORMAT_VERSION", 2)
        skiso.save(pipe, "old.skiso")
    skiso.save(skiso.load("old.skiso"), "again.skiso")
    bare = TextEncoder(folder, output="tokens", special_tokens="omit", layers=-1).transform(["cé"])
    expected = np.average(bare[0], axis=0, weights=np.sqrt([1, 4]))
    loaded = skiso.load("again.skiso")
    assert_allclose(loaded.transform(["cé"])[0], expected, atol=1e-6)
    assert_allclose(reloaded(loaded, tmp_path / "out").encode("cé"), expected, atol=1e-5)
