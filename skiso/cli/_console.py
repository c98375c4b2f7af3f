"""Results on standard output; notes, warnings and one-line errors on standard error."""

import contextlib
import json
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from skiso._core.atomic import replacing
from skiso.exceptions import Option, OptionError

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


class _UsageError(click.ClickException):
    exit_code = 2


class OneLineErrors(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _one_line():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # transformers reports the unused pre-training heads of every model that it loads.
        os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
        os.environ.setdefault("HF_HUB_VERBOSITY", "error")
        with _one_line(), _plain_warnings(), _tidy_on_termination():
            return super().invoke(ctx)


def note(text: str) -> None:
    click.echo(text, err=True)


def write_page(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
    note(f"Wrote {path}.")


def report(as_json: bool, data: dict[str, Any], text: object) -> None:
    click.echo(json.dumps(data, indent=2, allow_nan=False) if as_json else str(text))


@contextlib.contextmanager
def _one_line() -> Iterator[None]:
    try:
        yield
    except (
        click.exceptions.Exit,
        click.exceptions.NoArgsIsHelpError,
        click.Abort,
        BrokenPipeError,
    ):
        raise
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "skiso"
        raise _UsageError(f"{_flat(error.format_message())} See {command} --help.") from error
    except OptionError as error:
        raise click.ClickException(_flat(error.worded(_as_flag))) from error
    except (ValueError, TypeError, OSError, ImportError) as error:
        raise click.ClickException(_flat(error)) from error
    except Exception as error:
        raise click.ClickException(f"{type(error).__name__}: {_flat(error)}") from error


@contextlib.contextmanager
def _plain_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: note(f"Warning: {_flat(message)}")
        yield


@contextlib.contextmanager
def _tidy_on_termination() -> Iterator[None]:
    """Turn ``kill`` or a hang-up into an exit, on whose way out partial files are deleted."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    kills = {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}  # Windows has no SIGHUP.
    earlier = {
        kill: signal.signal(kill, lambda number, _: sys.exit(128 + number))
        for kill in kills
        if signal.getsignal(kill) != signal.SIG_IGN  # As under nohup.
    }
    try:
        yield
    finally:
        for kill, handler in earlier.items():
            signal.signal(kill, handler)


def _as_flag(option: Option) -> str:
    """A library argument as the command line spells it."""
    name, value = option.name.replace("corpus_language", "language").replace("_", "-"), option.value
    if isinstance(value, dict):
        ((role, column),) = value.items()
        return f"--column {role}={'NAME' if column is ... else column or ''}"
    if value is ... or isinstance(value, bool):
        return f"--{'no-' * (value is False)}{name}"
    return f"--{name} {value}"


def _flat(message: object) -> str:
    return " ".join(str(message).split())
