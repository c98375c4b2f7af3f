"""The cosines of matching and of other pairs, before and after a correction."""

from typing import Any, Self

import numpy as np

from skiso.plot._display import Display, legend, plain
from skiso.selection import Comparison


class MatchDisplay(Display):
    """Histograms of held-out cosines: untouched above the axis, and under the winner below it.

    The less the two colours overlap, the better a threshold tells them apart. For search, the
    pairs are each query with one of its relevant documents, and with a random other one.

    Attributes
    ----------
    comparison : Comparison
    ax_, figure_ : matplotlib axes and figure

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import Whitener, compare
    >>> from skiso.plot import MatchDisplay
    >>> pairs = np.random.default_rng(0).normal(size=(100, 2, 5))
    >>> result = compare(pairs, [0, 1] * 50, task="duplicates", candidates=[Whitener()])
    >>> MatchDisplay.from_comparison(result).ax_.get_xlabel()
    'Cosine of a held-out pair'
    """

    def __init__(self, comparison: Comparison) -> None:
        if comparison._pairs is None:
            raise ValueError(
                "MatchDisplay needs a comparison with a winner, for duplicates, search or "
                f"retrieval. This one is for {comparison.task}."
            )
        self.comparison, self._pairs = comparison, comparison._pairs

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
        pairs, entries = self._pairs, []
        edges = np.histogram_bin_edges([pairs["before"], pairs["after"]], bins=80)
        for label, match, colour in ("matching", 1, "tab:blue"), ("not matching", 0, "tab:orange"):
            for when, sign in ("before", 1), ("after", -1):
                counts = np.histogram(pairs[when][pairs["match"] == match], edges)[0]
                heights = sign * counts / max(counts.max(), 1)
                area = ax.stairs(heights, edges, fill=True, color=colour, alpha=0.55)
            entries.append((area, label))
        if (threshold := self.comparison.threshold) is not None:
            line = ax.vlines(threshold, -1.1, 0, color="black", linestyle="--", linewidth=1)
            entries.append((line, f"threshold {threshold:.3f}"))
        ax.axhline(0, color="0.3", linewidth=0.8)
        ax.set_yticks([0.5, -0.5], ["before", "after"], rotation=90, va="center")
        ax.set(xlabel="Cosine of a held-out pair", title=plain(self.comparison.best_name))
        ax.set_ylim(-1.1, 1.1)
        legend(ax, entries, loc="upper left")
