import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import ndcg_score
from sklearn.model_selection import KFold

import skiso
from skiso import AllButTheTop, AutoCorrector, compare
from tests.helpers import Spy, cosine_matrix, graded_pairs, rows_of, search_data

QUERIES, GRADES, CORPUS = search_data()
DROP_ONE = {"drop one": AllButTheTop(1)}


def search(queries=QUERIES, relevance=GRADES, **options):
    options = {"corpus": CORPUS, "candidates": DROP_ONE} | options
    return compare(queries, relevance, task="search", **options)


def test_every_query_searches_the_whole_corpus(small_blocks):
    folds, expected = KFold(4, shuffle=True, random_state=0), []
    for train, test in folds.split(QUERIES):
        fitted = AllButTheTop(1).fit(np.vstack([QUERIES[train], CORPUS]))
        scores = cosine_matrix(fitted.transform(QUERIES[test]), fitted.transform(CORPUS))
        expected.append(ndcg_score(GRADES[test].toarray(), scores, k=10))
    result = search(cv=folds)
    assert result.to_frame().loc["drop one", "score"] == pytest.approx(np.mean(expected))
    assert "nDCG@10" in str(result)


def test_all_forms_of_relevance_agree():
    dicts = [dict(zip(row.indices, row.data, strict=True)) for row in map(sparse.csr_array, GRADES)]
    assert search(relevance=dicts).verdict == search().verdict
    lists = [list(own) for own in dicts]
    assert search(relevance=lists).verdict == search(relevance=GRADES > 0).verdict
    best = GRADES.argmax(axis=1)
    assert search(relevance=best).verdict == search(relevance=best[:, None]).verdict
    with_gap = [None, *best[1:]]
    assert search(relevance=pd.Series(with_gap)).verdict == search(relevance=with_gap).verdict
    assert search(metric="MRR@5").verdict == search(metric="mrr", k=5).verdict != search().verdict


@pytest.mark.parametrize("task", ["search", "retrieval"])
@pytest.mark.parametrize("protocol", ["held-out", "transductive", "transfer"])
def test_a_fit_sees_the_corpus_and_only_the_queries_that_it_may(task, protocol, fits):
    language = np.resize(["en", "es"], 120)
    options = {"language": language, "corpus_language": "en"} if protocol == "transfer" else {}
    options |= {"fit_on": "en"} if options else {"protocol": protocol}
    X, y = QUERIES, GRADES
    if task == "retrieval":
        X, y = np.stack([QUERIES, CORPUS[GRADES.argmax(axis=1)]], axis=1), None
    compare(X, y, task=task, corpus=CORPUS, candidates=[Spy()], **options)
    assert len(fits) == (5 if protocol == "held-out" else 1)
    for fit in fits:
        scored = fit["batches"][0] & rows_of(QUERIES)
        hidden = set() if protocol == "transductive" else scored
        assert fit["fitted"] == rows_of(CORPUS) | rows_of(QUERIES) - hidden
        assert len(scored) == {"held-out": 24, "transductive": 120, "transfer": 60}[protocol]


def test_retrieval_is_search_on_its_own_documents():
    query, document = GRADES.nonzero()
    pairs = np.stack([QUERIES[query], CORPUS[document]], axis=1)
    pairs[::2] = pairs[::2].astype(np.float16)  # Still the same queries and documents.
    for corpus, whole in (CORPUS, CORPUS), (None, CORPUS[np.unique(document)]):
        relevance = (GRADES > 0)[:, slice(None) if corpus is CORPUS else np.unique(document)]
        expected = search(relevance=relevance, corpus=whole, metric="map", k=1000).to_frame()
        found = compare(pairs, task="retrieval", corpus=corpus, candidates=DROP_ONE).to_frame()
        assert_allclose(found[["score", "low"]], expected[["score", "low"]], atol=3e-3)


def test_given_pairs_alone_every_candidate_of_full_width_keeps_it():
    pairs = np.stack([QUERIES, CORPUS[GRADES.argmax(axis=1)]], axis=1)
    table = compare(pairs, task="retrieval", cv=2, exclude="contrastive + documents").to_frame()
    assert table["width"].max() == table["width"]["pair whitening"] == 16


def test_the_code_of_a_learned_winner_fits_on_the_same_input():
    result, names = search(candidates=[skiso.PairAdapter()], cv=2), {}
    exec(result.code, names)
    rebuilt = names["correction"].fit(QUERIES, GRADES, corpus=CORPUS)
    assert_allclose(rebuilt.transform(CORPUS), result.best_estimator.transform(CORPUS), atol=1e-6)


