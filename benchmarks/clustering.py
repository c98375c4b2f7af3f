"""The grid of Ait-Saada and Nadif (2023): does isotropy go with clustering quality?

Two models x two layer strategies x five data sets x four transformations, each clustered by
k-means and spherical k-means. The paper used bert-large-cased and roberta-large; the default
here is the base models. Vectors and finished runs are kept in benchmarks/output/, so an
interrupted run resumes. The figures are written there too.
"""

import functools
import os
import warnings
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import CACHE, OUTPUT, parser, resumable, save_figure, show, shuffled
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skiso
from skiso import datasets, metrics
from skiso.plot import CorrelationDisplay, IsotropyQualityDisplay

FETCHED = {
    "AG-news": datasets.fetch_ag_news,
    "classic3": datasets.fetch_classic3,
    "DBpedia": datasets.fetch_dbpedia,
}
LOCAL = {"BBC": "bbc.csv", "classic4": "classic4.csv"}
STRATEGIES = {"last": -1, "all": "mean"}
QUALITY = ["NMI km", "NMI skm", "ARI km", "ARI skm"]
ISOTROPY = [
    f"{on} {name}" for on in ("data", "words", "sentences") for name in ("cos", "pf", "pf2")
]
WIDTH = 10


def transformations(n_rows: int) -> dict:
    # The paper's PCA does not centre, and its whitened columns have length 1, not variance 1.
    unit_length = FunctionTransformer(lambda X: X / np.float32(np.sqrt(n_rows)))
    return {
        "raw": FunctionTransformer(),
        "PCA": TruncatedSVD(WIDTH, algorithm="arpack", random_state=0),
        "whitened PCA": make_pipeline(skiso.Whitener(WIDTH, center=False), unit_length),
        "UMAP": skiso.UMAPReducer(WIDTH, random_state=0),
    }


def load(name: str, folder: Path) -> tuple[list[str], np.ndarray]:
    if name in FETCHED:
        data = FETCHED[name]()
        return data.texts, data.labels
    table = pd.read_csv(folder / LOCAL[name], keep_default_na=False)
    return table["text"].tolist(), table["label"].to_numpy(object)


