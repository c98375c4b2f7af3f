"""Isotropy against quality, over a set of runs."""

from typing import Any, Self

from numpy.typing import NDArray
from scipy import stats

from skiso.evaluation._correlate import as_table, column, measured_column
from skiso.plot._display import Display, plain, scatter_by_group


class IsotropyQualityDisplay(Display):
    """A point per run, isotropy across and quality up, titled with their correlation.

    Attributes
    ----------
    isotropy, quality : ndarray of shape (n_runs,)
    groups : ndarray of shape (n_runs,) or None
    names : tuple of two str
        The axes' labels.
    ax_, figure_ : matplotlib axes and figure

    Examples
    --------
    >>> from skiso.plot import IsotropyQualityDisplay
    >>> runs = {"isoscore": [0.1, 0.3, 0.6, 1.0], "nmi": [0.50, 0.57, 0.52, 0.40]}
    >>> IsotropyQualityDisplay.from_results(runs, "isoscore", "nmi").ax_.get_title()
    'Pearson r = -0.74 (p = 0.26)'
    """

    def __init__(
        self,
        isotropy: NDArray[Any],
        quality: NDArray[Any],
        *,
        groups: NDArray[Any] | None = None,
        names: tuple[str, str] = ("isotropy", "quality"),
    ) -> None:
        self.isotropy = isotropy
        self.quality = quality
        self.groups = groups
        self.names = names

    @classmethod
    def from_results(
        cls, results: Any, isotropy: str, quality: str, *, by: str | None = None, ax: Any = None
    ) -> Self:
        """Draw a point for each run.

        Parameters
        ----------
        results : fitted search, DataFrame or dict
            The runs, as :func:`skiso.correlate` takes them.
        isotropy, quality : str
            The columns for the horizontal and the vertical axis.
        by : str, optional
            A column, or a parameter of a search, to colour the runs by.
        """
        table = as_table(results)
        return cls(
            measured_column(table, isotropy),
            measured_column(table, quality),
            groups=None if by is None else column(table, by).to_numpy(object),
            names=(isotropy, quality),
        ).plot(ax)

    def _draw(self, ax: Any) -> None:
        if self.groups is None:
            ax.scatter(self.isotropy, self.quality)
        else:
            scatter_by_group(ax, self.isotropy, self.quality, self.groups, size=45, alpha=0.85)
        r, p = stats.pearsonr(self.isotropy, self.quality)
        ax.set(xlabel=plain(self.names[0]), ylabel=plain(self.names[1]))
        ax.set_title(f"Pearson r = {r:z.2f} (p = {p:.2g})")
