"""Tables 1, 2, 4 and 5 and Figures 1 to 4 of Rajaee and Pilehvar (2022).

The tables use 10,000 random last-layer token vectors of Wikipedia sentences, with no
special tokens added. The figures are written to benchmarks/output/.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import CACHE, XLMR, parser, save_figure, show, shuffled

from skiso import ClusterNullifier, TextEncoder, metrics
from skiso.datasets import fetch_wikipedia
from skiso.plot import MeanVectorDisplay, ProjectionDisplay

MODELS = {
    "BERT": "google-bert/bert-base-uncased",
    "mBERT": "google-bert/bert-base-multilingual-uncased",
    "RoBERTa": "FacebookAI/roberta-base",
    "XLM-R": XLMR,
}
MEASURES = ["mean cosine", "partition", "first", "second", "third"]
PAPER = {
    ("BERT", "en"): [0.34, 2.4e-5, 0.385, 0.005, 0.005],
    ("mBERT", "en"): [0.24, 6.4e-5, 0.041, 0.029, 0.020],
    ("mBERT", "es"): [0.27, 5.0e-5, 0.033, 0.029, 0.018],
    ("mBERT", "ar"): [0.27, 1.6e-5, 0.033, 0.025, 0.022],
    ("mBERT", "tr"): [0.25, 2.5e-4, 0.036, 0.024, 0.024],
    ("mBERT", "su"): [0.25, 1.2e-4, 0.036, 0.016, 0.016],
    ("mBERT", "sw"): [0.27, 7.8e-5, 0.025, 0.018, 0.014],
    ("RoBERTa", "en"): [0.77, 2.5e-6, 0.703, 0.251, 0.007],
    ("XLM-R", "en"): [0.96, 3.8e-11, 0.895, 0.098, 0.000],
    ("XLM-R", "es"): [0.96, 3.5e-9, 0.896, 0.097, 0.003],
    ("XLM-R", "ar"): [0.96, 3.4e-9, 0.879, 0.108, 0.003],
    ("XLM-R", "tr"): [0.95, 5.3e-9, 0.884, 0.111, 0.003],
    ("XLM-R", "su"): [0.95, 5.9e-9, 0.884, 0.097, 0.001],
    ("XLM-R", "sw"): [0.96, 5.9e-9, 0.897, 0.088, 0.001],
}
N_TOKENS = 10_000
N_SENTENCES = 500


def encode(model: str, language: str, output: str):
    encoder = TextEncoder(MODELS[model], output=output, special_tokens="omit", cache_dir=CACHE)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*truncated")
        return encoder.transform(shuffled(fetch_wikipedia(language).texts, N_SENTENCES))


def token_sample(model: str, language: str) -> np.ndarray:
    vectors = encode(model, language, "tokens").vectors
    return vectors[np.random.default_rng(0).permutation(len(vectors))[:N_TOKENS]]


def measure(X: np.ndarray) -> list[float]:
    shares = np.sort(metrics.cosine_contributions(X, share=True))[::-1]
    return [metrics.mean_cosine(X), metrics.partition_isotropy(X, both_signs=False), *shares[:3]]


def print_tables(samples: dict) -> None:
    ours = pd.DataFrame({key: measure(X) for key, X in samples.items()}, index=MEASURES).T
    paper = pd.DataFrame(PAPER, index=MEASURES).T
    both = pd.concat({"skiso": ours, "paper": paper}, axis=1).swaplevel(axis=1)
    for source in "skiso", "paper":
        both["partition", source] = both["partition", source].map("{:.1e}".format)
    for numbers, models in ((1, 2), ["BERT", "mBERT"]), ((4, 5), ["RoBERTa", "XLM-R"]):
        rows = both.loc[models]
        show(f"Table {numbers[0]}: isotropy", rows[["mean cosine", "partition"]], 3)
        show(f"Table {numbers[1]}: top shares of the mean cosine", rows[MEASURES[2:]], 3)
    gaps = (ours - paper).drop(columns="partition").abs()
    show("Largest gap to the paper", gaps.agg(["max", "idxmax"]).T, 3)
    outliers = {key: metrics.outlier_dimensions(X).tolist() or "none" for key, X in samples.items()}
    show("Outlier dimensions", pd.Series(outliers))


def draw_mean_vectors(samples: dict, models: list[str], name: str) -> None:
    keys = [key for key in samples if key[0] in models]
    figure, axes = plt.subplots(len(keys), figsize=(8, 1.8 * len(keys)), layout="constrained")
    for key, ax in zip(keys, axes, strict=True):
        MeanVectorDisplay.from_vectors(samples[key], title=", ".join(key), ax=ax)
        ax.label_outer()
    save_figure(figure, name)


def frequency_figure(languages: list[str], name: str) -> dict:
    """Draw mBERT's words before and after the correction, and return their frequency bias."""
    size = (10.4, 4.2 * len(languages))
    figure, axes = plt.subplots(
        len(languages), 2, figsize=size, layout="constrained", squeeze=False
    )
    bias = {}
    for language, pair in zip(languages, axes, strict=True):
        words = encode("mBERT", language, "words")
        nullifier = ClusterNullifier(random_state=0).fit(words.vectors)
        ProjectionDisplay.from_estimator(nullifier, words, frequencies=language, ax=pair)
        for ax in pair:
            ax.set_title(f"{ax.get_title()} ({language})")
        corrected = nullifier.transform(words.vectors)
        bias[language] = {
            "before": metrics.frequency_bias(words, language),
            "after": metrics.frequency_bias(corrected, language, words=words.words),
        }
    save_figure(figure, name)
    return bias


def main() -> None:
    parser(__doc__).parse_args()
    samples = {key: token_sample(*key) for key in PAPER}
    print_tables(samples)
    draw_mean_vectors(samples, ["BERT", "mBERT"], "geometry-figure2.png")
    draw_mean_vectors(samples, ["RoBERTa", "XLM-R"], "geometry-figure3.png")
    bias = frequency_figure(["es"], "geometry-figure1.png")
    bias |= frequency_figure(["en", "ar"], "geometry-figure4.png")
    show("mBERT's frequency bias (R²), around ClusterNullifier", pd.DataFrame(bias).T, 3)


if __name__ == "__main__":
    main()
