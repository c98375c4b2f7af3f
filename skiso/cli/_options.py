"""Options that several commands share. Like the commands, this imports little until it runs."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from skiso._core.atomic import check_destination
from skiso._core.extras import require

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)

page_option = click.option(
    "--html", "page", type=OUTPUT, help="Also write a self-contained page with plots."
)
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
    click.option("--encoding", help="Of text files. By default it is detected."),
    click.option("--skip-empty", is_flag=True, help="Skip rows with an empty side or no vector."),
    click.option("--packed", is_flag=True, help="The vectors are bits, packed eight to a byte."),
]
_SEARCH = [
    click.option(
        "--split", help="Which judgements of a BEIR folder: by default train, dev or test."
    ),
    click.option("--queries", type=FILE, help="The queries of a search, if FILE is no folder."),
    click.option("--corpus", type=FILE, help="The documents to search, or to add to FILE's pairs."),
]
_PROMPTS = [
    click.option("--query-prompt", help="Put before each query, such as 'query: '."),
    click.option("--document-prompt", help="Put before each document, such as 'passage: '."),
]
trust_option = click.option(
    "--trust-remote-code", is_flag=True, help="Let the model run the code that comes with it."
)
_ENCODING = [
    click.option("--model", help="Encode texts with this model: a hub name or a folder."),
    click.option("--prompt", help="Put before each text, such as 'query: '."),
    click.option("--max-length", type=click.IntRange(1), help="Cut texts to this many tokens."),
    click.option("--device", help="A torch device, such as cpu or cuda."),
    click.option("--cache-dir", type=click.Path(file_okay=False), help="Keep encoded texts here."),
    trust_option,
]


class Name(click.Choice[str]):
    """A choice in any letter case, with "_" for "-", and in other usual spellings."""

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        usual = str(choice).lower().replace("_", "-").replace("center", "centre")
        return usual + "s" * (usual == "sentence-transformer")


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading and encoding options, as one argument ``source``."""

    @functools.wraps(command)
    def wrapper(*, column: tuple[str, ...], separator: str | None, **given: Any) -> None:
        from skiso.cli._inputs import Source
        from skiso.datasets._read import file_options

        if malformed := [own for own in column if "=" not in own]:
            raise click.UsageError(f"--column takes ROLE=NAME, got {malformed[0]!r}.")
        columns = {role.lower(): name or None for role, name in (c.split("=", 1) for c in column)}
        separator = "\t" if separator in ("tab", r"\t") else separator
        header, sheet, encoding, language = map(
            given.pop, ("header", "sheet", "encoding", "language")
        )
        names = "model", "prompt", "max_length", "device", "cache_dir"
        encoder = {name: value for name in names if (value := given.pop(name)) is not None}
        if given.pop("trust_remote_code"):
            encoder["trust_remote_code"] = True
        if "model" not in encoder and (idle := encoder.keys() & {"prompt", "max_length"}):
            raise click.UsageError(f"--{idle.pop().replace('_', '-')} needs --model.")
        flags = given.pop("packed"), given.pop("skip_empty")
        options = file_options(columns, header, separator, sheet, encoding, *flags)
        command(source=Source(options, language, encoder), **given)

    for option in reversed([*_ENCODING, *_READING]):
        wrapper = option(wrapper)
    return wrapper


def search_options(command: Callable[..., None]) -> Callable[..., None]:
    command = prompt_options(command)
    for option in reversed(_SEARCH):
        command = option(command)
    return command


def prompt_options(command: Callable[..., None]) -> Callable[..., None]:
    return _PROMPTS[0](_PROMPTS[1](command))


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Before any long work, and so that no input is lost."""
    if output is not None and check_destination(output) in (p.resolve() for p in inputs if p):
        raise ValueError(f"{output} is also an input. Choose another name for the output.")


def check_page(page: Path | None, *inputs: Path | None) -> None:
    if page is not None:
        check_output(page, *inputs)
        check_suffix(page, ".html")
        require("matplotlib", extra="plot", needed_by="--html")


def check_suffix(output: Path | None, suffix: str) -> None:
    """A slip such as ``fit -o vectors.npy`` must not replace a file of another kind."""
    if output is not None and output.is_file() and output.suffix.lower() != suffix:
        raise ValueError(
            f"{output} exists, and is no {suffix} file. Delete it, or choose another name."
        )
