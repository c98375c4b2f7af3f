"""The mean vector, with the band outside which a dimension is an outlier."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skiso._core.vectors import vectors_of
from skiso.metrics._outliers import Entries
from skiso.plot._display import Display, legend, plain


class MeanVectorDisplay(Display):
    """The mean of each dimension, with a band of ``threshold`` deviations of all entries.

    Attributes
    ----------
    means : ndarray of shape (width,)
    deviation : float
        The standard deviation of all entries.
    threshold : float
    title : str or None
    ax_, figure_ : matplotlib axes and figure

    Examples
    --------
    >>> import numpy as np
    >>> from skiso.plot import MeanVectorDisplay
    >>> X = np.random.default_rng(0).normal(size=(100, 50))
    >>> MeanVectorDisplay.from_vectors(X).means.shape
    (50,)
    """

    _size = (7.2, 3.0)

    def __init__(
        self,
        means: NDArray[Any],
        deviation: float,
        *,
        threshold: float = 3.0,
        title: str | None = None,
    ) -> None:
        self.means = means
        self.deviation = deviation
        self.threshold = threshold
        self.title = title

    @classmethod
    def from_vectors(
        cls, X: Any, *, threshold: float = 3.0, title: str | None = None, ax: Any = None
    ) -> Self:
        """Draw the mean of vectors or ``Tokens``, and number its outlier dimensions.

        Parameters
        ----------
        threshold : float, default=3.0
            The half-width of the band, in standard deviations of all entries.
        title : str, optional
            Put above the plot.
        """
        return cls(*Entries.of(vectors_of(X)), threshold=threshold, title=title).plot(ax)

    def _draw(self, ax: Any) -> None:
        outliers = Entries(self.means, self.deviation).outliers(self.threshold)
        centre, reach = self.means.mean(), self.threshold * self.deviation
        band = ax.axhspan(centre - reach, centre + reach, color="0.88", linewidth=0)
        ax.plot(np.arange(len(self.means)), self.means, linewidth=0.8)
        ax.scatter(outliers, self.means[outliers], color="tab:red", s=14, zorder=3)
        for dimension in outliers:
            point = (dimension, self.means[dimension])
            ax.annotate(str(dimension), point, xytext=(5, -3), textcoords="offset points")
        ax.margins(y=0.12)
        ax.set(xlabel="Dimension", ylabel="Mean value")
        legend(ax, [(band, f"±{self.threshold:g} standard deviations")])
        if self.title is not None:
            ax.set_title(plain(self.title))
