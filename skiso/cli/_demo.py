"""``skiso demo``."""

import click


@click.command()
@click.option(
    "--model",
    default="google-bert/bert-base-multilingual-cased",
    show_default=True,
    help="A hub name or a folder.",
)
def demo(model: str) -> None:
    """Fit a correction on English alone, and score it in four languages.

    The first run downloads the model (700 MB for the default).
    """
    from skiso.cli._demo_run import run

    run(model)
