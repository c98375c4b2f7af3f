"""Time and memory on input far larger than usual.

memmap  Fit on a 2,000,000 x 768 file (6 GB, written to benchmarks/output/ and then deleted).
search  The default comparison for 1,000 queries, on 100,000 documents and on a mapped million.
million Fit the learned closed forms on a mapped million rows, and encode them to 48 bytes.
wide    Fit and transform at width 4,096.
texts   Transform 100,000 texts through a token-level pipeline, and fit IsotropicEncoder.
dask    Fit on two worker processes, beside the same fit in memory.
torch   Fit and transform tensors beside plain torch, on a GPU if there is one.

Memory is the most that NumPy and Python have allocated at once, by tracemalloc, but for
search, where it is all that the process holds, its libraries and a loaded encoder included.
"""

import functools
import re
import tempfile
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import sets
from common import OUTPUT, parser, show, token_vectors
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, normalize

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


def write_search_data(folder: str, n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """nl2bash under MiniLM, among documents drawn from a normal distribution like its own."""
    train, _, real = sets.search("nl2bash", "MiniLM")
    path, rng = Path(folder, "corpus.npy"), np.random.default_rng(0)
    file = np.lib.format.open_memmap(path, "w+", np.float32, (n_rows, real.shape[1]))
    colour = np.linalg.cholesky(np.cov(real.T) + 1e-9 * np.eye(real.shape[1])).T.astype(np.float32)
    for rows in np.split(file, n_rows // 50_000):
        rows[:] = normalize(
            rng.standard_normal(rows.shape, np.float32) @ colour + real.mean(axis=0)
        )
    file[: len(real)] = real
    file.flush()
    rows = rng.permutation(len(train.queries))[:1000]
    relevance = train.relevance[rows]
    relevance.resize(1000, n_rows)
    return train.queries[rows], relevance, np.load(path, mmap_mode="r")


def resident(call) -> dict:
    """Seconds, and the most memory that the process held besides mapped files. Linux only."""
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            held = re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())
            peak[0] = max(peak[0], int(held[1]) / 1e3)

    threading.Thread(target=watch, daemon=True).start()
    seconds = timed(call)
    done.set()
    return {"seconds": seconds, "process's peak MB": peak[0]}


def search() -> None:
    rows, results = {}, []
    for n_rows in 100_000, 1_000_000:
        with tempfile.TemporaryDirectory(dir=OUTPUT) as folder:
            queries, relevance, corpus = write_search_data(folder, n_rows)
            call = functools.partial(
                skiso.compare, queries, relevance, task="search", corpus=corpus
            )
            rows[f"{n_rows:,} documents"] = resident(
                lambda call=call: results.append(call(progress=False))
            )
            print(results[-1], flush=True)
    show("The default comparison for 1,000 queries of width 384", pd.DataFrame(rows).T, 0)


def million() -> None:
    with tempfile.TemporaryDirectory(dir=OUTPUT) as folder:
        queries, relevance, both = write_search_data(folder, 2_000_000)
        X, pairs = both[:1_000_000], both.reshape(-1, 2, both.shape[1])
        calls = {
            "NeighborWhitener.fit": lambda: skiso.NeighborWhitener().fit(X),
            "ClassWhitener.fit": lambda: skiso.ClassWhitener().fit(X, np.arange(len(X)) % 100),
            "PairAdapter.fit": lambda: skiso.PairAdapter().fit(pairs),
        }
        show(
            "On a mapped million rows",
            pd.DataFrame({name: traced(call) for name, call in calls.items()}).T,
            1,
        )

        sides = skiso.PairSimilarity(skiso.AllButTheTop(0), query_transformer=skiso.AllButTheTop(0))
        winner = make_pipeline(sides, skiso.Rotator(), Normalizer(), skiso.Quantizer())
        auto = skiso.AutoCorrector("search", max_bytes=48, candidates=[winner], cv=2)
        auto.fit(queries, relevance[:, :20_000], corpus=X[:20_000])
        matrix = np.eye(X.shape[1], dtype=np.float32)
        product, encode = np.median(
            [[timed(lambda: X @ matrix), timed(lambda: auto.encode(X))] for _ in range(3)], axis=0
        )
        print(
            f"\nencode: {encode:.1f} s, {encode / product:.2f} times X @ matrix, with a peak of "
            f"{traced(lambda: auto.encode(X))['peak MB']:.0f} MB"
        )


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
    parts = {part.__name__: part for part in (memmap, search, million, wide, texts, dask, torch)}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    OUTPUT.mkdir(exist_ok=True)
    for name in arguments.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
