import json
import os
import signal
import subprocess
import sys
import time
from html.parser import HTMLParser
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sentence_transformers import SentenceTransformer

import skiso
from skiso.cli import main
from skiso.datasets import load_sample, read_vectors
from tests.helpers import blobs, cone, graded_pairs, search_data, write


def run(line, *more):
    """Run a command with --json, and return what it printed."""
    result = CliRunner().invoke(main, [*line.split(), *more, "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture
def X():
    rows = cone(dtype=np.float32)
    np.save("X.npy", rows)
    return rows


def test_help_has_examples():
    for name, command in main.commands.items():
        result = CliRunner().invoke(main, [name, "--help"])
        assert result.exit_code == 0
        assert name == "demo" or f"skiso {name} " in command.help


def test_diagnose_and_its_page(X):
    labels = ["<script>alert(1)</script>", "=1+1", "$a_$"] * 200
    frame = pd.DataFrame({"embedding": list(X), "language": labels})
    frame.to_parquet("<b>.parquet")
    result = run("diagnose <b>.parquet --html report.html")
    expected = skiso.diagnose(X, labels).to_dict()
    assert result.keys() == expected.keys()
    assert all(result[key] == expected[key] for key in ("measures", "by_language", "hubs"))

    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag, page.handle_data = lambda *tag: tags.append(tag), texts.append
    page.feed(Path("report.html").read_text("utf-8"))
    assert not {"script", "b", "link"} & {tag for tag, _ in tags}
    sources = [dict(attributes)["src"] for tag, attributes in tags if tag == "img"]
    assert [source[:22] for source in sources] == ["data:image/png;base64,"] * 4
    assert {*labels, *result["findings"], "Geometry of <b>.parquet"} <= set(texts)


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        ("whiten --components 5 --regularization 1", skiso.Whitener(5, regularization=1)),
        ("Center", skiso.AllButTheTop(0)),
        ("cluster_nullifier --clusters 2 --seed 3", skiso.ClusterNullifier(2, random_state=3)),
    ],
)
def test_fit_and_transform(X, options, estimator, small_blocks):
    run(f"fit X.npy -o m.skiso --method {options}")
    expected = estimator.fit_transform(X)
    assert run("transform m.skiso X.npy -o out.npy")["shape"] == list(expected.shape)
    assert_allclose(np.load("out.npy"), expected, atol=1e-4)


def test_languages_ids_and_exports(X, monkeypatch):
    monkeypatch.setattr("skiso._io.blocks._ROWS", 70)
    ids, language = [f"{row:04}" for row in range(600, 0, -1)], ["en", "ES"] * 300
    pd.DataFrame(X).assign(ID=ids, Lang=language).to_csv("X.csv", index=False, sep=";", decimal=",")
    run("fit X.csv --method centre-each-language")
    run("transform model.skiso X.csv -o out.parquet")
    expected = skiso.PerLanguage().fit_transform(X, language=language)
    data = read_vectors("out.parquet", as_bunch=True)
    assert data.ids.tolist() == ids
    assert_allclose(data.vectors, expected, atol=1e-5)
    for target in "onnx", "faiss", "affine":
        assert Path(run(f"export model.skiso --to {target} --language es")["output"]).is_file()
    with np.load("model.npz") as affine:
        assert_allclose(X[1::2] @ affine["matrix"] + affine["bias"], expected[1::2], atol=1e-5)
    assert "Give --language" in error_of("transform model.skiso X.npy")
    assert "Choose one with --language" in error_of("export model.skiso")


def test_compare_is_the_function(X):
    pairs, gold = graded_pairs(120, 6)
    np.save("pairs.npy", pairs)
    np.savetxt("gold.txt", gold)
    result = run("compare pairs.npy --scores gold.txt --task sts --folds 3")
    expected = skiso.compare(pairs, gold, task="sts", cv=3)
    assert (result["best_name"], result["code"]) == (expected.best_name, expected.code)
    assert_allclose([row["score"] for row in result["candidates"]], expected.to_frame()["score"])

    np.save("corpus.npy", graded_pairs(100, 6, seed=1)[0])
    result = run(
        "compare pairs.npy --scores gold.txt --task sts --fit-on corpus.npy --save b.skiso"
    )
    assert result["protocol"] == "transfer"
    assert skiso.load("b.skiso").fit_on is None


def test_compare_with_labels_in_a_file_of_their_own():
    vectors, labels = blobs(20, width=6)
    np.save("X.npy", vectors)
    pd.DataFrame({"n": 1, "Kind": labels}).to_csv("y.csv", index=False)
    assert (
        run("compare X.npy --labels y.csv --column label=kind --task classification")["best_name"]
        == "no change"
    )
    assert run("compare X.npy --task classification")["best_name"] is None


