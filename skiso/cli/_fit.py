"""``skiso fit``."""

from pathlib import Path
from typing import Any

import click
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import skiso
from skiso._core.delegate import fit_copy
from skiso.cli._console import json_option, report
from skiso.cli._inputs import FILE, OUTPUT, Source, check_output, check_suffix, source_options

# Each method's estimator, and the parameters that options may set.
_METHODS: dict[str, tuple[Any, list[str]]] = {
    "centre": (skiso.AllButTheTop(0), []),
    "all-but-the-top": (skiso.AllButTheTop(), ["n_components"]),
    "remove-outliers": (skiso.OutlierDimensionRemover(), []),
    "pca": (PCA(), ["n_components"]),
    "whiten": (skiso.Whitener(), ["n_components", "regularization"]),
    "zca": (skiso.Whitener(method="zca"), ["regularization"]),
    "cluster-nullifier": (skiso.ClusterNullifier(), ["n_components", "n_clusters"]),
    "centre-each-language": (skiso.PerLanguage(), []),
    "erase-language": (skiso.LanguageEraser(), ["n_components"]),
    "isotropic": (None, []),
}


class _Method(click.Choice):  # type: ignore[type-arg]
    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        usual = value.lower().replace("_", "-").replace("center", "centre")
        return super().convert(usual, param, ctx)


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--method", required=True, type=_Method(_METHODS), metavar="NAME", help=", ".join(_METHODS)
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
    source: Source,
    **parameters: Any,
) -> None:
    """Fit a correction on vectors or texts, without labels, and save it.

    "isotropic" is the recipe for untuned encoders such as mBERT; it needs --model.

    \b
    skiso fit vectors.npy --method whiten --components 128 -o model.skiso
    skiso fit texts.csv --model google-bert/bert-base-multilingual-cased --method isotropic
    """
    check_output(output, file)
    check_suffix(output, ".skiso")
    steps = _steps(method, parameters, tokens, seed, source) + [Normalizer()] * normalize
    data = source.without("id", "label", "score", "group").read_samples(file)
    if "language" in method and data.language is None:
        raise ValueError(f"{method} needs a language column, and {file} has none. {data.listing}")
    estimator = make_pipeline(*steps) if len(steps) > 1 else steps[0]
    skiso.save(fit_copy(estimator, data.samples, data.language), output)
    n_rows = len(data.samples)
    summary = {"method": method, "rows": n_rows, "output": str(output)}
    report(as_json, summary, f"Fitted {method} on {n_rows:,} rows and saved it to {output}.")


def _steps(
    method: str, parameters: dict[str, Any], tokens: bool | None, seed: int, source: Source
) -> list[Any]:
    template, allowed = _METHODS[method]
    given = {name: value for name, value in parameters.items() if value is not None}
    if idle := sorted(given.keys() - allowed):
        raise click.UsageError(f"--{idle[0].removeprefix('n_')} does not apply to {method}.")
    if "model" not in source.encoder and (tokens or template is None):
        raise click.UsageError(f"{'--tokens' if tokens else method} needs --model.")
    if template is None:
        if tokens is not None or "prompt" in source.encoder:
            raise click.UsageError("isotropic is a fixed recipe, without --prompt or --tokens.")
        return [skiso.IsotropicEncoder(**source.encoder)]
    if "random_state" in template.get_params():
        given["random_state"] = seed
    correction = clone(template).set_params(**given)
    if "model" not in source.encoder:
        return [correction]
    if tokens or (tokens is None and method == "cluster-nullifier"):
        pooler = skiso.TokenPooler(correction, max_tokens=500_000, random_state=seed)
        return [source.text_encoder(output="tokens"), pooler]
    return [source.text_encoder(), correction]
