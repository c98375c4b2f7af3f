import pytest

from skiso.text import _cache, _encoder
from tests.helpers import MINILM


@pytest.fixture(scope="package")
def model():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MINILM)


@pytest.fixture
def encoded(monkeypatch):
    """The texts that reach the model, starting from an empty memory cache."""
    texts_seen, encode_batches = [], _encoder.encode_batches
    memory = _cache.shared_memory.__wrapped__()

    def spy(model, texts, *args):
        texts_seen.extend(texts)
        return encode_batches(model, texts, *args)

    monkeypatch.setattr(_encoder, "encode_batches", spy)
    monkeypatch.setattr(_cache, "shared_memory", lambda: memory)
    return texts_seen
