"""``skiso transform``."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import click

import skiso
from skiso.cli._console import json_option, note, report
from skiso.cli._options import FILE, FILE_OR_FOLDER, OUTPUT, check_output, source_options

if TYPE_CHECKING:
    from skiso.cli._inputs import Source


@click.command()
@click.argument("saved", metavar="MODEL.skiso", type=FILE)
@click.argument("file", type=FILE_OR_FOLDER)
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    default="out.npy",
    show_default=True,
    help="A .npy, .parquet, .csv or .vec file.",
)
@click.option("--queries", is_flag=True, help="The rows are queries, if those have their own map.")
@click.option("--floats", is_flag=True, help="Write the vectors that codes would be made from.")
@json_option
@source_options
def transform(
    saved: Path,
    file: Path,
    output: Path,
    queries: bool,
    floats: bool,
    as_json: bool,
    source: "Source",
) -> None:
    """Apply a saved correction to a file of any size, keeping the rows' order and ids.

    Pairs give an array of shape (n, 2, width). Beside a .npy file, ids go to NAME.ids.txt. A
    winner under --max-bytes gives packed codes, as uint8. Of a folder or zip of search data it
    takes the corpus, or with --queries the queries.

    \b
    skiso transform model.skiso vectors.npy -o corrected.npy
    skiso transform best.skiso texts.jsonl -o vectors.parquet
    """
    from skiso._core.compose import chain, steps_of
    from skiso._core.training import needs_of
    from skiso._io.writers import write_vectors
    from skiso.cli._saved import Stream, ready, takes_texts
    from skiso.transforms._quantizer import last_quantizer

    check_output(output, saved, file)
    check_output(output.with_suffix(".ids.txt"), file)
    estimator = skiso.load(saved)
    is_search = isinstance(estimator, skiso.AutoCorrector) and estimator.task == "search"
    if isinstance(estimator, skiso.PairSimilarity):
        is_search = needs_of(estimator.transformer) in ("pairs", "sides")
    sides = [ready(steps_of(estimator, side), source) for side in ("query", "document")]
    if floats:
        sides = [steps[:-1] if last_quantizer(chain(steps)) else steps for steps in sides]
    texts = takes_texts(sides[1])
    kinds = ["texts" if texts else "vectors", "pairs"]
    # A corpus is read as it was for the fit, with each title before its text.
    source = source.changed(keyed="title" in source.options.columns or is_search)
    source = dataclasses.replace(source, member="queries" if queries else "corpus")
    batches = source.without("label", "score", "group").batches(file, kinds, texts=texts)
    run = Stream([sides[0], sides[0] if queries else sides[1]], file)
    written = list(map(str, write_vectors(output, run.over(batches))))
    for limit, count in run.truncated.items():
        note(f"Warning: {count:,} texts were truncated to {limit} tokens.")
    what = "codes" if last_quantizer(chain(run.sides[1])) else "vectors"
    summary = {"shape": run.shape, "files": written}
    report(as_json, summary, f"Wrote {what} of shape {run.shape} to {' and '.join(written)}.")
