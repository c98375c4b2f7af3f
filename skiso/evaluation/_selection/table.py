"""The user's data, checked and laid out as one list of samples."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skiso._core.duplicates import identify
from skiso._core.labels import (
    Language,
    check_classes,
    check_language,
    check_pair_language,
    complete_language_codes,
    join_language,
)
from skiso._core.pairs import (
    Samples,
    check_pairs,
    check_samples,
    check_scores,
    describe,
    join_samples,
)

PAIR_TASKS = ("sts", "retrieval")


@dataclass(frozen=True)
class Table:
    """Rows of one sample, or of two, followed by the samples of a separate corpus.

    Row ``i`` is sample ``i`` and, for pairs, also sample ``n_rows + i``.
    """

    samples: Samples
    n_rows: int
    n_sides: int
    y: NDArray[Any] | None
    language: Language  # Of each sample.
    identity: NDArray[np.intp]  # Equal for equal samples.

    def samples_of(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """The rows' first sides, then their second sides."""
        return np.concatenate([rows + side * self.n_rows for side in range(self.n_sides)])

    def corpus(self) -> NDArray[np.intp]:
        return np.arange(self.n_sides * self.n_rows, len(self.samples))

    def row_language(self) -> NDArray[np.object_] | None:
        """A name for each row's language, such as "es", or "es-en" for a mixed pair."""
        if self.language is None:
            return None
        sides = self.language[: self.n_sides * self.n_rows].reshape(self.n_sides, -1)
        return np.array(["-".join(map(str, dict.fromkeys(row))) for row in sides.T], dtype=object)


def read_table(X: Any, y: Any, task: str, language: Any) -> Table:
    if task in PAIR_TASKS:
        try:
            first, second = check_pairs(X)
        except (TypeError, ValueError) as error:
            raise type(error)(f"task={task!r} reads pairs. {error}") from None
        samples, n_rows, n_sides = join_samples(first, second), len(first), 2
        sides = check_pair_language(language, n_rows)
        labels = join_language(*sides)
        y = _gold(y, n_rows, task)
    else:
        _refuse_pairs(X, task)
        samples = check_samples(X)
        n_rows, n_sides = len(samples), 1
        labels = check_language(language, n_rows)
        sides = (labels, None)
        y = None if y is None else check_classes(y, n_rows)
    for side in sides:
        if side is not None:
            complete_language_codes(side, needed_by="compare")
    return Table(samples, n_rows, n_sides, y, labels, identify(samples)[0])


def with_corpus(table: Table, corpus: Any, language: Any) -> Table:
    extra = check_samples(corpus, name="fit_on")
    if describe(extra) != describe(table.samples):
        raise ValueError(
            f"fit_on must be single samples like those in X, {describe(table.samples)}, but "
            f"holds {describe(extra)}. To fit on pairs, list both their sides."
        )
    if language is not None and table.language is None:
        raise ValueError("fit_on_language is given, so X needs its language= too.")
    samples = join_samples(table.samples, extra)
    labels = check_language([None] * len(extra) if language is None else language, len(extra))
    return replace(
        table,
        samples=samples,
        language=join_language(table.language, labels),
        identity=identify(samples)[0],
    )


def _gold(y: Any, n_rows: int, task: str) -> NDArray[Any] | None:
    if task == "retrieval":
        if y is not None:
            raise ValueError(
                "task='retrieval' takes no y: every pair is a query and a relevant document. "
                "Keep only the relevant pairs, or use task='sts' for graded ones."
            )
        return None
    scores = check_scores(y, n_rows)
    if np.ptp(scores) == 0:
        raise ValueError(f"The gold scores are constant, {scores[0]}, so nothing can be compared.")
    return scores


def _refuse_pairs(X: Any, task: str) -> None:
    """Pairs of vectors would otherwise pass for texts of two tokens each."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) == 3:
        paired = shape[1] == 2
    elif len(shape) == 2:
        paired = shape[1] == 2 and len(X) > 0 and not pd.api.types.is_number(np.asarray(X)[0, 0])
    else:
        paired = isinstance(X, list | tuple | pd.Series) and len(X) > 0 and all(map(_is_pair, X))
    if paired:
        raise ValueError(
            f"task={task!r} reads one sample per row, but X holds pairs. Use task='sts' or "
            "'retrieval'. Texts of two tokens each go in skiso.Tokens."
        )


def _is_pair(row: Any) -> bool:
    return isinstance(row, tuple | list | np.ndarray) and len(row) == 2 and np.iterable(row[0])
