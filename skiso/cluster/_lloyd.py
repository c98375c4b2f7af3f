"""One run of spherical k-means on unit rows, dense or CSR."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skiso._core.blocks import row_blocks
from skiso._core.threads import Map
from skiso._core.vectors import unit_rows


class Run(NamedTuple):
    centres: NDArray[Any]
    labels: NDArray[np.int32]
    inertia: float
    n_iter: int


def assign(
    units: Any, centres: NDArray[Any], each: Map = map
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """Each row's nearest centre, and 1 minus its cosine with it."""
    n_rows = units.shape[0]
    labels, distances = np.empty(n_rows, dtype=np.int32), np.empty(n_rows)
    columns = np.ascontiguousarray(centres.T)

    def fill(rows: slice) -> None:
        cosines = units[rows] @ columns
        labels[rows] = cosines.argmax(axis=1)
        distances[rows] = 1 - np.take_along_axis(cosines, labels[rows, np.newaxis], axis=1)[:, 0]

    list(each(fill, row_blocks(n_rows, max(len(centres), _values_per_row(units)))))
    return labels, np.maximum(distances, 0)


def run_lloyd(
    units: Any,
    weights: NDArray[np.float64],
    centres: NDArray[Any],
    max_iter: int,
    tol: float,
    each: Map,
) -> Run:
    """Alternate between assigning rows and turning each centre to its rows' mean direction."""
    n_clusters = len(centres)
    labels, distances = assign(units, centres, each)
    inertia = weights @ distances
    sums = np.zeros(centres.shape)
    counted = np.full_like(labels, -1)  # The cluster in whose sum each row now stands.
    n_iter = 0
    while n_iter < max_iter:
        n_iter += 1
        _refill(labels, distances, weights, n_clusters)
        _move_rows(sums, units, weights, counted, labels, each)
        counted = labels
        # Opposite rows can cancel; then any direction is as good as the old one.
        has_direction = np.linalg.norm(sums, axis=1) > 1e-12 * np.bincount(
            labels, weights, n_clusters
        )
        centres = np.where(has_direction[:, np.newaxis], unit_rows(sums, centres.dtype), centres)
        labels, distances = assign(units, centres, each)
        previous, inertia = inertia, weights @ distances
        all_filled = np.bincount(labels, weights, n_clusters).all()
        if np.array_equal(labels, counted) or inertia == previous:
            break
        if all_filled and 0 <= previous - inertia < tol * inertia:
            break
    return Run(centres, labels, float(inertia), n_iter)


def _move_rows(
    sums: NDArray[np.float64],
    units: Any,
    weights: NDArray[np.float64],
    old: NDArray[np.int32],
    new: NDArray[np.int32],
    each: Map,
) -> None:
    """Update the clusters' sums for the rows that moved, which soon are very few."""
    moved = np.flatnonzero(old != new)

    def change_of(block: slice) -> NDArray[np.float64]:
        rows = moved[block]
        leaving = np.flatnonzero(old[rows] >= 0)
        clusters = np.concatenate([new[rows], old[rows[leaving]]])
        columns = np.concatenate([np.arange(len(rows)), leaving])
        signed = np.concatenate([weights[rows], -weights[rows[leaving]]])
        change = sparse.csr_array((signed, (clusters, columns)), (len(sums), len(rows)))
        change = change @ units[rows]
        return change.toarray() if sparse.issparse(change) else change

    for change in each(change_of, row_blocks(len(moved), _values_per_row(units), scale=0.25)):
        sums += change


def _values_per_row(units: Any) -> int:
    return units.nnz // units.shape[0] if sparse.issparse(units) else units.shape[1]


def _refill(
    labels: NDArray[np.int32],
    distances: NDArray[np.float64],
    weights: NDArray[np.float64],
    n_clusters: int,
) -> None:
    """Give each empty cluster the worst-served row that another cluster can spare."""
    sizes = np.bincount(labels[weights > 0], minlength=n_clusters)
    for cluster in np.flatnonzero(sizes == 0):
        spare = np.flatnonzero((weights > 0) & (sizes[labels] > 1))
        if spare.size:
            row = spare[distances[spare].argmax()]
            sizes[labels[row]] -= 1
            labels[row], sizes[cluster] = cluster, 1
