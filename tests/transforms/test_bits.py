import faiss
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sentence_transformers.util import quantize_embeddings
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

import skiso
from skiso import Quantizer, Rotator
from skiso.datasets import read_vectors
from skiso.exceptions import PackedBitsWarning
from skiso.export import to_faiss
from tests.helpers import cone

X = cone(width=21, dtype=np.float32, offset=0, decay=0.5)
X[:, 4] = 0.3
each_depth = pytest.mark.parametrize("bits", [1, 2, 4, 8])


@pytest.mark.parametrize("width", [8, 20, 48])
@pytest.mark.parametrize("method", ["itq", "random"])
def test_a_rotation_keeps_the_distances_of_the_top_components(method, width):
    rows = cone()
    rotated, kept = (
        Rotator(method, n_components=width).fit_transform(rows),
        PCA(min(width, 20)).fit_transform(rows),
    )
    assert_allclose(rotated @ rotated.T, kept @ kept.T, atol=1e-5)


def test_itq_brings_real_vectors_nearer_to_their_signs(minilm_vectors):
    fits = [
        np.abs(normalize(Rotator(own).fit_transform(minilm_vectors))).mean()
        for own in ("random", "itq")
    ]
    assert fits[1] > 1.1 * fits[0]


def test_one_bit_is_the_usual_layout_and_decodes_to_unit_length(minilm_vectors):
    quantizer = Quantizer().fit(minilm_vectors)
    assert_array_equal(
        quantizer.encode(minilm_vectors), quantize_embeddings(minilm_vectors, "ubinary")
    )
    assert_allclose(np.linalg.norm(quantizer.transform(minilm_vectors), axis=1), 1, atol=1e-5)


@each_depth
def test_codes_round_trip_alone_as_in_a_batch(bits, small_blocks):
    quantizer = Quantizer(bits).fit(X)
    codes = quantizer.encode(X)
    assert (codes.dtype, codes.shape) == (np.uint8, (600, int(np.ceil(21 * bits / 8))))
    assert quantizer.bytes_per_vector_ == codes.shape[1]
    assert_array_equal(quantizer.encode(X[77:78]), codes[77:78])
    assert_array_equal(quantizer.decode(codes), quantizer.transform(X), strict=True)
    error = np.mean((quantizer.transform(X) - X) ** 2) / X.var()
    assert error < {1: 0.45, 2: 0.13, 4: 0.013, 8: 1e-4}[bits]
    assert bits == 1 or np.allclose(quantizer.transform(X + 1)[:, 4], 0.3)


@each_depth
def test_values_outside_the_range_clip(bits):
    quantizer = Quantizer(bits).fit(X)
    far = quantizer.transform(np.float32([[-1e15], [1e15]]).repeat(21, axis=1))
    assert_allclose(far[:, :4], np.quantile(quantizer.transform(X), [0, 1], axis=0)[:, :4])


@each_depth
def test_faiss_searches_the_codes_as_they_are(bits):
    pipe = make_pipeline(
        Rotator(), skiso.PairSimilarity(Quantizer(bits), query_transformer="passthrough")
    )
    fitted = skiso.PairSimilarity(pipe).fit(X.reshape(300, 2, 21) + 1)
    index = to_faiss(fitted)
    index.add(X)
    loaded = faiss.deserialize_index(faiss.serialize_index(index))
    assert loaded.sa_code_size() == fitted.transformer_[-1].bytes_per_vector_
    expected = fitted.transform_queries(X[:9]) @ fitted.transform(X).T
    assert_allclose(loaded.search(X[:9], 5)[0], -np.sort(-expected)[:, :5], atol=1e-4)


def test_faiss_gives_hamming_distances_where_queries_are_bits():
    fitted = make_pipeline(Rotator(n_components=24), Quantizer()).fit(X)
    index, signs = to_faiss(fitted), fitted.transform(X) > 0
    index.add(X)
    assert_array_equal(
        index.search(X[:9], 5)[0], np.sort((signs[:9, None] != signs).sum(axis=2))[:, :5]
    )


def test_bad_input():
    quantizer = Quantizer(2).fit(X)
    for call, message in [
        (lambda: Quantizer(3).fit(X), "1, 2, 4 or 8"),
        (lambda: Rotator("pca").fit(X), "method must be"),
        (lambda: quantizer.decode(np.zeros((2, 5), np.uint8)), r"shape \(n, 6\), got \(2, 5\)"),
        (lambda: quantizer.decode(np.zeros((2, 6), np.int8)), "bytes from 0 to 255"),
        (lambda: quantizer.decode([[256] * 6]), "bytes from 0 to 255"),
        (lambda: quantizer.encode(X * np.nan), "NaN"),
        (lambda: to_faiss(quantizer), "not of 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("precision", ["binary", "ubinary"])
def test_packed_bits_are_noticed_and_can_be_read(precision, minilm_vectors):
    packed = quantize_embeddings(minilm_vectors, precision)
    with pytest.warns(PackedBitsWarning):
        skiso.metrics.mean_cosine(packed)
    skiso.metrics.mean_cosine(
        quantize_embeddings(minilm_vectors, "int8", calibration_embeddings=minilm_vectors)
    )
    np.save("bits.npy", packed)
    np.savetxt("bits.csv", packed, fmt="%d", delimiter=",")
    for name in "bits.npy", "bits.csv":
        assert_array_equal(read_vectors(name, packed=True), np.sign(minilm_vectors))
    np.save("floats.npy", minilm_vectors)
    with pytest.raises(ValueError, match="whole numbers"):
        read_vectors("floats.npy", packed=True)
