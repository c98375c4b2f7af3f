"""The README's and the manual's examples run, and their links lead somewhere."""

import re
import runpy

import pytest
from sklearn import config_context

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, capsys):
    namespace = {}
    with config_context():
        for example in examples(page):
            exec(compile(example, page.name, "exec"), namespace)
    assert not re.search(r"\bnan\b", capsys.readouterr().out, re.I)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_local_links(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_api_reference_is_current():
    expected = runpy.run_path(ROOT / "docs/make_api.py")["page"]()
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == expected
