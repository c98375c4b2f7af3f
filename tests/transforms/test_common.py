"""What every vector estimator must do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks

from skiso import (
    AllButTheTop,
    ClassWhitener,
    ClusterNullifier,
    LanguageEraser,
    MatchedWhitener,
    NeighborWhitener,
    OutlierDimensionRemover,
    PerLanguage,
    Quantizer,
    Rotator,
    Tokens,
    Whitener,
)
from tests.helpers import cone


def alternating(X):
    """scikit-learn's checks pass no language, so these subclasses supply one."""
    shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
    return np.resize(["en", "es"], shape[:1])


class LabelledEraser(LanguageEraser):
    def fit(self, X, y=None):
        return super().fit(X, y, alternating(X))


class LabelledWhitener(MatchedWhitener):
    def fit(self, X, y=None):
        return super().fit(X, y, alternating(X))


class LabelledPerLanguage(PerLanguage):
    def fit(self, X, y=None):
        return super().fit(X, y, alternating(X))

    def fit_transform(self, X, y=None):
        return self.fit(X, y).transform(X)


DEFAULTS = [
    *(AllButTheTop(), ClusterNullifier(), OutlierDimensionRemover(), Whitener()),
    *(NeighborWhitener(), ClassWhitener(), Rotator(), Quantizer(), Quantizer(4)),
    *(LabelledEraser(), LabelledWhitener(), LabelledPerLanguage(on_missing="nearest")),
]
SMALL = [
    AllButTheTop(2),
    ClusterNullifier(3, n_components=2, random_state=0),
    OutlierDimensionRemover(),
    Whitener(),
    Whitener(method="zca", regularization=0.5),
]
each_estimator = pytest.mark.parametrize("estimator", SMALL, ids=repr)

# scikit-learn's checks fit on a handful of rows and columns, which we warn about.
tiny_data = pytest.mark.filterwarnings(
    "ignore:.*(from only|would leave nothing|merged into|come out as zero|min_rows):UserWarning"
)


def expected_failures(estimator):
    if isinstance(estimator, ClusterNullifier):
        return {"check_sample_weight_equivalence_on_dense_data": "KMeans fails it too"}
    return {}


