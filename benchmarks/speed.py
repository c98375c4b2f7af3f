"""skiso beside its peers, on 200,000 x 768 float32 vectors.

The contenders of a job take turns, and each one's median time is shown. "speed-up" is the
peer's time over skiso's. "peak MB" is the most that skiso has allocated at once, its output
included. "growth" is its time over its time on a tenth of the rows, so 10 is linear.
"""

import statistics
import time
import tracemalloc
import warnings
from collections.abc import Callable

import faiss
import numpy as np
import pandas as pd
import torch
from common import CACHE, MBERT, STS17_TRACKS, parser, shuffled, token_vectors
from IsoScore.IsoScore import IsoScore
from sentence_transformers import SentenceTransformer
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import normalize

import skiso
from skiso.datasets import fetch_sts17, fetch_stsb

N_ITERATIONS = 20


class Recipe(BaseEstimator):
    """The cluster method as a user would write it."""

    def __init__(self, random_state=0):
        self.random_state = random_state

    def fit(self, X, y=None):
        self.kmeans = KMeans(7, n_init=1, random_state=self.random_state).fit(X)
        self.pcas = [PCA(12).fit(X[self.kmeans.labels_ == label]) for label in range(7)]
        return self

    def transform(self, X):
        labels, result = self.kmeans.predict(X), np.empty_like(X)
        for label, pca in enumerate(self.pcas):
            if len(rows := X[labels == label]):
                result[labels == label] = rows - pca.inverse_transform(pca.transform(rows))
        return result


def nullifier_fit(X):
    def inertia(centres):
        return np.square(pairwise_distances_argmin_min(X, centres)[1], dtype=float).sum()

    def check(ours, recipe):
        ratio = inertia(ours.cluster_centers_) / inertia(recipe.kmeans.cluster_centers_)
        return f"inertia {ratio - 1:+.2%} from the recipe's"

    ours = skiso.ClusterNullifier(random_state=0)
    return lambda: ours.fit(X), {"the recipe": lambda: Recipe().fit(X)}, check


def nullifier_transform(X):
    ours, recipe = skiso.ClusterNullifier(random_state=0).fit(X), Recipe().fit(X[:20_000])
    peers = {"the recipe": lambda: recipe.transform(X), "X.copy()": X.copy}
    return lambda: ours.transform(X), peers, None


def whitener_fit(X):
    def faiss_fit(X):
        matrix = faiss.PCAMatrix(X.shape[1], X.shape[1], -0.5)
        matrix.max_points_per_d = len(X)
        matrix.train(X)
        return matrix

    def check(*_):
        far = X + np.float32(30 * X.std(axis=0).max())
        outputs = {
            "skiso": skiso.Whitener().fit_transform(far),
            "PCA": PCA(whiten=True).fit_transform(far),
            "faiss": faiss_fit(far).apply(far),
        }
        errors = (f"{name} {whitening_error(own):.0e}" for name, own in outputs.items())
        return f"covariance's distance from the identity, far from the origin: {', '.join(errors)}"

    peers = {"PCA(whiten=True)": lambda: PCA(whiten=True).fit(X), "faiss": lambda: faiss_fit(X)}
    return lambda: skiso.Whitener().fit(X), peers, check


def whitening_error(whitened):
    return np.abs(np.cov(whitened.T, ddof=0) - np.eye(whitened.shape[1])).max()


def whitener_transform(X):
    ours = skiso.Whitener().fit(X)
    return lambda: ours.transform(X), {"X @ W": lambda: X @ ours.whitening_}, None


def top_transform(X):
    ours = skiso.AllButTheTop().fit(X)
    return lambda: ours.transform(X), {"X.copy()": X.copy}, None


def one_row(estimator):
    def job(X):
        def thousand(fitted):
            return lambda: [fitted.transform(X[row : row + 1]) for row in range(1000)]

        peer = PCA(whiten=True).fit(X[:20_000])
        return thousand(estimator.fit(X[:20_000])), {"PCA": thousand(peer)}, None

    return job


def spherical(X):
    units = normalize(X)

    def peer():
        options = {"niter": N_ITERATIONS, "max_points_per_centroid": len(X)}
        kmeans = faiss.Kmeans(X.shape[1], 20, spherical=True, **options)
        kmeans.train(units)
        return kmeans

    def check(ours, theirs):
        objective = (1 - (units @ theirs.centroids.T).max(axis=1)).sum(dtype=float)
        return f"{ours.n_iter_} iterations; objective {ours.inertia_ / objective - 1:+.2%}"

    ours = skiso.SphericalKMeans(20, n_init=1, max_iter=N_ITERATIONS, random_state=0)
    return lambda: ours.fit(units), {"faiss": peer}, check


def isoscore(X):
    peers = {"IsoScore": lambda: float(IsoScore(X)), "X.T @ X": lambda: X.T @ X}
    return lambda: skiso.metrics.isoscore(X), peers, lambda a, b, _: f"{a:.6f} and {b:.6f}"


