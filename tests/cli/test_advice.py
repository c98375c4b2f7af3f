"""The commands that skiso prints can be pasted, and do what they are said to do."""

import json
import re
import shlex
import shutil
from html import unescape
from pathlib import Path

import click
import faiss
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sentence_transformers import SentenceTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

import skiso
from skiso.cli import main
from skiso.cli._shipping import shipping_steps
from skiso.datasets import load_sample
from tests.helpers import blobs, graded_pairs, search_data


def paste(line):
    program, *words = shlex.split(line)
    result = CliRunner().invoke(main, words)
    assert (program, result.exit_code) == ("skiso", 0), f"{line}\n{result.output}"
    return result


def advice(line):
    found = json.loads(paste(f"{line} --json").stdout)
    return found, sorted({command for own in found["commands"] for command in own})


def on_the_page(path):
    return [unescape(own) for own in re.findall("<pre>(.*?)</pre>", Path(path).read_text(), re.S)]


@pytest.fixture
def folder():
    """Search data as vectors in a cone, as a folder and as a zip."""
    queries, relevance, corpus = search_data()
    Path("my data/qrels").mkdir(parents=True)
    for name, rows in ("queries", queries + 9), ("corpus", corpus + 6):
        ids = [f"{name[0]}{row}" for row in range(len(rows))]
        frame = pd.DataFrame({"_id": ids, "embedding": rows.tolist()})
        frame.to_json(f"my data/{name}.jsonl", orient="records", lines=True)
    lines = (f"q{query}\tc{document}\t1\n" for query, document in np.argwhere(relevance.toarray()))
    Path("my data/qrels/train.tsv").write_text("".join(lines))
    shutil.make_archive("my data", "zip", base_dir="my data")
    return queries + 9, corpus + 6


def test_a_search_folder_gets_commands_that_need_nothing_more(folder):
    found, commands = advice("skiso diagnose 'my data.zip' --html page.html")
    expected = skiso.diagnose(folder[1].astype("f4"), queries=folder[0].astype("f4"))
    assert found["measures"]["query_gap"] == pytest.approx(expected.measures["query_gap"])
    assert [hub["name"] for hub in found["hubs"]] == [f"c{hub['row']}" for hub in expected.hubs]
    assert "skiso compare 'my data.zip' --task search --save best.skiso" in commands
    assert sorted(set(on_the_page("page.html"))) == commands
    for command in commands:
        if "PAIRS.csv" not in command:
            paste(command.replace("--task search", "--task search --folds 2"))


def test_plain_files_get_commands_with_their_own_options(folder):
    frame = pd.DataFrame({"key": [f"d{row}" for row in range(300)], "v": folder[1].tolist()})
    frame.assign(other=folder[1][:, ::-1].tolist()).to_csv("-it's.csv", index=False)
    np.save("queries.npy", folder[0])
    found, commands = advice(
        'skiso diagnose "./-it\'s.csv" --column vector=v --queries queries.npy'
    )
    assert "In JUDGEMENTS.tsv, each line" in found["findings"][-1]
    Path("JUDGEMENTS.tsv").write_text("".join(f"{row}\td{row}\t1\n" for row in range(120)))
    commands = [own for own in commands if "PAIRS.csv" not in own]
    assert all("--column vector=v" in own for own in commands)
    for command in commands:
        paste(command.replace("--task search", "--task search --folds 2"))
    expected = skiso.CorpusAdapter().fit(folder[0], corpus=folder[1]).transform(folder[1])
    assert_allclose(skiso.load("corpus.skiso").transform(folder[1]), expected, atol=1e-4)