@tiny_data
@estimator_checks.parametrize_with_checks(DEFAULTS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_kmeans_does_fail_the_check_that_we_excuse():
    with pytest.raises(AssertionError):
        estimator_checks.check_sample_weight_equivalence_on_dense_data("KMeans", KMeans())


@tiny_data
@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize("estimator", [*DEFAULTS, Whitener(method="zca")], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_feature_name_and_output_checks(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, clone(estimator))


@each_estimator
@pytest.mark.parametrize(
    ("given", "returned"),
    [("f8", "f8"), ("f4", "f4"), ("f2", "f4"), ("i1", "f4"), ("u1", "f4")],
)
def test_dtypes_and_no_wrap_around(estimator, given, returned):
    X = np.clip(cone(offset=0, decay=0.5) * 60 + 64, 0, 127).astype(given)
    X.setflags(write=False)
    result = clone(estimator).fit_transform(X)
    assert result.dtype == returned
    assert_allclose(result, clone(estimator).fit_transform(X.astype(float)), atol=2e-3)


@each_estimator
def test_a_row_is_the_same_in_any_batch(estimator, small_blocks):
    X = cone(dtype=np.float32)
    fitted = clone(estimator).fit(X[:400])
    alone = np.concatenate([fitted.transform(row[None]) for row in X[400:]])
    assert_allclose(alone, fitted.transform(X[400:]), atol=1e-5)


@each_estimator
def test_memory_map_and_column_of_vectors(estimator, tmp_path):
    X = cone(dtype=np.float32)
    np.save(tmp_path / "X.npy", X)
    expected = clone(estimator).fit_transform(X)
    for form in (
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        pd.Series(list(X)),
        pd.DataFrame({"v": list(X)}),
    ):
        assert_array_equal(clone(estimator).fit_transform(form), expected)


@each_estimator
def test_rows_of_weight_zero_are_ignored(estimator):
    X = cone()
    padded, weights = np.vstack([X, 1e3 * X[:50]]), np.repeat([1, 0], [600, 50])
    weighted = clone(estimator).fit(padded, sample_weight=weights)
    assert_allclose(weighted.transform(X), clone(estimator).fit_transform(X), atol=1e-8)


@pytest.mark.parametrize("estimator", [AllButTheTop(2), Whitener(), Whitener(5, center=False)])
class TestMoments:
    def test_weights_are_repeats_at_any_scale(self, estimator):
        X, counts = cone(), np.random.default_rng(0).integers(0, 4, 600)
        expected = clone(estimator).fit(X.repeat(counts, axis=0)).transform(X)
        for weights in counts, counts / counts.sum():
            result = clone(estimator).fit(X, sample_weight=weights).transform(X)
            assert_allclose(result, expected, atol=1e-7)

    def test_partial_fit_equals_fit(self, estimator):
        X, weights = cone(), np.random.default_rng(0).uniform(size=600)
        weights[3:9] = 0
        stream = clone(estimator)
        for rows in np.split(np.arange(600), [1, 3, 9, 250]):
            stream.partial_fit(X[rows], sample_weight=weights[rows])
        expected = clone(estimator).fit(X, sample_weight=weights).transform(X)
        assert_allclose(stream.transform(X), expected, atol=1e-7)

    def test_a_bad_batch_loses_nothing_and_fit_starts_over(self, estimator):
        X = cone()
        stream = clone(estimator).fit(cone(seed=1)).fit(X[:300])
        with pytest.raises(ValueError, match="NaN"):
            stream.partial_fit(np.full((2, 20), np.nan))
        result = stream.partial_fit(X[300:]).transform(X)
        assert_allclose(result, clone(estimator).fit_transform(X), atol=1e-7)


def spoiled(value):
    X = cone(dtype=np.float32)
    X[417, 3] = value
    return X


@each_estimator
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (spoiled(np.nan), "NaN in row 417, column 3"),
        (spoiled(-np.inf), "infinity in row 417"),
        (spoiled(1e30), "too large.*row 417"),
        ([[1.0] * 20, [None] * 20, [2.0] * 20], "NaN in row 1"),
        ([[1.0, 2.0], [1.0]], "Row 1 of X has 1 values"),
        (np.ma.masked_greater(cone(), 6), "masked"),
        (pd.DataFrame(spoiled(np.nan)).astype("Float32"), "NaN in row 417, column 3"),
        (sparse.eye_array(20, format="csr"), "sparse"),
        ([], "empty"),
        (np.ones((0, 20)), "empty"),
        (np.ones(20), "Reshape your data"),
        (np.ones((9, 2, 20)), "PairSimilarity"),
        (["a text", "another"], "TextEncoder"),
        (Tokens([np.ones((2, 20))]), "TokenPooler"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(estimator, X, message, small_blocks):
    with pytest.raises((ValueError, TypeError), match=message):
        clone(estimator).fit(X)
    with pytest.raises((ValueError, TypeError), match=message):
        clone(estimator).fit(cone()).transform(X)


@each_estimator
def test_a_failed_refit_keeps_the_earlier_fit(estimator):
    fitted = clone(estimator).fit(cone())
    expected = fitted.transform(cone())
    with pytest.raises(ValueError, match="NaN"):
        fitted.fit(spoiled(np.nan)[:, :12])
    assert_array_equal(fitted.transform(cone()), expected)


@each_estimator
def test_wrong_width_and_unfitted(estimator):
    with pytest.raises(NotFittedError):
        clone(estimator).transform(cone())
    with pytest.raises(ValueError, match=r"has 19 features.*expecting 20"):
        clone(estimator).fit(cone()).transform(cone(width=19))


@each_estimator
@pytest.mark.parametrize(
    ("weights", "message"),
    [(np.zeros(600), "is zero"), (np.arange(600) - 1, "row 0"), (np.ones(5), r"shape \(600,\)")],
)
def test_bad_weights(estimator, weights, message):
    with pytest.raises(ValueError, match=message):
        clone(estimator).fit(cone(), sample_weight=weights)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (Whitener(21), "n_components=21 is more than"),
        (Whitener(0), "n_components must be an integer of at least 1"),
        (Whitener(0.9), "n_components must be an integer"),
        (Whitener(5, method="zca"), "keeps all 20"),
        (Whitener(method="PCA"), "method must be one of 'pca', 'zca'"),
        (Whitener(regularization=-1), "regularization"),
        (Whitener(regularization=np.nan), "regularization"),
        (Whitener(center="no"), "center must be True or False"),
        (AllButTheTop(20), "every direction"),
        (OutlierDimensionRemover(0), "threshold must be a finite number above 0"),
        (AllButTheTop(-1), "at least 0"),
        (ClusterNullifier(0), "n_clusters"),
        (ClusterNullifier(601), "n_clusters=601.*n_samples=600"),
        (ClusterNullifier(n_components=True), "n_components"),
    ],
    ids=str,
)
def test_impossible_parameters(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(cone())
