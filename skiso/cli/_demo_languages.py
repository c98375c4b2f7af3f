"""What ``skiso demo`` shows second: fit on English, correct other languages."""

import click
import pandas as pd
from sklearn.pipeline import make_pipeline

from skiso import ClusterNullifier, IsotropyScorer, STSScorer, TextEncoder, TokenPooler
from skiso.datasets import load_sample

_LANGUAGES = [(code, code) for code in ("en", "es", "tr", "ar")] + [
    (code, "en") for code in ("es", "tr", "ar")
]


def run(model: str) -> None:
    table = _before_and_after(TextEncoder(model, output="tokens"))
    click.echo(
        f"\nOther languages with an untuned encoder, {model}.\n"
        "ClusterNullifier is fitted on the English tokens of 80 pairs. STS is how well cosines\n"
        "rank 80 other pairs by similarity (Spearman x 100), and isotropy how evenly the vectors\n"
        "spread. The pairs are model-written and model-labelled: an illustration, no benchmark.\n"
    )
    click.echo(table.to_string())
    click.echo(
        "\nA correction may help one language and harm another, so measure it on your own data.\n"
        "Start with: skiso diagnose FILE --model MODEL"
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
