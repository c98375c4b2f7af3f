"""Checks of single parameters. Each error gives the name, what came and what is allowed."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_integer(name: str, value: Any, *, minimum: int, optional: bool = False) -> None:
    if optional and value is None:
        return
    if not is_integer(value) or value < minimum:
        or_none = " or None" if optional else ""
        raise ValueError(
            f"{name} must be an integer of at least {minimum}{or_none}, got {value!r}."
        )


def check_real(
    name: str, value: Any, *, minimum: float, maximum: float = math.inf, strict: bool = False
) -> None:
    """Require a finite number in a range; ``strict`` leaves out the minimum itself."""
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or not minimum <= value <= maximum or (strict and value == minimum):
        bounds = f"above {minimum}" if strict else f"of at least {minimum}"
        if maximum < math.inf:
            bounds += f" and at most {maximum}"
        raise ValueError(f"{name} must be a finite number {bounds}, got {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}.")
