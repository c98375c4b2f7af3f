"""The README's and the manual's examples run, and their links lead somewhere."""

import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import config_context

from skiso.cli import main
from skiso.datasets import load_sample
from tests.helpers import MBERT, MINILM, ROOT, save_tiny_model

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = ["search", "smaller-index", "topics", "duplicates"]


def examples(page):
    """With a smaller model for mBERT, which the tests of its results load."""
    text = page.read_text(encoding="utf-8").replace(MBERT, MINILM)
    return [] if page.stem in GUIDES else re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, capsys):
    namespace = {}
    with config_context():
        for example in examples(page):
            exec(compile(example, page.name, "exec"), namespace)
    assert not re.search(r"\bnan\b", capsys.readouterr().out, re.I)


def write_stand_ins():
    """The sample, in the names and layouts of the guides' files."""
    sample, ids = load_sample(), [f"MED-{row}" for row in range(160)]
    Path("nfcorpus/qrels").mkdir(parents=True)
    for name, texts in zip(("queries", "corpus"), sample.pairs.T, strict=True):
        frame = pd.DataFrame({"_id": ids, "text": texts})
        frame.to_json(f"nfcorpus/{name}.jsonl", orient="records", lines=True)
    Path("nfcorpus/qrels/train.tsv").write_text("".join(f"{own}\t{own}\t1\n" for own in ids[:60]))
    shutil.make_archive("nfcorpus", "zip", base_dir="nfcorpus")
    topics = pd.DataFrame({"text": sample.texts, "category": sample.topics.repeat(2)})
    topics.to_csv("banking77-test.csv", index=False)
    first, same = sample.pairs[:, 0], sample.scores > 2.5
    second = np.where(same, first + " Yes.", sample.pairs[:, 1])  # Even a tiny model matches these.
    pairs = pd.DataFrame([[1] * 160, first, second, 1 * same]).T
    pairs.to_csv("mqp.csv", index=False, header=False)


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_can_be_followed(guide, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    steps = runpy.run_path(ROOT / "benchmarks/guides.py")["steps"]
    write_stand_ins()
    page = (ROOT / f"docs/{guide}.md").read_text(encoding="utf-8")
    namespace, model = {}, save_tiny_model(tmp_path / "tiny", width=64)
    for step in steps(page.replace(MINILM, model)):
        if isinstance(step, str):
            exec(step, namespace)
        elif step[0] == "skiso":
            result = CliRunner().invoke(main, step[1:])
            assert result.exit_code == 0, result.output
    last_line = {"topics": "Name: count", "duplicates": "milk"}.get(guide, "['MED-")
    assert last_line in capsys.readouterr().out.splitlines()[-1]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", own.lower()).replace(" ", "-") for own in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_local_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_api_reference_is_current():
    expected = runpy.run_path(ROOT / "docs/make_api.py")["page"]()
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == expected
