"""``skiso transform``."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.utils import Bunch
from tqdm.auto import tqdm

from skiso._core.blocks import row_blocks
from skiso._core.delegate import chain
from skiso._core.finite import checked
from skiso._core.labels import check_pair_language, take
from skiso.cli._console import json_option, note, report
from skiso.cli._inputs import FILE, OUTPUT, Source, check_output, source_options
from skiso.cli._saved import load_sides, required_languages, takes_texts
from skiso.datasets._files.writers import Batch, write_vectors
from skiso.evaluation._pair_similarity import embed

_TRUNCATED = re.compile(r"(\d+) of \d+ texts were truncated to (\d+) tokens")
_VALUES_PER_TEXT = 2**14  # Makes a block 512 texts.


@click.command()
@click.argument("saved", metavar="MODEL.skiso", type=FILE)
@click.argument("file", type=FILE)
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    default="out.npy",
    show_default=True,
    help="A .npy, .parquet, .csv or .vec file.",
)
@click.option("--queries", is_flag=True, help="The rows are queries, if those have their own map.")
@json_option
@source_options
def transform(
    saved: Path, file: Path, output: Path, queries: bool, as_json: bool, source: Source
) -> None:
    """Apply a saved correction to a file of any size, keeping the rows' order and ids.

    Pairs give an array of shape (n, 2, width). Beside a .npy file, ids go to NAME.ids.txt.

    \b
    skiso transform model.skiso vectors.npy -o corrected.npy
    skiso transform best.skiso texts.jsonl -o vectors.parquet
    """
    check_output(output, saved, file)
    check_output(output.with_suffix(".ids.txt"), file)
    sides = [_ready(steps, source) for steps in load_sides(saved)]
    texts = takes_texts(sides[1])
    kinds = ["texts" if texts else "vectors", "pairs"]
    batches = source.without("label", "score", "group").batches(file, kinds, texts=texts)
    run = _Run([sides[0], sides[0] if queries else sides[1]], file)
    written = list(map(str, write_vectors(output, run.over(batches))))
    for limit, count in run.truncated.items():
        note(f"Warning: {count:,} texts were truncated to {limit} tokens.")
    summary = {"shape": run.shape, "files": written}
    report(as_json, summary, f"Wrote vectors of shape {run.shape} to {' and '.join(written)}.")


def _ready(steps: list[Any], source: Source) -> list[Any]:
    if "model" in source.encoder:
        if takes_texts(steps):
            raise click.UsageError("The saved correction has its own model; leave --model out.")
        steps = [source.text_encoder(), *steps]
    if takes_texts(steps):
        steps[0].set_params(progress=False, **source.encoder)
    if lacking := [step for step in steps if not hasattr(step, "transform")]:
        raise ValueError(f"The saved {type(lacking[0]).__name__} does not transform.")
    return steps


class _Run:
    """Corrects batches in small blocks, and keeps count."""

    def __init__(self, sides: list[list[Any]], file: Path) -> None:
        self.sides, self.file = sides, file
        self.shape: tuple[int, ...] = (0,)
        self.truncated: Counter[str] = Counter()

    def over(self, batches: Iterator[Bunch]) -> Iterator[Batch]:
        with tqdm(desc="Transforming", unit=" rows", delay=3) as bar:
            for batch in batches:
                if batch.language is None and (choices := required_languages(self.sides[1])):
                    raise ValueError(
                        f"This correction needs each row's language, one of {choices}, and "
                        f"{self.file} has no such column. Give --language."
                    )
                if batch.numbers is None:  # A memory map, whose length is known.
                    bar.total = len(batch.samples)
                size = _VALUES_PER_TEXT if batch.samples.dtype == object else batch.samples[0].size
                for rows in row_blocks(len(batch.samples), size, scale=4):
                    vectors = self._block(batch, rows)
                    self.shape = (self.shape[0] + len(vectors), *vectors.shape[1:])
                    bar.update(len(vectors))
                    yield vectors, take(batch.ids, rows)

    def _block(self, batch: Bunch, rows: slice) -> Any:
        samples, language = batch.samples[rows], take(batch.language, rows)
        if samples.dtype != object:
            flat = np.asarray(samples).reshape(len(samples), -1)
            samples = checked(flat, range(rows.start, rows.stop), str(self.file)).reshape(
                samples.shape
            )
        if batch.kind != "pairs":
            return self._embed(self.sides[1], samples, language)
        languages = check_pair_language(language, len(samples))
        sides = (self._embed(self.sides[i], samples[:, i], languages[i]) for i in (0, 1))
        return np.stack(list(sides), axis=1)

    def _embed(self, steps: list[Any], samples: Any, language: Any) -> Any:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                vectors = embed(chain(steps), samples, language)
            except ValueError as error:
                if self.shape[0] == 0:
                    raise
                raise ValueError(f"After the first {self.shape[0]:,} rows: {error}") from error
        for warning in caught:
            if match := _TRUNCATED.match(str(warning.message)):
                self.truncated[match[2]] += int(match[1])
            elif self.shape[0] == 0:  # The others are about the model, and the same each time.
                warnings.warn(warning.message, stacklevel=1)
        return vectors
