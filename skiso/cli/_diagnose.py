"""``skiso diagnose``."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import skiso
from skiso._core.atomic import replacing
from skiso._core.extras import require
from skiso.cli._console import json_option, note, report
from skiso.cli._options import FILE, OUTPUT, check_output, check_suffix, source_options

if TYPE_CHECKING:
    from skiso.cli._inputs import Source


@click.command()
@click.argument("file", type=FILE)
@click.option("--html", "page", type=OUTPUT, help="Also write a self-contained page with plots.")
@click.option("--tokens", is_flag=True, help="Measure the model's token vectors, not its texts'.")
@json_option
@source_options
def diagnose(file: Path, page: Path | None, tokens: bool, as_json: bool, source: "Source") -> None:
    """Report on the geometry of vectors, or of texts under a model.

    \b
    skiso diagnose vectors.npy
    skiso diagnose texts.csv --model sentence-transformers/all-MiniLM-L6-v2 --html report.html
    """
    encoder = source.text_encoder(output="tokens" if tokens else "sentence")
    if tokens and encoder is None:
        raise click.UsageError("--tokens needs --model.")
    if page is not None:
        check_output(page, file)
        check_suffix(page, ".html")
        require("matplotlib", extra="plot", needed_by="--html")
    data = source.without("id", "label", "score", "group").read_samples(file)
    X = data.samples if encoder is None else encoder.transform(data.samples)
    diagnosis = skiso.diagnose(X, data.language)
    if page is not None:
        title = f"Geometry of {file.name}" + (f" under {encoder.model}" if encoder else "")
        text = skiso.plot.html_report(X, data.language, title=title, diagnosis=diagnosis)
        with replacing(page) as partial:
            partial.write_text(text, encoding="utf-8")
        note(f"Wrote {page}.")
    report(as_json, diagnosis.to_dict(), diagnosis)
