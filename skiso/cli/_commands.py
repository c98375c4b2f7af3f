"""Commands for the user to copy, with the files and options of the one that is running."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

READING = ("column", "language", "header", "separator", "sheet", "encoding", "skip_empty", "packed")
OF_THIS_RUN = ("device", "cache_dir", "trust_remote_code")  # What a saved file leaves out.
ENCODING = ("model", "prompt", "max_length", *OF_THIS_RUN)
PROMPTS = ("query_prompt", "document_prompt")


def command(*words: Any, repeating: Iterable[str] = ()) -> str:
    """``skiso``, the words, and those of the named options that the user gave."""
    return shlex.join(["skiso", *map(_word, words), *given(*repeating)])


def given(*names: str) -> list[str]:
    context, words = click.get_current_context(), []
    for parameter in context.command.params:
        name = str(parameter.name)
        if name not in names or context.get_parameter_source(name) != ParameterSource.COMMANDLINE:
            continue
        value = context.params[name]
        if isinstance(value, bool):
            words.append((parameter.opts if value else parameter.secondary_opts)[0])
            continue
        flag = parameter.opts[:1] if isinstance(parameter, click.Option) else []
        for own in value if parameter.multiple else [value]:
            words += [*flag, _word(own)]
    return words


def _word(value: Any) -> str:
    is_like_an_option = isinstance(value, Path) and str(value).startswith("-")
    return "./" * is_like_an_option + str(value)
