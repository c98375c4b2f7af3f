"""Nearest centres and nearest neighbours, without an n x n matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiso._core.blocks import row_blocks
from skiso._core.dtypes import working_dtype
from skiso._core.vectors import unit_rows


def nearest_centre(X: NDArray[Any], centres: NDArray[Any]) -> NDArray[np.intp]:
    """The index of each row's nearest centre in Euclidean distance."""
    # Measured from the centres' mean, since a large shared offset would swamp the differences.
    origin = centres.mean(axis=0).astype(working_dtype(X.dtype))
    centres = (centres - origin).astype(origin.dtype)
    half_norms = np.einsum("ij,ij->i", centres, centres) / 2
    labels = np.empty(len(X), dtype=np.intp)
    for rows in row_blocks(*X.shape):
        labels[rows] = ((X[rows] - origin) @ centres.T - half_norms).argmax(axis=1)
    return labels


def cosine_neighbours(X: NDArray[Any], k: int) -> NDArray[np.intp]:
    """For each row the ``k`` other rows with the highest cosine, in no order."""
    units = unit_rows(X)
    neighbours = np.empty((len(X), k), dtype=np.intp)
    for rows in row_blocks(len(X), len(X)):
        cosines = units[rows] @ units.T
        np.fill_diagonal(cosines[:, rows], -np.inf)
        neighbours[rows] = np.argpartition(cosines, -k, axis=1)[:, -k:]
    return neighbours
