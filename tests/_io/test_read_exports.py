"""Vectors as APIs, stores, data frames and other languages write them."""

import base64
import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import feather, parquet
from safetensors.numpy import save_file

from skiso.datasets import read_texts, read_vectors
from tests.helpers import write

X = np.random.default_rng(0).normal(size=(5, 6)).round(3).astype(np.float32)
LISTS, IDS = [[round(float(own), 3) for own in row] for row in X], ["007", "b", "c 3", "NA", "e"]
BOTH, FRAME = list(zip(IDS, LISTS, strict=True)), pd.DataFrame(X)
TEXTS = [f"The text of {name}." for name in IDS]


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def response(rows, encode=list):
    data = [{"object": "embedding", "index": i, "embedding": encode(own)} for i, own in rows]
    return {"object": "list", "data": data, "model": "m", "usage": {"a": 8, "b": 8, "c": 8}}


def batch(encode):
    return lines(
        {"id": f"r{name}", "custom_id": name, "response": {"code": 200, "body": body}}
        for name, own in BOTH
        for body in [response([(0, own)], encode)]
    )


def as_base64(row):
    return base64.b64encode(np.array(row, "<f4")).decode()


def in_cells(form, separator=","):
    frame = pd.DataFrame({"id": IDS, "page": 3, "words": [9, 4, 7, 1, 8], "year": 2020})
    return frame.assign(content=[form(own) for own in LISTS]).to_csv(index=False, sep=separator)


def joined(row, separator=","):
    return separator.join(map(str, row))


DOCUMENTS = {
    "chroma": {"ids": IDS, "embeddings": LISTS, "documents": TEXTS, "uris": None, "in": ["a"]},
    "pinecone": {"vectors": [{"id": i, "values": v, "metadata": {"n": 1}} for i, v in BOTH]},
    "fetch": {"namespace": "n", "vectors": {i: {"id": i, "values": v} for i, v in BOTH}},
    "qdrant": {"result": {"points": [{"id": i, "vector": {"dense": v}} for i, v in BOTH]}, "t": 1},
    "elastic": {"hits": {"hits": [{"_id": i, "_score": 1, "_source": {"e": v}} for i, v in BOTH]}},
    "mapping": dict(BOTH),
}
EMBEDDED = pd.DataFrame({"text": TEXTS, "embedding": LISTS}, index=IDS)
WITH_IDS = {
    **{f"{name}.json": json.dumps(own, indent=1) for name, own in DOCUMENTS.items()},
    **{
        f"{own}.json": EMBEDDED.to_json(orient=own)
        for own in ("columns", "index", "split", "table")
    },
    "batch.jsonl": batch(list),
    "base64.jsonl": batch(as_base64),
    "deep.jsonl": lines({"key": i, "a": {"b": {"c": {"d": v}}}, "n": 1, "m": 2} for i, v in BOTH),
    "postgres.csv": in_cells(lambda row: f"{{{joined(row)}}}"),
    "sql.csv": in_cells(lambda row: f"ARRAY[{joined(row)}]::vector(6)"),
    "tuple.csv": in_cells(tuple),
    "r.csv": in_cells(lambda row: f"c({joined(row, ', ')})"),
    "spaces.csv": in_cells(lambda row: joined(row, " ")),
    "commas.tsv": in_cells(joined, "\t"),
    "numpy-str.csv": in_cells(lambda row: np.array2string(np.array(row), 20)),
    "numpy-repr.csv": in_cells(lambda row: repr(np.array(row, "f4"))),
    "numpy-items.csv": in_cells(lambda row: str(list(np.array(row, "f4")))),
    "torch.csv": in_cells(lambda row: f"tensor({row}, device='cuda:0')"),
    "others-ids.csv": pd.DataFrame({"name": IDS, "cluster_id": range(5), "v": LISTS}).to_csv(
        index=False
    ),
    "repeated-names.csv": FRAME.set_axis(["emb", *(f"emb.{i}" for i in range(1, 6))], axis=1)
    .assign(id=IDS, has_vector=True)
    .to_csv(),
    "unquoted.csv": "".join(f"{name},{row}\n" for name, row in BOTH),
    "product.csv": pd.DataFrame({"shop_id": 1, "productId": IDS, "v": LISTS}).to_csv(),
    "reset.csv": FRAME.assign(chunk_id=IDS).reset_index().to_csv(),
    "r-table.txt": '"V1" "V2" "V3" "V4" "V5" "V6"\n'.replace(" ", "\t")
    + "".join(f'"{name}"\t{joined(row, chr(9))}\n' for name, row in BOTH),
}
WITHOUT_IDS = {
    "response.json": json.dumps(response(list(enumerate(LISTS))[::-1]), indent=1),
    "one-line.json": json.dumps(response(enumerate(LISTS), as_base64)),
    "responses.jsonl": lines(response(enumerate(own)) for own in (LISTS[:2], LISTS[2:])),
    "cohere.json": json.dumps({"id": "r", "embeddings": {"float": LISTS}, "texts": TEXTS}),
    "gemini.json": json.dumps({"embeddings": [{"values": own} for own in LISTS]}),
    "ollama.jsonl": lines({"embeddings": [own], "total": 5, "load": 3} for own in LISTS),
    "lines.txt": lines(LISTS),
    "lines.csv": lines(LISTS).replace(" ", ""),
    "braces.txt": "".join(f"{{{joined(own)}}}\n" for own in LISTS),
    "printed.txt": np.array2string(X, 30),
    "repr.txt": "".join(f"{np.array_repr(own, 30)}\n" for own in X),
    "from-one.csv": FRAME.rename(columns=lambda i: i + 1).to_csv(index=False),
    "after-names.csv": pd.concat(
        [pd.DataFrame({"book": ["Old oak"] * 5, "part": "Preface"}), FRAME], axis=1
    ).to_csv(index=False),
    "brackets.csv": FRAME.rename(columns="e[{}]".format).to_csv(index=False),
    "comment.csv": "# " + FRAME.to_csv(index=False),
    "comment-names.csv": "# " + FRAME.add_prefix("d").to_csv(index=False),
    "numbers.txt": FRAME.to_csv(index=False, sep=" "),
    "names.txt": FRAME.add_prefix("dim").to_csv(index=False, sep=" "),
    "comment.txt": "# " + FRAME.to_csv(index=False, sep=" "),
}


