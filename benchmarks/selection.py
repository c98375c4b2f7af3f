"""Does AutoCorrector choose well, and does compare stay silent when there is nothing to find?

1. For five models and four tasks, AutoCorrector chooses on a random half of the data. Every
   candidate is then fitted on that half and scored on the other, which the choice never saw.
2. With shuffled labels, no candidate is truly better, so each winner is a false one. A third
   of the trials repeat rows exactly, and a third repeat them with rounding noise.
3. The time of a default comparison, with --timing.

Finished cells are kept in benchmarks/output/selection/. Delete it to start afresh.
"""

import functools
import itertools
import time
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import CACHE, MBERT, OUTPUT, XLMR, parser, resumable, save_figure, show
from scipy import stats

import skiso
from skiso import datasets

MODELS = {
    "mBERT": MBERT,
    "XLM-R": XLMR,
    "e5-small": "intfloat/e5-small-v2",
    "MiniLM": "sentence-transformers/all-MiniLM-L6-v2",
    "multi-MiniLM": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
ENGLISH_ONLY = ["e5-small", "MiniLM"]
TASKS = ["sts", "retrieval", "clustering", "classification"]
N_NEWS = 2000
NULL_TASKS = [*TASKS, "search", "duplicates"]
COPIES = ["none", "exact", "near"]
NULL_ROWS, NULL_WIDTH = 200, 48


def encoder(model: str) -> skiso.TextEncoder:
    prompt = "query: " if model == "e5-small" else None
    return skiso.TextEncoder(MODELS[model], prompt=prompt, cache_dir=CACHE)


def load(model: str, task: str) -> tuple[np.ndarray, np.ndarray | None, dict]:
    """X, y and compare's other arguments. Pair tasks start from texts, the others from vectors."""
    if task in ("clustering", "classification"):
        news = datasets.fetch_ag_news()
        return encoder(model).transform(news.texts[:N_NEWS]), news.labels[:N_NEWS], {}
    options = {"encoder": encoder(model)}
    if task == "sts":
        languages = ("en", "en") if model in ENGLISH_ONLY else ("es", "en")
        data = datasets.fetch_stsb(languages)
        return data.pairs, data.scores, {**options, "language": languages}
    if model not in ENGLISH_ONLY:
        return datasets.fetch_tatoeba("es").pairs, None, {**options, "language": ("es", "en")}
    # The first half of a news item is the query for its second half.
    words = [text.split() for text in datasets.fetch_ag_news().texts[-1000:]]
    pairs = [(" ".join(own[: len(own) // 2]), " ".join(own[len(own) // 2 :])) for own in words]
    return np.array(pairs, dtype=object), None, options


def run_cell(model: str, task: str) -> list[dict]:
    X, y, options = load(model, task)
    seen, unseen = np.array_split(np.random.default_rng(0).permutation(len(X)), 2)
    if task == "retrieval":  # Equal queries must stay on one side.
        unseen = unseen[~pd.Series(X[unseen, 0]).isin(X[seen, 0])]
    auto = skiso.AutoCorrector(task, encoder=options.get("encoder"))
    auto.fit(X[seen], None if y is None else y[seen], language=options.get("language"))
    later = skiso.compare(X, y, task=task, cv=[(seen, unseen)], **options).to_frame()
    return [
        {"candidate": name, "chosen": name == auto.best_name_, "score": 100 * row["score"]}
        | {"isotropy": row["isotropy"]}
        for name, row in later[later["score"].notna()].iterrows()
    ]


def do_no_harm(models: list[str]) -> None:
    summary, gains = {}, {}
    for model in models:
        for task in TASKS:
            path = OUTPUT / "selection" / f"{model}-{task}.json"
            cell = pd.DataFrame(resumable(path, functools.partial(run_cell, model, task)))
            cell = cell.set_index("candidate")
            score, choice = cell["score"], cell.index[cell["chosen"]][0]
            gains[task, model] = score - score["no change"]
            summary[task, model] = {
                "choice": choice,
                "no change": score["no change"],
                "gain": gains[task, model][choice],
                "behind best": score.max() - score[choice],
                "best": score.idxmax(),
                "gain of most isotropic": gains[task, model][cell["isotropy"].idxmax()],
            }
    table = pd.DataFrame.from_dict(summary, orient="index").loc[TASKS]
    for task in TASKS:
        by_model = pd.DataFrame({model: gains[task, model] for model in models})
        show(f"{task}: points over no change, on the unseen half", by_model, 1)
    show("AutoCorrector's choice, on the unseen half", table, 1)
    print(
        f"\nLowest gain: {table['gain'].min():+.2f}. Mean gain: {table['gain'].mean():+.2f}. "
        f"Mean distance from the best candidate: {table['behind best'].mean():.2f}."
    )


def draw_sts() -> None:
    """The README's figure: each candidate's isotropy against its gain, for two of the models."""
    titles = {"mBERT": "mBERT (untuned)", "multi-MiniLM": "Multilingual MiniLM (tuned)"}
    figure, axes = plt.subplots(1, 2, figsize=(8.6, 3.3), sharey=True, layout="constrained")
    for (model, title), ax in zip(titles.items(), axes, strict=True):
        cell = pd.read_json(OUTPUT / "selection" / f"{model}-sts.json").set_index("candidate")
        cell["gain"] = cell["score"] - cell["score"]["no change"]
        choice = cell[cell["chosen"]].iloc[0]
        ax.axhline(0, color="0.6", linewidth=0.8)
        ax.scatter(cell["isotropy"], cell["gain"], s=22, alpha=0.7)
        ax.scatter(choice["isotropy"], choice["gain"], s=150, marker="*", c="tab:red")
        ax.set_title(f"{title}\n★ {choice.name}", fontsize="medium")
        ax.set(xlabel="Isotropy after the correction (IsoScore)", xlim=(0, 1))
    axes[0].set_ylabel("STS points gained, Spanish-English")
    save_figure(figure, "selection.png")


def null_trials(task: str, copies: str, n_trials: int) -> list[dict]:
    """Real vectors, cut down for speed, with shuffled labels or shuffled documents."""
    X, y, options = load("MiniLM", {"search": "retrieval", "duplicates": "sts"}.get(task, task))
    if options:
        X = options["encoder"].transform(X.ravel()).reshape(len(X), 2, -1)
    y, winners = y > 2.5 if task == "duplicates" else y, []
    for seed in range(n_trials):
        rng = np.random.default_rng([seed, COPIES.index(copies)])
        rows, others = (rng.choice(len(X), NULL_ROWS, replace=False) for _ in range(2))
        sample, labels, settings = X[rows][..., :NULL_WIDTH], None if y is None else y[others], {}
        if y is None:
            sample[:, 1] = rng.permutation(sample[:, 1])
        if task == "search":
            sample, labels, settings = sample[:, 0], np.arange(NULL_ROWS), {"corpus": sample[:, 1]}
        if copies != "none":  # Half of the rows, three times each, with their labels.
            chosen = np.tile(np.arange(NULL_ROWS // 2), 3)
            sample, labels = sample[chosen], None if labels is None else labels[chosen]
        if copies == "near":
            sample[100:200] = sample[100:200].astype(np.float16)
            sample[200:] *= 1 + 1e-6 * rng.normal(size=sample[200:].shape)
        settings |= {"exclude": "UMAP"} if task == "clustering" and copies != "none" else {}
        result = skiso.compare(
            sample, labels, task=task, random_state=seed, progress=False, **settings
        )
        winners.append({"winner": result.best_name})
    return winners


def false_winners(n_trials: int) -> None:
    counts = pd.DataFrame(0, index=NULL_TASKS, columns=COPIES).rename_axis(columns="copies")
    for task, copies in itertools.product(NULL_TASKS, COPIES):
        path = OUTPUT / "selection" / f"shuffled-{task}-{copies}-{n_trials}.json"
        trials = resumable(path, functools.partial(null_trials, task, copies, n_trials))
        counts.loc[task, copies] = sum(trial["winner"] != "no change" for trial in trials)
    show(f"False winners in {n_trials} trials with shuffled labels", counts)
    wins, total = int(counts.sum(axis=None)), counts.size * n_trials
    low, high = stats.binomtest(wins, total).proportion_ci()
    print(f"In all, {wins} of {total}: {wins / total:.1%} (95% interval {low:.1%} to {high:.1%}).")


def timing() -> None:
    """Real 768-dimensional vectors, paired at random: the time does not depend on the scores."""
    vectors, rng = load("mBERT", "clustering")[0], np.random.default_rng(0)
    pairs = vectors[rng.integers(len(vectors), size=(1500, 2))]
    pairs += rng.normal(scale=0.01, size=pairs.shape).astype(np.float32)
    start = time.perf_counter()
    n_candidates = len(skiso.compare(pairs, rng.uniform(size=1500), task="sts").to_frame())
    print(f"{n_candidates} candidates on 1,500 pairs: {time.perf_counter() - start:.0f} s")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--models", nargs="*", choices=MODELS, default=list(MODELS))
    arguments.add_argument("--trials", type=int, default=20, help="per task and kind of copies")
    arguments.add_argument("--timing", action="store_true")
    options = arguments.parse_args()
    warnings.filterwarnings("ignore", ".*truncated")
    if options.timing:
        return timing()
    if options.models:
        do_no_harm(options.models)
    if {"mBERT", "multi-MiniLM"} <= set(options.models):
        draw_sts()
    if options.trials:
        false_winners(options.trials)


if __name__ == "__main__":
    main()
