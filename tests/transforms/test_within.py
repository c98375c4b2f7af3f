import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import fractional_matrix_power as power

from skiso import ClassWhitener, NeighborWhitener, NMIScorer
from skiso.datasets import load_sample
from skiso.export import to_affine
from tests.helpers import blobs, cone, cosine_matrix

X, CLASSES = blobs(width=12, spread=1)


def naive(X, differences, partners, width):
    """``partners`` has, for each row, what it is to vary together with."""
    within, centred = differences.T @ differences, X - X.mean(axis=0)
    damped = power(within + 0.3 * np.trace(within) / 12 * np.eye(12), -1 / 2)
    signal = (centred @ damped).T @ ((partners - X.mean(axis=0)) @ damped)
    variances, axes = (own[..., -(width or 12) :] for own in np.linalg.eigh(signal + signal.T))
    scales = (variances.clip(0) + 0.01 * variances.clip(0).mean()) ** (1 / 4 if width else 1 / 2)
    return cosine_matrix(centred @ damped @ axes * scales)


@pytest.mark.parametrize("width", [None, 4])
def test_neighbours_match_a_naive_reference(width, small_blocks):
    nearest = np.argsort(-cosine_matrix(X - X.mean(axis=0)))[:, 1:11]
    expected = naive(X, (X[:, None] - X[nearest]).reshape(-1, 12), X[nearest].mean(axis=1), width)
    fitted = NeighborWhitener(width).fit(X)
    assert_allclose(cosine_matrix(fitted.transform(X)), expected, atol=1e-8)
    matrix, bias = to_affine(fitted)
    assert_allclose(X @ matrix + bias, fitted.transform(X), atol=1e-8)


@pytest.mark.parametrize("width", [None, 4])
@pytest.mark.parametrize("mark", [None, np.nan, "", pd.NA, -1])
def test_classes_match_a_naive_reference_and_unlabelled_rows_count(width, mark, small_blocks):
    known, labels = np.arange(180) % 3 > 0, CLASSES.astype(object)
    labels[~known] = mark
    means = np.array([X[known & (label == CLASSES)].mean(axis=0) for label in range(3)])
    fitted = ClassWhitener(width, unlabeled=-1).fit(X, labels)
    expected = naive(X, (X - means[CLASSES])[known], X, width)
    assert_allclose(cosine_matrix(fitted.transform(X)), expected, atol=1e-8)


def test_minus_one_is_a_class_with_a_warning_unless_it_looks_like_a_polarity():
    with pytest.warns(UserWarning, match="set unlabeled to -1"):
        ClassWhitener().fit(X, np.where(np.arange(180) % 2, CLASSES, -1))
    ClassWhitener().fit(X, CLASSES - 1)


def test_copies_do_not_count_as_neighbours():
    copies = np.tile(X, (12, 1)) + 1e-6 * np.random.default_rng(0).normal(size=(2160, 12))
    assert_allclose(
        NeighborWhitener(4).fit(copies).transform(X),
        NeighborWhitener(4).fit_transform(X),
        atol=1e-3,
    )


def test_neighbours_of_a_sample_give_nearly_the_same_map(monkeypatch):
    rows = cone(3000, 8, dtype=np.float32)
    whole = cosine_matrix(NeighborWhitener(4).fit(rows).transform(rows[:200]))
    monkeypatch.setattr("skiso.transforms._neighbor_whitener._SEARCHED_ROWS", 1500)
    sampled = cosine_matrix(NeighborWhitener(4).fit(rows).transform(rows[:200]))
    assert 0 < np.abs(sampled - whole).mean() < 0.03


def test_labels_of_some_sentences_sharpen_the_topics_of_the_others(minilm_vectors):
    topics, seen = load_sample().topics.repeat(2), np.arange(320) // 2 % 2 == 0
    fitted = ClassWhitener().fit(minilm_vectors, np.where(seen, topics, None))
    before, after = (
        NMIScorer("spherical")(own, minilm_vectors[~seen], topics[~seen]) for own in (None, fitted)
    )
    assert after > before + 0.05


def test_few_rows_give_a_finite_map_or_a_reason():
    wide = cone(4, 50)
    for fitted in NeighborWhitener().fit(wide), ClassWhitener().fit(wide, [0, 0, 1, 2]):
        assert np.linalg.matrix_rank(fitted.transform(cone(99, 50))) == 50
    for rows, labels, message in [
        (wide, [0, 1, 2, 3], "Every class has one sample"),
        (wide, [None] * 4, "No row has a label"),
        (wide, [0.5, 0.5, 1, 1], "continuous"),
        (wide * 0, [0, 0, 1, 1], "identical"),
    ]:
        with pytest.raises(ValueError, match=message):
            ClassWhitener().fit(rows, labels)
