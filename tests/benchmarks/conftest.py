import importlib

import pytest

from tests.helpers import ROOT


@pytest.fixture
def script(monkeypatch):
    """Import a benchmark as running it would, with its folder on the path."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module
