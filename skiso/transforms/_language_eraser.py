"""One low-rank map that removes language identity."""

import functools
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin

from skiso._core.arrays import Block, Matrix, like, namespace, working_dtype
from skiso._core.base import VectorTransformer, all_or_nothing
from skiso._core.blocks import IN_CACHE, map_blocks
from skiso._core.labels import check_language, complete_language_codes
from skiso._core.moments import Moments, group_means
from skiso._core.params import check_choice, check_integer
from skiso._core.spectrum import NULL_TOLERANCE, spectrum
from skiso._core.vectors import check_input
from skiso.transforms._affine import Affine, removing


class LanguageEraser(OneToOneFeatureMixin, VectorTransformer):
    """Centre vectors and remove the directions in which the languages' means differ.

    It is fitted with language labels and applied without them. With ``k`` languages the
    means span at most ``k - 1`` directions, the rows of ``U``, and ``z = x - mean`` becomes
    ``z - (z @ V) @ U`` with ``U @ V = I``. All languages then have the same mean, so no
    linear probe can tell them apart (Belrose et al. 2023). A non-linear one still may.

    Parameters
    ----------
    n_components : int, optional
        Remove only this many directions, the strongest. None removes all of them.
    method : {"lsar", "leace"}, default="lsar"
        "lsar" projects orthogonally, ``V = U.T`` (after Xie et al. 2022). "leace" projects
        in the whitened space, ``V = C^+ U.T (U C^+ U.T)^-1`` for the covariance ``C``, which
        moves the vectors least but needs many more rows than dimensions.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
    components_ : ndarray of shape (n_removed, n_features)
        ``U``: orthonormal rows.
    readout_ : ndarray of shape (n_features, n_removed)
        ``V``.
    languages_ : list
        The labels seen, sorted.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    See Also
    --------
    PerLanguage : Centres each language instead, and needs labels at ``transform``.

    Examples
    --------
    >>> from skiso import LanguageEraser
    >>> X, language = [[0, 1], [0, 3], [9, 1], [9, 3]], ["en", "en", "es", "es"]
    >>> LanguageEraser().fit(X, language=language).transform([[0, 3], [9, 3]])
    array([[0., 1.],
           [0., 1.]], dtype=float32)
    """

    __metadata_request__fit = {"language": True}
    _fitted_attribute = "components_"
    _saved = ("mean_", "components_", "readout_", "languages_")

    def __init__(self, n_components: int | None = None, *, method: str = "lsar") -> None:
        self.n_components = n_components
        self.method = method

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, language: Any = None) -> Self:
        """Find the directions that carry language.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        language : array-like of shape (n_samples,)
            A label for every row, with at least two languages.
        """
        check_integer("n_components", self.n_components, minimum=1, optional=True)
        check_choice("method", self.method, ["lsar", "leace"])
        X = check_input(self, X, reset=True)
        labels = check_language(language, len(X))
        codes, languages = complete_language_codes(labels, needed_by="LanguageEraser.fit")
        if len(languages) < 2:
            raise ValueError(
                f"LanguageEraser needs two or more languages, got only {languages} in "
                f"{len(X)} sample(s)."
            )
        most = min(len(languages), X.shape[1]) - 1
        if (self.n_components or len(languages) - 1) > most:
            raise ValueError(
                f"With {len(languages)} languages and n_features={X.shape[1]}, at most {most} "
                f"directions can be removed. Set n_components to that or less."
            )

        means = group_means(X, codes, len(languages))
        # Each language counts once, so that a small one's direction is not the first to be cut.
        _, strengths, axes = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
        rank = np.count_nonzero(strengths > NULL_TOLERANCE * np.abs(means).max())
        axes = axes[: min(rank, self.n_components or most)]
        readout = axes.T if self.method == "lsar" else _least_squares_readout(X, axes)

        dtype = working_dtype(X.dtype)
        self.languages_ = languages
        self.mean_ = np.average(means, axis=0, weights=np.bincount(codes)).astype(dtype)
        self.readout_ = readout.astype(dtype)
        self.components_ = axes.astype(dtype)
        return self

    def transform(self, X: Any) -> Any:
        """Erase language from vectors of shape (n_samples, n_features). No labels are needed."""
        X = self._check_transform_input(X)
        kernel = functools.partial(_erase, self.mean_, self.readout_, self.components_)
        return map_blocks(kernel, X, X.shape[1], scale=IN_CACHE)

    def _as_affine(self) -> Affine:
        return removing(self.mean_, self.readout_, self.components_)


def _erase(
    mean: NDArray[Any], readout: NDArray[Any], axes: NDArray[Any], block: Block, out: Block = None
) -> Block:
    centred = block - like(mean, block)
    language = (centred @ like(readout, block)) @ like(axes, block)
    return namespace(block).subtract(centred, language, out=out)


def _least_squares_readout(X: Matrix, axes: NDArray[np.float64]) -> NDArray[np.float64]:
    if len(X) < 2 * X.shape[1]:
        warnings.warn(
            f"method='leace' inverts a covariance of width {X.shape[1]} from only {len(X)} "
            "rows, so it will leave language in new rows. Fit on more, or use method='lsar'.",
            stacklevel=4,
        )
    principal = spectrum(Moments.of(X).covariance())
    real = slice(principal.rank())
    whitening = principal.axes[real].T / np.sqrt(principal.variances[real])
    return whitening @ np.linalg.pinv(axes @ whitening)
