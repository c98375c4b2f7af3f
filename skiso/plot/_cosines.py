"""The distribution of cosines between random rows."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skiso._core.blocks import row_blocks
from skiso._core.pairs import paired_cosines
from skiso._core.params import check_integer
from skiso._core.vectors import vectors_of
from skiso.plot._display import Display, legend


class CosineDistributionDisplay(Display):
    """A histogram of the cosines between random pairs of rows.

    A narrow cone shows as a peak far from 0. Draw several on one ``ax`` to compare them.

    Attributes
    ----------
    cosines : ndarray of shape (n_pairs,)
    name : str or None
        The histogram's name in the legend.
    ax_, figure_ : matplotlib axes and figure

    Examples
    --------
    >>> from skiso.plot import CosineDistributionDisplay
    >>> CosineDistributionDisplay.from_vectors([[1, 0], [3, 4]], n_pairs=2).cosines
    array([0.6, 0.6])
    """

    def __init__(self, cosines: NDArray[Any], *, name: str | None = None) -> None:
        self.cosines = cosines
        self.name = name

    @classmethod
    def from_vectors(
        cls,
        X: Any,
        *,
        n_pairs: int = 20_000,
        random_state: int | None = 0,
        name: str | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw the cosines of ``n_pairs`` random pairs of distinct vectors or tokens.

        Parameters
        ----------
        n_pairs : int, default=20000
            How many pairs to draw.
        name : str, optional
            Its name in the legend, where several share an ``ax``.
        """
        check_integer("n_pairs", n_pairs, minimum=1)
        X = vectors_of(X, min_rows=2)
        rng = np.random.default_rng(random_state)
        first = rng.integers(len(X), size=n_pairs)
        second = (first + rng.integers(1, len(X), size=n_pairs)) % len(X)
        blocks = row_blocks(n_pairs, X.shape[1])
        cosines = [paired_cosines(X[first[rows]], X[second[rows]]) for rows in blocks]
        return cls(np.concatenate(cosines), name=name).plot(ax)

    def _draw(self, ax: Any) -> None:
        *_, (area,) = ax.hist(
            self.cosines, bins=200, range=(-1, 1), density=True, histtype="stepfilled", alpha=0.6
        )
        ax.set(xlabel="Cosine between two random rows", ylabel="Density", xlim=(-1, 1))
        if self.name is not None:
            legend(ax, [(area, self.name)])
