"""A heat map of the correlations between measures."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from skiso._core.params import check_choice
from skiso.evaluation import correlate
from skiso.plot._display import Display, plain


class CorrelationDisplay(Display):
    """The correlation of every measure with every other, over a set of runs.

    Attributes
    ----------
    correlations : DataFrame of shape (n_measures, n_measures)
    method : str
    ax_, figure_ : matplotlib axes and figure

    Examples
    --------
    >>> from skiso.plot import CorrelationDisplay
    >>> runs = {"isoscore": [0.1, 0.3, 0.6, 1.0], "nmi": [0.50, 0.57, 0.52, 0.40]}
    >>> CorrelationDisplay.from_results(runs, ["isoscore", "nmi"]).correlations.round(2)
              isoscore   nmi
    isoscore      1.00 -0.74
    nmi          -0.74  1.00
    """

    def __init__(self, correlations: pd.DataFrame, *, method: str = "pearson") -> None:
        self.correlations = correlations
        self.method = method
        side = 2.8 + 0.42 * len(correlations)
        self._size = (side + 1, side)

    @classmethod
    def from_results(
        cls, results: Any, columns: Sequence[str], *, method: str = "pearson", ax: Any = None
    ) -> Self:
        """Draw the correlations between measures over runs.

        Parameters
        ----------
        results : fitted search, DataFrame or dict
            The runs, as :func:`skiso.correlate` takes them.
        columns : list of str
            The measures.
        method : {"pearson", "spearman"}, default="pearson"
            Whether values are correlated, or their ranks.
        """
        check_choice("method", method, ["pearson", "spearman"])
        values = correlate(results, columns, columns)[method]
        names = values.index.unique(level=0).tolist()
        square = pd.DataFrame(values.to_numpy().reshape(len(names), -1), names, names)
        return cls(square, method=method).plot(ax)

    def _draw(self, ax: Any) -> None:
        values = self.correlations.to_numpy()
        image = ax.imshow(values, cmap="RdBu", vmin=-1, vmax=1)
        ax.figure.colorbar(image, ax=ax, shrink=0.8, label=f"{self.method.title()} correlation")
        for (row, col), value in np.ndenumerate(values):
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(col, row, f"{value:z.2f}", ha="center", va="center", color=colour, size=8)
        names = [plain(name) for name in self.correlations.index]
        ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
        ax.set_yticks(range(len(names)), names)
