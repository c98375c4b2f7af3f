"""The options that say how to read a file and how to encode its texts."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.utils import Bunch

from skiso import TextEncoder
from skiso._core.atomic import check_destination
from skiso.cli._console import note
from skiso.datasets._files.batches import read_batches, read_whole
from skiso.datasets._files.cells import language_code
from skiso.datasets._files.columns import WrongKindError
from skiso.datasets._files.rows import Options, peek
from skiso.datasets._read import file_options

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)

_READING = [
    click.option(
        "--column",
        multiple=True,
        metavar="ROLE=NAME",
        help="Name or number a column: text, vector, first, second, score, label, language, "
        "language1, language2, id or group. ROLE= says that there is none.",
    ),
    click.option("--language", help="The language of all rows, or for pairs two, as in es,en."),
    click.option("--header/--no-header", default=None, help="By default it is worked out."),
    click.option("--separator", help="The character between cells, or 'tab'."),
    click.option("--sheet", help="The sheet of a workbook."),
    click.option("--encoding", default="utf-8", show_default=True, help="Of text files."),
]
_ENCODING = [
    click.option("--model", help="Encode texts with this model: a hub name or a folder."),
    click.option("--prompt", help="Put before each text, such as 'query: '."),
    click.option("--max-length", type=click.IntRange(1), help="Cut texts to this many tokens."),
    click.option("--device", help="A torch device, such as cpu or cuda."),
    click.option("--cache-dir", type=click.Path(file_okay=False), help="Keep encoded texts here."),
]


@dataclasses.dataclass(frozen=True)
class Source:
    """How the user's files are read."""

    options: Options
    language: str | None
    encoder: dict[str, Any]  # TextEncoder's arguments that were given.

    def text_encoder(self, **settings: Any) -> TextEncoder | None:
        return TextEncoder(**self.encoder, **settings) if "model" in self.encoder else None

    def for_other_file(self, *roles: str) -> "Source":
        """Options are about the main file, but for the encoding and the columns of ``roles``."""
        columns = {role: name for role, name in self.options.columns.items() if role in roles}
        return Source(Options(columns, encoding=self.options.encoding), None, self.encoder)

    def without(self, *roles: str) -> "Source":
        """For a command that has no use for these columns."""
        return self.changed(unused=roles)

    def changed(self, **options: Any) -> "Source":
        return dataclasses.replace(self, options=dataclasses.replace(self.options, **options))

    def read(self, path: Path, kinds: Sequence[str], *, texts: bool | None = None) -> Bunch:
        with _suggesting_a_model():
            data = read_whole(path, kinds, self.options)
        note(f"Read {len(data.samples):,} {_described(data)} from {path}{_roles(data)}.")
        return self._finished(data, path, texts)

    def batches(self, path: Path, kinds: Sequence[str], *, texts: bool) -> Iterator[Bunch]:
        with _suggesting_a_model():
            (first,), batches = peek(read_batches(path, kinds, self.options), 1)
        note(f"Reading {_described(first)} from {path}{_roles(first)}.")
        return (self._finished(batch, path, texts) for batch in batches)

    def read_samples(self, path: Path, *, or_pairs: bool = True) -> Bunch:
        """Texts if there is a model, else vectors. Both sides of pairs count as samples."""
        has_model = "model" in self.encoder
        kinds = ["texts" if has_model else "vectors", *["pairs"] * or_pairs]
        data = self.read(path, kinds, texts=has_model)
        if data.kind == "pairs":
            if data.language is not None:
                sides = data.language.reshape(len(data.samples), -1)
                data.language = np.broadcast_to(sides, (len(sides), 2)).ravel()
            data.samples = data.samples.reshape(-1, *data.samples.shape[2:])
        return data

    def _finished(self, data: Bunch, path: Path, texts: bool | None) -> Bunch:
        if texts is not None and texts != (data.samples.dtype == object):
            advice = "texts are expected." if texts else "no model was given. Add --model."
            raise ValueError(f"{path} holds {_described(data)}, but {advice}")
        if self.language is not None:
            data.language = self._languages(len(data.samples), data.kind == "pairs")
        return data

    def _languages(self, n_rows: int, are_pairs: bool) -> Any:
        codes = np.array([language_code(own) for own in str(self.language).split(",")], object)
        if not all(codes) or len(codes) > 1 + are_pairs:
            raise ValueError(f"--language takes one code, or two for pairs, got {self.language!r}.")
        return np.broadcast_to(codes, (n_rows, 2) if len(codes) == 2 else n_rows)


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading and encoding options, as one argument ``source``."""

    @functools.wraps(command)
    def wrapper(*, column: tuple[str, ...], separator: str | None, **given: Any) -> None:
        if malformed := [own for own in column if "=" not in own]:
            raise click.UsageError(f"--column takes ROLE=NAME, got {malformed[0]!r}.")
        columns = {role.lower(): name or None for role, name in (c.split("=", 1) for c in column)}
        separator = "\t" if separator in ("tab", r"\t") else separator
        header, sheet, encoding, language = map(
            given.pop, ("header", "sheet", "encoding", "language")
        )
        names = "model", "prompt", "max_length", "device", "cache_dir"
        encoder = {name: value for name in names if (value := given.pop(name)) is not None}
        if "model" not in encoder and (idle := encoder.keys() & {"prompt", "max_length"}):
            raise click.UsageError(f"--{idle.pop().replace('_', '-')} needs --model.")
        options = file_options(columns, header, separator, sheet, encoding)
        command(source=Source(options, language, encoder), **given)

    for option in reversed([*_ENCODING, *_READING]):
        wrapper = option(wrapper)
    return wrapper


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Before any long work, and so that no input is lost."""
    if output is not None and check_destination(output) in (p.resolve() for p in inputs if p):
        raise ValueError(f"{output} is also an input. Choose another name for the output.")


def check_suffix(output: Path | None, suffix: str) -> None:
    """A slip such as ``fit -o vectors.npy`` must not replace a file of another kind."""
    if output is not None and output.is_file() and output.suffix.lower() != suffix:
        raise ValueError(
            f"{output} exists, and is no {suffix} file. Delete it, or choose another name."
        )


@contextlib.contextmanager
def _suggesting_a_model() -> Iterator[None]:
    try:
        yield
    except WrongKindError as error:
        advice = " For texts, give --model." * ("hold the vector" in str(error))
        raise ValueError(f"{error}{advice}") from None


def _described(data: Bunch) -> str:
    if data.kind in ("labels", "scores"):
        return str(data.kind)
    items = (
        "texts" if data.samples.dtype == object else f"vectors of width {data.samples.shape[-1]}"
    )
    return f"pairs of {items}" if data.kind == "pairs" else items


def _roles(data: Bunch) -> str:
    if list(data.columns.values()) in ([], [["column 1"]]):
        return ""
    roles = (
        f"{role}: {own[0] if len(own) == 1 else f'{own[0]} to {own[-1]}'}"
        for role, own in data.columns.items()
    )
    return f" ({'; '.join(roles)})"