def encode(model: str, texts: list[str], output: str, options) -> dict[str, np.ndarray]:
    """The vectors under both layer strategies, from one forward pass."""
    encoder = skiso.TextEncoder(
        model,
        output=output,
        layers=list(STRATEGIES.values()),
        combine_layers="concatenate",
        max_length=options.max_length,
        dtype=options.dtype,
        batch_size=8,
        memory_cache=False,
        cache_dir=CACHE,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*truncated")
        encoded = encoder.transform(texts)
    vectors = encoded if output == "sentence" else encoded.vectors
    return dict(zip(STRATEGIES, np.hsplit(vectors, len(STRATEGIES)), strict=True))


def external_vectors(model: str, options) -> dict[str, dict[str, np.ndarray]]:
    """Wikipedia sentences, and as many words drawn at random from some of them."""
    texts = shuffled(datasets.fetch_wikipedia("en").texts, options.external)
    words = encode(model, texts[: max(len(texts) // 10, 1)], "words", options)
    rows = np.random.default_rng(0).permutation(len(words["last"]))[: len(texts)]
    return {
        "words": {strategy: vectors[rows] for strategy, vectors in words.items()},
        "sentences": encode(model, texts, "sentence", options),
    }


def isotropy(on: str, X: np.ndarray) -> dict[str, float]:
    return {
        f"{on} cos": 1 - metrics.mean_cosine(X),
        f"{on} pf": metrics.partition_isotropy(X, both_signs=False),
        f"{on} pf2": metrics.partition_uniformity(X, both_signs=False),
    }


def run_cell(X: np.ndarray, labels: np.ndarray, external: dict[str, np.ndarray]) -> list[dict]:
    """All transformations of one model's, strategy's and data set's vectors."""
    rows = []
    for name, transformation in transformations(len(X)).items():
        reduced = transformation.fit_transform(X)
        row = {"transformation": name, **isotropy("data", reduced)}
        for short, clusterer in ("km", KMeans), ("skm", skiso.SphericalKMeans):
            fitted = clusterer(len(set(labels)), n_init=10, random_state=0).fit(reduced)
            row[f"NMI {short}"] = skiso.NMIScorer()(fitted, reduced, labels)
            row[f"ARI {short}"] = skiso.ARIScorer()(fitted, reduced, labels)
        for on, vectors in external.items():
            row |= isotropy(on, transformation.transform(vectors))
        rows.append(row)
    return rows


def run_grid(options) -> pd.DataFrame:
    rows = []
    for model in options.models:
        external = functools.cache(functools.partial(external_vectors, model, options))
        for name in options.datasets:
            texts, labels = load(name, options.local_folder)
            vectors = functools.cache(functools.partial(encode, model, texts, "sentence", options))
            for strategy in STRATEGIES:

                def compute(strategy=strategy, vectors=vectors, labels=labels, external=external):
                    outside = {on: both[strategy] for on, both in external().items()}
                    return run_cell(vectors()[strategy], labels, outside)

                cell = {"model": model, "layers": strategy, "data set": name}
                settings = (options.max_length, options.dtype, options.external)
                key = joblib.hash((cell, settings, texts, labels.tolist()))
                rows += [cell | row for row in resumable(options.runs / f"{key}.json", compute)]
                print(f"Done: {model}, {name}, {strategy}", flush=True)
    return pd.DataFrame(rows)


def report(runs: pd.DataFrame) -> None:
    keys = ["model", "layers", "data set"]
    for measure in "NMI km", "data cos":
        table = runs.pivot_table(measure, keys, "transformation", sort=False)
        show({"NMI km": "NMI, k-means", "data cos": "1 - mean cosine"}[measure], table, 3)
    show("Means", runs.groupby("transformation", sort=False)[[*QUALITY, "data cos"]].mean(), 3)
    columns = QUALITY + ISOTROPY
    correlations = skiso.correlate(runs, columns, columns).rename_axis([None, None])
    for name, title in [
        ("pearson", f"Table 2: Pearson correlations over {len(runs)} runs"),
        ("pearson_p", "Table 3: their p-values"),
        ("spearman", "Spearman correlations"),
        ("spearman_p", "Their p-values"),
    ]:
        show(title, correlations[name].unstack().loc[columns, columns])


def draw(runs: pd.DataFrame) -> None:
    display = IsotropyQualityDisplay.from_results(runs, "data cos", "NMI km", by="transformation")
    save_figure(display.figure_, "clustering-figure1.png")
    first = runs[runs["model"] == runs["model"].iloc[0]]
    figure, axes = plt.subplots(2, 2, figsize=(10, 7.5), layout="constrained")
    for strategy, pair in zip(STRATEGIES, axes, strict=True):
        for quality, ax in zip(QUALITY[:2], pair, strict=True):
            own = first[first["layers"] == strategy]
            IsotropyQualityDisplay.from_results(
                own, "data cos", quality, by="transformation", ax=ax
            )
            ax.set_title(f"Layers: {strategy}. {ax.get_title()}")
    save_figure(figure, "clustering-figure2.png")
    display = CorrelationDisplay.from_results(runs, QUALITY + ISOTROPY)
    save_figure(display.figure_, "clustering-correlations.png")


def parse(argv: list[str] | None = None):
    arguments = parser(__doc__)
    add = arguments.add_argument
    add("--models", nargs="+", default=["google-bert/bert-base-cased", "FacebookAI/roberta-base"])
    add("--datasets", nargs="+", choices=[*FETCHED, *LOCAL], default=[*FETCHED, *LOCAL])
    add("--max-length", type=int, default=128, help="tokens kept per text (default: 128)")
    add("--dtype", choices=["float32", "bfloat16"], default="float32")
    add("--external", type=int, default=2000, help="Wikipedia words and sentences (default: 2000)")
    add("--runs", type=Path, default=OUTPUT / "clustering", help="where finished runs are kept")
    add(
        "--local-folder",
        type=Path,
        default=Path(os.environ.get("SKISO_DATA", ".")) / "clustering",
        help="holds bbc.csv and classic4.csv, each with the columns text and label "
        "(default: $SKISO_DATA/clustering)",
    )
    options = arguments.parse_args(argv)
    for name in LOCAL.keys() & options.datasets:
        if not (path := options.local_folder / LOCAL[name]).exists():
            arguments.error(f"{path} is missing. Set --local-folder, or leave {name} out.")
    return options


if __name__ == "__main__":
    results = run_grid(parse())
    results.to_csv(OUTPUT / "clustering.csv", index=False)
    report(results)
    draw(results)
