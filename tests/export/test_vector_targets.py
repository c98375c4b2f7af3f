"""Each export is loaded in its real target, and compared with transform on real vectors."""

import faiss
import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA, KernelPCA, TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

import skiso
from skiso._core.compose import apply, fit_copy
from skiso.export import to_affine, to_faiss, to_onnx
from tests.helpers import MINILM, cone, cosine_matrix, graded_pairs

AFFINE = [
    skiso.AllButTheTop(),
    skiso.Whitener(),
    skiso.Whitener(64, center=False),
    skiso.MatchedWhitener(random_state=0),
    skiso.OutlierDimensionRemover(0.5),
    skiso.LanguageEraser(method="leace"),
    skiso.ClusterNullifier(1),
    skiso.PerLanguage(skiso.Whitener(method="zca", regularization=1)),
    make_pipeline(StandardScaler(), "passthrough", PCA(50, whiten=True), skiso.AllButTheTop(2)),
    make_pipeline(
        StandardScaler(with_mean=False), TruncatedSVD(20), StandardScaler(with_std=False)
    ),
]
CHAINS = [make_pipeline(Normalizer(), skiso.Whitener(32), Normalizer())]
OTHERS = [
    skiso.ClusterNullifier(n_components=3, random_state=0),
    make_pipeline(
        PCA(40), skiso.ClusterNullifier(3, n_components=0, random_state=0), Normalizer("l1")
    ),
    make_pipeline(skiso.OutlierDimensionRemover(), Normalizer("max")),
]


@pytest.fixture
def case(request, minilm_tokens):
    X = minilm_tokens.vectors
    fitted = fit_copy(request.param, X[:3000], np.array(["en", "es"] * 1500, dtype=object))
    new = np.vstack([X[3000:], np.zeros_like(X[:1])])
    return fitted, new, apply(fitted, new, np.full(len(new), "es", dtype=object))


def each(estimators):
    return pytest.mark.parametrize(
        "case", estimators, indirect=True, ids=lambda own: repr(own)[:40]
    )


@each(AFFINE)
def test_affine_and_faiss(case):
    fitted, X, expected = case
    matrix, bias = to_affine(fitted, language="es")
    assert_allclose(X @ matrix + bias, expected, atol=1e-4)
    faiss.write_VectorTransform(to_faiss(fitted, language="es"), "map.faiss")
    assert_allclose(faiss.read_VectorTransform("map.faiss").apply(X), expected, atol=1e-4)


@each(CHAINS)
def test_a_chain_before_a_faiss_index(case):
    fitted, X, expected = case
    index = faiss.deserialize_index(
        faiss.serialize_index(to_faiss(fitted, index=faiss.IndexFlatIP(32)))
    )
    index.add(X)
    assert_allclose(faiss.downcast_index(index.index).reconstruct_n(), expected, atol=1e-4)
    with pytest.raises(ValueError, match=r"chain of 3.*index="):
        to_faiss(fitted)
    with pytest.raises(ValueError, match=r"width 8.*has 32"):
        to_faiss(fitted, index=faiss.IndexFlatIP(8))


@each([*AFFINE, *CHAINS, *OTHERS])
def test_onnx(case):
    fitted, X, expected = case
    graph = to_onnx(fitted, language="es")
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    assert_allclose(session.run(["corrected"], {"vectors": X})[0], expected, atol=1e-4)


def test_wrappers_and_a_leading_encoder_are_seen_through(minilm_vectors):
    whitener = skiso.Whitener(8).fit(minilm_vectors)
    for wrapped in (
        make_pipeline(skiso.TextEncoder(MINILM), FrozenEstimator(whitener)),
        skiso.PairSimilarity(FrozenEstimator(whitener)).fit(minilm_vectors.reshape(-1, 2, 384)),
    ):
        assert_array_equal(to_affine(wrapped)[0], whitener.whitening_)
    assert_array_equal(to_affine(skiso.TextEncoder(MINILM))[0], np.eye(384))


def test_float32_targets_warn_where_they_lose_digits():
    X = cone(offset=3000, dtype=np.float32)
    whitener = skiso.Whitener().fit(X)
    with pytest.warns(UserWarning, match="off by about"):
        transform = to_faiss(whitener)
    assert abs(transform.apply(X) - whitener.transform(X)).max() > 1e-4
    session = onnxruntime.InferenceSession(to_onnx(whitener).SerializeToString())
    assert_allclose(session.run(None, {"vectors": X})[0], whitener.transform(X), atol=1e-4)


def test_refusals_give_the_reason():
    X, language = cone(), np.array(["en", "es"] * 300)
    nullifier = skiso.ClusterNullifier(2, n_components=1).fit(X)
    by_language = skiso.PerLanguage().fit(X, language=language)
    sides = skiso.PairSimilarity(skiso.Whitener(), query_transformer=skiso.AllButTheTop())
    for export, estimator, message in [
        (to_affine, nullifier, "different map in each cluster, which is not affine"),
        (to_faiss, nullifier, "faiss has no transform"),
        (to_affine, Normalizer().fit(X), "divides each row"),
        (to_faiss, Normalizer("l1").fit(X), "norm='l1'"),
        (to_onnx, KernelPCA(2).fit(X), "KernelPCA cannot be exported"),
        (to_onnx, by_language, r"each of \['en', 'es'\]"),
        (lambda own: to_onnx(own, language="de"), by_language, "got 'de'"),
        (to_onnx, skiso.TokenPooler().fit([X]), "token vectors"),
        (to_onnx, sides.fit(X.reshape(-1, 2, 20)), "one map for queries"),
    ]:
        with pytest.raises(ValueError, match=message):
            export(estimator)
    with pytest.raises(NotFittedError):
        to_affine(skiso.Whitener())


def test_a_winner_keeps_its_ranking_in_any_index_and_still_gives_a_matrix():
    pairs, gold = graded_pairs()
    auto = skiso.AutoCorrector("sts", candidates=[skiso.AllButTheTop(1)]).fit(pairs, gold)
    queries, documents = pairs.astype(np.float32).swapaxes(0, 1)
    bare = auto.transformer_[0]
    expected = np.argsort(-cosine_matrix(bare.transform(queries), bare.transform(documents)))[:, :3]
    for kind in faiss.IndexFlatIP, faiss.IndexFlatL2:
        for index in to_faiss(auto, index=kind(16)), to_faiss(bare, index=kind(16), normalize=True):
            index.add(documents)
            assert (index.search(queries, 3)[1] == expected).all()
    for export in to_affine, to_faiss:
        with pytest.warns(UserWarning, match="leaves out its last step"):
            export(auto)
    assert_allclose(to_affine(auto, normalize=False)[0], to_affine(bare)[0])
