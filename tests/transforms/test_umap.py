import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import estimator_checks

from skiso import UMAPReducer
from tests.helpers import blobs

BATCH_DEPENDENT = ["check_methods_subset_invariance", "check_methods_sample_order_invariance"]


@estimator_checks.parametrize_with_checks(
    [UMAPReducer(2, n_neighbors=4, random_state=0)],
    expected_failed_checks=lambda _: dict.fromkeys(BATCH_DEPENDENT, "a batch is placed together"),
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_new_rows_land_among_their_class():
    X, labels = blobs()
    reducer = UMAPReducer(3, random_state=0).set_output(transform="pandas")
    train = reducer.fit_transform(X[::2])
    assert train.columns.tolist() == ["umapreducer0", "umapreducer1", "umapreducer2"]
    assert_array_equal(train, reducer.embedding_)
    probe = KNeighborsClassifier().fit(train, labels[::2])
    assert probe.score(reducer.transform(X[1::2]), labels[1::2]) == 1


def test_labels_never_reach_umap():
    X, labels = blobs(20)
    reducer = UMAPReducer(2, random_state=0)
    assert_array_equal(reducer.fit_transform(X, labels), reducer.fit_transform(X))


@pytest.mark.parametrize(("options", "minimum"), [({}, 16), ({"n_neighbors": 3}, 12)])
def test_too_few_rows_names_the_minimum(options, minimum):
    X = np.random.default_rng(0).normal(size=(minimum, 20))
    with pytest.raises(ValueError, match=f"at least {minimum} rows"):
        UMAPReducer(**options).fit(X[:5])
    assert np.isfinite(UMAPReducer(**options, random_state=0).fit_transform(X)).all()


def test_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "umap", None)
    with pytest.raises(ImportError, match="'umap' extra"):
        UMAPReducer().fit(blobs()[0])
