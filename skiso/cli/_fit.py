"""``skiso fit``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import skiso
from skiso.cli._console import json_option, report
from skiso.cli._options import FILE, OUTPUT, Name, check_output, check_suffix, source_options
from skiso.selection._catalogue import CATALOGUE

if TYPE_CHECKING:
    from skiso.cli._inputs import Source


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--method", required=True, type=Name(CATALOGUE), metavar="NAME", help=", ".join(CATALOGUE)
)
@click.option("-o", "--output", type=OUTPUT, default="model.skiso", show_default=True)
@click.option("--components", "n_components", type=int, help="How many to keep, or to remove.")
@click.option("--clusters", "n_clusters", type=int, help="For cluster-nullifier.")
@click.option("--regularization", type=float, help="For whiten and zca; try 1.")
@click.option(
    "--tokens/--sentences",
    default=None,
    help="What of a model to correct. The default is tokens for cluster-nullifier alone.",
)
@click.option("--normalize", is_flag=True, help="Scale the output to length 1.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@json_option
@source_options
def fit(
    file: Path,
    method: str,
    output: Path,
    tokens: bool | None,
    normalize: bool,
    seed: int,
    as_json: bool,
    source: "Source",
    **parameters: Any,
) -> None:
    """Fit a correction on vectors or texts, without labels, and save it.

    "isotropic" is the recipe for untuned encoders such as mBERT; it needs --model.

    \b
    skiso fit vectors.npy --method whiten --components 128 -o model.skiso
    skiso fit texts.csv --model google-bert/bert-base-multilingual-cased --method isotropic
    """
    from sklearn.preprocessing import Normalizer

    from skiso._core.compose import chain, fit_copy

    check_output(output, file)
    check_suffix(output, ".skiso")
    steps = _steps(method, parameters, tokens, seed, source) + [Normalizer()] * normalize
    data = source.without("id", "label", "score", "group").read_samples(file)
    if "language" in method and data.language is None:
        raise ValueError(f"{method} needs a language column, and {file} has none. {data.listing}")
    skiso.save(fit_copy(chain(steps), data.samples, data.language), output)
    n_rows = len(data.samples)
    summary = {"method": method, "rows": n_rows, "output": str(output)}
    report(as_json, summary, f"Fitted {method} on {n_rows:,} rows and saved it to {output}.")


def _steps(
    method: str, parameters: dict[str, Any], tokens: bool | None, seed: int, source: "Source"
) -> list[Any]:
    entry = CATALOGUE[method]
    reads_texts = entry.kind() is skiso.IsotropicEncoder
    given = {name: value for name, value in parameters.items() if value is not None}
    if idle := sorted(given.keys() - entry.options.split()):
        raise click.UsageError(f"--{idle[0].removeprefix('n_')} does not apply to {method}.")
    if "model" not in source.encoder and (tokens or reads_texts):
        raise click.UsageError(f"{'--tokens' if tokens else method} needs --model.")
    if reads_texts:
        if tokens is not None or "prompt" in source.encoder:
            raise click.UsageError("isotropic is a fixed recipe, without --prompt or --tokens.")
        return [skiso.IsotropicEncoder(**source.encoder)]
    correction = entry.build(seed, **given)
    if "model" not in source.encoder:
        return [correction]
    if tokens or (tokens is None and method == "cluster-nullifier"):
        pooler = skiso.TokenPooler(correction, max_tokens=500_000, random_state=seed)
        return [source.text_encoder(output="tokens"), pooler]
    return [source.text_encoder(), correction]
