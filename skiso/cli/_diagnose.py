"""``skiso diagnose``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import skiso
from skiso.cli._console import json_option, report, write_page
from skiso.cli._options import (
    FILE,
    FILE_OR_FOLDER,
    check_page,
    page_option,
    prompt_options,
    source_options,
)

if TYPE_CHECKING:
    from skiso.cli._inputs import Source


@click.command()
@click.argument("file", type=FILE_OR_FOLDER)
@page_option
@click.option("--queries", type=FILE, help="Also show how these queries lie among FILE's rows.")
@prompt_options
@click.option("--tokens", is_flag=True, help="Measure the model's token vectors, not its texts'.")
@json_option
@source_options
def diagnose(
    file: Path,
    page: Path | None,
    queries: Path | None,
    query_prompt: str | None,
    document_prompt: str | None,
    tokens: bool,
    as_json: bool,
    source: "Source",
) -> None:
    """Say what is odd about vectors, or texts under a model, and what to try.

    Of a folder or zip of search data, it takes the corpus and the queries.

    \b
    skiso diagnose vectors.npy --queries queries.npy
    skiso diagnose texts.csv --model sentence-transformers/all-MiniLM-L6-v2 --html report.html
    """
    from skiso.cli._remedies import with_commands
    from skiso.datasets._search import is_search_folder
    from skiso.selection._views import prompted

    encoder = source.text_encoder(output="tokens" if tokens else "sentence")
    prompts = query_prompt, document_prompt
    if encoder is None and (tokens or prompts != (None, None)):
        raise click.UsageError(f"{'--tokens' if tokens else 'A prompt'} needs --model.")
    check_page(page, file, queries)
    data, asked = _read(source, file, is_corpus=queries is not None), None
    if queries is not None or is_search_folder(file):
        asked = source.for_queries().read_samples(queries or file, or_pairs=False).samples
    X, names = data.samples, data.ids
    if encoder is not None:
        sides = prompted(encoder, None if asked is None and prompts == (None, None) else prompts)
        for_queries, for_documents = (own or encoder for own in sides)
        X, names = for_documents.transform(X), None if tokens else _texts(data)
        asked = None if asked is None else for_queries.transform(asked)
    found = skiso.diagnose(X, data.language, queries=asked, names=names)
    found = with_commands(found, file, queries, data)
    if page is not None:
        title = f"Geometry of {file.name}" + (f" under {encoder.model}" if encoder else "")
        options: dict[str, Any] = {"title": title, "diagnosis": found, "queries": asked}
        write_page(page, skiso.plot.html_report(X, data.language, **options))
    report(as_json, found.to_dict(), found)


def _read(source: "Source", file: Path, *, is_corpus: bool) -> Any:
    """Ids, labels and scores only serve the advice, so one that is wrong stops nothing."""
    try:
        keyed = is_corpus or file.suffix.lower() == ".npy"  # Its ids are in a file beside it.
        return source.changed(keyed=keyed).without("group").read_samples(file)
    except ValueError:
        return source.without("id", "label", "score", "group").read_samples(file)


def _texts(data: Any) -> Any:
    return data.samples if data.ids is None else data.ids + ": " + data.samples