def test_texts_are_named_and_each_side_keeps_its_prompt(tiny_model):
    texts = ["<b>It is a text.</b>"] * 2 + load_sample().texts[:150]
    pd.DataFrame({"text": texts, "topic": ["a", "b"] * 76}).to_csv("texts.csv", index=False)
    Path("queries.txt").write_text("\n".join(load_sample().texts[200:]))
    options = f"--model {tiny_model} --query-prompt 'q: ' --document-prompt 'd: ' --max-length 99"
    found, commands = advice(
        f"skiso diagnose texts.csv --queries queries.txt {options} --html a.html"
    )
    assert found["copies"][0]["name"] == texts[0]
    assert "<b>" not in Path("a.html").read_text()
    encode = {
        prompt: skiso.TextEncoder(tiny_model, prompt=prompt).transform for prompt in ("q: ", "d: ")
    }
    expected = skiso.diagnose(
        encode["d: "](texts), queries=encode["q: "](load_sample().texts[200:])
    )
    for name, value in expected.measures.items():
        assert found["measures"][name] == pytest.approx(value, rel=1e-5)
    for command in commands:
        assert "--max-length 99" in command
        is_by_side = "--queries" in command
        assert ("--query-prompt 'q: '" if is_by_side else "--prompt 'd: '") in command
    assert any("compare texts.csv --task clustering" in command for command in commands)
    paste(next(command for command in commands if "--method corpus" in command))


def test_a_bad_id_stops_no_diagnosis():
    frame = pd.DataFrame({"id": ["a", "", "c"], "embedding": np.eye(3).tolist()})
    frame.to_csv("vectors.csv", index=False)
    assert advice("skiso diagnose vectors.csv")[0]["measures"]["rows"] == 3


def test_the_page_of_a_search_ships_its_winner(folder):
    printed = paste(
        "skiso compare 'my data' --task search --folds 2 --html page.html --json"
    ).stdout
    result, page = json.loads(printed), unescape(Path("page.html").read_text())
    assert result["verdict"] in page
    assert "nDCG is 100 when" in page
    assert all(f"<th>{own['candidate']}</th>" in page for own in result["candidates"])
    assert page.count('src="data:image/png') == 2
    assert not re.search("https?:|<script", page)
    for command in on_the_page("page.html"):
        paste(command)
    best = skiso.load("best.skiso")
    assert best.best_name_ == result["best_name"]
    assert_allclose(np.load("corrected.npy"), best.transform(folder[1]), atol=1e-4)
    assert_allclose(np.load("corrected-queries.npy"), best.transform_queries(folder[0]), atol=1e-4)


def test_moved_documents_ship_with_a_query_model_that_needs_no_skiso(tiny_model):
    pairs = load_sample().pairs
    adapter = make_pipeline(skiso.TextEncoder(tiny_model), skiso.CorpusAdapter())
    winner = skiso.PairSimilarity(adapter).fit(pairs)
    skiso.save(winner, "best.skiso")
    result = Bunch(task="retrieval", best_name="moved", best_estimator=winner.transformer_)
    result.best_query_estimator = winner.query_transformer_
    with click.Context(main.commands["compare"]):
        files = dict.fromkeys(["second", "corpus", "queries"])
        steps = shipping_steps(result, Path("pairs.csv"), Path("best.skiso"), files)
    paste(steps[-1][1])
    found = SentenceTransformer("query-model").encode(["A query."])
    assert_allclose(found, winner.transform_queries(["A query."]), atol=1e-4)


def test_the_page_of_a_budget_fills_an_index(folder):
    options = "--max-bytes 4 --max-bytes 2 --folds 2 --save a.skiso --html page.html"
    result = paste(f"skiso compare 'my data.zip' --task search {options}")
    assert Path("page.html").read_text().count("<img") == 3
    for command in on_the_page("page.html"):
        assert command in result.stderr
        paste(command)
    assert faiss.read_index("index.faiss").ntotal == 300


def test_pages_without_a_winner_and_from_python():
    np.save("X.npy", blobs()[0])
    paste("skiso compare X.npy --task classification --html none.html")
    assert on_the_page("none.html") == []
    result = skiso.compare(*graded_pairs(), task="sts", candidates={"<i>": skiso.Whitener()})
    Path("page.html").write_text(skiso.plot.html_report(result, title="<i>"))
    assert "<i>" not in Path("page.html").read_text()
    exec(*on_the_page("page.html"), {"skiso": skiso, "result": result})
    assert isinstance(skiso.load("best.skiso")[0], skiso.Whitener)
    assert "<h1>Corrections for sts</h1>" in skiso.plot.html_report(result)
