"""The result of ``compare``."""

import html
import textwrap
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from skiso._core.base import Saved
from skiso._core.compose import Step
from skiso._core.params import check_real
from skiso.selection._candidates import NO_CHANGE
from skiso.selection._threshold import best_threshold
from skiso.selection.tasks import task_class

_PROTOCOLS = {
    "held-out": "nothing is fitted on the rows that it is scored on",
    "transductive": "fitted without labels on the scored rows themselves",
    "transfer": "fitted on fit_on, scored on the rest",
}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Saved):
    """What :func:`compare` found. It prints as a table, a verdict and a line of Python.

    Attributes
    ----------
    best_name : str or None
        The winner, which is "no change" unless a gain is clear. Without labels it is advice
        for clustering, and otherwise None. None too if nothing fits within ``max_width``.
    best_estimator : transformer or None
        The winner, fitted on all rows (under "transfer", on ``fit_on``). It transforms single
        samples of the kind that was compared: texts, tokens or vectors.
    best_query_estimator : transformer or None
        What queries go through. It is ``best_estimator`` itself, unless the winner treats
        the sides of pairs apart.
    verdict : str
    code : str or None
        A line of Python that builds the winner, unfitted, as ``correction``.
    task, protocol : str
    metric : str or None
        What the scores are, such as "ndcg@10". None without labels.
    n_rows : int
        The number of rows scored.
    notes : list of str
        What was left out and why, and other caveats.
    threshold : float or None
        For duplicates: a pair matches if its cosine under the winner is at least this. It has
        the best F1, unless ``compare`` was given a ``precision``.
    precision, recall : float or None
        Those of a threshold chosen in that way, on pairs that neither it nor the winner saw.
    """

    best_name: str | None
    verdict: str
    code: str | None
    task: str
    protocol: str
    metric: str | None
    n_rows: int
    notes: list[str]
    _results: pd.DataFrame
    _fitted_sides: tuple[Step, Step]  # Of no change, where there is no winner.
    threshold: float | None = None
    precision: float | None = None
    recall: float | None = None
    _pairs: dict[str, NDArray[Any]] | None = None  # Held-out cosines "before" and "after"; "match".

    @property
    def best_query_estimator(self) -> Step:
        return None if self.best_name is None else self._fitted_sides[0]

    @property
    def best_estimator(self) -> Step:
        return None if self.best_name is None else self._fitted_sides[1]

    def threshold_for(self, precision: float | None = None) -> float:
        """Return the lowest threshold that reaches a ``precision``, or that of the best F1.

        Parameters
        ----------
        precision : float, optional
            The share of the pairs at or above the threshold that should match.
        """
        if self._pairs is None or not task_class(self.task).has_threshold:
            raise ValueError("Only the winner of task='duplicates' has a threshold.")
        if precision is not None:
            check_real("precision", precision, minimum=0, maximum=1, strict=True)
        return best_threshold(self._pairs["after"], self._pairs["match"], precision)

    def to_frame(self) -> pd.DataFrame:
        """Return a row per candidate, best first. Scores are fractions, not points.

        ======================= ===============================================================
        ``score``               the task's metric
        ``difference``          the paired difference from no change
        ``low``, ``high``       its 95% interval, for this candidate taken alone
        ``clear``               whether the gain stands after allowing for all candidates
        ``kept``, ``bytes``     with ``max_bytes``: the share of no change's score; a vector's size
        ``rescored``            with ``rescore``: the score after rescoring
        ``score_<language>``    the score on that language's rows
        ``language_ami``        how far clusters follow language, from 0 to 1
        ``neighbours_kept``     without labels: the share of 10 nearest neighbours unchanged
        ``language_mixing``     without labels: 0 if neighbours share a language, 1 as by chance
        ``isotropy``            the IsoScore of the scored rows
        ``width``, ``seconds``  the output's width; the time of one fit and transform, in which
                                only the first of the linear candidates pays for the moments
        ``note``                why it failed, when its other cells are missing, or a warning.
                                Only the warnings of the winner and of no change are printed
        ======================= ===============================================================
        """
        return self._results.copy()

    def __repr__(self) -> str:
        lines = [*self._notes(), "", self.verdict]
        wrapped = [textwrap.fill(line, 100, subsequent_indent="  ") for line in lines]
        table = self._table().to_string(index_names=False)
        return "\n".join([self._heading(), "", table, *wrapped, self._python()]).rstrip()

    def _repr_html_(self) -> str:
        def paragraph(text: str, tag: str = "p") -> str:
            return f"<{tag}>{html.escape(text)}</{tag}>"

        parts = [paragraph(self._heading()), self._table().to_html(index_names=False)]
        parts += [paragraph(line) for line in (*self._notes(), self.verdict)]
        return "".join([*parts, paragraph(self._python(), "pre") if self.code else ""])

    def _python(self) -> str:
        if self.code and self.best_query_estimator is not self.best_estimator:
            return f"# Send queries through best_query_estimator.\n{self.code}"
        return self.code or ""

    def _score_title(self) -> str:
        name, at, k = (self.metric or "").partition("@")
        return f"{task_class(self.task).metrics[name]}{at}{k} x 100" if name else "no labels"

    def _heading(self) -> str:
        return (
            f"Task: {self.task} ({self._score_title()}), {self.n_rows:,} rows. "
            f"Protocol: {self.protocol} ({_PROTOCOLS[self.protocol]})."
        )

    def _table(self) -> pd.DataFrame:
        rows = {name: _cells(row) for name, row in self._results.iterrows()}
        table = pd.DataFrame.from_dict(rows, orient="index").reindex(self._results.index)
        return table.fillna("-")

    def _notes(self) -> list[str]:
        marked = "clear" in self._results and self._results["clear"].any()
        legend = ["* A gain that is clear after allowing for the number of candidates."] * int(
            marked
        )
        notes = self._results["note"]
        is_of_a_loser = ~notes.index.isin([self.best_name, NO_CHANGE])
        notes = notes[(notes != "") & ~(notes.str.startswith("warning") & is_of_a_loser)]
        by_note = notes.groupby(notes, sort=False)
        own = [f"{'; '.join(rows.index)}: {note}" for note, rows in by_note]
        return [*legend, *own, *self.notes]


def _cells(row: pd.Series) -> dict[str, str]:
    row, cells = row.dropna(), {}
    if "score" in row:
        cells["score"] = f"{100 * row['score']:z.1f}"
        cells["change"] = f"{100 * row['difference']:+z.1f}{'*' if row['clear'] else ' '}"
        cells["95% interval"] = f"{100 * row['low']:+z.1f} to {100 * row['high']:+z.1f}"
    for name, value in row.items():
        if name.startswith("score_"):
            cells[name.replace("score_", "in ")] = f"{100 * value:z.1f}"
        elif name in ("kept", "rescored"):
            cells[name] = f"{100 * value:z.1f}" + "%" * (name == "kept")
        elif name in ("width", "bytes"):
            cells[name] = str(int(value))
        elif name not in {"score", "difference", "low", "high", "clear", "note"}:
            cells[name.replace("_", " ")] = f"{value:z.2f}"
    return cells
