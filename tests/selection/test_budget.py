import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import ndcg_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import skiso
from skiso import AllButTheTop, AutoCorrector, Quantizer, compare
from skiso.export import to_faiss
from skiso.selection._code import as_code
from tests.helpers import graded_pairs, search_data

QUERIES, GRADES, CORPUS = search_data(width=32, nuisance=2)
QUERIES, CORPUS = QUERIES.astype(np.float32) + 3, CORPUS.astype(np.float32) + 2


def fit(**options):
    return AutoCorrector("search", **options).fit(QUERIES, GRADES, corpus=CORPUS)


@pytest.mark.parametrize(
    "options",
    [{"max_bytes": 3}, {"max_bytes": 9}, {"max_bytes": 40}, {"max_bytes": 8, "hamming": True}],
    ids=str,
)
def test_the_stored_codes_give_the_reported_score(options):
    skiso.save(fit(protocol="transductive", **options), "best.skiso")
    auto = skiso.load("best.skiso")
    codes, table = auto.encode(CORPUS), auto.comparison_.to_frame()
    assert codes.shape[1] == table["bytes"][auto.best_name_] <= options["max_bytes"]
    assert_array_equal(auto.decode(codes), auto.transform(CORPUS))
    queries = auto.transform_queries(QUERIES)
    assert (len(np.unique(queries)) == 2) == ("hamming" in options)
    score = ndcg_score(GRADES.toarray(), (queries @ auto.decode(codes).T).round(5), k=10)
    assert table["score"][auto.best_name_] == pytest.approx(score, abs=1e-4)
    assert f"keeps {score / table['score']['no change']:.1%}" in auto.comparison_.verdict
    assert score > 3 * table["score"]["plain sign bits"]
    index = to_faiss(auto)
    index.add(CORPUS)
    found = np.take_along_axis(queries @ auto.decode(codes).T, index.search(QUERIES, 10)[1], axis=1)
    assert_allclose(found, -np.sort(-queries @ auto.decode(codes).T)[:, :10], atol=1e-5)


def test_learned_corrections_are_crossed_with_widths_and_bits():
    names = set(fit(max_bytes=4, cv=2).comparison_.to_frame().index)
    assert {
        "pair whitening, 32 x 1 bit",
        "pair whitening + documents, 16 x 2 bits",
        "plain truncation",
    } <= names


def test_a_shared_first_step_changes_no_score():
    both = fit(max_bytes=4, candidates={"own": AllButTheTop(1)}).comparison_.to_frame()
    steps = [AllButTheTop(1), skiso.Rotator(n_components=16), Normalizer(), Quantizer(2)]
    alone = fit(max_bytes=4, candidates={"own": make_pipeline(*steps)}).comparison_.to_frame()
    assert both["score"]["own, 16 x 2 bits"] == pytest.approx(alone["score"]["own"])


def test_rescoring_ranks_the_shortlist_by_the_floats(small_blocks):
    auto = fit(max_bytes=4, rescore=20, protocol="transductive", candidates=[AllButTheTop(1)])
    queries = auto.transform_queries(QUERIES)
    coarse, exact = (
        queries @ auto.transform(CORPUS).T,
        queries @ auto.transformer_[:-1].transform(CORPUS).T,
    )
    exact[coarse < np.sort(coarse)[:, -20:-19]] = -9
    row = auto.comparison_.to_frame().loc[auto.best_name_]
    assert row["rescored"] == pytest.approx(ndcg_score(GRADES.toarray(), exact, k=10), abs=1e-6)
    assert row["rescored"] > row["score"]


def test_duplicates_under_a_budget():
    pairs, gold = graded_pairs()
    auto = AutoCorrector("duplicates", max_bytes=4, protocol="transductive").fit(pairs, gold > 0.6)
    scores = np.vecdot(auto.transform_queries(pairs[:, 0]), auto.decode(auto.encode(pairs[:, 1])))
    assert auto.comparison_.to_frame()["score"][auto.best_name_] == pytest.approx(
        roc_auc_score(gold > 0.6, scores)
    )


def test_a_budget_that_floats_meet_stores_floats():
    auto = fit(max_bytes=128, candidates=[AllButTheTop(1)])
    assert auto.encode(CORPUS).shape == (300, 128)
    assert_allclose(auto.decode(auto.encode(CORPUS)), auto.transform(CORPUS), atol=1e-6)
    assert not hasattr(AutoCorrector("search"), "encode")
    (index := to_faiss(auto)).add(CORPUS)
    scores = auto.transform_queries(QUERIES) @ auto.transform(CORPUS).T
    assert_allclose(index.search(QUERIES, 1)[0][:, 0], scores.max(axis=1), atol=1e-5)


def test_the_code_of_a_truncation_runs():
    names = {}
    exec(as_code(skiso.Affine(np.eye(32, 4))), names)
    assert_array_equal(names["correction"].transform(CORPUS), CORPUS[:, :4])


def test_bad_budgets():
    for options, message in [
        (
            {"max_bytes": 8, "candidates": [Quantizer(8)]},
            "no candidate gave vectors of 8 bytes or less",
        ),
        ({"max_bytes": 0}, "max_bytes must be"),
        ({"hamming": True}, "needs a budget"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(**options)
    with pytest.raises(ValueError, match="max_bytes= does not apply to the task 'clustering'"):
        compare(CORPUS, task="clustering", max_bytes=8)
