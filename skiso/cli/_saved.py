"""Open a saved model, and stream a file's rows through it."""

import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

import skiso
from skiso._core.blocks import row_blocks
from skiso._core.compose import chain, embed
from skiso._core.finite import checked
from skiso._core.labels import check_pair_language, take
from skiso._core.progress import progress_bar
from skiso._io.writers import Batch
from skiso.cli._inputs import Source
from skiso.exceptions import TruncationWarning
from skiso.transforms._per_language import language_steps
from skiso.transforms._quantizer import codes_of, last_quantizer

_VALUES_PER_TEXT = 2**14  # Makes a block 512 texts.


def takes_texts(steps: list[BaseEstimator]) -> bool:
    return bool(steps) and isinstance(steps[0], skiso.TextEncoder)


def required_languages(steps: list[BaseEstimator]) -> list[Any]:
    """The languages to choose from, if a step cannot do without labels."""
    strict = (step for step in language_steps(chain(steps)) if step.on_missing == "raise")
    return next((step.languages_ for step in strict), [])


def ready(steps: list[BaseEstimator], source: Source) -> list[BaseEstimator]:
    if "model" in source.encoder:
        if takes_texts(steps):
            raise click.UsageError("The saved correction has its own model; leave --model out.")
        steps = [source.text_encoder(), *steps]
    if takes_texts(steps):
        steps[0].set_params(progress=False, **source.encoder)
    if lacking := [step for step in steps if not hasattr(step, "transform")]:
        raise ValueError(f"The saved {type(lacking[0]).__name__} does not transform.")
    return steps


class Stream:
    """Corrects batches in small blocks, and keeps count."""

    def __init__(self, sides: list[list[BaseEstimator]], file: Path) -> None:
        self.sides, self.file = sides, file
        self.shape: tuple[int, ...] = (0,)
        self.truncated: Counter[int | None] = Counter()

    def over(self, batches: Iterator[Bunch]) -> Iterator[Batch]:
        with progress_bar("Transforming", None, " rows") as bar:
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
        first, second = sides
        if first.dtype != second.dtype:
            raise ValueError("Queries stay floats and documents become codes, so give each a file.")
        return np.stack([first, second], axis=1)

    def _embed(self, steps: list[BaseEstimator], samples: Any, language: Any) -> Any:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                vectors = (codes_of if last_quantizer(chain(steps)) else embed)(
                    chain(steps), samples, language
                )
            except ValueError as error:
                if self.shape[0] == 0:
                    raise
                raise ValueError(f"After the first {self.shape[0]:,} rows: {error}") from error
        for warning in caught:
            if isinstance(warning.message, TruncationWarning):
                self.truncated[warning.message.max_length] += warning.message.n_truncated
            elif self.shape[0] == 0:  # The others are about the model, and the same each time.
                warnings.warn(warning.message, stacklevel=1)
        return vectors
