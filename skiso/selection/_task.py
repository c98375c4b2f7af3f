"""What a task must say: how its rows are read, tied into folds and scored.

Every score is, to first order, the mean of one value per row: the score plus the row's
influence. Those values give paired standard errors without resampling.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skiso._core.links import Floats, Rows
from skiso._core.params import check_choice
from skiso.exceptions import Option, OptionError
from skiso.selection._candidates import Candidate, Situation
from skiso.selection._data import Data, Part
from skiso.selection._views import Embedder

RowKind: TypeAlias = Literal["samples", "pairs", "queries"]
TargetKind: TypeAlias = Literal["labels", "scores", "relevance"] | None


class Score(NamedTuple):
    """A part's result: the mean of ``values``, weighted by ``weights``."""

    values: Floats
    weights: Floats
    of_rows: Callable[[NDArray[np.bool_]], float]  # The score of some rows; ValueError if none.
    seed_variance: float = 0.0
    measures: Mapping[str, float] = {}  # More columns for the table.
    cosines: tuple[Floats, Floats] | None = None  # Of some pairs, and whether each matches.


class Task:
    metrics: ClassVar[dict[str, str]]  # The title of each. The first is the default.
    rows: ClassVar[RowKind]  # What a row of X is.
    targets: ClassVar[TargetKind]  # What y is.
    options: ClassVar[tuple[str, ...]] = ()  # The arguments of compare that only some tasks take.
    # A score that learns from labels itself cannot be trained on the rows that it scores.
    trains_on_labels = False
    by_cosine = False  # Then a winner ends in normalization,
    always_normalizes = False  # and so, with this, does no change.
    has_threshold = False
    advises_from = math.inf  # With this many rows and no labels, ``advice`` names a candidate.
    tries_tokens = tries_reductions = True  # Among the default candidates.
    fits_on_shared = False  # Whether a sample that is also in a scored row may be fitted on.

    def __init__(self, metric: str | None, seed: int, **options: Any) -> None:
        self.name = type(self).__module__.rpartition(".")[2]
        check_choice(f"For task={self.name!r}, metric", metric, [*self.metrics, None])
        self.metric = self.label = metric or next(iter(self.metrics))
        self.seed = seed
        self.given = {name: value for name, value in options.items() if value is not None}
        if idle := [name for name in self.given if name not in self.options]:
            raise OptionError(Option(idle[0]), f" does not apply to the task {self.name!r}.")

    def read(self, X: Any, y: Any, language: Any) -> Data:
        raise NotImplementedError

    def score(self, data: Data, part: Part, parts: list[Part], vectors: Embedder) -> Score:
        """Score one of all the ``parts``."""
        raise NotImplementedError

    def merge_equals(self, data: Data) -> Data:
        """Whatever follows for the links and the corpus from which samples are equal."""
        return data

    def ties(self, data: Data) -> Rows:
        """A number per row. Rows that share one are the same evidence, and share a fold."""
        return data.identity[: data.n_rows]

    def strata(self, data: Data) -> NDArray[Any] | None:
        """What to spread evenly over the folds."""
        return data.y

    def check_rows(self, data: Data, n_folds: int) -> None:
        """Raise if the rows cannot fill this many folds."""

    def chance(self, data: Data, scored: Rows) -> tuple[float, float] | None:
        """The score of vectors without signal, and how many times more such a score varies."""
        return 0.0, 1.0

    def candidates(self, case: Situation) -> Iterator[Candidate]:
        """Default candidates for this task alone."""
        yield from ()

    def advice(self, case: Situation) -> tuple[str, str]:
        """Without labels: a default candidate to use all the same, and the evidence for it."""
        raise NotImplementedError

    def notes(self, data: Data, parts: list[Part]) -> Iterator[str]:
        yield from ()
