"""A given affine map. It is also the form in which corrections describe themselves."""

import functools
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from skiso._core.arrays import Block, like
from skiso._core.base import VectorTransformer
from skiso._core.blocks import map_blocks
from skiso._core.names import numbered_names
from skiso._core.spectrum import centre_and_multiply
from skiso._core.vectors import check_matrix, check_vectors


class Affine(VectorTransformer):
    """Your own map, ``(X - mean) @ matrix + bias``, as a step that saves and exports like ours.

    It learns nothing, so it needs no ``fit``.

    Parameters
    ----------
    matrix : array-like of shape (n_features, n_outputs)
        For a torch ``Linear`` layer, that is the transpose of its weight.
    bias : array-like of shape (n_outputs,), optional
        Added after the product.
    mean : array-like of shape (n_features,), optional
        Subtracted first. For vectors far from the origin this keeps digits that the same
        shift, folded into ``bias``, would lose.

    Examples
    --------
    >>> from skiso import Affine
    >>> Affine([[2, 0], [0, 1], [0, 1]], bias=[0, 10]).transform([[1, 2, 3]])
    array([[ 2., 15.]], dtype=float32)
    """

    def __init__(
        self, matrix: ArrayLike, bias: ArrayLike | None = None, *, mean: ArrayLike | None = None
    ) -> None:
        self.matrix = matrix
        self.bias = bias
        self.mean = mean

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Check the map, and that it suits ``X``. Nothing is learned."""
        self._arrays()
        if X is not None:
            self._check_transform_input(X)
        return self

    def transform(self, X: Any) -> Any:
        """Map vectors of shape (n_samples, n_features)."""
        mean, matrix, bias = self._arrays()
        kernel = functools.partial(_map, mean, matrix, bias)
        return map_blocks(kernel, self._check_transform_input(X), len(bias))

    @property
    def n_features_in_(self) -> int:
        return np.shape(self.matrix)[0]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns "affine0", "affine1" and so on."""
        return numbered_names(self, len(self._arrays()[2]))

    def _check_transform_input(self, X: Any) -> Any:
        X = check_matrix(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but Affine is expecting {self.n_features_in_} "
                f"features as input: its matrix has shape {np.shape(self.matrix)}."
            )
        return X

    def _arrays(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The mean, the matrix and the bias, checked, with zeros for those not given."""
        matrix = check_vectors(self.matrix, name="matrix")
        mean = _vector("mean", self.mean, matrix.shape[0])
        return mean, matrix, _vector("bias", self.bias, matrix.shape[1])

    def _as_affine(self) -> "Affine":
        return self

    def _then(self, other: "Affine") -> "Affine":
        mean, first, offset = self._arrays()
        shift, second, bias = (own.astype(np.float64) for own in other._arrays())
        return Affine(first @ second, (offset - shift) @ second + bias, mean=mean)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def removing(mean: NDArray[Any], readout: NDArray[Any], axes: NDArray[Any]) -> Affine:
    """``z - (z @ readout) @ axes``, with ``z = x - mean``."""
    return Affine(np.eye(len(mean)) - readout.astype(np.float64) @ axes, mean=mean)


def _vector(name: str, given: Any, width: int) -> NDArray[Any]:
    if given is None:
        return np.zeros(width)
    if np.shape(given) != (width,):
        raise ValueError(f"{name} must have shape ({width},), got {tuple(np.shape(given))}.")
    return check_vectors([given], name=name)[0]


def _map(
    mean: NDArray[Any], matrix: NDArray[Any], bias: NDArray[Any], block: Block, out: Block = None
) -> Block:
    out = centre_and_multiply(mean, matrix, block, out)
    out += like(bias, block)
    return out