def encoder(*, loaded=False, **options):
    def job(X):
        texts = shuffled(fetch_stsb("en").texts, len(X) // 800)
        model = SentenceTransformer(MBERT, device="cpu")
        source = {"model": model} if loaded else {"model": MBERT, "device": "cpu"}
        ours = skiso.TextEncoder(**source, progress=False, **options)
        ours.transform(texts if ours.memory_cache else texts[:1])

        def check(ours, theirs):
            return f"lowest cosine {(normalize(ours) * normalize(theirs)).sum(axis=1).min():.4f}"

        return lambda: ours.transform(texts), {"encode": lambda: model.encode(texts)}, check

    return job


def compare(X):
    pairs = X[: len(X) // 10].reshape(-1, 2, X.shape[1])
    gold = np.random.default_rng(0).uniform(size=len(pairs))
    folds = KFold(5, shuffle=True, random_state=0)
    widths = 16, 64, 256
    candidates = [  # compare's defaults that use no scores.
        "passthrough",
        *(skiso.AllButTheTop(n) for n in (0, None)),
        skiso.OutlierDimensionRemover(),
        *(skiso.Whitener(method="zca", regularization=strength) for strength in (0, 0.1, 1, 10)),
        skiso.ClusterNullifier(random_state=0),
        *(PCA(width, random_state=0) for width in widths),
        *(skiso.Whitener(width) for width in widths),
        skiso.Whitener(256, regularization=3),
    ]
    search = GridSearchCV(
        skiso.PairSimilarity(),
        {"transformer": candidates},
        scoring={"sts": skiso.STSScorer(), "isotropy": skiso.IsotropyScorer()},
        refit="sts",
        cv=folds,
        error_score="raise",
    )

    def check(ours, theirs):
        scores = np.sort(ours.to_frame()["score"]), np.sort(theirs.cv_results_["mean_test_sts"])
        return (
            f"{len(candidates)} candidates, scores within {np.abs(np.subtract(*scores)).max():.0e}"
        )

    return (
        lambda: skiso.compare(pairs, gold, task="sts", cv=folds, exclude="pair", progress=False),
        {"GridSearchCV": lambda: search.fit(pairs, gold)},
        check,
    )


# Each job gives skiso's call, its peers' calls, and a function that compares their results.
JOBS = {
    "ClusterNullifier.fit": nullifier_fit,
    "ClusterNullifier.transform": nullifier_transform,
    "Whitener.fit": whitener_fit,
    "Whitener.transform": whitener_transform,
    "AllButTheTop.transform": top_transform,
    "1,000 single rows, Whitener": one_row(skiso.Whitener()),
    "1,000 single rows, AllButTheTop": one_row(skiso.AllButTheTop()),
    "1,000 single rows, ClusterNullifier": one_row(skiso.ClusterNullifier(random_state=0)),
    "SphericalKMeans, k=20": spherical,
    "isoscore": isoscore,
    "TextEncoder, 250 texts": encoder(memory_cache=False),
    "TextEncoder, cached": encoder(),
    "TextEncoder, cached, a loaded model": encoder(loaded=True),
    "TextEncoder, bfloat16": encoder(memory_cache=False, dtype="bfloat16"),
    "compare, 10,000 pairs": compare,
}


def race(calls: list[Callable], n_rounds: int) -> tuple[list[float], list]:
    times, results = [[] for _ in calls], [None] * len(calls)
    for _ in range(n_rounds):
        for position, call in enumerate(calls):
            results[position] = None
            time.sleep(0.2)  # Lets the last call's BLAS and OpenMP threads stop spinning.
            start = time.perf_counter()
            results[position] = call()
            times[position].append(time.perf_counter() - start)
    return [statistics.median(own) for own in times], results


def peak_megabytes(call: Callable) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(name: str, X: np.ndarray, n_rounds: int, with_scaling: bool) -> list[dict]:
    ours, peers, check = JOBS[name](X)
    (seconds, *others), results = race([ours, *peers.values()], n_rounds)
    row = {"job": name, "seconds": seconds}
    # Single rows do not grow, and torch's memory is not traced.
    if with_scaling and not name.startswith(("1,000", "TextEncoder")):
        (smaller,), _ = race([JOBS[name](X[: len(X) // 10])[0]], n_rounds)
        row |= {"peak MB": peak_megabytes(ours), "growth": seconds / smaller}
    if check is not None:
        print(f"{name}: {check(*results)}", flush=True)
    return [
        row | {"peer": peer, "peer's seconds": own, "speed-up": own / seconds}
        for peer, own in zip(peers, others, strict=True)
    ]


def sts_over_seeds() -> None:
    """Does k-means on a sample cost accuracy? Both are fitted on all of STS17's tokens."""
    tracks = [fetch_sts17(track) for track in STS17_TRACKS]
    encoder = skiso.TextEncoder(MBERT, output="tokens", cache_dir=CACHE)
    tokens = encoder.transform([text for track in tracks for text in track.texts])
    for name, method in {"skiso": skiso.ClusterNullifier, "the recipe": Recipe}.items():
        means = []
        for seed in range(5):
            vectors = skiso.TokenPooler(method(random_state=seed)).fit_transform(tokens)
            pairs = vectors.reshape(len(tracks), -1, 2, vectors.shape[1])
            scores = map(skiso.STSScorer(), [None] * len(tracks), pairs, (t.scores for t in tracks))
            means.append(100 * np.mean(list(scores)))
        print(f"STS17 after {name}: {np.mean(means):.2f}, deviation {np.std(means, ddof=1):.2f}")
    print(f"Each is the mean of 5 seeds, fitted on {len(tokens.vectors):,} tokens.")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("jobs", nargs="*", help="run the jobs whose names contain one of these")
    arguments.add_argument("--rounds", type=int, default=5)
    arguments.add_argument("--times-only", action="store_true", help="skip memory and growth")
    arguments.add_argument("--sts", action="store_true", help="check accuracy instead of speed")
    options = arguments.parse_args()
    warnings.filterwarnings("ignore", ".*(truncated|from only)")
    if options.sts:
        return sts_over_seeds()
    X, rows = token_vectors(200_000), []
    for name in JOBS:
        if options.jobs and not any(word in name for word in options.jobs):
            continue
        if "bfloat16" in name and not torch.cpu.get_capabilities().get("avx512_bf16"):
            print(f"{name}: not timed, since this CPU does not compute in bfloat16")
            continue
        rows += measure(name, X, options.rounds, not options.times_only)
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format, na_rep="-"))


if __name__ == "__main__":
    main()