@pytest.mark.parametrize("name", WITH_IDS | WITHOUT_IDS)
def test_text_exports(name):
    data = read_vectors(write(name, (WITH_IDS | WITHOUT_IDS)[name]), as_bunch=True)
    assert_array_equal(data.vectors, X, strict=True)
    assert name in WITHOUT_IDS or data.ids.tolist() == IDS


def test_options_reach_nested_fields_and_settle_which_way_round():
    path = write("two.jsonl", lines({"a": {"b": {"x": own, "y": own[:2]}}} for own in LISTS))
    with pytest.raises(ValueError, match=r"2 columns could hold the vector.*a\.b\.x.*a\.b\.y"):
        read_vectors(path)
    for name in "a.b.x", "x":
        assert_array_equal(read_vectors(path, columns={"vector": name}), X)
    with pytest.raises(ValueError, match=r"columns or rows.*header=True.*header=False"):
        read_vectors(path := write("frame.json", FRAME.to_json()))
    assert_allclose(read_vectors(path, header=True), X, atol=1e-7)
    assert_allclose(read_vectors(path, header=False), X.T, atol=1e-7)


def test_one_record_is_one_row():
    for record in (
        {"embedding": {"values": LISTS[0]}},
        {"doc": LISTS[0]},
        json.loads(batch(list).split("\n")[0]),
    ):
        data = read_vectors(write("a.json", json.dumps(record)), as_bunch=True)
        assert_array_equal(data.vectors, X[:1])
    assert data.ids.tolist() == IDS[:1]


def test_texts_are_not_multiplied_by_what_is_nested_or_hidden_by_an_envelope():
    spans = [{"word": "A", "seconds": [0.0, 0.5]}] * 2
    records = [{"text": own, "words": spans} for own in TEXTS]
    assert read_texts(write("a.jsonl", lines(records))) == TEXTS
    envelope = {"message": "All is well", "labels": ["pos", "neg"], "data": records}
    assert read_texts(write("a.json", json.dumps(envelope))) == TEXTS


