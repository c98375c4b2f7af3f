"""Candidates that learn from labels and pairs: what they see, and what is said of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import HDBSCAN
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_mutual_info_score, balanced_accuracy_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from skiso import (
    Affine,
    AllButTheTop,
    AutoCorrector,
    ClassWhitener,
    CorpusAdapter,
    PairAdapter,
    compare,
)
from skiso._core.compose import Sides
from tests.helpers import blobs, cosine_matrix, graded_pairs, rows_of, search_data

PAIRS, GOLD = graded_pairs()
X, CLASSES = blobs(spread=0.7)
QUERIES, GRADES, CORPUS = search_data()
DATA = {
    "search": (QUERIES, GRADES),
    "retrieval": (PAIRS, None),
    "duplicates": (PAIRS, GOLD > 0.5),
    "sts": (PAIRS, GOLD),
    "clustering": (X, CLASSES),
    "classification": (X, CLASSES),
}


class LabelSpy(TransformerMixin, BaseEstimator):
    """Logs the rows or first sides whose labels it got, and the first batch that it transformed."""

    log = []

    def fit(self, X, y):
        assert len(y) == len(X)
        self.entry_ = {"taught": rows_of(X if X.ndim == 2 else X[:, 0])}
        self.log.append(self.entry_)
        return self

    def transform(self, X):
        self.entry_.setdefault("scored", rows_of(X))
        return X

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def run(task, **options):
    return compare(*DATA[task], task=task, corpus=CORPUS if task == "search" else None, **options)


@pytest.mark.parametrize("task", DATA)
class TestNoScoredLabelIsFittedOn:
    @pytest.fixture(autouse=True)
    def _fresh_log(self, monkeypatch):
        monkeypatch.setattr(LabelSpy, "log", [])

    def test_held_out(self, task):
        run(task, candidates=[make_pipeline("passthrough", LabelSpy())])
        rows = DATA[task][0]
        assert len(LabelSpy.log) == 5
        for fit in LabelSpy.log:
            assert fit["taught"] == rows_of(rows if rows.ndim == 2 else rows[:, 0]) - fit["scored"]

    def test_transfer_from_a_language(self, task):
        rows = DATA[task][0]
        language = np.resize(["en", "es"], len(rows))
        groups = np.r_[1, 1, 2 : len(rows)]  # The first English row has a scored translation.
        extra = {"corpus_language": "en"} if task == "search" else {}
        run(task, candidates=[LabelSpy()], language=language, fit_on="en", groups=groups, **extra)
        (fit,) = LabelSpy.log
        assert fit["taught"] == rows_of((rows if rows.ndim == 2 else rows[:, 0])[2::2])

    @pytest.mark.parametrize("protocol", ["transductive", "transfer"])
    def test_where_no_label_is_left(self, task, protocol):
        width = DATA[task][0].shape[-1]
        options = {"fit_on": blobs(width=width, seed=1)[0]} if protocol == "transfer" else {}
        options |= {"protocol": protocol, "extra_candidates": {"spy": LabelSpy()}}
        result = run(task, exclude=["UMAP"] * (task == "clustering"), **options)
        assert LabelSpy.log == []
        assert result.to_frame().loc["spy", "note"].startswith("left out")
        assert not result.to_frame().index.str.contains("pair whitening|class whitening").any()
        assert any(note.startswith("No candidates that learn") for note in result.notes)


@pytest.mark.parametrize(
    ("task", "candidate"),
    [
        ("search", CorpusAdapter(PairAdapter(method="contrastive"))),
        ("sts", PairAdapter()),
        ("clustering", ClassWhitener()),
    ],
)
def test_our_own_candidates_come_out_the_same_whatever_the_scored_labels(task, candidate):
    rows, y = DATA[task]
    train, test = np.split(np.random.default_rng(0).permutation(len(rows)), [90])
    order = np.arange(len(rows))
    order[test] = np.roll(test, 1)
    options = {"task": task, "cv": [(train, test)], "candidates": {"own": candidate}}
    options |= {"corpus": CORPUS} if task == "search" else {}
    if task == "search":  # The documents whose isotropy is measured must be the same.
        assert set(y[test].indices) == set(y[order][test].indices)
    first, second = (compare(rows, own, **options).to_frame().loc["own"] for own in (y, y[order]))
    assert first["score"] > second["score"] + 0.2
    assert first["isotropy"] == pytest.approx(second["isotropy"], abs=1e-9)


@pytest.mark.parametrize("step", [ClassWhitener(2), LinearDiscriminantAnalysis()], ids=repr)
def test_a_classifier_scores_as_the_pipeline_would_and_is_not_flattered(step):
    rng, folds = np.random.default_rng(0), KFold(5)
    noise, y = rng.normal(size=(200, 120)), rng.integers(2, size=200)
    pipe = make_pipeline(step, LogisticRegression(class_weight="balanced"))
    expected = balanced_accuracy_score(y, cross_val_predict(pipe, noise, y, cv=folds))
    frame = compare(noise, y, task="classification", candidates={"own": step}, cv=folds).to_frame()
    assert frame.loc["own", "score"] == pytest.approx(expected)
    assert expected < 0.6


def test_a_fit_that_requires_y_gets_it_and_still_runs_without():
    class Plain(BaseEstimator):
        def fit(self, X, y):
            seen.append(y is not None)
            return self

        def transform(self, X):
            return X

    seen = []
    run("classification", candidates=[Plain()], cv=2)
    run("sts", candidates=[Plain()], cv=2)
    assert seen == [True, True, False, False]


@pytest.mark.parametrize("task", ["search", "retrieval", "duplicates"])
def test_the_code_of_a_learned_winner_builds_it(task):
    result, namespace = run(task, candidates=[PairAdapter(regularization=0.1)]), {}
    exec(result.code, namespace)
    if task == "search":
        query, document = GRADES.nonzero()
        fitted = namespace["correction"].fit(np.stack([QUERIES[query], CORPUS[document]], axis=1))
    else:
        fitted = namespace["correction"].fit(*DATA[task])
    expected = (
        result.best_query_estimator.transform(QUERIES) @ result.best_estimator.transform(CORPUS).T
    )
    found = fitted.transform_queries(QUERIES) @ fitted.transform(CORPUS).T
    assert np.abs(found - expected).mean() < (0.05 if task == "search" else 1e-6)


def test_the_gain_is_also_given_for_queries_whose_documents_were_never_judged():
    folds = [(np.arange(60), np.arange(60, 120))]
    result = run("search", candidates={"own": PairAdapter(regularization=0.1)}, cv=folds)
    n_apart = np.count_nonzero(GRADES[60:] @ GRADES[:60].sum(axis=0) == 0)
    assert f"{1 - n_apart / 60:.0%} of the scored queries share" in result.notes[0]
    assert f"On the {n_apart} that do not, the winner " in result.notes[0]


def test_a_map_that_only_fits_the_judged_subjects_is_passed_over():
    """Each subject's texts differ in two directions of its own."""
    rng = np.random.default_rng(0)
    subject = np.arange(720) % 12
    own = np.eye(12).repeat(2, axis=1)[subject]
    corpus = np.c_[6 * np.eye(12)[subject], own * rng.normal(size=(720, 24))]

    class Narrow(PairAdapter):
        """Keeps the directions of the subjects that it saw, and so drops a loud one."""

        def _learn(self, training):
            keep = training.side("query")[0].std(axis=0) > 0.1
            keep[-1] = False
            return Sides.of(Affine(np.diag(1.0 * keep)))

    queries = corpus + 0.02 * rng.normal(size=corpus.shape)
    queries, corpus = (np.c_[side, 0.25 * rng.normal(size=720)] for side in (queries, corpus))
    options = {"task": "search", "corpus": corpus, "candidates": {"narrow": Narrow()}}
    result = compare(queries, np.arange(720), **options)
    assert result.to_frame().loc["narrow", "clear"]
    assert result.best_name == "no change"
    assert "on subjects that it was not fitted on it loses" in result.verdict
    assert compare(queries, np.arange(720), cv=KFold(5), **options).best_name == "narrow"


