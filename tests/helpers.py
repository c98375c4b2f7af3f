"""Data and stand-ins that several test files use."""

import os
import re
import string
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from skiso.datasets import load_sample

ROOT = Path(__file__).resolve().parent.parent
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MBERT = "google-bert/bert-base-multilingual-cased"

needs_data = pytest.mark.skipif(
    not (Path(os.environ.get("SKISO_DATA", "/nowhere")) / "sts17").is_dir(),
    reason="needs the public data sets: set SKISO_DATA to a filled data folder",
)


def cone(n_rows=600, width=20, *, seed=0, dtype=np.float64, offset=5.0, decay=1.5):
    """Rotated Gaussian rows with spreads from 1 to 10**-decay, far from the origin."""
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.normal(size=(width, width)))[0]
    rows = rng.normal(size=(n_rows, width)) * np.logspace(0, -decay, width)
    return (rows @ rotation + offset).astype(dtype)


def blobs(n_per_class=60, n_classes=3, width=20, *, seed=0, spread=6.0):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(n_classes), n_per_class)
    centres = spread * rng.normal(size=(n_classes, width))
    return centres[labels] + rng.normal(size=(len(labels), width)), labels


def graded_pairs(n_pairs=200, width=16, *, seed=0, nuisance=8.0):
    """Pairs whose likeness is hidden behind an offset and one loud direction."""
    rng = np.random.default_rng(seed)
    gold = rng.uniform(size=n_pairs)
    first, noise = rng.normal(size=(2, n_pairs, width))
    second = gold[:, None] * first + np.sqrt(1 - gold[:, None] ** 2) * noise
    pairs = np.stack([first, second], axis=1)
    pairs[..., 0] += nuisance * rng.normal(size=(n_pairs, 2))
    return pairs + nuisance / 4, gold


def cosine_matrix(A, B=None):
    B = A if B is None else B
    return A @ B.T / np.outer(np.linalg.norm(A, axis=1), np.linalg.norm(B, axis=1))


def write(name, text):
    """A file in the test's scratch folder, with its line ends as given."""
    Path(name).write_bytes(text.encode())
    return name


def save_tiny_model(folder, width=32, **options):
    """A random BERT, with the sample's words and letters as its vocabulary."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    texts = " ".join(" ".join(load_sample(code).texts) for code in ("en", "es", "tr", "ar")).lower()
    letters = sorted(set(texts + string.ascii_lowercase + string.digits + ":") - {" "})
    words = sorted(set(re.findall(r"\w\w+", texts)))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *words]
    pieces += [f"##{letter}" for letter in letters]
    sizes = {"hidden_size": width, "intermediate_size": 32, "num_attention_heads": 2}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(pieces), num_hidden_layers=2, **sizes)).save_pretrained(
        folder
    )
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    BertTokenizer(vocabulary, strip_accents=False).save_pretrained(folder)
    SentenceTransformer(str(folder), **options).save(str(folder), create_model_card=False)
    return str(folder)


class Spy(TransformerMixin, BaseEstimator):
    """Logs, for each fit, the rows that it was fitted on and those that it then transformed."""

    log = []

    def fit(self, X, y=None):
        assert y is None
        self.entry_ = {"fitted": {row.tobytes() for row in X}, "batches": []}
        self.log.append(self.entry_)
        return self

    def transform(self, X):
        self.entry_["batches"].append({row.tobytes() for row in X})
        return X


def rows_of(X):
    return {row.tobytes() for row in X.reshape(-1, X.shape[-1])}


def search_data(n_queries=120, n_documents=300, width=16, *, seed=0, nuisance=6.0):
    """Queries near a document each, behind a loud direction, and graded judgements as a matrix."""
    rng = np.random.default_rng(seed)
    corpus, target = rng.normal(size=(n_documents, width)), rng.permutation(n_documents)[:n_queries]
    queries = corpus[target] + 0.9 * rng.normal(size=(n_queries, width))
    grades = 1.0 * (cosine_matrix(corpus[target], corpus) > 0.65)
    grades[np.arange(n_queries), target] = 2
    for side in queries, corpus:
        side[:, 0] += nuisance * rng.normal(size=len(side))
    return queries, sparse.csr_array(grades), corpus
