"""Nearest centres and nearest neighbours, without an n x n matrix."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skiso._core.arrays import Block, like, to_numpy
from skiso._core.blocks import cached_blocks, row_blocks
from skiso._core.spectrum import centre_and_multiply
from skiso._core.vectors import unit_rows


class Centres(NamedTuple):
    """Points that rows are assigned to, by Euclidean distance."""

    origin: NDArray[Any]
    offsets: NDArray[Any]  # (d, k): each centre less the origin.
    half_norms: NDArray[Any]

    @classmethod
    def of(cls, centres: NDArray[Any]) -> "Centres":
        # Measured from the centres' mean: a large shared offset would swamp the differences.
        origin = centres.mean(axis=0)
        offsets = centres - origin
        return cls(origin, offsets.T.copy(), np.einsum("ij,ij->i", offsets, offsets) / 2)

    def nearest(self, X: Block) -> NDArray[np.intp]:
        """The index of each row's nearest centre."""
        half_norms = like(self.half_norms, X)
        closeness = [
            to_numpy(centre_and_multiply(self.origin, self.offsets, X[rows]) - half_norms)
            for rows in cached_blocks(X)
        ]
        return np.concatenate(closeness).argmax(axis=1)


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
