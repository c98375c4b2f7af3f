"""What ``skiso demo`` shows first: a tuned encoder searches code better.

The data is Python's own standard library, which is real and needs no download.
"""

import ast
import dataclasses
import sysconfig
import warnings
from pathlib import Path

import click
import numpy as np

from skiso import AllButTheTop, CorpusAdapter, PairAdapter, TextEncoder, Whitener, compare
from skiso.exceptions import TruncationWarning

N_FUNCTIONS = 2500


def run(model: str) -> None:
    pairs = _described_functions()
    click.echo(
        f"Search with a tuned encoder, {model}.\n"
        f"The documents are {len(pairs):,} functions of Python's standard library, without their\n"
        "docstrings. Each query is a docstring's first line, and should find its function.\n"
        "nDCG@10 is 100 if it always comes first. No query is scored by a fit that saw it.\n"
    )
    candidates = {
        "centre": AllButTheTop(0),
        "whiten fully": Whitener(),
        "pair whitening": PairAdapter(regularization=1),
        "pair whitening + documents": CorpusAdapter(PairAdapter(regularization=1)),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TruncationWarning)
        result = compare(
            pairs[:, 0],
            np.arange(len(pairs)),
            task="search",
            corpus=pairs[:, 1],
            encoder=TextEncoder(model, max_length=64),
            candidates=candidates,
        )
    click.echo(dataclasses.replace(result, code=None))


def _described_functions() -> np.ndarray:
    """Pairs of a function's description and its code."""
    found = {}
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.FunctionDef) and len(node.body) > 1:
                summary = (ast.get_docstring(node) or "").partition("\n")[0]
                if len(summary.split()) >= 5:
                    del node.body[0]
                    found[summary] = ast.unparse(node)
    pairs = np.array(list(found.items()), dtype=object)
    return np.random.default_rng(0).permutation(pairs)[:N_FUNCTIONS]
