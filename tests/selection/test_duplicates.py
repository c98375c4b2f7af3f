import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict

import skiso
from skiso import AllButTheTop, AutoCorrector, PairSimilarity, compare
from tests.helpers import Spy, graded_pairs, rows_of

PAIRS, GOLD = graded_pairs(400)
MATCHES = GOLD > 0.6
DROP_ONE = {"drop one": AllButTheTop(1)}


def duplicates(pairs=PAIRS, y=MATCHES, **options):
    return compare(pairs, y, task="duplicates", **{"candidates": DROP_ONE} | options)


def test_the_score_is_the_auc_and_the_threshold_has_the_best_f1():
    folds = KFold(4)
    cosines = cross_val_predict(PairSimilarity(AllButTheTop(1)), PAIRS, cv=folds)
    aucs = [roc_auc_score(MATCHES[test], cosines[test]) for _, test in folds.split(PAIRS)]
    result = duplicates(cv=folds)
    assert result.to_frame().loc["drop one", "score"] == pytest.approx(np.mean(aucs))
    best = max(f1_score(MATCHES, cosines >= own) for own in cosines)
    assert f1_score(MATCHES, cosines >= result.threshold) == best
    assert 2 / (1 / result.precision + 1 / result.recall) < best  # Held out, so not the optimum.
    assert f"{result.threshold:.4f}" in result.verdict


def test_the_threshold_for_a_precision_holds_on_new_pairs_after_saving():
    pairs, gold = graded_pairs(6000, seed=1)
    auto = AutoCorrector("duplicates", candidates=DROP_ONE, precision=0.9)
    skiso.save(auto.fit(pairs[:3000], gold[:3000] > 0.6), "best.skiso")
    auto = skiso.load("best.skiso")
    first, second = map(auto.transform, pairs[3000:].swapaxes(0, 1))
    called, result = np.vecdot(first, second) >= auto.threshold_, auto.comparison_
    assert precision_score(gold[3000:] > 0.6, called) == pytest.approx(0.9, abs=0.03)
    assert recall_score(gold[3000:] > 0.6, called) == pytest.approx(result.recall, abs=0.04)
    assert result.threshold_for(0.9) == auto.threshold_ > result.threshold_for()


def test_a_precision_out_of_reach_gives_no_threshold():
    auto = AutoCorrector("duplicates", candidates=DROP_ONE, precision=0.99)
    auto.fit(PAIRS, np.arange(400) % 2)
    assert not hasattr(auto, "threshold_")
    assert "No threshold reaches a precision of 99.0%" in auto.comparison_.verdict


def test_labels_may_be_words():
    spellings = [MATCHES * 1.0, np.where(MATCHES, " Yes", "NO"), MATCHES.astype(str)]
    assert {duplicates(y=y).verdict for y in spellings} == {duplicates().verdict}


def test_pairs_that_share_a_text_share_a_fold(fits):
    pairs = PAIRS.copy()
    pairs[1::2, 0] = pairs[::2, 1].astype(np.float16)
    assert duplicates(pairs, candidates=[Spy()]).notes == []
    for fit in fits:
        assert fit["fitted"] | fit["batches"][0] == rows_of(pairs)
        scored = np.array([row.tobytes() in fit["batches"][0] for row in pairs[:, 0]])
        assert (scored[::2] == scored[1::2]).all()


def test_unless_that_leaves_too_few_groups():
    texts = np.random.default_rng(0).integers(25, size=(400, 2))
    result = duplicates(PAIRS[texts, 0], texts[:, 0] % 2 == texts[:, 1] % 2)
    assert "too few groups" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": None}, "y is None"),
        ({"y": GOLD}, "row 0 is 0.6.*task='sts'"),
        ({"y": [None, *MATCHES[1:]]}, "row 0 is None"),
        ({"y": ["yes"] * 400}, "only one class: all pairs match"),
        ({"y": MATCHES[1:]}, "400 pairs"),
        ({"precision": 90}, "precision must be.*at most 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        duplicates(**options)
