"""Whitening of what differs within a class."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from skiso._core.base import all_or_nothing
from skiso._core.labels import check_partial_classes
from skiso._core.moments import Moments, can_be_quick
from skiso._core.within import damping, scatter_within
from skiso.transforms._within import WithinWhitener


class ClassWhitener(WithinWhitener):
    """Damp what differs within a class, and favour the directions that still vary most.

    With ``S`` the scatter of the labelled rows about their classes' means::

        W = (S + regularization * mean eigenvalue) ** -1/2

    The principal components of ``(x - mean) @ W`` are then each stretched by their deviation,
    or by its square root if only the top ones are kept. They come from all rows, labelled or
    not, so give it the unlabelled ones too: classes of which it sees no row can come out
    worse than before. Compare the output by cosine, or normalize it before k-means.

    Parameters
    ----------
    n_components : int, optional
        Keep this many of the top components, such as 64. None keeps the width and the basis.
    regularization : float, default=0.3
        Greater is gentler. It is raised where the labelled rows are few for the width.
    unlabeled : label, optional
        What marks a row without a label, such as -1. None, NaN and "" always do.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
    whitening_ : ndarray of shape (n_features, n_components)
        ``transform(X)`` is ``(X - mean_) @ whitening_``.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    See Also
    --------
    NeighborWhitener : The same without labels.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import ClassWhitener, NMIScorer
    >>> topic = np.arange(200) % 2
    >>> X = np.random.default_rng(0).normal(size=(200, 3)) * [3, 3, 0.1]
    >>> X[:, 2] += 4 * topic
    >>> labels = [*topic[:20], *[None] * 180]
    >>> NMIScorer()(None, X, topic) < 0.1, NMIScorer()(ClassWhitener().fit(X, labels), X, topic)
    (True, 1.0)
    """

    _takes_unlabeled = True

    def __init__(
        self, n_components: int | None = None, *, regularization: float = 0.3, unlabeled: Any = None
    ) -> None:
        self.n_components = n_components
        self.regularization = regularization
        self.unlabeled = unlabeled

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
        """Learn the map from vectors of shape (n_samples, n_features), and a label or none each."""
        if y is None:
            raise ValueError("ClassWhitener requires y to be passed, but the target y is None.")
        X = self._read(X)
        moments = Moments.of(X, quick=can_be_quick(X))
        codes = check_partial_classes(y, len(X), self.unlabeled, min_classes=1)
        n_differences = np.count_nonzero(codes >= 0) - (codes.max() + 1)
        if n_differences == 0:
            raise ValueError(
                "Every class has one sample, so nothing shows what differs within a class. Label "
                "two or more rows of a class, or use NeighborWhitener, which needs no labels."
            )
        # Few rows span few directions, and must not pass those off as all that varies.
        regularization = max(self.regularization, X.shape[1] / n_differences)
        damped = damping(scatter_within(X, codes), regularization)
        self._solve(X, moments.mean, damped, moments.scatter)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
