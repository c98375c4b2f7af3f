"""What do tuned encoders gain? Every choice is made on training rows, and scored on other rows.

search      AutoCorrector beside NUDGE-N (pip install nudge-ft), in four cases
kept        e5 on nl2bash and NFCorpus, and another third of Cranfield: they chose no setting
subjects    general knowledge, where the test queries are on other subjects
sizes       the gain from 50, 200 and 1,000 training queries
power       how often a real gain counts as clear, among few candidates and among many
topics      k-means after the two whiteners, beside PCA, UMAP, LDA and NCA
duplicates  the medical pairs: AUC, and the threshold for a precision of 90%
picture     the README's, from the parts above

Finished cases are kept in benchmarks/output/tuned/. Delete it to start afresh.
"""

import contextlib
import functools
import io
import time
import warnings

import numpy as np
import pandas as pd
import sets
from common import OUTPUT, parser, resumable, save_figure, show
from matplotlib import pyplot as plt
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.preprocessing import normalize

import skiso

SEARCH = [
    ("nl2bash", "MiniLM"),
    ("NFCorpus", "MiniLM"),
    ("Cranfield", "MiniLM"),
    ("Cranfield", "e5"),
]
KEPT = [("nl2bash", "e5"), ("NFCorpus", "e5"), ("Cranfield II", "MiniLM"), ("Cranfield II", "e5")]
TOPICS = [
    ("BANKING77", "MiniLM"),
    ("BANKING77", "e5"),
    ("StackOverflow", "e5"),
    ("Biomedical", "MiniLM"),
]


def table(part: str, measure: object, cases: list[tuple]) -> pd.DataFrame:
    rows = []
    for case in cases:
        path = OUTPUT / "tuned" / f"{part}-{'-'.join(map(str, case))}.json"
        found = resumable(path, functools.partial(measure, *case))
        rows += [{"case": ", ".join(map(str, case)), **row} for row in found]
    return pd.DataFrame(rows).set_index("case")


