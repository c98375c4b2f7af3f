import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skiso._io.writers import write_vectors
from skiso.datasets import read_pairs, read_vectors
from tests.helpers import cone, needs_data, write

X = cone(6, 4, dtype=np.float32, offset=0)
WORDS = ["the", "NA", "007", '"', "a\xa0b", "#"]
FRAME = pd.DataFrame(X, index=WORDS)
LINES = "".join(f"{word} {' '.join(map(str, row))} \n" for word, row in zip(WORDS, X, strict=True))
LISTS = pd.DataFrame({"ID": WORDS, "Embedding": X.tolist()})
WITH_IDS = {
    "glove.txt": LINES,
    "fasttext.vec": "\ufeff6 4\r\n" + LINES.replace("\n", "\r\n\r\n"),
    "frame.csv": FRAME.to_csv(),
    "no-header.tsv": FRAME.to_csv(header=False, sep="\t"),
    "european.csv": "Vectors\n\n" + FRAME.add_prefix("x").to_csv(sep=";", decimal=","),
    "reversed.csv": FRAME.add_prefix("dim_")
    .iloc[:, ::-1]
    .assign(pc1=0.5, pc2=0.5, year=2020)
    .to_csv(index_label="id"),
    "lists.csv": LISTS.to_csv(index=False),
    "lists.jsonl": "".join(f"{row.to_json(double_precision=15)}\n" for _, row in LISTS.iterrows()),
}


@pytest.mark.parametrize("name", WITH_IDS)
def test_text_formats(name):
    data = read_vectors(write(name, WITH_IDS[name]), as_bunch=True)
    assert_array_equal(data.vectors, X, strict=True)
    assert data.ids.tolist() == WORDS


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("name", ["plain.txt", "plain.csv"])
def test_numbers_alone(name, separator):
    np.savetxt(name, X, delimiter=separator)
    assert_array_equal(read_vectors(name), X)


def test_binary_formats_keep_their_dtype():
    np.save("X.npy", X.astype(np.float16))
    assert isinstance(read_vectors("X.npy"), np.memmap)
    assert read_vectors("X.npy").dtype == np.float16
    np.savez_compressed("X.npz", X=X.astype(float), y=[0, 1] * 3, ids=WORDS, version=3)
    pd.DataFrame({"id": WORDS, "v": list(X.astype(float)), "label": [0, 1] * 3}).to_parquet("X.pq")
    for name in "X.npz", "X.pq":
        data = read_vectors(name, as_bunch=True)
        assert_array_equal(data.vectors, X.astype(float), strict=True)
        assert (data.ids.tolist(), data.labels.tolist()) == (WORDS, ["0", "1"] * 3)


def test_pairs_of_vectors():
    pairs = np.stack([X, -X], axis=1)
    np.save("pairs.npy", pairs)
    np.savez("pairs.npz", pairs=pairs, gold=np.arange(6) / 2)
    pd.DataFrame({"emb_b": list(-X), "emb_a": list(X)}).to_parquet("pairs.parquet")
    for name in "pairs.npy", "pairs.npz", "pairs.parquet":
        assert_array_equal(read_pairs(name)[0], pairs)
    assert_array_equal(read_pairs("pairs.npz")[1], np.arange(6) / 2)
    with pytest.raises(ValueError, match="2 columns could hold the vector"):
        read_vectors("pairs.npy")


