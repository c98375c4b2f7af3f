import pytest
from sklearn import config_context

from skiso import TextEncoder
from skiso.datasets import load_sample
from tests.helpers import MINILM, Spy, save_tiny_model


@pytest.fixture
def small_blocks(monkeypatch):
    """Make test-sized input span several blocks."""
    monkeypatch.setattr("skiso._core.blocks.BLOCK_VALUES", 64)


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.fixture(scope="session")
def minilm_tokens():
    """Real token vectors, straight from a LayerNorm, so of rank d - 1."""
    return TextEncoder(MINILM, output="tokens").transform(load_sample().texts)


@pytest.fixture(scope="session")
def minilm_vectors():
    return TextEncoder(MINILM).transform(load_sample().texts)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a model for plumbing: its vectors mean little, and take no time."""
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def fits(monkeypatch):
    """What each ``Spy`` was fitted on, and then transformed."""
    monkeypatch.setattr(Spy, "log", [])
    return Spy.log