def nudge(train: object, corpus: np.ndarray) -> np.ndarray:
    from nudge import NUDGEN

    rows = np.random.default_rng(0).permutation(len(train.queries))
    answers = np.split(train.relevance.indices, train.relevance.indptr[1:-1])
    validation, taught = (
        {"q_embs": train.queries[own], "q_ans_indx": [answers[row].tolist() for row in own]}
        for own in np.split(rows, [len(rows) // 5])
    )
    with contextlib.redirect_stdout(io.StringIO()):
        return NUDGEN().finetune_embeddings(corpus, taught, validation)


def search_case(name: str, model: str, n_queries: int | None = None) -> list[dict]:
    train, test, corpus = sets.search(name, model)
    train.relevance.eliminate_zeros()
    raw = sets.ndcg(test.relevance, sets.top_ten(test.queries, corpus))
    rows = np.sort(np.random.default_rng(0).permutation(len(train.queries))[:n_queries])
    start, auto = time.perf_counter(), skiso.AutoCorrector("search", progress=False)
    auto.fit(train.queries[rows], train.relevance[rows], corpus=corpus)
    seconds = time.perf_counter() - start
    results = sets.top_ten(auto.transform_queries(test.queries), auto.transform(corpus))
    gain = sets.ndcg(test.relevance, results) - raw
    row = {"choice": auto.best_name_, "raw": raw.mean(), "gain": gain.mean()}
    row["predicted"] = 100 * auto.comparison_.to_frame()["difference"][auto.best_name_]
    if n_queries is None:
        print(f"\n{name}, {model}\n{auto.comparison_}", flush=True)
        nudged = sets.ndcg(test.relevance, sets.top_ten(test.queries, nudge(train, corpus)))
        row |= {"+-": 2 * stats.sem(gain), "NUDGE-N": (nudged - raw).mean(), "seconds": seconds}
    return [row]


def search() -> None:
    found = table("search", search_case, SEARCH)
    show("Search: points of nDCG@10 over raw, on the test queries", found, 1)
    print(f"Mean gain: {found['gain'].mean():.1f}. NUDGE-N: {found['NUDGE-N'].mean():.1f}.")


def kept() -> None:
    show("Search, on the cases that were kept apart", table("search", search_case, KEPT), 1)


def subjects() -> None:
    show("Search, tested on other subjects", table("search", search_case, [("DBpedia", "e5")]), 1)


def sizes() -> None:
    cases = [(*case, size) for case in SEARCH for size in (50, 200, 1000)]
    cases = [case for case in cases if case[0] != "Cranfield" or case[2] < 150]
    show("The gain by the number of training queries", table("sizes", search_case, cases), 1)


def power_case(name: str, model: str, n_queries: int) -> list[dict]:
    train, _, corpus = sets.search(name, model)
    learned = {"pair whitening": skiso.PairAdapter(regularization=1)}
    others = {f"whiten {width}": skiso.Whitener(width) for width in range(16, 384, 16)}
    counts = dict.fromkeys(["alone", "among the defaults", "with 23 more"], 0)
    for seed in range(12):
        rows = np.random.default_rng(seed).permutation(len(train.queries))[:n_queries]
        # Only the judged documents and 500 others are searched, to save time.
        kept = np.union1d(train.relevance[rows].indices, np.arange(500))
        data = {
            "X": train.queries[rows],
            "y": train.relevance[rows][:, kept],
            "corpus": corpus[kept],
        }
        mine = {"exclude": ["pair whitening", "pair whitening + documents"]}
        lists = [
            {"candidates": learned},
            mine | {"extra_candidates": learned},
            mine | {"extra_candidates": learned | others},
        ]
        for label, options in zip(counts, lists, strict=True):
            result = skiso.compare(**data, task="search", progress=False, **options)
            counts[label] += int(result.to_frame()["clear"]["pair whitening"])
    return [counts]


def power() -> None:
    found = table("power", power_case, [("nl2bash", "MiniLM", 200), ("Cranfield", "e5", 100)])
    show("In how many of 12 draws pair whitening's gain is clear", found)


def nmi(vectors: np.ndarray, classes: np.ndarray) -> float:
    """The mean over 10 seeds of k-means, each the best of 3 starts."""
    runs = (KMeans(len(set(classes)), n_init=3, random_state=seed) for seed in range(10))
    return 100 * np.mean(
        [normalized_mutual_info_score(classes, own.fit_predict(vectors)) for own in runs]
    )


def topics_case(name: str, model: str) -> list[dict]:
    vectors, classes = sets.topics(name, model)
    (X, new), (y, truth) = np.split(vectors, 2), np.split(classes, 2)
    methods = {
        "NeighborWhitener": skiso.NeighborWhitener(),
        "PCA 64": PCA(64, random_state=0),
        "UMAP 10": skiso.UMAPReducer(random_state=0),
        "ClassWhitener": skiso.ClassWhitener(),
        "ClassWhitener(64)": skiso.ClassWhitener(64),
        "LDA": LinearDiscriminantAnalysis(),
        "NCA 64": NeighborhoodComponentsAnalysis(64, random_state=0),
    }
    skiso.UMAPReducer(2).fit(X[:50]).transform(X[50:60])  # Compiles it before it is timed.
    raw = nmi(new, truth)
    rows = [{"method": "raw score", "gain": raw}]
    unseen = truth % 2 == 1
    for label, method in methods.items():
        start = time.perf_counter()
        output = method.fit(X, y).transform(new)
        row = {"method": label, "seconds": time.perf_counter() - start}
        row["gain"] = nmi(output if "UMAP" in label else normalize(output), truth) - raw
        if label.startswith(("Class", "LDA", "NCA")):  # Fitted on the other half of the classes.
            output = normalize(method.fit(X[y % 2 == 0], y[y % 2 == 0]).transform(new[unseen]))
            row["unseen"] = nmi(output, truth[unseen]) - nmi(new[unseen], truth[unseen])
        rows.append(row)
    few = {
        "NeighborWhitener, fitted on 500": skiso.NeighborWhitener().fit(X[:500]),
        "ClassWhitener(64), 200 labels": skiso.ClassWhitener(64).fit(X, [*y[:200], *[None] * 1800]),
    }
    return rows + [
        {"method": label, "gain": nmi(normalize(own.transform(new)), truth) - raw}
        for label, own in few.items()
    ]


def unlabelled_case(name: str, model: str) -> list[dict]:
    vectors, classes = sets.topics(name, model)
    (X, new), (y, truth) = np.split(vectors, 2), np.split(classes, 2)
    fitted = skiso.ClassWhitener().fit(X, np.where(y % 2, None, y))
    new, truth = new[truth % 2 == 1], truth[truth % 2 == 1]
    gain = nmi(normalize(fitted.transform(new)), truth) - nmi(new, truth)
    return [{"method": "ClassWhitener, given their rows unlabelled", "unseen": gain}]


def topics() -> None:
    found = pd.concat(
        [table("topics", topics_case, TOPICS), table("unlabelled", unlabelled_case, TOPICS)]
    ).reset_index()
    for column, title in (
        ("gain", "Topics: points of NMI over raw"),
        ("unseen", "On classes that had no labels"),
    ):
        wide = found.pivot_table(column, "method", "case", sort=False)
        seconds = found.groupby("method")["seconds"].mean()
        show(title, wide.assign(mean=wide.mean(axis=1), seconds=seconds), 1)


def duplicates_case(model: str) -> list[dict]:
    pairs, y, fold = sets.medical_pairs(model)
    raw, gains, called, choices = [], [], np.zeros(len(y), dtype=bool), set()
    for test in (fold == own for own in range(4)):
        auto = skiso.AutoCorrector("duplicates", precision=0.9, progress=False).fit(
            pairs[~test], y[~test]
        )
        cosines = np.vecdot(auto.transform(pairs[test, 0]), auto.transform(pairs[test, 1]))
        raw.append(100 * roc_auc_score(y[test], np.vecdot(pairs[test, 0], pairs[test, 1])))
        gains.append(100 * roc_auc_score(y[test], cosines) - raw[-1])
        called[test] = cosines >= auto.threshold_
        choices.add(auto.best_name_)
    row = {"choices": "; ".join(sorted(choices)), "raw AUC": np.mean(raw), "gain": np.mean(gains)}
    rates = {
        "precision": y[called].mean(),
        "+-": 2 * stats.sem(y[called]),
        "recall": called[y > 0].mean(),
    }
    return [row | {name: 100 * value for name, value in rates.items()}]


def duplicates() -> None:
    found = table("duplicates", duplicates_case, [(model,) for model in sets.MODELS])
    show("Medical pairs, over four folds, with the threshold for a precision of 90%", found, 1)


def picture() -> None:
    """The README's: every case of search, topics without labels and duplicates."""
    searched = table("search", search_case, SEARCH + KEPT)
    clustered = table("topics", topics_case, TOPICS).pivot(columns="method", values="gain")
    matched = table("duplicates", duplicates_case, [(model,) for model in sets.MODELS])
    panels = {
        "Search, nDCG@10": (searched["raw"], searched["gain"]),
        "Topics without labels, NMI": (clustered["raw score"], clustered["NeighborWhitener"]),
        "Duplicate questions, AUC": (matched["raw AUC"], matched["gain"]),
    }
    heights = [len(raw) for raw, _ in panels.values()]
    options = {"figsize": (7.2, 5), "layout": "constrained", "sharex": True}
    figure, axes = plt.subplots(len(panels), height_ratios=heights, **options)
    for ax, (title, (raw, gain)) in zip(axes, panels.items(), strict=True):
        order = gain.sort_values().index
        raw, gain = raw[order], gain[order]
        ax.barh(order, raw, color="0.8", label="the model as it is")
        bars = ax.barh(order, gain, left=raw, color="tab:blue", label="gain with skiso")
        ax.bar_label(bars, [f"{own:+.1f}" if own else "no change" for own in gain], padding=3)
        ax.set_title(title, loc="left", fontsize="medium", fontweight="bold")
        ax.set_xlim(0, 100)
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].legend(loc="lower right", frameon=False)
    save_figure(figure, "gains.png")


PARTS = {
    own.__name__: own for own in (search, kept, subjects, sizes, power, topics, duplicates, picture)
}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    warnings.filterwarnings("ignore", module="umap")
    for part in arguments.parse_args().parts:
        PARTS[part]()
