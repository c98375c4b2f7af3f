"""The eigenvalue spectrum."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skiso._core.moments import Moments
from skiso._core.spectrum import NULL_TOLERANCE, eigenvalues
from skiso._core.vectors import vectors_of
from skiso.plot._display import Display, legend


class SpectrumDisplay(Display):
    """Each principal direction's share of the variance, on a log scale.

    An even spread is a flat line. Null directions are left out. Draw several on one ``ax``
    to compare them.

    Attributes
    ----------
    variances : ndarray of shape (width,)
        The covariance's eigenvalues, largest first.
    name : str or None
        The line's name in the legend.
    ax_, figure_ : matplotlib axes and figure

    Examples
    --------
    >>> from skiso.plot import SpectrumDisplay
    >>> SpectrumDisplay.from_vectors([[2, 0], [-2, 0], [0, 1], [0, -1]]).variances
    array([2. , 0.5])
    """

    def __init__(self, variances: NDArray[Any], *, name: str | None = None) -> None:
        self.variances = variances
        self.name = name

    @classmethod
    def from_vectors(cls, X: Any, *, name: str | None = None, ax: Any = None) -> Self:
        """Draw the spectrum of vectors or ``Tokens``.

        Parameters
        ----------
        name : str, optional
            Its name in the legend, where several share an ``ax``.
        """
        moments = Moments.of(vectors_of(X, min_rows=2))
        if not moments.scatter.any():
            raise ValueError("There is no spectrum to draw: all rows are identical.")
        return cls(eigenvalues(moments.covariance()), name=name).plot(ax)

    def _draw(self, ax: Any) -> None:
        real = self.variances[self.variances > NULL_TOLERANCE * self.variances[0]]
        (line,) = ax.semilogy(np.arange(1, len(real) + 1), real / real.sum())
        ax.set(xlabel="Principal direction", ylabel="Share of the variance")
        if self.name is not None:
            legend(ax, [(line, self.name)])
