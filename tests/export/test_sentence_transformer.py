import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sentence_transformers import SentenceTransformer
from sklearn.decomposition import PCA, KernelPCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import skiso
from skiso import TextEncoder, TokenPooler
from skiso._core.compose import apply, fit_copy
from skiso.datasets import load_sample
from skiso.export import to_sentence_transformer
from tests.helpers import MINILM, save_tiny_model

TEXTS = load_sample().texts
NEW = ["", "¿Dónde está la ESTACIÓN? 日本語 [SEP]", *TEXTS[-6:]]
ZCA = skiso.Whitener(method="zca", regularization=0.1)
NULLIFIER = skiso.ClusterNullifier(3, n_components=2, random_state=0)

pytestmark = pytest.mark.filterwarnings("ignore:.*truncated")


def saved_and_loaded(exported):
    """Return the loaded model and its modules' names, after moving its folder."""
    exported.save("first", create_model_card=False)
    shutil.move("first", "moved")
    types = [module["type"] for module in json.loads(Path("moved/modules.json").read_text())]
    is_stock = all(name.startswith("sentence_transformers.") for name in types)
    loaded = SentenceTransformer("moved", trust_remote_code=not is_stock)
    return loaded, " ".join(name.rpartition(".")[2] for name in types)


@pytest.mark.parametrize(
    ("pipe", "modules"),
    [
        (
            make_pipeline(TextEncoder(MINILM), PCA(40), skiso.Whitener(20), Normalizer()),
            "Transformer Pooling Normalize Dense Normalize",
        ),
        (
            make_pipeline(
                TextEncoder(
                    MINILM, output="tokens", special_tokens="keep", prompt="q: ", max_length=12
                ),
                TokenPooler(ZCA),
                skiso.PerLanguage(),
            ),
            "Transformer Pooling Dense",
        ),
        (
            make_pipeline(
                TextEncoder(MINILM, tokenizer_kwargs={"do_lower_case": False}), NULLIFIER
            ),
            "Transformer Pooling Normalize VectorCorrection",
        ),
        # Stock pooling would count [CLS] and [SEP], which this correction never saw.
        (make_pipeline(TextEncoder(MINILM, output="tokens"), TokenPooler(ZCA)), "TextPipeline"),
        (
            make_pipeline(
                TextEncoder(MINILM, output="tokens", special_tokens="keep"), TokenPooler(NULLIFIER)
            ),
            "TextPipeline",
        ),
        (skiso.IsotropicEncoder(MINILM), "TextPipeline"),
    ],
    ids=[
        "affine",
        "affine on tokens",
        "clusters",
        "dropped tokens",
        "clusters of tokens",
        "recipe",
    ],
)
def test_the_saved_model_equals_transform(pipe, modules):
    fitted = fit_copy(pipe, TEXTS[:120], np.array(["en", "es"] * 60, dtype=object))
    expected = apply(fitted, NEW, np.full(len(NEW), "es", dtype=object))
    exported = to_sentence_transformer(fitted, language="es")
    loaded, names = saved_and_loaded(exported)
    assert names == modules
    assert loaded.get_embedding_dimension() == expected.shape[1]
    for model in exported, loaded:
        for encode in model.encode, model.encode_query:
            assert_allclose(encode(NEW), expected, atol=1e-4)


def test_a_correction_of_vectors_and_a_loaded_model(minilm_vectors):
    model, pca = SentenceTransformer(MINILM), PCA(16).fit(minilm_vectors)
    before = model.encode(NEW)
    exported = to_sentence_transformer(pca, model)
    assert_allclose(exported.encode(NEW), pca.transform(before), atol=1e-4)
    exported[0].max_seq_length = 3
    assert (len(model), model.max_seq_length) == (3, 256)

    model.truncate_dim = 100
    whitener = skiso.Whitener(8).fit(minilm_vectors[:, :100])
    loaded, _ = saved_and_loaded(to_sentence_transformer(whitener, model))
    assert_allclose(loaded.encode(NEW), whitener.transform(before[:, :100]), atol=1e-4)