def test_binary_formats():
    np.column_stack([np.full(5, 6, "<i4").view("<f4"), X]).tofile("a.fvecs")
    words = (f"w{i} ".encode() + row.tobytes() + b"\n" for i, row in enumerate(X))
    Path("a.bin").write_bytes(b"5 6\n" + b"".join(words))
    save_file({"weights": X}, "a.safetensors")
    with h5py.File("a.hdf5", "w") as file:
        file.update(train=X, test=X[:2], neighbors=np.eye(2, dtype=int), distances=np.eye(2))
    table = pa.table({"id": IDS, "doc": [{"n": 1, "deep": {"values": own}} for own in X]})
    feather.write_feather(table, "a.feather")
    with pa.ipc.new_stream("a.arrow", table.schema) as stream:
        stream.write_table(table)
    parquet.write_table(table, "a.parquet")
    feather.write_feather(pa.table({"v": pa.FixedShapeTensorArray.from_numpy_ndarray(X)}), "a.ipc")
    parquet.write_table(pa.Table.from_pylist([response(enumerate(LISTS))]), "a.pq")
    for path in Path().glob("a.*"):
        assert_array_equal(read_vectors(path), X, strict=True, err_msg=str(path))
    assert read_vectors("a.bin", as_bunch=True).ids[4] == "w4"
    assert_array_equal(read_vectors("a.hdf5", columns={"vector": "test"}), X[:2])
    np.save("a.npy", X)
    for name in "a.fvecs", "a.bin", "a.safetensors", "a.npy":
        Path(name).write_bytes(Path(name).read_bytes()[:-8])
        with pytest.raises(ValueError, match="it is cut off"):
            read_vectors(name)
    Path("b.dat").write_bytes(np.arange(99.0).tobytes())
    with pytest.raises(ValueError, match="binary file, in a format that is unknown"):
        read_vectors("b.dat")


@pytest.mark.parametrize(
    "index", [pd.Index(IDS, name="sku"), pd.RangeIndex(10, 20, 2), pd.RangeIndex(5, name="n")]
)
def test_ids_survive_parquets_index(index):
    pd.DataFrame({"year": 2020, "v": LISTS}, index).to_parquet("a.parquet")
    assert read_vectors("a.parquet", as_bunch=True).ids.tolist() == list(map(str, index))


def test_utf16_and_words_that_are_spaces():
    words = ["a", "\xa0", "\u3000", "\x85", "\u2028"]
    content = "".join(f"{w} {joined(row, ' ')}\n" for w, row in zip(words, LISTS, strict=True))
    assert read_vectors(write("a.vec", f"5 6\n{content}"), as_bunch=True).ids.tolist() == words
    FRAME.to_csv("excel.txt", sep="\t", encoding="utf-16")
    with pytest.warns(UserWarning, match="is not UTF-8, and is read as UTF-16"):
        assert_array_equal(read_vectors("excel.txt"), X)


@pytest.mark.parametrize("row", [0, 2, 4])
@pytest.mark.parametrize("options", [{}, {"index": False}, {"index": False, "header": False}])
def test_a_missing_vector_never_vanishes(row, options):
    FRAME.drop(row).reindex(range(5)).to_csv("a.csv", **options)
    with pytest.raises(
        ValueError, match=f"line {row + 1 + options.get('header', 1)} has no vector"
    ):
        read_vectors("a.csv")
    with pytest.warns(UserWarning, match=r"Skipped 1 row"):
        assert_array_equal(read_vectors("a.csv", skip_empty=True), np.delete(X, row, axis=0))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.jsonl",
            lines([{"code": 200, "tokens": 8, "body": {"a": {"b": "c"}}}] * 2),
            "no column",
        ),
        ("a.csv", 'page,words,year,e\n1,2,3,"{1:0.5,3:0.25}/4"\n', "no column"),
        ("a.csv", "id,embedding\n1,not-encoded-yet\n", "holds 'not-encoded-yet'"),
        (
            "a.jsonl",
            lines([{"embedding": base64.b64encode(X[0] / 3.0001 * np.ones(6)).decode()}]),
            "float32",
        ),
        ("a.txt", "[0.5, 0.25]\n[0.5,", "cut off in the vector that starts on line 2"),
        ("a.json", json.dumps({"ids": IDS[:4], "embeddings": LISTS}), "differ in length"),
        ("a.json", json.dumps({"1": LISTS[0], "2": [0] * 6}), "columns or rows"),
        ("a.json", json.dumps({"a": {"vector": LISTS[0]}, "b": {}}), "record 2 has no vector"),
        ("a.csv", "a,b,c,top1,top2\n0.5,0.5,0.5,0.5,0.5\n", "no column"),
        ("a.txt", json.dumps(LISTS), "list of lists"),
        ("a.json", '{"a":' * 40 + "1" + "}" * 40, "more than 32 levels"),
        ("a.json", "[" * 100_000, "more than 32 levels"),
        ("a.csv", (",".join(["0.5"] * 100_000) + "\n") * 20, "limit is 16384"),
        ("a.txt", (" ".join(["0.5"] * 100_000) + "\n") * 20, "limit is 16384"),
        ("a.csv", f"x0,x1\n0.5,{'1' * 1_000_000}x\n", "not a plain, finite number"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(name, content, message):
    with pytest.raises(ValueError, match=message):
        read_vectors(write(name, content))


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ("x,0.5,0.25,1", "x"),
        ('"open,0.5,0.25,1\nshut",0.5,0.25,1', "Lines 252 to 253 are read as one|line 252 has 7"),
        ("x,\u22120.5,0.25,1", "x"),
        ("x,0.5,,1", "line 252, column '1', has no number"),
        ("x,0.5,inf,1", "line 252, column '1', holds 'inf'"),
        ("x,0.5,True,1", "line 252, column '1', holds 'True'"),
        ("x,0.5,0.25,1,2", "line 252 has 5 cell"),
        (",0.5,0.25,1", "line 252, column 'id', has no value"),
        ("id,0,1,2", "line 252 repeats the header"),
    ],
)
def test_what_is_unusual_late_in_a_file_is_read_or_named(line, outcome, monkeypatch):
    monkeypatch.setattr("skiso._io.blocks._CELLS_FOR_PANDAS", 100)
    rows = [f"r{i},{i}.5,0.75,-2.5" for i in range(400)]
    path = write("a.csv", "\n".join(["id,0,1,2", *rows[:250], line, *rows[250:]]))
    if outcome != "x":
        with pytest.raises((ValueError, UserWarning), match=outcome):
            read_vectors(path, as_bunch=True)
        return
    data = read_vectors(path, as_bunch=True)
    assert data.ids[249:252].tolist() == ["r249", "x", "r250"]
    assert_array_equal(np.delete(data.vectors[:, 0], 250), np.arange(400) + 0.5)


