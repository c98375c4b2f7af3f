import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skiso.datasets import read_pairs, read_search
from tests.helpers import write

QUERIES = '{"_id": "q1", "text": "Why blue?"}\n{"_id": "q2", "text": "Why green?"}\n'
CORPUS = (
    '{"_id": "007", "title": "Sky", "text": "Air scatters.", "metadata": {"url": "a b"}}\n'
    '{"_id": "7", "title": "", "text": "Leaves absorb red."}\n'
    '{"_id": "x", "title": "Only a title", "text": ""}\n'
)
GRADES = [[2, 0, 0], [0, 1, 0]]


@pytest.fixture
def beir():
    Path("set/qrels").mkdir(parents=True)
    write("set/queries.jsonl", QUERIES + '{"_id": "q3", "text": "No"}\n{"_id": "q4", "text": "?"}')
    write("set/corpus.jsonl", CORPUS)
    write("set/qrels/train.tsv", "query-id\tcorpus-id\tscore\nq2\t7\t1\nq1\t007\t2\nq1\tx\t0\n")
    write("set/qrels/test.tsv", "query-id\tcorpus-id\tscore\nq3\tx\t1\n")


def test_a_folder_and_its_zip(beir):
    for path in "set", shutil.make_archive("set", "zip", base_dir="set"):
        data = read_search(path)
        assert (data.split, data.query_ids.tolist()) == ("train", ["q1", "q2", "q4"])
        assert data.corpus == ["Sky Air scatters.", "Leaves absorb red.", "Only a title"]
        assert data.relevance.toarray().tolist() == [*GRADES, [0, 0, 0]]
        assert read_search(path, split="test").queries == ["No", "?"]
    with pytest.raises(ValueError, match="split must be one of 'test', 'train'"):
        read_search("set", "dev")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("qrels.txt", "q1 0 007 2\nq2  Q0 7 1\r\nq2 0 x -1\n\nq1 0 007 2\n"),
        ("qrels.tsv", "q1\t0\t007\t2\nq2\t0\t7\t1\n"),
        ("qrels.tsv", "q1\t007\t2\nq2\t7\t1\n"),
        ("qrels.csv", "Judged in May\n\nRelevance;Doc ID;Query ID\n2,0;007;q1\n1,0;7;q2\n"),
        (
            "qrels.jsonl",
            '{"qid": "q1", "docid": "007", "rel": 2}\n{"qid": "q2", "docid": 7, "rel": true}',
        ),
    ],
)
def test_three_files(name, text):
    files = {"queries": write("q.jsonl", QUERIES), "corpus": write("c.jsonl", CORPUS)}
    assert read_search(write(name, text), **files).relevance.toarray().tolist() == GRADES


def test_vectors_and_tables_without_a_header():
    vectors = np.float32([[0.5, 1], [2, 3], [4, 5]])
    np.save("c.npy", vectors)
    write("c.ids.txt", "007\n7\nx\n")
    frame = pd.DataFrame(
        {"id": ["q1", "q2"], "text": ["a b", "c d"], "embedding": list(vectors[:2])}
    )
    frame.to_parquet("q.parquet")
    write("qrels.txt", "q1 0 007 2\nq2 0 7 1\n")
    data = read_search("qrels.txt", queries="q.parquet", corpus="c.npy")
    assert isinstance(data.corpus, np.memmap)
    assert_array_equal(data.queries, vectors[:2])
    assert data.relevance.toarray().tolist() == GRADES
    write("c.tsv", "007\tAir scatters.\n7\tLeaves absorb red.\n31\tOther text.\n")
    data = read_search("qrels.txt", queries="q.parquet", corpus="c.tsv", texts=True)
    assert (data.queries, data.corpus_ids.tolist()) == (["a b", "c d"], ["007", "7", "31"])
    with pytest.raises(ValueError, match=r"holds vectors of width 2, but c\.tsv holds texts"):
        read_search("qrels.txt", queries="q.parquet", corpus="c.tsv")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "qrels/train.tsv",
            "q1\t007\t1\nq1\t07\t1\n",
            "line 2, names the unknown document id '07'",
        ),
        ("qrels/train.tsv", "q9\t007\t1\n", "unknown query id 'q9'"),
        ("qrels/train.tsv", "q1\t7\t1\nq1\t7\t2\n", "line 2, repeats the ids.*another grade"),
        ("qrels/train.tsv", "q1\t7\t0\n", "no relevant document"),
        ("qrels/train.tsv", "q1\t7\t1\nq2\t7\thigh\n", "line 2, the grade, holds 'high'"),
        ("qrels/train.tsv", "q1 Q0 7 1 0.93 run\n", "neither BEIR's"),
        ("qrels/train.tsv", "", "no judgements"),
        ("corpus.jsonl", CORPUS + '{"_id": "7", "text": "Again."}', "id '7' is repeated"),
        ("corpus.csv", "", "2 files named corpus"),
    ],
)
def test_bad_files(beir, name, text, message):
    write(f"set/{name}", text)
    with pytest.raises(ValueError, match=message):
        read_search("set")


@pytest.mark.parametrize("header", ["", "a,b,same\n", "question1,question2,is_duplicate\n"])
@pytest.mark.parametrize("words", [("True", "False"), ("yes", "No")])
def test_yes_and_no_are_scores(header, words):
    rows = "".join(f"Is it {row} or not?,It may be {row}.,{words[row % 2]}\n" for row in range(4))
    options = {"header": True} if header.startswith("a,") else {}
    assert read_pairs(write("pairs.csv", header + rows), **options)[1].tolist() == [1, 0, 1, 0]
