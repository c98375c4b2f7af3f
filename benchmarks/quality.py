"""IsotropicEncoder beside raw vectors and the published cluster method.

With --dev it prints the development scores on which the recipe was chosen instead.
Intervals are 95% bootstrap intervals over pairs (STS) or queries (Tatoeba).
"""

import functools
import warnings

import numpy as np
import pandas as pd
from common import CACHE, MBERT, STS17_TRACKS, XLMR, parser, show, shuffled
from scipy import stats
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

import skiso
from skiso import PerLanguage, TokenPooler, datasets

TATOEBA = ["ar", "de", "es", "sw", "tr"]
TUNING = ["de", "tr"]
WIKIPEDIA = ["ar", "es", "sw", "tr"]
N_WIKIPEDIA = 300
N_RESAMPLES = 1000


def methods(model: str, ingredients: bool) -> dict:
    """The raw vectors, the published method, the recipe step by step, and the recipe."""
    tokens = functools.partial(skiso.TextEncoder, model, output="tokens", cache_dir=CACHE)
    lower_cased = {"tokenizer_kwargs": {"do_lower_case": True}} if model == MBERT else {}
    layers, centre = tokens(layers="mean"), PerLanguage(on_missing="nearest")
    zca = skiso.Whitener(method="zca", regularization=1)
    steps = {
        "mean of layers": make_pipeline(layers, TokenPooler()),
        "+ centre each language": make_pipeline(layers, TokenPooler(), centre),
        "+ ZCA on tokens": make_pipeline(layers, TokenPooler(zca), centre),
        "+ token weights": make_pipeline(layers, TokenPooler(zca, weighting="sif+length"), centre),
    }
    nullifier = skiso.ClusterNullifier(random_state=0)
    return {
        "raw": make_pipeline(tokens(), TokenPooler()),
        "published": make_pipeline(tokens(**lower_cased), TokenPooler(nullifier)),
        **(steps if ingredients else {}),
        "IsotropicEncoder": skiso.IsotropicEncoder(model, cache_dir=CACHE),
    }


def fit(method, pairs, language) -> skiso.PairSimilarity:
    """Fit on both sides' texts. PairSimilarity never tells its transformer which go together."""
    return skiso.PairSimilarity(method).fit(pairs, language=language)


def spearman(fitted: skiso.PairSimilarity, data) -> np.ndarray:
    """The score, followed by its bootstrap resamples, which are the same for every method."""
    cosines = fitted.predict(data.pairs, language=data.language)
    rows = resamples(data)
    ranks = (stats.rankdata(values[rows], axis=1) for values in (cosines, data.scores))
    return 100 * stats.pearsonr(*ranks, axis=1).statistic


def top1(fitted: skiso.PairSimilarity, data) -> np.ndarray:
    encoder = fitted.transformer_
    queries, english = (
        normalize(transform(encoder, data.pairs[:, side], data.language[0, side]))
        for side in (0, 1)
    )
    hits = (queries @ english.T).argmax(axis=1) == np.arange(len(queries))
    return 100 * hits[resamples(data)].mean(axis=1)


def transform(encoder, texts: np.ndarray, language: str) -> np.ndarray:
    takes_language = encoder.get_metadata_routing().consumes("transform", ["language"])
    with config_context(enable_metadata_routing=True):
        return encoder.transform(texts, **({"language": language} if takes_language else {}))


def resamples(data) -> np.ndarray:
    # Seeded by the texts: the same rows for every method, and other rows for another track.
    n = len(data.pairs)
    rng = np.random.default_rng(sum(map(len, data.texts)))
    return np.vstack([np.arange(n), rng.integers(n, size=(N_RESAMPLES, n))])


def interval(values: np.ndarray, sign: str = "") -> str:
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return f"{values[0]:{sign}.1f} [{low:.1f}, {high:.1f}]"


def report(title: str, scores: dict[str, dict[str, np.ndarray]]) -> None:
    rows, previous = {}, None
    raw = np.mean(list(scores["raw"].values()), axis=0)
    for name, tracks in scores.items():
        mean = np.mean(list(tracks.values()), axis=0)
        row = {track: f"{values[0]:.1f}" for track, values in tracks.items()}
        row["mean"] = interval(mean)
        row["over raw"] = "" if name == "raw" else interval(mean - raw, "+")
        if "mean of layers" in scores:
            is_step = name not in ("raw", "published")
            row["step adds"] = interval(mean - previous, "+") if is_step else ""
            previous = mean if is_step else raw
        rows[name] = row
    show(title, pd.DataFrame.from_dict(rows, orient="index"))


