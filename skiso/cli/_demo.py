"""``skiso demo``."""

import click

_TUNED = "sentence-transformers/all-MiniLM-L6-v2"
_MULTILINGUAL = "google-bert/bert-base-multilingual-cased"


@click.command()
@click.option("--tuned-model", help=f"Show only the search, with this model and not {_TUNED}.")
@click.option("--model", help=f"Show only the languages, with this model and not {_MULTILINGUAL}.")
def demo(tuned_model: str | None, model: str | None) -> None:
    """Improve a tuned encoder's search, then carry a fit on English to other languages.

    The first run downloads the two models, 800 MB together.
    """
    from skiso.cli import _demo_languages, _demo_search

    if tuned_model or not model:
        _demo_search.run(tuned_model or _TUNED)
    if model or not tuned_model:
        _demo_languages.run(model or _MULTILINGUAL)
