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


def crowding(cosines: NDArray[Any]) -> NDArray[Any]:
    """Each row's mean cosine with its ten nearest columns: CSLS's measure of a hub."""
    k = min(10, cosines.shape[1])
    return np.partition(cosines, -k, axis=1)[:, -k:].mean(axis=1)


def mutual_neighbours(
    first: NDArray[Any], second: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows of two small samples that are each other's nearest by CSLS."""
    cosines = unit_rows(first) @ unit_rows(second).T
    columns = np.ascontiguousarray(cosines.T)
    first_crowding, second_crowding = crowding(cosines), crowding(columns)
    cosines -= second_crowding / 2
    columns -= first_crowding / 2
    forth, back = cosines.argmax(axis=1), columns.argmax(axis=1)
    rows = np.flatnonzero(back[forth] == np.arange(len(first)))
    return rows, forth[rows]