@pytest.mark.parametrize("labels", [[0, 1] * 3, [-1, 1] * 3, [0] * 6])
@pytest.mark.parametrize("separator", ", ")
def test_whole_numbers_beside_a_vector_are_not_guessed_at(labels, separator):
    np.savetxt(path := "X.txt", np.column_stack([X, labels]), delimiter=separator)
    with pytest.raises(ValueError, match="column 5 holds whole numbers"):
        read_vectors(path)
    assert_array_equal(read_vectors(path, columns={"label": 5}), X)
    assert read_vectors(path, columns={"id": None}).shape == (6, 5)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.vec", "7 4\n" + LINES, "promises 7 vectors, but 6 follow"),
        ("a.txt", LINES + "short 1 2 3\n", "line 7 has 3 values, not 4"),
        ("a.txt", LINES + "long 1 2 3 4 5\n", "line 7 has 5 values, not 4"),
        ("a.txt", LINES + "bad 1 nan 3 4\n", "line 7, column 'vector', holds 'nan'"),
        ("a.csv", "x0,x1\n1.5,1e50\n", "line 2, column 'x1', holds '1e50'"),
        ("a.csv", 'embedding\n"[1, 2, 3]"\n"[1, 2]"\n', "line 3.* has 2 values, but others have 3"),
        ("a.csv", "embedding\n[0.1 0.2 ... 0.9]\n", "holds '...'"),
        ("a.csv", "A cat sleeps.,A cat naps.,4.5\n", "no column seems to hold the vector"),
        ("a.csv", ",".join(["0.5"] * 20_000), "limit is 16384"),
        ("a.jsonl", '{"embedding": [[0.5, 1], [1, 2]]}\n' * 2, "list of lists"),
        ("a.csv", 'embedding\n"[[0.5, 1], [1, 2]]"', "list of lists"),
        ("a.csv", "a0,a1,b0,b1\n0.5,0.5,0.5,0.5\n", "two sets of numbered columns"),
        ("a.npy", "not an array", "magic string"),
        ("a.npz", "not an archive", "damaged"),
    ],
    ids=lambda value: value[:30],
)
def test_errors(name, content, message):
    with pytest.raises(ValueError, match=f"Cannot read {name}: .*{message}"):
        read_vectors(write(name, content))


def test_flat_arrays_are_no_columns():
    np.savez("a.npz", cat=X[0], dog=X[1], sun=X[2])
    with pytest.raises(ValueError, match="only flat ones"):
        read_vectors("a.npz")


def test_pickles_are_never_opened():
    objects = np.array([{"a": 1}, {"b": 2}], dtype=object)
    np.save("a.npy", objects)
    np.savez("a.npz", X=objects)
    for name in "a.npy", "a.npz":
        with pytest.raises(ValueError, match=r"(?i)object"):
            read_vectors(name)


@pytest.mark.parametrize("suffix", [".npy", ".parquet", ".csv", ".vec"])
def test_what_is_written_reads_back(suffix):
    ids = np.array(WORDS, dtype=object)
    write_vectors(Path(f"out{suffix}"), [(X[:4], ids[:4]), (np.asfortranarray(X[4:]), ids[4:])])
    data = read_vectors(f"out{suffix}", as_bunch=True)
    assert_array_equal(data.vectors, X)
    found = (
        Path("out.ids.txt").read_text("utf-8").split("\n")[:-1] if suffix == ".npy" else data.ids
    )
    assert list(found) == WORDS


def test_formulas_stay_text_in_a_spreadsheet():
    ids = np.array(["=1+1", "@SUM(A1)", "+x", "-x", "-5", "a=b"], dtype=object)
    write_vectors(Path("out.csv"), [(X, ids)])
    assert list(pd.read_csv("out.csv")["id"]) == ["'=1+1", "'@SUM(A1)", "'+x", "'-x", "-5", "a=b"]


@needs_data
@pytest.mark.parametrize(
    ("name", "skipped"), [("glove.6B.50d-subset.txt", 0), ("lee_fasttext.vec", 1)]
)
def test_public_files(name, skipped):
    path = Path(os.environ["SKISO_DATA"], "formats", name)
    rows = [line.split() for line in path.read_text().splitlines()[skipped:]]
    data = read_vectors(path, as_bunch=True)
    assert data.ids.tolist() == [row[0] for row in rows]
    assert_array_equal(data.vectors, np.array([row[1:] for row in rows], dtype=np.float32))