def test_fit_on_points_to_corpus():
    pairs = graded_pairs()[0]
    result = compare(pairs, task="retrieval", fit_on=CORPUS, candidates=DROP_ONE)
    assert "pass them as corpus= instead" in result.notes[0]


def test_queries_without_judgements_are_counted_and_not_scored():
    lists = [[] if row % 4 == 0 else own for row, own in enumerate(GRADES.argmax(axis=1))]
    result = search(relevance=lists)
    assert (result.n_rows, result.notes[0][:18]) == (90, "30 of 120 queries ")


@pytest.mark.parametrize("nuisance", [0, 6])
def test_dot_products_of_the_output_are_the_cosines_that_were_scored(nuisance):
    queries, grades, corpus = search_data(nuisance=nuisance)
    skiso.save(
        AutoCorrector("search", candidates=DROP_ONE).fit(queries, grades, corpus=corpus), "a"
    )
    auto = skiso.load("a")
    assert auto.best_name_ == ("drop one" if nuisance else "no change")
    assert not hasattr(auto, "fit_transform")
    bare = AllButTheTop(1).fit(np.vstack([queries, corpus])).transform if nuisance else np.asarray
    scores = auto.transform_queries(queries) @ auto.transform(corpus).T
    assert_allclose(scores, cosine_matrix(bare(queries), bare(corpus)), atol=1e-9)


def test_a_large_mapped_corpus_is_sampled_for_fits_and_searched_whole_by_a_shortlist(monkeypatch):
    queries, grades, corpus = search_data(60, 4000)
    np.save("corpus.npy", corpus.astype(np.float16))
    options = {"corpus": np.load("corpus.npy", mmap_mode="r"), "candidates": None}
    whole = search(queries, grades, **options)
    monkeypatch.setattr("skiso.selection._run.SHORTLIST_FROM", 2000)
    for module in "_splits", "_notes":
        monkeypatch.setattr(f"skiso.selection.{module}.MAX_FIT_DOCUMENTS", 1500)
    result = search(queries, grades, **options)
    frame = result.to_frame()
    scores = frame["score"].dropna()
    assert len(scores) == 5
    assert scores["no change"] == whole.to_frame()["score"]["no change"]
    assert scores.max() == pytest.approx(whole.to_frame()["score"].max(), abs=0.02)
    assert frame["note"][frame["score"].isna()].str.startswith("not shortlisted").all()
    assert "fitted on a random 1,500 documents" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"corpus": None}, "needs corpus="),
        ({"corpus": CORPUS[:, :5]}, "corpus holds vectors of width 5, but X holds.*16"),
        ({"corpus": CORPUS[:-1]}, r"shape \(120, 300\), but there are 120 queries and 299"),
        (
            {"corpus": np.where(np.arange(300)[:, None] == 7, np.nan, CORPUS)},
            "corpus.*NaN in row 7",
        ),
        ({"relevance": None}, "must be a sparse matrix"),
        ({"relevance": GRADES * 0}, "No query has a relevant document"),
        ({"relevance": GRADES * np.nan}, "NaN"),
        ({"relevance": GRADES.toarray()}, "like a dense matrix"),
        ({"relevance": [[0]] * 119}, "120 queries and relevance for 119"),
        ({"relevance": [[0]] * 119 + [[300]]}, "Query 119 names the unknown document 300"),
        ({"relevance": [(5, 2)] * 120}, "a tuple of two per query"),
        ({"relevance": pd.DataFrame({"query": range(120), "document": 0})}, "got DataFrame"),
        (
            {"queries": pd.DataFrame(QUERIES), "corpus": pd.DataFrame(CORPUS).iloc[:, ::-1]},
            "same columns in different orders",
        ),
        ({"relevance": [[-1]] * 120}, "unknown document -1"),
        ({"relevance": ["d7"] * 120}, "unknown document 'd7'.*read_search"),
        ({"relevance": [{1: "high"}] * 120}, "grade 'high'"),
        ({"relevance": [[0]] * 9 + [[]] * 111}, "there are 9 rows to score"),
        ({"query_prompt": "query: "}, "A prompt is for texts"),
        ({"metric": "ndcg@5", "k": 3}, "equal k"),
        ({"k": 0}, "k must be"),
        ({"language": ["en", "es"] * 60}, "set corpus_language="),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        search(**options)
