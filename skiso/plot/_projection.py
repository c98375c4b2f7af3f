"""The space in its top two principal components."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skiso._core.compose import apply
from skiso._core.labels import check_language
from skiso._core.moments import Moments
from skiso._core.spectrum import spectrum
from skiso._core.tokens import Tokens
from skiso._core.vectors import vectors_of
from skiso.metrics._frequency import log_frequencies, words_of
from skiso.plot._display import Display, plain, pyplot, scatter_by_group

_MAX_POINTS = 10_000


class ProjectionDisplay(Display):
    """Vectors in their top two principal components, coloured by label or word frequency.

    At most 10,000 points, drawn at random, are shown; the components use every row.

    Attributes
    ----------
    points : ndarray of shape (n, 2)
    variance_shares : ndarray of shape (2,)
    labels, log_frequency : ndarray of shape (n,) or None
    title : str or None
    ax_, figure_ : matplotlib axes and figure

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import AllButTheTop
    >>> from skiso.plot import ProjectionDisplay
    >>> X = np.random.default_rng(0).normal(size=(200, 5)) * [9, 3, 1, 1, 1]
    >>> before, after = ProjectionDisplay.from_estimator(AllButTheTop(2).fit(X), X)
    >>> before.variance_shares.round(1), after.variance_shares.round(1)
    (array([0.9, 0.1]), array([0.4, 0.3]))
    """

    _size = (5.6, 4.6)

    def __init__(
        self,
        points: NDArray[Any],
        variance_shares: NDArray[Any],
        *,
        labels: NDArray[Any] | None = None,
        log_frequency: NDArray[Any] | None = None,
        title: str | None = None,
    ) -> None:
        self.points = points
        self.variance_shares = variance_shares
        self.labels = labels
        self.log_frequency = log_frequency
        self.title = title

    @classmethod
    def from_vectors(
        cls,
        X: Any,
        *,
        labels: Any = None,
        frequencies: Any = None,
        words: Any = None,
        title: str | None = None,
        ax: Any = None,
    ) -> Self:
        """Project and draw vectors.

        Parameters
        ----------
        X : array-like of shape (n, width), or Tokens
        labels : array-like of shape (n,), optional
            Classes or languages to colour by. A text's label covers its tokens.
        frequencies, words : optional
            Colour by word frequency instead; see :func:`skiso.metrics.frequency_bias`.
        title : str, optional
            Put above the plot.
        ax : matplotlib axes, optional
        """
        vectors = vectors_of(X, min_rows=2)
        if labels is not None and frequencies is not None:
            raise ValueError("Colour by labels or by frequencies, not both.")
        moments = Moments.of(vectors)
        if vectors.shape[1] < 2 or not moments.scatter.any():
            raise ValueError("A projection needs distinct rows of width 2 or more.")
        principal = spectrum(moments.scatter, top=2)

        rows, logs = np.arange(len(vectors)), None
        if frequencies is not None:
            rows, logs = log_frequencies(frequencies, words_of(X, words, len(rows)), len(rows))
        shown = np.random.default_rng(0).permutation(len(rows))[:_MAX_POINTS]
        shown.sort()
        rows = rows[shown]
        return cls(
            (vectors[rows] - moments.mean) @ principal.axes.T,
            principal.variances / np.trace(moments.scatter),
            labels=None if labels is None else _per_vector(labels, X, "labels")[rows],
            log_frequency=None if logs is None else logs[shown],
            title=title,
        ).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        labels: Any = None,
        frequencies: Any = None,
        words: Any = None,
        language: Any = None,
        ax: Any = None,
    ) -> tuple[Self, Self]:
        """Draw vectors before and after a fitted correction, and return both displays.

        Parameters
        ----------
        estimator : fitted transformer of vectors
            For tokens, it is applied to each token vector.
        X, labels, frequencies, words
            As in ``from_vectors``.
        language : str or array-like of shape (n,), optional
            Passed to a correction that takes it.
        ax : two matplotlib axes, optional
        """
        vectors = vectors_of(X, min_rows=2)
        if language is not None and not isinstance(language, str):
            language = _per_vector(language, X, "language")
        corrected = apply(estimator, vectors, check_language(language, len(vectors)))
        colours = {
            "labels": None if labels is None else _per_vector(labels, X, "labels"),
            "frequencies": frequencies,
            "words": words_of(X, words, len(vectors)),
        }
        if ax is None:
            ax = pyplot().subplots(1, 2, figsize=(10.4, 4.4), layout="constrained")[1]
        if np.shape(ax) != (2,):
            raise ValueError("ax must be two axes, one for before and one for after.")
        return (
            cls.from_vectors(vectors, title="Before", ax=ax[0], **colours),
            cls.from_vectors(corrected, title="After", ax=ax[1], **colours),
        )

    def _draw(self, ax: Any) -> None:
        x, y = self.points.T
        size = float(np.clip(12_000 / len(x), 4, 24))
        if self.labels is not None:
            scatter_by_group(ax, x, y, self.labels, size=size, alpha=0.7)
        else:
            dots = ax.scatter(x, y, c=self.log_frequency, s=size, alpha=0.7, linewidths=0)
            if self.log_frequency is not None:
                ax.figure.colorbar(dots, ax=ax, label="Word frequency (log10)")
        first, second = self.variance_shares
        ax.set_xlabel(f"First component ({first:.1%} of the variance)")
        ax.set_ylabel(f"Second component ({second:.1%})")
        ax.set_aspect("equal", adjustable="datalim")
        if self.title is not None:
            ax.set_title(plain(self.title))


def _per_vector(values: Any, X: Any, name: str) -> NDArray[np.object_]:
    values = pd.Series(values).to_numpy(object)
    if len(values) != len(X):
        raise ValueError(f"Got {len(X)} rows and {len(values)} {name}; give one per row.")
    return np.repeat(values, X.lengths) if isinstance(X, Tokens) else values
