"""The ``skiso`` command."""

import click

from skiso import __version__
from skiso.cli._compare import compare
from skiso.cli._console import OneLineErrors
from skiso.cli._demo import demo
from skiso.cli._diagnose import diagnose
from skiso.cli._export import export
from skiso.cli._fit import fit
from skiso.cli._transform import transform


@click.group(
    cls=OneLineErrors,
    commands=[demo, diagnose, compare, fit, transform, export],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def main() -> None:
    """Diagnose and correct the geometry of text embeddings.

    \b
    skiso diagnose vectors.npy
    skiso compare pairs.csv --task sts --model MODEL --save best.skiso
    skiso transform best.skiso texts.txt -o vectors.npy
    skiso export best.skiso --to sentence-transformers -o corrected-model
    """
