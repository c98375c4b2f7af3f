"""Settings and helpers that the benchmarks share."""

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

import skiso

os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")

OUTPUT = Path(__file__).resolve().parent / "output"
CACHE = OUTPUT / "cache"

MBERT = "google-bert/bert-base-multilingual-cased"
XLMR = "FacebookAI/xlm-roberta-base"
STS17_TRACKS = ["ar-ar", "ar-en", "es-es", "es-en", "es-en-wmt", "tr-en", "en-en"]


def parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def show(title: str, table: object, digits: int = 2) -> None:
    text = table.to_string(float_format=f"{{:.{digits}f}}".format, na_rep="-")
    print(f"\n{title}\n{text}", flush=True)


def save_figure(figure: object, name: str) -> None:
    OUTPUT.mkdir(exist_ok=True)
    figure.savefig(OUTPUT / name, dpi=110)
    print(f"Wrote {OUTPUT / name}")


def shuffled(texts: list[str], n: int | None = None) -> list[str]:
    """The same random sample of ``texts`` in every run."""
    return [texts[row] for row in np.random.default_rng(0).permutation(len(texts))[:n]]


def resumable(path: Path, compute: Callable[[], list[dict]]) -> list[dict]:
    """Return the rows stored at ``path``, computing and storing them if there are none."""
    if not path.exists():
        rows = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(rows))
        partial.replace(path)
    return json.loads(path.read_text())


def token_vectors(n_rows: int, seed: int = 0) -> np.ndarray:
    """mBERT's token vectors of Wikipedia sentences, resampled with a tenth of their spread."""
    encoder = skiso.TextEncoder(MBERT, output="tokens", cache_dir=CACHE)
    texts = [
        text
        for language in ("en", "es", "tr", "ar")
        for text in shuffled(skiso.datasets.fetch_wikipedia(language).texts, 150)
    ]
    real, rng = encoder.transform(texts).vectors, np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, real.shape[1]), dtype=np.float32)
    X *= 0.1 * real.std(axis=0)
    X += real[rng.integers(len(real), size=n_rows)]
    return X
