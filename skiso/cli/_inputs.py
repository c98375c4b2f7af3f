"""Read the files that a command was given, and say what was read."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.utils import Bunch

from skiso import TextEncoder
from skiso._core.moments import check_width
from skiso._io.batches import read_batches, read_whole
from skiso._io.cells import language_code
from skiso._io.columns import WrongKindError
from skiso._io.rows import Options, peek
from skiso.cli._console import note
from skiso.datasets._search import is_search_folder, search_file
from skiso.exceptions import Option, OptionError


@dataclasses.dataclass(frozen=True)
class Source:
    """How the user's files are read."""

    options: Options
    language: str | None
    encoder: dict[str, Any]  # TextEncoder's arguments that were given.
    member: str = "corpus"  # Which file of a folder or zip of search data is meant.

    def text_encoder(self, **settings: Any) -> TextEncoder | None:
        return TextEncoder(**self.encoder, **settings) if "model" in self.encoder else None

    def for_other_file(self, *roles: str) -> "Source":
        """Options are about the main file, but for the encoding and the columns of ``roles``."""
        columns = {role: name for role, name in self.options.columns.items() if role in roles}
        return Source(
            Options(columns, encoding=self.options.encoding, packed=self.options.packed),
            None,
            self.encoder,
        )

    def for_queries(self) -> "Source":
        other = self.for_other_file().without("id", "label", "score", "group")
        return dataclasses.replace(other, member="queries")

    def without(self, *roles: str) -> "Source":
        """For a command that has no use for these columns."""
        return self.changed(unused=roles)

    def changed(self, **options: Any) -> "Source":
        return dataclasses.replace(self, options=dataclasses.replace(self.options, **options))

    def read(self, path: Path, kinds: Sequence[str], *, texts: bool | None = None) -> Bunch:
        with _suggesting_a_model():
            own, options = self._file(path)
            data = read_whole(own, kinds, options)
        note(f"Read {len(data.samples):,} {_described(data)} from {path}{_roles(data)}.")
        return self._finished(data, path, texts)

    def batches(self, path: Path, kinds: Sequence[str], *, texts: bool) -> Iterator[Bunch]:
        with _suggesting_a_model():
            own, options = self._file(path)
            (first,), batches = peek(read_batches(own, kinds, options), 1)
        note(f"Reading {_described(first)} from {path}{_roles(first)}.")
        if first.left:
            left = ", ".join(first.left[:12]) + ", ..." * (len(first.left) > 12)
            note(f"Not copied to the output: {left}.")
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
            data.ids = None if data.ids is None else data.ids.repeat(2)
            data.samples = data.samples.reshape(-1, *data.samples.shape[2:])
        return data

    def _file(self, path: Path) -> tuple[Path, Options]:
        if not is_search_folder(path):
            return path, self.options
        opened = search_file(path, self.member, self.options)
        options = dataclasses.replace(self.options, keyed=True)
        return click.get_current_context().with_resource(opened), options

    def _finished(self, data: Bunch, path: Path, texts: bool | None) -> Bunch:
        if texts is not None and texts != (data.samples.dtype == object):
            advice = "texts are expected." if texts else "no model was given. Add --model."
            raise ValueError(f"{path} holds {_described(data)}, but {advice}")
        if data.samples.dtype != object:
            check_width(data.samples.shape[-1])
        if self.language is not None:
            data.language = self._languages(len(data.samples), data.kind == "pairs")
        return data

    def _languages(self, n_rows: int, are_pairs: bool) -> Any:
        codes = np.array([language_code(own) for own in str(self.language).split(",")], object)
        if not all(codes) or len(codes) > 1 + are_pairs:
            raise ValueError(f"--language takes one code, or two for pairs, got {self.language!r}.")
        return np.broadcast_to(codes, (n_rows, 2) if len(codes) == 2 else n_rows)


@contextlib.contextmanager
def _suggesting_a_model() -> Iterator[None]:
    try:
        yield
    except WrongKindError as error:
        if Option("columns", {"vector": ...}) not in error.args:
            raise
        raise OptionError("For texts, give --model. For vectors: ", *error.args) from None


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
