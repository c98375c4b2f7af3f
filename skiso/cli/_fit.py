"""``skiso fit``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import skiso
from skiso.cli._console import json_option, report
from skiso.cli._options import (
    FILE,
    FILE_OR_FOLDER,
    OUTPUT,
    Name,
    check_output,
    check_suffix,
    search_options,
    source_options,
)
from skiso.selection._catalogue import CATALOGUE

if TYPE_CHECKING:
    from skiso.cli._inputs import Source


@click.command()
@click.argument("file", type=FILE_OR_FOLDER)
@click.option(
    "--method", required=True, type=Name(CATALOGUE), metavar="NAME", help=", ".join(CATALOGUE)
)
@click.option("-o", "--output", type=OUTPUT, default="model.skiso", show_default=True)
@click.option("--components", "n_components", type=int, help="How many to keep, or to remove.")
@click.option("--clusters", "n_clusters", type=int, help="For cluster-nullifier.")
@click.option("--regularization", type=float, help="Greater is gentler; try 1.")
@click.option("--labels", "--scores", "labels", type=FILE, help="One per row, if FILE has none.")
@click.option("--unlabeled", metavar="LABEL", help="What marks a row without a label, such as -1.")
@search_options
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
    file: Path, method: str, output: Path, as_json: bool, source: "Source", **settings: Any
) -> None:
    """Fit a correction on vectors or texts, and save it.

    "isotropic" is the recipe for untuned encoders such as mBERT; it needs --model. "classes"
    learns from labels. "pairs" and "contrastive" learn from a file of pairs, or from search data
    as compare reads it. "corpus" learns from search data, or without judgements from a FILE of
    documents and --queries.

    \b
    skiso fit vectors.npy --method whiten --components 128 -o model.skiso
    skiso fit texts.csv --model google-bert/bert-base-multilingual-cased --method isotropic
    """
    from skiso.cli._fitting import fit_file

    files = {name: settings.pop(name) for name in ("labels", "queries", "corpus")}
    check_output(output, file, *files.values())
    check_suffix(output, ".skiso")
    fitted, n_rows = fit_file(file, method, settings, source, **files)
    skiso.save(fitted, output)
    summary = {"method": method, "rows": n_rows, "output": str(output)}
    report(as_json, summary, f"Fitted {method} on {n_rows:,} rows and saved it to {output}.")
