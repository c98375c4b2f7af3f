"""Table 3 of Rajaee and Pilehvar (2022), from raw text, beside the published figures."""

from itertools import product

import numpy as np
import pandas as pd
from common import CACHE, MBERT, STS17_TRACKS, parser, show
from sklearn.pipeline import Pipeline, make_pipeline

from skiso import ClusterNullifier, STSScorer, TextEncoder, TokenPooler
from skiso.datasets import fetch_sts17
from skiso.metrics import partition_isotropy

SETTINGS = ["baseline", "individual", "zero-shot"]
PAPER_STS = pd.DataFrame(
    [
        [51.76, 10.61, 64.15, 31.26, 11.39, 17.78, 60.82],
        [64.26, 23.10, 70.88, 46.23, 13.47, 25.59, 71.99],
        [52.76, 19.36, 65.69, 43.82, 13.68, 19.89, np.nan],
    ],
    index=SETTINGS,
    columns=STS17_TRACKS,
)
PAPER_ISOTROPY = pd.DataFrame(
    [
        [8e-5, 1e-4, 3e-5, 5e-4, 1e-4, 1e-4, 2e-6],
        [0.60, 0.57, 0.54, 0.50, 0.50, 0.55, 0.54],
        [6e-5, 0.04, 8e-4, 0.09, 8e-3, 0.03, np.nan],
    ],
    index=SETTINGS,
    columns=STS17_TRACKS,
)


def measure(tracks: list[str], n_seeds: int, encoder: TextEncoder) -> pd.DataFrame:
    """One row per setting, track and seed."""

    def fit(texts: list[str], seed: int | None) -> Pipeline:
        correction = None if seed is None else ClusterNullifier(random_state=seed)
        return make_pipeline(encoder, TokenPooler(correction)).fit(texts)

    english = [fit(fetch_sts17("en-en").texts, seed) for seed in range(n_seeds)]
    rows = []
    for track in tracks:
        data = fetch_sts17(track)
        tokens = encoder.transform(data.texts).vectors
        runs = [("baseline", 0, fit(data.texts, None))]
        runs += [("individual", seed, fit(data.texts, seed)) for seed in range(n_seeds)]
        if track != "en-en":
            runs += [("zero-shot", seed, pipe) for seed, pipe in enumerate(english)]
        for setting, seed, pipe in runs:
            correction = pipe[-1].transformer_
            corrected = tokens if correction is None else correction.transform(tokens)
            sts = 100 * STSScorer()(pipe, data.pairs, data.scores)
            rows.append(
                (setting, track, seed, sts, partition_isotropy(corrected, both_signs=False))
            )
    return pd.DataFrame(rows, columns=["setting", "track", "seed", "sts", "isotropy"])


def beside_paper(runs: pd.DataFrame, column: str, paper: pd.DataFrame, mean: bool) -> pd.DataFrame:
    tracks = runs["track"].unique().tolist()
    table = {}
    for setting, source in product(runs["setting"].unique(), ["skiso", "deviation", "paper"]):
        seeds = runs[runs["setting"] == setting].pivot(index="seed", columns="track", values=column)
        values = paper.loc[[setting], seeds.columns] if source == "paper" else seeds
        values = values.reindex(columns=tracks)
        if mean:
            values["mean"] = values.mean(axis=1)
        if source != "deviation":
            table[setting, source] = values.mean()
        elif len(seeds) > 1:
            table[setting, source] = values.std()
    return pd.DataFrame(table).T


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--tracks", nargs="+", choices=STS17_TRACKS, default=STS17_TRACKS)
    arguments.add_argument("--seeds", type=int, default=5)
    options = arguments.parse_args()

    # The paper's code lower-cases the input of the cased model, which also strips accents.
    encoder = TextEncoder(
        MBERT, output="tokens", tokenizer_kwargs={"do_lower_case": True}, cache_dir=CACHE
    )
    runs = measure(options.tracks, options.seeds, encoder)
    show(
        f"Spearman x 100: mean and standard deviation over {options.seeds} seeds",
        beside_paper(runs, "sts", PAPER_STS, mean=True),
    )
    isotropy = beside_paper(runs, "isotropy", PAPER_ISOTROPY, mean=False)
    show(
        "Partition isotropy of the token vectors (one sign, as in the paper)",
        isotropy.map("{:.2g}".format, na_action="ignore"),
    )


if __name__ == "__main__":
    main()