def test_refusals(minilm_vectors, minilm_tokens):
    whitener = skiso.Whitener(8).fit(minilm_vectors)
    other = SentenceTransformer(MINILM, truncate_dim=9)
    for estimator, model, message in [
        (KernelPCA(2).fit(minilm_vectors), MINILM, "could not be saved.*KernelPCA"),
        (whitener, None, "name the model"),
        (whitener, other, "has 9 features"),
        (make_pipeline(TextEncoder(MINILM), whitener), other, "has other vectors"),
        (TokenPooler().fit(minilm_tokens), MINILM, "which tokens and layers"),
        (TextEncoder(MINILM, output="tokens"), None, "Add a TokenPooler"),
    ]:
        with pytest.raises(ValueError, match=message):
            to_sentence_transformer(estimator, model)


def search_winner(model, candidate, **prompts):
    options = {"encoder": model, "candidates": [candidate], "max_width": 16, "cv": 2}
    auto = skiso.AutoCorrector("search", **options, **prompts)
    return auto.fit(TEXTS[:80:2], [[row] for row in range(40)], corpus=TEXTS[1:120:2])


@pytest.mark.parametrize(
    ("candidate", "modules"),
    [
        (skiso.Whitener(16), "Transformer Pooling Dense Normalize"),
        (skiso.PairSimilarity(PCA(16), query_transformer=PCA(16)), "Transformer Pooling Router"),
        (TokenPooler(skiso.Whitener(16)), "Transformer Pooling Dense Normalize"),
        (TokenPooler(skiso.Whitener(16), pooling="max"), "Router"),
    ],
    ids=["prompts", "maps", "tokens", "skiso module"],
)
def test_a_two_sided_winner_is_one_model(candidate, modules, tiny_model):
    skiso.save(search_winner(tiny_model, candidate, query_prompt="q: ", document_prompt="d: "), "a")
    auto = skiso.load("a")
    exported = to_sentence_transformer(auto)
    exported.save("model", create_model_card=False)
    loaded = SentenceTransformer("model", trust_remote_code=modules == "Router")
    assert " ".join(type(module).__name__ for module in loaded) == modules
    assert not np.allclose(auto.transform_queries(NEW), auto.transform(NEW), atol=1e-2)
    assert_allclose(loaded.encode_query(NEW), auto.transform_queries(NEW), atol=1e-4)
    for encode in loaded.encode_document, loaded.encode:
        assert_allclose(encode(NEW), auto.transform(NEW), atol=1e-4)


@pytest.mark.parametrize("given", [{}, {"query_prompt": ""}, {"document_prompt": "b: "}])
def test_a_model_s_own_prompts_hold_unless_others_are_given(given, tmp_path):
    folder = save_tiny_model(tmp_path / "own", prompts={"query": "a: "}, similarity_fn_name="dot")
    model, auto = SentenceTransformer(folder), search_winner(folder, PCA(16), **given)
    loaded, _ = saved_and_loaded(to_sentence_transformer(auto))
    for encode, prompt in (
        (loaded.encode_query, "query_prompt"),
        (loaded.encode_document, "document_prompt"),
    ):
        text = ({"query_prompt": "a: ", "document_prompt": ""} | given)[prompt]
        assert_allclose(
            encode(NEW), auto.transformer_[1:].transform(model.encode(NEW, prompt=text)), atol=1e-4
        )
    assert loaded.similarity_fn_name == "dot"
    assert to_sentence_transformer(auto, normalize=False).similarity_fn_name == "cosine"
    one_sided = to_sentence_transformer(auto.transformer_[1], folder, normalize=True)
    assert (one_sided.prompts["query"], type(one_sided[-1]).__name__) == ("a: ", "Normalize")


def test_the_library_s_own_binary_precision_gives_a_winner_s_codes(tiny_model):
    auto = skiso.AutoCorrector("retrieval", encoder=tiny_model, max_bytes=4, hamming=True, cv=2)
    auto.set_params(candidates=[ZCA]).fit(load_sample().pairs[:40])
    with pytest.warns(UserWarning, match="floats whose signs are the codes"):
        loaded, names = saved_and_loaded(to_sentence_transformer(auto))
    assert names == "Transformer Pooling Dense Normalize"
    assert (loaded.encode(NEW, precision="ubinary") == auto.encode(NEW)).all()
