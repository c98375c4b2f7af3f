"""Quality against the bytes that a vector takes."""

from collections.abc import Sequence
from typing import Any, Self

import pandas as pd

from skiso.plot._display import Display, legend
from skiso.selection import Comparison
from skiso.selection._candidates import NO_CHANGE


class BudgetDisplay(Display):
    """The score of each budget's winner against its bytes, beside the plain ways to save them.

    Attributes
    ----------
    comparisons : list of Comparison
    ax_, figure_ : matplotlib axes and figure

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import compare
    >>> from skiso.plot import BudgetDisplay
    >>> pairs = np.random.default_rng(0).normal(size=(100, 2, 16)).cumsum(axis=1)
    >>> results = [compare(pairs, task="retrieval", max_bytes=size) for size in (2, 4)]
    >>> BudgetDisplay.from_comparisons(results).ax_.get_xlabel()
    'Bytes per vector'
    """

    def __init__(self, comparisons: Sequence[Comparison]) -> None:
        self.comparisons = list(comparisons)
        if not self.comparisons or any("bytes" not in own.to_frame() for own in self.comparisons):
            raise ValueError("BudgetDisplay needs comparisons that were each run with max_bytes.")
        if len({(own.task, own.metric) for own in self.comparisons}) > 1:
            raise ValueError("BudgetDisplay needs comparisons of one task and one metric.")

    @classmethod
    def from_comparisons(cls, comparisons: Sequence[Comparison], *, ax: Any = None) -> Self:
        """Draw results of :func:`skiso.compare` on the same data, one per ``max_bytes``.

        Parameters
        ----------
        comparisons : list of Comparison
            Of one task and one metric.
        """
        return cls(comparisons).plot(ax)

    def _draw(self, ax: Any) -> None:
        tables = [own.to_frame() for own in self.comparisons]
        rows = pd.concat(tables).dropna(subset="score").astype({"bytes": int})
        winners = [
            table.loc[own.best_name]
            for table, own in zip(tables, self.comparisons, strict=True)
            if own.best_name
        ]
        others, full = rows.drop(NO_CHANGE), tables[0].loc[NO_CHANGE]
        entries = [
            (ax.scatter(others["bytes"], 100 * others["score"], s=10, color="0.75"), "candidates")
        ]
        lines = {name: rows[rows.index == name] for name in ("plain sign bits", "plain truncation")}
        for label, own in ({"winner": pd.DataFrame(winners)} | lines).items():
            if len(own):
                own = own.sort_values("bytes")
                entries.append((ax.plot(own["bytes"], 100 * own["score"], marker="o")[0], label))
        level = ax.axhline(100 * full["score"], color="0.3", linestyle="--", linewidth=0.8)
        ax.set_xscale("log", base=2)
        sizes = sorted(set(others["bytes"]))
        ax.set_xticks(sizes, map(str, sizes))
        ax.set(xlabel="Bytes per vector", ylabel=self.comparisons[0]._score_title())
        legend(ax, [*entries, (level, f"no change, {full['bytes']:,} bytes")])