@pytest.mark.parametrize("task", ["clustering", "classification"])
def test_unlabelled_rows_are_fitted_on_and_not_scored(task):
    options = {"task": task, "candidates": {"own": ClassWhitener()}}
    known = np.arange(180) % 3 > 0
    result = compare(X, np.where(known, CLASSES, None), **options)
    marked = compare(X, np.where(known, CLASSES, -1), unlabeled=-1, **options)
    assert (result.n_rows, result.verdict) == (120, marked.verdict)
    assert result.to_frame()["score"].min() > 0.5
    assert result.notes[0].startswith("60 rows have no label")
    with pytest.warns(UserWarning, match="-1 is taken for a class"):
        assert compare(X, np.where(known, CLASSES, -1), **options).n_rows == 180


def test_a_clusterer_that_finds_its_own_number_of_clusters():
    rows, y = blobs(spread=1.5, width=8)
    clusterer = HDBSCAN(min_cluster_size=10, copy=True)
    expected = adjusted_mutual_info_score(
        y, clusterer.fit_predict(rows), average_method="geometric"
    )
    for given in clusterer, "hdbscan":
        options = {"clusterer": given, "protocol": "transductive", "candidates": [AllButTheTop(1)]}
        frame = compare(rows, y, task="clustering", **options).to_frame()
        assert frame.loc["no change", "score"] == pytest.approx(expected)
    with pytest.raises(ValueError, match="clusterer, unless"):
        compare(rows, y, task="clustering", clusterer=HDBSCAN)


def test_without_labels_clustering_gets_advice_and_no_umap():
    rows = blobs(170, width=70)[0]
    with pytest.warns(UserWarning, match="Advice, not a test: use 'neighbour whitening 64'"):
        auto = AutoCorrector("clustering").fit(rows)
    assert not auto.comparison_.to_frame().index.str.startswith("UMAP").any()
    assert_allclose(
        cosine_matrix(auto.transform(rows)),
        auto.transform(rows) @ auto.transform(rows).T,
        atol=1e-9,
    )
    assert compare(rows[:499], task="clustering").best_name is None