def test_queries_with_a_map_of_their_own():
    documents = cone(200, 8, offset=0, decay=0)
    queries = documents + np.array([6, -6] * 4)
    np.save("queries.npy", queries)
    np.save("documents.npy", documents)
    sides = skiso.PairSimilarity(skiso.AllButTheTop(0), query_transformer=skiso.AllButTheTop(0))
    skiso.save(sides.fit(np.stack([queries, documents], axis=1)), "sides.skiso")
    assert run("compare queries.npy documents.npy --task retrieval")["best_name"] != "no change"
    run("transform sides.skiso queries.npy --queries -o q.npy")
    run("transform sides.skiso documents.npy -o d.npy")
    assert_allclose(np.load("q.npy"), np.load("d.npy"), atol=1e-9)


def test_from_a_file_of_texts_to_a_served_model(tiny_model):
    sample = load_sample()
    pd.DataFrame(sample.pairs[:40]).assign(score=sample.scores[:40]).to_csv(
        "pairs.csv", header=False, index=False
    )
    run(
        "compare pairs.csv --task sts --folds 2 --max-width 16 --save best.skiso --model",
        tiny_model,
    )
    assert run("transform best.skiso pairs.csv")["shape"][:2] == [40, 2]
    served = SentenceTransformer(run("export best.skiso")["output"])
    assert_allclose(
        served.encode(sample.pairs[:40, 1].tolist()), np.load("out.npy")[:, 1], atol=1e-4
    )


def test_truncation_is_counted_over_the_whole_file(monkeypatch, tiny_model):
    monkeypatch.setattr("skiso._io.blocks._ROWS", 4)
    write("texts.txt", "\n".join(load_sample().texts[:24]))
    run("fit texts.txt --method isotropic --max-length 4 --model", tiny_model)
    result = CliRunner().invoke(main, ["transform", "model.skiso", "texts.txt"])
    assert result.stderr.count("Warning") == 1
    assert "24 texts were truncated to 4 tokens" in result.stderr


