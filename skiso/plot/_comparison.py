"""The result of ``compare``."""

from typing import Any, Self

import numpy as np

from skiso.plot._display import Display, legend, plain
from skiso.selection import Comparison


class ComparisonDisplay(Display):
    """Each candidate's difference from no change, with its 95% interval.

    Without labels it shows the share of neighbours that each candidate keeps. Candidates
    that failed are listed, with no mark.

    Attributes
    ----------
    comparison : Comparison
    ax_, figure_ : matplotlib axes and figure

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import Whitener, compare
    >>> from skiso.plot import ComparisonDisplay
    >>> pairs = np.random.default_rng(0).normal(size=(100, 2, 5))
    >>> result = compare(pairs, task="retrieval", candidates=[Whitener()])
    >>> ComparisonDisplay.from_comparison(result).ax_.get_title()
    'retrieval, held-out: no change'
    """

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self._size = (8.0, 1.4 + 0.24 * len(comparison.to_frame()))

    @classmethod
    def from_comparison(cls, comparison: Comparison, *, ax: Any = None) -> Self:
        """Draw a comparison.

        Parameters
        ----------
        comparison : Comparison
            The result of :func:`skiso.compare`, or an ``AutoCorrector``'s ``comparison_``.
        """
        return cls(comparison).plot(ax)

    def _draw(self, ax: Any) -> None:
        result, table = self.comparison, self.comparison.to_frame()
        height = np.arange(len(table))
        if result.metric is None:
            ax.barh(height, table["neighbours_kept"])
            ax.set(xlabel="Share of nearest neighbours kept", xlim=(0, 1))
        else:
            ax.axvline(0, color="0.3", linewidth=0.8)
            entries = []
            for clear, colour, label in (True, "tab:blue", "clear gain"), (False, "0.55", "other"):
                rows = ((table["clear"] == clear) & table["score"].notna()).to_numpy()
                if rows.any():
                    points = 100 * table.loc[rows, ["difference", "low", "high"]]
                    ax.hlines(height[rows], points["low"], points["high"], color=colour)
                    dots = ax.scatter(points["difference"], height[rows], color=colour, zorder=3)
                    entries.append((dots, label))
            legend(ax, entries)
            ax.set_xlabel("Points gained over no change, with 95% interval")
        failed = table["width"].isna()
        ax.set_yticks(
            height, [plain(name) + " (failed)" * int(failed[name]) for name in table.index]
        )
        ax.set_ylim(len(table) - 0.5, -0.5)
        ax.grid(axis="y", color="0.92")
        ax.set_axisbelow(True)
        ax.set_title(plain(f"{result.task}, {result.protocol}: {result.best_name or 'no winner'}"))
