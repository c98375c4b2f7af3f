"""What ``skiso demo`` shows: fit on English, correct other languages."""

import click
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from skiso import (
    AllButTheTop,
    ClusterNullifier,
    Comparison,
    IsotropyScorer,
    MatchedWhitener,
    PerLanguage,
    STSScorer,
    TextEncoder,
    TokenPooler,
    Whitener,
    compare,
)
from skiso.datasets import load_sample

_LANGUAGES = [(code, code) for code in ("en", "es", "tr", "ar")] + [
    (code, "en") for code in ("es", "tr", "ar")
]


def run(model: str) -> None:
    encoder = TextEncoder(model, output="tokens")
    table, comparison = _before_and_after(encoder), _compare_across_languages(encoder)
    click.echo(
        f"{model}, with ClusterNullifier fitted on the English tokens of 80 pairs.\n"
        "STS is Spearman x 100 on 80 other pairs, model-written and model-labelled: an\n"
        "illustration, no benchmark. Isotropy is the IsoScore of the sentence vectors.\n"
    )
    click.echo(table.to_string())
    click.echo(
        "\nA correction may help one language and harm another, so measure it. Which is best\n"
        "for the pairs across languages? skiso.compare says:\n"
    )
    click.echo(comparison)


def _compare_across_languages(encoder: TextEncoder) -> Comparison:
    samples = [load_sample(languages) for languages in _LANGUAGES if len(set(languages)) == 2]
    pairs, scores, language = (
        np.concatenate([sample[field] for sample in samples])
        for field in ("pairs", "scores", "language")
    )
    whitener = MatchedWhitener(random_state=0)
    candidates = {
        "centre": AllButTheTop(0),
        "whiten 64": Whitener(64),
        "centre each language": PerLanguage(),
        "cluster nullifier": ClusterNullifier(n_components=4, random_state=0),
        "tokens: cluster nullifier": TokenPooler(ClusterNullifier(random_state=0)),
        "tokens: matched ZCA": make_pipeline(
            TokenPooler(whitener, weighting="sif+length"), PerLanguage()
        ),
    }
    # Translations of one pair are not independent, so they share a fold.
    groups = np.tile(np.arange(len(samples[0].pairs)), len(samples))
    return compare(
        pairs,
        scores,
        task="sts",
        encoder=encoder,
        candidates=candidates,
        language=language,
        groups=groups,
        cv=3,
    )


def _before_and_after(encoder: TextEncoder) -> pd.DataFrame:
    english = load_sample("en").pairs[::2].ravel()
    before = make_pipeline(encoder, TokenPooler()).fit(english)
    after = make_pipeline(encoder, TokenPooler(ClusterNullifier(random_state=0))).fit(english)
    rows = {}
    for languages in _LANGUAGES:
        sample = load_sample(languages)
        pairs, scores = sample.pairs[1::2], sample.scores[1::2]
        sts = [100 * STSScorer()(pipe, pairs, scores) for pipe in (before, after)]
        isotropy = [IsotropyScorer()(pipe, pairs.ravel()) for pipe in (before, after)]
        rows["-".join(languages)] = {
            "STS before": f"{sts[0]:.1f}",
            "STS after": f"{sts[1]:.1f}",
            "change": f"{sts[1] - sts[0]:+.1f}",
            "isotropy before": f"{isotropy[0]:.3f}",
            "isotropy after": f"{isotropy[1]:.3f}",
        }
    return pd.DataFrame.from_dict(rows, orient="index")
