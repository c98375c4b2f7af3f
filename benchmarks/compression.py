"""How much of raw float32 nDCG@10 is left in a few bytes, for unseen queries, without rescoring?

AutoCorrector chooses on three folds of the training queries. Its label-free candidates are
chosen among on at most 1,000 of them. The peers are trained on the corpus. The stores' part of
the job is in stores.py, and runs last here if PostgreSQL is on the PATH.

Finished cases are kept in benchmarks/output/compression/. Delete it to start afresh.
"""

import functools
import itertools
import shutil

import faiss
import numpy as np
import pandas as pd
import sets
import stores
from common import OUTPUT, parser, resumable, save_figure, show
from matplotlib import pyplot as plt
from sentence_transformers.util import quantize_embeddings

import skiso

DATA, BUDGETS = ["nl2bash", "NFCorpus", "Cranfield"], [24, 48, 96]


def peers(queries: np.ndarray, corpus: np.ndarray, n_bytes: int) -> dict[str, np.ndarray]:
    """Each peer's ten results. Where it has no such size, it is cut down to it, or left out."""
    width, n_bits, found = corpus.shape[1], 8 * n_bytes, {}
    factories = {"faiss OPQ": f"OPQ{n_bytes},PQ{n_bytes}np"}
    if n_bits <= width:
        signs = [
            np.unpackbits(quantize_embeddings(own[:, :n_bits], "ubinary"), axis=1) - 0.5
            for own in (queries, corpus)
        ]
        found["sentence-transformers (bits)"] = sets.top_ten(*signs)
        factories["faiss ITQ (bits)"] = f"ITQ{n_bits},LSH"
    narrow = f"PCAR{n_bits}," if n_bits < width else "RR,"
    factories["faiss RaBitQ"] = narrow + "RaBitQ" + "2" * (n_bits > width)  # 8 bytes or more extra.
    for name, factory in factories.items():
        index = faiss.index_factory(
            width, factory, faiss.METRIC_INNER_PRODUCT if "OPQ" in name else faiss.METRIC_L2
        )
        if "OPQ" in name:  # A fifth of its 50 rounds, which take minutes and change little.
            faiss.downcast_VectorTransform(index.chain.at(0)).niter = 10
        index.train(corpus)
        index.add(corpus)
        found[name] = index.search(queries, 10)[1]
    return found


def measure(name: str, model: str, n_bytes: int, learned: bool) -> list[dict]:
    train, test, corpus = sets.search(name, model)
    found, choices = {} if learned else peers(test.queries, corpus, n_bytes), {}
    ours = {"skiso, label-free": {}, "skiso, label-free (bits)": {"hamming": True}}
    for label, options in ({"skiso, learned": {}} if learned else ours).items():
        rows = np.arange(len(train.queries))
        if not learned:
            rows = np.sort(np.random.default_rng(0).permutation(rows)[:1000])
            options = options | {
                "exclude": ["pair whitening"] + ["contrastive"] * (len(rows) == 1000)
            }
        auto = skiso.AutoCorrector("search", max_bytes=n_bytes, cv=3, progress=False, **options)
        auto.fit(train.queries[rows], train.relevance[rows], corpus=corpus)
        codes, choices[label] = auto.encode(corpus), auto.best_name_
        assert codes.shape[1] <= n_bytes
        found[label] = sets.top_ten(auto.transform_queries(test.queries), auto.decode(codes))
    raw = sets.ndcg(test.relevance, sets.top_ten(test.queries, corpus)).mean()
    return [
        {
            "case": f"{name}, {model}",
            "bytes": n_bytes,
            "method": label,
            "choice": choices.get(label),
        }
        | {"kept": 100 * sets.ndcg(test.relevance, own).mean() / raw}
        for label, own in found.items()
    ]


def draw(means: pd.Series) -> None:
    figure, ax = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    for method, own in means.groupby("method", sort=False):
        style = "o--" if "bits" in method else "o-"
        ax.plot(
            own.index.get_level_values("bytes"),
            own,
            style,
            label=method,
            lw=1 + ("skiso" in method),
        )
    ax.axhline(100, color="0.4", linewidth=0.8)
    ax.set_xscale("log", base=2)
    ax.set_xticks(BUDGETS, map(str, BUDGETS))
    ax.set(xlabel="Bytes per vector (float32 takes 1,536)", ylabel="Share of nDCG@10 kept, %")
    ax.legend(fontsize="small")
    save_figure(figure, "compression.png")


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--data", nargs="*", choices=DATA, default=DATA)
    arguments.add_argument("--budgets", nargs="*", type=int, choices=BUDGETS, default=BUDGETS)
    options, rows = arguments.parse_args(), []
    for n_bytes, *case in itertools.product(options.budgets, options.data, sets.MODELS):
        for learned in [False, True] if n_bytes == 48 else [False]:
            path = OUTPUT / "compression" / f"{'-'.join(case)}-{n_bytes}{'-learned' * learned}.json"
            rows += resumable(path, functools.partial(measure, *case, n_bytes, learned))
    results = pd.DataFrame(rows)
    kept = results.pivot_table("kept", ["bytes", "method"], "case", sort=False)
    title = "Share of raw float32 nDCG@10 that is kept. Queries are floats, unless marked (bits)."
    show(title, kept.assign(mean=kept.mean(axis=1)), 1)
    show("The choices", results.dropna().set_index(["bytes", "method", "case"])[["choice"]])
    draw(kept.mean(axis=1))
    if shutil.which("initdb"):
        stores.codes("NFCorpus")
