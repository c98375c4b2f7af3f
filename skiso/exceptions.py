"""Errors and warnings that a program may want to tell apart from the rest."""

from collections.abc import Callable
from typing import NamedTuple

__all__ = [
    "NotExpressibleError",
    "NotSavableError",
    "OptionError",
    "PackedBitsWarning",
    "TruncationWarning",
]


class Option(NamedTuple):
    """An argument that a message recommends. ``...`` is a value for the user to fill in."""

    name: str
    value: object = ...

    def __str__(self) -> str:
        return f"{self.name}={'' if self.value is ... else self.value}".replace("Ellipsis", "NAME")


class OptionError(ValueError):
    """Input that an argument would settle, such as a file that can be read in two ways.

    Its ``args`` are pieces of text and the arguments that they recommend.
    """

    def worded(self, spell: Callable[[Option], str]) -> str:
        """The message, with each argument written by ``spell``."""
        return "".join(spell(part) if isinstance(part, Option) else part for part in self.args)

    def __str__(self) -> str:
        return self.worded(str)


class NotExpressibleError(OptionError):
    """An export's target has no exact form for a step."""


class NotSavableError(TypeError):
    """An estimator holds something that a saved file cannot."""


class PackedBitsWarning(UserWarning):
    """Bytes that look like packed bits were taken for numbers."""


class TruncationWarning(UserWarning):
    """``n_truncated`` texts were cut to ``max_length`` tokens."""

    def __init__(self, message: str, n_truncated: int = 0, max_length: int | None = None) -> None:
        super().__init__(message)
        self.n_truncated, self.max_length = n_truncated, max_length
