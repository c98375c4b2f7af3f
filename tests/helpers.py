"""Data and stand-ins that several test files use."""

import os
from pathlib import Path

import numpy as np
import pytest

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
