"""Time and memory on input far larger than usual.

memmap  Fit on a 2,000,000 x 768 file (6 GB, written to benchmarks/output/ and then deleted).
wide    Fit and transform at width 4,096.
texts   Transform 100,000 texts through a token-level pipeline, and fit IsotropicEncoder.
dask    Fit on two worker processes, beside the same fit in memory.
torch   Fit and transform tensors beside plain torch, on a GPU if there is one.

Memory is the most that NumPy and Python have allocated at once, by tracemalloc.
"""

import functools
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from common import OUTPUT, parser, show, token_vectors
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import skiso

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ESTIMATORS = [skiso.AllButTheTop(), skiso.Whitener(), skiso.ClusterNullifier(random_state=0)]


def traced(call) -> dict:
    tracemalloc.start()
    seconds = timed(call)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"seconds": seconds, "peak MB": peak / 1e6}


def timed(call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def write_file(folder: str, n_rows: int) -> Path:
    path, block = Path(folder, "vectors.npy"), token_vectors(200_000)
    file = np.lib.format.open_memmap(path, "w+", np.float32, (n_rows, block.shape[1]))
    for number, rows in enumerate(np.split(file, n_rows // len(block))):
        np.multiply(block, 1 + number / 1000, out=rows)
    file.flush()
    return path


def memmap() -> None:
    def by_language(estimator):
        return lambda X: estimator.fit(
            X, language=np.array(["en", "es"], object)[np.arange(len(X)) % 2]
        )

    calls = {type(own).__name__: own.fit for own in [*ESTIMATORS, skiso.OutlierDimensionRemover()]}
    for estimator in skiso.LanguageEraser(), skiso.PerLanguage(), skiso.MatchedWhitener():
        calls[type(estimator).__name__] = by_language(estimator)
    calls["diagnose"] = skiso.diagnose
    with tempfile.TemporaryDirectory(dir=OUTPUT) as folder:
        X, rows = skiso.datasets.read_vectors(write_file(folder, 2_000_000)), {}
        for name, call in calls.items():
            tenth, whole = (traced(functools.partial(call, own)) for own in (X[:200_000], X))
            rows[name] = whole | {"growth from 200,000": whole["seconds"] / tenth["seconds"]}
    show("Fitting on a memory map of 2,000,000 x 768 (6,144 MB)", pd.DataFrame(rows).T, 1)


def wide() -> None:
    X = np.hstack([token_vectors(20_000, seed) for seed in range(6)])[:, :4096].copy()
    rows = {
        type(own).__name__: traced(functools.partial(own.fit_transform, X)) for own in ESTIMATORS
    }
    show("fit_transform on 20,000 x 4,096 (328 MB)", pd.DataFrame(rows).T, 1)


def texts() -> None:
    words = " ".join(skiso.datasets.fetch_ag_news().texts).split()
    windows = dict.fromkeys(" ".join(words[start : start + 8]) for start in range(0, len(words), 2))
    corpus = list(windows)[:100_000]
    encoder = skiso.TextEncoder(MINILM, output="tokens", memory_cache=False)
    pipe = make_pipeline(encoder, skiso.TokenPooler(skiso.ClusterNullifier(random_state=0)))
    pipe.fit(corpus[::50])
    sample = encoder.transform(corpus[::50]).vectors
    rows = {
        "pipeline, transform": traced(lambda: pipe.transform(corpus)),
        "IsotropicEncoder, fit": traced(lambda: skiso.IsotropicEncoder(MINILM).fit(corpus)),
    }
    title = (
        f"{len(corpus):,} texts, whose token vectors take about {50 * sample.nbytes / 1e6:,.0f} MB"
    )
    show(title, pd.DataFrame(rows).T[["peak MB"]], 0)


def dask() -> None:
    import dask.array as da
    from distributed import Client

    with (
        tempfile.TemporaryDirectory(dir=OUTPUT) as folder,
        Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None),
    ):
        path, rows = write_file(folder, 400_000), {}
        X = np.load(path, mmap_mode="r")
        chunks = da.core.normalize_chunks((40_000, -1), X.shape)
        lazy = da.map_blocks(
            functools.partial(read_chunk, path), chunks=chunks, meta=np.array(X[:0])
        )
        skiso.metrics.mean_cosine(lazy)  # The workers import skiso.
        for estimator in ESTIMATORS:
            here, there = clone(estimator), clone(estimator)
            rows[type(estimator).__name__] = {
                "in memory, s": timed(functools.partial(here.fit, X)),
                "Dask, s": (run := traced(functools.partial(there.fit, lazy)))["seconds"],
                "client's peak MB": run["peak MB"],
                "largest gap in cosines": cosine_gap(
                    here.transform(X[:500]), there.transform(X[:500])
                ),
            }
    print("\nFitting on 400,000 x 768 (1,229 MB)")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.2g}".format))


def read_chunk(path: Path, block_info=None) -> np.ndarray:
    return np.array(np.load(path, mmap_mode="r")[slice(*block_info[None]["array-location"][0])])


def cosine_gap(first: np.ndarray, second: np.ndarray) -> float:
    a, b = (own / np.linalg.norm(own, axis=1, keepdims=True) for own in (first, second))
    return float(np.abs(a @ a.T - b @ b.T).max())


def torch() -> None:
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    array = token_vectors(200_000)
    X, rows = torch.from_numpy(array).to(device), {}

    def plain() -> torch.Tensor:
        centred = X - X.mean(dim=0)
        variances, axes = torch.linalg.eigh(centred.T @ centred / len(X))
        return centred @ (axes / variances.sqrt())

    for name, call in {
        "whitening in plain torch": plain,
        **{type(own).__name__: functools.partial(own.fit_transform, X) for own in ESTIMATORS},
    }.items():
        # Reading a value waits for the device.
        rows[name] = {
            "seconds": min(timed(lambda call=call: call()[-1, 0].item()) for _ in range(2))
        }
    for estimator in ESTIMATORS:
        expected = clone(estimator).fit(array).transform(array[:500])
        gap = cosine_gap(estimator.transform(X[:500]).cpu().numpy(), expected)
        rows[type(estimator).__name__]["largest gap in cosines from NumPy"] = gap
    print(f"\nfit_transform on a tensor of 200,000 x 768, on {device}")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.2g}".format, na_rep="-"))


def main() -> None:
    parts = {part.__name__: part for part in (memmap, wide, texts, dask, torch)}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    OUTPUT.mkdir(exist_ok=True)
    for name in arguments.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
