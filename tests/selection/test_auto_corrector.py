import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

import skiso
from skiso import AllButTheTop, AutoCorrector, PairSimilarity, PerLanguage
from tests.helpers import blobs, graded_pairs

PAIRS, GOLD = graded_pairs()
X, CLASSES = blobs(spread=2)
FOLDS = KFold(2, shuffle=True, random_state=0)


def test_a_pipeline_step_with_language(routing):
    language = np.resize(["en", "es"], 180)
    shifted = X + 30 * (language == "en")[:, None]
    auto = AutoCorrector("clustering", candidates=[PerLanguage()])
    pipe = make_pipeline(auto, KMeans(3, n_init=5, random_state=0))
    options = {"scoring": skiso.NMIScorer(), "cv": FOLDS, "params": {"language": language}}
    assert cross_val_score(pipe, shifted, CLASSES, error_score="raise", **options).min() > 0.9


def test_pair_tasks_transform_single_samples():
    auto = AutoCorrector("sts", candidates={"drop one": AllButTheTop(1)})
    assert not hasattr(auto, "fit_transform")
    with pytest.raises(NotFittedError):
        auto.transform(PAIRS[:, 0])
    restored = pickle.loads(pickle.dumps(clone(auto).fit(PAIRS, GOLD)))
    assert restored.best_name_ == restored.comparison_.best_name == "drop one"
    expected = AllButTheTop(1).fit(PAIRS.reshape(-1, 16)).transform(PAIRS[:, 0])
    assert_allclose(restored.transform(PAIRS[:, 0]), normalize(expected), atol=1e-9)
    assert cross_val_score(auto, PAIRS, GOLD, scoring=skiso.STSScorer(), cv=FOLDS).min() > 0.7
    with pytest.raises(ValueError, match="single samples like those"):
        restored.transform(PAIRS)


def test_scorers_send_queries_through_their_own_side():
    rows = np.random.default_rng(0).normal(size=(100, 8))
    pairs = np.stack([rows + 9, rows - 4], axis=1)
    each_side = PairSimilarity(AllButTheTop(0), query_transformer=AllButTheTop(0))
    auto = AutoCorrector("retrieval", candidates=[each_side]).fit(pairs)
    assert_allclose(auto.transform_queries(pairs[:, 0]), auto.transform(pairs[:, 1]))
    for estimator in auto, PairSimilarity(FrozenEstimator(auto)).fit(pairs):
        assert skiso.RetrievalScorer()(estimator, pairs) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_untouched_vectors_keep_their_names(dtype):
    frame = pd.DataFrame(X.astype(dtype)).add_prefix("d")
    auto = AutoCorrector("classification", candidates=[AllButTheTop(2)])
    assert not np.shares_memory(auto.fit_transform(frame, CLASSES), frame)
    result = auto.set_output(transform="pandas").fit_transform(frame, CLASSES)
    assert auto.best_name_ == "no change"
    pd.testing.assert_frame_equal(result, frame.astype(np.float32))
    with pytest.raises(ValueError, match=r"width 20.*width 3"):
        auto.transform(X[:, :3])


def test_without_labels_it_warns_and_changes_nothing():
    auto = AutoCorrector("clustering", candidates=[AllButTheTop(2)])
    with pytest.warns(UserWarning, match="changes nothing.*without labels"):
        assert_array_equal(auto.fit_transform(X), X)
    with pytest.raises(ValueError, match="nothing to apply"):
        auto.set_params(max_width=3).fit(X, CLASSES)


def test_a_pickle_from_before_the_newer_parameters_loads():
    kind = pickle.loads(b"cskiso.evaluation._auto_corrector\nAutoCorrector\n.")
    fitted = AutoCorrector("clustering", candidates=[AllButTheTop(1)], cv=2).fit(X, CLASSES)
    newer = {"max_bytes", "precision", "_kind", "_width"}
    state = {name: own for name, own in fitted.__getstate__().items() if name not in newer}
    (loaded := kind.__new__(kind)).__setstate__(state | {"_input": f"vectors of width {len(X.T)}"})
    assert_array_equal(loaded.transform(X), fitted.transform(X))
    assert loaded.get_params()["max_bytes"] is None