def sts(methods: dict, tracks: dict, english: dict) -> tuple[dict, dict]:
    """Scores fitted on each track's own texts, and on ``english[track]`` alone."""
    own, zero_shot = {}, {}
    for name, method in methods.items():
        fitted = {key: fit(method, data.pairs, data.language) for key, data in tracks.items()}
        own[name] = {key: spearman(fitted[key], data) for key, data in tracks.items()}
        zero_shot[name] = {
            key: spearman(fitted[source], tracks[key])
            for key, source in english.items()
            if key != source
        }
    return own, zero_shot


def tatoeba(methods: dict, languages: list[str], fit_on) -> dict:
    scores = {name: {} for name in methods}
    for language in languages:
        data, label = datasets.fetch_tatoeba(language), language + "*" * (language in TUNING)
        for name, method in methods.items():
            scores[name][label] = top1(fit(method, fit_on(language), (language, "en")), data)
    return scores


def own_texts(language: str) -> list[tuple[str, str]]:
    foreign, english = datasets.fetch_tatoeba(language).pairs.T.tolist()
    return list(zip(shuffled(foreign), english, strict=True))


def wikipedia(language: str) -> list[tuple[str, str]]:
    sides = (
        shuffled(datasets.fetch_wikipedia(code).texts, N_WIKIPEDIA) for code in (language, "en")
    )
    return list(zip(*sides, strict=True))


def run_test(model: str) -> None:
    tracks = {track: datasets.fetch_sts17(track) for track in STS17_TRACKS}
    candidates = methods(model, ingredients=model == MBERT)
    own, zero_shot = sts(candidates, tracks, dict.fromkeys(tracks, "en-en"))
    report(f"{model}: STS17, fitted on each track's own texts", own)
    report(f"{model}: STS17, fitted on English alone", zero_shot)
    title = f"{model}: Tatoeba top-1 into English (* used for tuning), fitted on"
    report(f"{title} the unpaired texts", tatoeba(candidates, TATOEBA, own_texts))
    scores = tatoeba(methods(model, ingredients=False), WIKIPEDIA, wikipedia)
    report(f"{title} {N_WIKIPEDIA} Wikipedia sentences per language", scores)


def development_tracks() -> tuple[dict, dict]:
    """The STS benchmark's dev split without STS17's texts, in thirds of about STS17's size."""

    def plain(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    seen = {plain(text) for track in STS17_TRACKS for text in datasets.fetch_sts17(track).texts}
    english = datasets.fetch_stsb("en", split="dev").pairs
    rows = np.flatnonzero([seen.isdisjoint(map(plain, pair)) for pair in english])
    tracks, sources = {}, {}
    for third, part in enumerate(np.array_split(np.delete(rows, np.s_[2::3]), 3), start=1):
        for name in "en-en", "es-es", "zh-zh", "de-en", "es-en", "zh-en":
            data = datasets.fetch_stsb(tuple(name.split("-")), split="dev")
            for field in "pairs", "scores", "language":
                data[field] = data[field][part]
            tracks[f"{name}/{third}"], sources[f"{name}/{third}"] = data, f"en-en/{third}"
    return tracks, sources


def run_dev(model: str) -> None:
    candidates = methods(model, ingredients=True)
    own, zero_shot = sts(candidates, *development_tracks())
    report(f"{model}: STS benchmark dev, fitted on each track's own texts", own)
    report(f"{model}: STS benchmark dev, fitted on English alone", zero_shot)
    report(f"{model}: Tatoeba, tuning languages", tatoeba(candidates, TUNING, own_texts))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--models", nargs="+", default=[MBERT, XLMR])
    arguments.add_argument("--dev", action="store_true")
    options = arguments.parse_args()
    warnings.filterwarnings("ignore", ".*truncated")
    for model in options.models:
        (run_dev if options.dev else run_test)(model)


if __name__ == "__main__":
    main()