def error_of(line):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    *notes, error = result.stderr.splitlines()
    assert (result.exit_code != 0, result.stdout) == (True, "")
    assert all(note.startswith(("Read", "Left")) for note in notes)
    assert error.startswith("Error: ")
    return error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("frobnicate", "No such command"),
        ("--frobnicate", "No such option"),
        ("diagnose missing.npy", "does not exist"),
        ("diagnose texts.txt", "give --model"),
        ("diagnose either.csv --model any", "with --header or --no-header."),
        ("diagnose pairs.csv --model any --column label=3", "with --column text=NAME."),
        ("diagnose X.npy --model any", "hold the text"),
        ("diagnose X.npy --column text", "ROLE=NAME"),
        ("diagnose X.npy --html nowhere/report.html", "no folder"),
        ("compare X.npy", "Missing option '--task'"),
        ("compare X.npy --task sts", "pairs' first side"),
        ("compare X.npy X.npy --task sts", "sts needs scores"),
        ("compare X.npy --task clustering --labels texts.txt", "600 rows and texts.txt 2"),
        ("compare X.npy --task classification --save b.skiso", "--save needs labels"),
        ("compare X.npy --task clustering --fit-on en", "neither a file nor a language"),
        ("compare pairs.csv --task sts", "no model was given"),
        ("compare pairs.csv --task retrieval --model any", "--column score="),
        ("fit X.npy --method zca --clusters 3", "--clusters does not apply"),
        ("fit X.npy --method classes", "classes needs labels"),
        ("fit X.npy --method centre --labels texts.txt", "do not apply"),
        ("fit X.npy --method isotropic", "needs --model"),
        ("fit X.npy --method whiten --components 99", "n_components=99"),
        ("fit X.npy --method erase-language", "needs a language column"),
        ("fit X.npy --method centre -o out.npy", "is no .skiso file"),
        ("export m.skiso -o new.npy", "Give --to"),
        ("transform m.skiso texts.txt", "give --model"),
        ("transform X.npy m.skiso", "Cannot load X.npy"),
        ("transform m.skiso X.npy -o X.npy", "also an input"),
        ("transform m.skiso X.npy -o out.pdf", "must end in"),
        ("transform m.skiso bad.npy", "NaN in row 555"),
        ("export m.skiso --to faiss", "different map in each cluster"),
        ("export m.skiso --to sentence-transformers", "--model"),
    ],
)
def test_errors_are_one_line_and_leave_nothing_behind(X, line, message, small_blocks):
    skiso.save(skiso.ClusterNullifier(2, n_components=1).fit(X), "m.skiso")
    write("texts.txt", "One text.\nAnother text.\n")
    write("pairs.csv", "A cat sleeps.,A cat naps.,4.5\nIt rains.,I sing.,0\n")
    write("either.csv", "Lima,Peru\nIt rains in Lima.,The coast is dry.\n")
    X[555, 0] = np.nan
    np.save("bad.npy", X)
    write("out.npy", "earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in error_of(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("kill", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
def test_a_kill_in_mid_transform_leaves_the_earlier_output_whole(X, kill):
    """The input is a pipe that never ends, which also shows that rows stream through."""
    skiso.save(skiso.Whitener().fit(X), "m.skiso")
    write("out.npy", "earlier")
    os.mkfifo("endless.csv")
    process = subprocess.Popen(
        [sys.executable, "-m", "skiso", "transform", "m.skiso", "endless.csv"],
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # Even under nohup.
    )
    with open("endless.csv", "w") as pipe:
        np.savetxt(pipe, np.tile(X, (5, 1)), delimiter=",")
        pipe.flush()
        while not any(path.stat().st_size for path in Path().glob(".out.npy.*")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(kill)
        assert process.wait() != 0
    assert Path("out.npy").read_text() == "earlier"
    assert len(list(Path().glob(".*"))) == (kill == signal.SIGKILL)


def test_search_from_a_folder_to_a_served_model(tiny_model):
    pairs = load_sample().pairs[:60]
    Path("beir/qrels").mkdir(parents=True)
    for name, texts in ("queries", pairs[:40, 0]), ("corpus", pairs[:, 1]):
        frame = pd.DataFrame(
            {"_id": [f"{name[0]}{row}" for row in range(len(texts))], "text": texts}
        )
        frame.to_json(f"beir/{name}.jsonl", orient="records", lines=True)
    write("beir/qrels/test.tsv", "".join(f"q{row}\tc{row}\t1\n" for row in range(38)))
    line = (
        "compare beir --task search --metric mrr --k 5 --max-width 16 --exclude PCA --save b.skiso"
    )
    result = run(line, "--model", tiny_model, "--query-prompt", "q: ", "--document-prompt", "d: ")
    assert (result["metric"], result["n_rows"]) == ("mrr@5", 38)
    assert "2 of 40 queries have no relevant document" in result["notes"][0]
    assert not any(row["candidate"].startswith("PCA") for row in result["candidates"])
    exported = run("export b.skiso")
    assert 0 < exported["difference"] < 1e-4
    run("transform b.skiso beir/queries.jsonl --queries")
    served = SentenceTransformer(exported["output"]).encode_query(pairs[:40, 0].tolist())
    assert_allclose(served, np.load("out.npy"), atol=1e-4)
    write("titled.csv", "title,text\nA cat,sleeps here.\n")
    run("transform b.skiso titled.csv")
    assert_allclose(
        np.load("out.npy"), skiso.load("b.skiso").transform(["A cat sleeps here."]), atol=1e-5
    )
    for target in "onnx", "faiss", "affine":
        assert run(f"export b.skiso --to {target}")["difference"] < 1e-4


def test_duplicates_are_saved_with_their_threshold_before_anything_is_printed():
    pairs, gold = graded_pairs(120, 6)
    np.save("pairs.npy", pairs)
    write("same.txt", "\n".join(np.where(gold > 0.6, "Yes", "no")))
    line = "compare pairs.npy --labels same.txt --task duplicates --precision 0.8 --save b.skiso"
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([sys.executable, "-m", "skiso", *line.split()], stdout=writer)
    os.close(writer)
    assert skiso.load("b.skiso").threshold_ == run(line)["threshold"]
    assert "'duplicates'" in run("compare pairs.npy --labels same.txt --task sts")["notes"][0]


def test_the_methods_that_learn_from_labels_and_pairs():
    X, y = blobs()
    labels = np.where(np.arange(180) % 3, y, None)
    pd.DataFrame({"embedding": list(X), "label": labels}).to_parquet("X.parquet")
    queries, grades, corpus = search_data()
    pairs, gold = graded_pairs()
    for name, array in ("q", queries), ("c", corpus), ("pairs", pairs):
        np.save(name, array)
    np.savetxt("gold.txt", gold)
    np.savetxt("qrels.tsv", np.c_[*grades.nonzero(), grades.data], fmt="%d", delimiter="\t")
    search = "qrels.tsv --queries q.npy --corpus c.npy"
    for line, estimator, rows in [
        ("neighbours X.parquet --components 4", skiso.NeighborWhitener(4).fit(X), X),
        ("classes X.parquet", skiso.ClassWhitener().fit(X, labels), X),
        ("pairs pairs.npy", skiso.PairAdapter().fit(pairs), corpus),
        (
            "contrastive pairs.npy --scores gold.txt",
            skiso.PairAdapter(method="contrastive").fit(pairs, gold),
            corpus,
        ),
        (f"corpus {search}", skiso.CorpusAdapter().fit(queries, grades, corpus=corpus), corpus),
    ]:
        run(f"fit --method {line}")
        assert_allclose(
            skiso.load("model.skiso").transform(rows), estimator.transform(rows), atol=1e-8
        )
    assert "once and offline" in error_of("export model.skiso --to onnx")
    assert run("export model.skiso --to onnx --queries")["difference"] < 1e-5
    assert (
        run("compare X.parquet --task clustering --exclude umap --clusterer HDBSCAN")["n_rows"]
        == 120
    )


def test_a_corpus_adapter_serves_queries_without_skiso(tiny_model):
    pd.DataFrame(load_sample().pairs[:40], columns=["query", "document"]).to_csv(
        "p.csv", index=False
    )
    run("fit p.csv --method pairs --query-prompt q: --model", tiny_model)
    assert run("export model.skiso")["difference"] < 1e-4
    queries, corpus = load_sample().pairs[:40].T
    auto = skiso.AutoCorrector("search", encoder=tiny_model, cv=2, max_width=18)
    auto.set_params(candidates=[skiso.CorpusAdapter(skiso.PairAdapter(16), step=0.3)])
    skiso.save(auto.fit(queries, np.arange(40), corpus=corpus), "b.skiso")
    printed = CliRunner().invoke(main, ["export", "b.skiso"]).stderr
    assert "Only documents need skiso" in printed
    assert "add --queries" in printed
    whole = SentenceTransformer("b-model", trust_remote_code=True)
    assert_allclose(whole.encode_document(list(corpus)), auto.transform(corpus), atol=1e-4)
    served = SentenceTransformer(run("export b.skiso --queries")["output"])
    assert_allclose(served.encode(list(queries)), auto.transform_queries(queries), atol=1e-4)


@pytest.mark.parametrize("flag", ["", "--hamming"])
def test_from_a_budget_to_codes_and_an_index(flag):
    queries, grades, corpus = search_data()
    np.save("pairs.npy", np.stack([queries, corpus[grades.argmax(axis=1)]], axis=1).astype("f4"))
    np.save("corpus.npy", corpus.astype("f4"))
    line = f"compare pairs.npy --task retrieval --corpus corpus.npy --max-bytes 4 --folds 2 {flag}"
    run(f"{line} --exclude pair --plot plot.svg --save b.skiso")
    assert "plain sign bits" in Path("plot.svg").read_text("utf-8")
    assert run("transform b.skiso corpus.npy")["shape"][1] <= 4
    auto = skiso.load("b.skiso")
    assert_allclose(np.load("out.npy"), auto.encode(corpus.astype("f4")), strict=True)
    assert run("export b.skiso --to faiss --codes out.npy")["difference"] < 1e-5
    found = faiss.read_index("b.faiss").search(queries.astype("f4"), 1)[1][:, 0]
    scores = auto.transform_queries(queries) @ auto.transform(corpus.astype("f4")).T
    assert_allclose(scores[np.arange(120), found], scores.max(axis=1), atol=1e-5)
    run("transform b.skiso corpus.npy --floats")
    assert_allclose(np.linalg.norm(np.load("out.npy"), axis=1), 1, atol=1e-5)


def test_transform_names_the_columns_that_it_leaves_behind(X):
    pd.DataFrame({"chunk_id": range(len(X)), "url": "a", "v": list(X)}).to_parquet("x.parquet")
    run("fit x.parquet --method whiten")
    printed = CliRunner().invoke(main, ["transform", "model.skiso", "x.parquet"]).stderr
    assert "Not copied to the output: column 'url'.\n" in printed


def test_too_wide_vectors_are_refused_by_every_method():
    np.save("wide.npy", wide := np.ones((3, 20_000), np.float32))
    assert "limit is 16384" in error_of("fit wide.npy --method pca")
    with pytest.raises(ValueError, match="limit is 16384"):
        skiso.compare(wide, [0, 1, 0], task="clustering")


def test_a_corpus_keeps_its_ids_and_floats_that_meet_a_budget_fill_an_index():
    queries, grades, corpus = search_data()
    Path("data").mkdir()
    for name, vectors in ("queries", queries), ("corpus", corpus):
        np.save(f"data/{name}.npy", vectors.astype("f4"))
        write(f"data/{name}.ids.txt", "".join(f"n{row}\n" for row in range(len(vectors))))
    write("data/qrels.txt", "".join(f"n{q} 0 n{d} 1\n" for q, d in np.argwhere(grades.toarray())))
    run("compare data --task search --max-bytes 64 --folds 2 --exclude pair --save b.skiso")
    run("transform b.skiso data/corpus.npy")
    assert Path("out.ids.txt").read_text() == Path("data/corpus.ids.txt").read_text()
    assert run("export b.skiso --to faiss --codes out.npy")["difference"] < 1e-4
    assert faiss.read_index("b.faiss").ntotal == 300
