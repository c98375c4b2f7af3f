"""Join files that hold parts of the same rows, and refuse those that do not line up."""

import numpy as np
from sklearn.utils import Bunch

from skiso.exceptions import Option, OptionError


def join_sides(data: Bunch, other: Bunch) -> Bunch:
    """Pairs, from a file of first sides and a file of second sides."""
    files = _check_aligned(data, other)
    has_ids = data.ids is not None and other.ids is not None
    if has_ids and set(data.ids) == set(other.ids) and (data.ids != other.ids).any():
        raise ValueError(f"{files} have the same ids in different orders.")
    if data.samples.shape != other.samples.shape:
        raise ValueError(f"The vectors in {files} differ in width.")
    if (data.language is None) != (other.language is None):
        problem = "Only one of the files has languages. Give both, as in "
        raise OptionError(problem, Option("language", "es,en"), ".")
    language = None if data.language is None else np.column_stack([data.language, other.language])
    samples = np.stack([data.samples, other.samples], axis=1)
    return Bunch(**{**data, "samples": samples, "language": language})


def join_field(data: Bunch, other: Bunch, field: str) -> Bunch:
    """The rows, with the labels or scores of another file."""
    files = _check_aligned(data, other)
    if data.ids is not None and other.ids is not None and (data.ids != other.ids).any():
        raise ValueError(f"The ids in {files} differ, or are in another order.")
    return Bunch(**{**data, field: other[field]})


def _check_aligned(data: Bunch, other: Bunch) -> str:
    """Return the names of both files, for further errors."""
    files = f"{data.path} and {other.path}"
    if len(data.samples) != len(other.samples):
        raise ValueError(
            f"{data.path} has {len(data.samples):,} rows and {other.path} "
            f"{len(other.samples):,}; they must match row by row."
        )
    if data.numbers is not None and other.numbers is not None:
        gaps = [np.diff(own.numbers) for own in (data, other)]
        is_lines = all(len(own.columns) == 1 for own in (data, other))
        if is_lines and all((own > 1).any() for own in gaps) and (gaps[0] != gaps[1]).any():
            raise ValueError(
                f"{files} have blank lines in different places, so their rows may not match. "
                "Fill or delete those lines."
            )
    return files