def random_file(rng):
    """A file in a random layout, its vectors and its ids, if it has any."""

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    n_rows, width = rng.integers(5, 30), rng.integers(4, 12)
    vectors = (rng.normal(size=(n_rows, width)) * one_of(0.01, 1, 10)).astype(np.float32)
    ids = list(map(one_of("{:05}", "doc-{}").format, rng.permutation(900)[:n_rows]))
    extras = {
        "page": rng.integers(9, size=n_rows),
        "year": rng.integers(1990, 2030, size=n_rows),
        "price": rng.uniform(1, 99, size=n_rows).round(2),
        "title": [f"A title, number {i}" for i in range(n_rows)],
        "user_id": rng.integers(3, size=n_rows),
    }
    frame = pd.DataFrame(extras).loc[:, rng.random(len(extras)) < 0.4]
    if id_name := one_of(None, "id", "chunk_id", "docId", "product_id"):
        frame[id_name] = ids
    wide = pd.DataFrame(vectors, columns=np.arange(width) + one_of(0, 1))
    own = one_of(
        wide.add_prefix(one_of("", "x", "dim_", "emb.", "V")),
        pd.DataFrame({one_of("embedding", "values", "text_vector"): vectors.tolist()}),
    )
    frame = pd.concat(one_of([frame, own], [own, frame]), axis=1)
    orient = one_of("records", "columns", "index", "split", "table")
    comment = one_of("", joined(range(width), " "))
    writers = {
        "a.csv": lambda path: frame.to_csv(path, index=one_of(True, False), sep=one_of(*",;\t")),
        "a.json": lambda path: frame.to_json(path, orient=orient, double_precision=15),
        "b.json": lambda path: write(path, json.dumps(frame.to_dict("list"))),
        "a.jsonl": lambda path: write(path, lines({"row": r} for r in frame.to_dict("records"))),
        "a.parquet": frame.to_parquet,
        "a.feather": frame.to_feather,
        "a.txt": lambda path: np.savetxt(path, vectors, delimiter=one_of(*", \t"), header=comment),
    }
    writers[path := one_of(*writers)](path)
    return path, vectors, ids if id_name and path != "a.txt" else None


def test_random_layouts_give_the_vectors_or_an_error():
    n_read = 0
    for seed in range(N := 300):
        path, vectors, ids = random_file(np.random.default_rng(seed))
        try:
            data = read_vectors(path, as_bunch=True)
        except ValueError:
            continue
        assert_allclose(data.vectors, vectors, rtol=1e-6, err_msg=f"seed {seed}")
        assert ids is None or data.ids.tolist() == ids, f"seed {seed}"
        n_read += 1
    assert n_read > 0.95 * N
