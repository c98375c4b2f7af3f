"""The ``skiso`` command."""

import click

from skiso import __version__
from skiso.cli._demo import demo


@click.group(commands=[demo], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Diagnose and correct the geometry of text embeddings."""
