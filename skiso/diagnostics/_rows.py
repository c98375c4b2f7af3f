"""Single rows that stand out: hubs, repeats and near copies."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from skiso._core.arrays import Block, Matrix, to_numpy
from skiso._core.blocks import on_rows, reduce_blocks, row_blocks
from skiso._core.duplicates import row_hashes
from skiso._core.links import Rows
from skiso._core.neighbours import cosine_neighbours
from skiso._core.vectors import unit_rows

NEIGHBOUR_ROWS = 5000
MIN_NEIGHBOUR_ROWS = 100
N_NEIGHBOURS = 10
N_NAMED = 3

# Near copies are within this share of the usual cosine distance, however narrow the cone is.
_NEAR = 0.05
# Each probe for a near copy is compared with every row, so more rows get fewer probes.
_COMPARISONS, _MIN_PROBES = 2 * 10**8, 200


class Hub(NamedTuple):
    row: int
    share: float  # Of the rows or queries that have it among their nearest.


class Copy(NamedTuple):
    row: int
    other_row: int
    cosine: float


class Survey:
    """Repeats are counted among all rows. Neighbours are sought within a ``sample``."""

    def __init__(self, X: Matrix, rng: np.random.Generator) -> None:
        self._X, self._rng, self._hashes = X, rng, row_hashes(X)
        self._is_repeat = pd.Series(self._hashes).duplicated().to_numpy()
        self.n_repeats = int(np.count_nonzero(self._is_repeat))
        self.n_zeros = int(np.count_nonzero(self._hashes == 0))
        self.sample = np.flatnonzero(~self._is_repeat & (self._hashes != 0))
        if len(self.sample) > NEIGHBOUR_ROWS:
            self.sample = np.sort(rng.choice(self.sample, NEIGHBOUR_ROWS, replace=False))
        self.neighbours: Rows | None = None
        if len(self.sample) >= MIN_NEIGHBOUR_ROWS:
            search = functools.partial(cosine_neighbours, k=N_NEIGHBOURS)
            self.neighbours = on_rows(search, X, self.sample)

    def hubness(self) -> float | None:
        """The skewness of how often a row is among others' nearest (Radovanović et al. 2010)."""
        if self.neighbours is None:
            return None
        counts = np.bincount(self.neighbours.ravel(), minlength=len(self.sample))
        return float(stats.skew(counts)) if np.ptp(counts) else 0.0

    def hubs(self, queries: NDArray[Any] | None = None) -> list[Hub]:
        """The rows that are most often among the nearest of the queries, or else of other rows."""
        if (nearest := self.neighbours) is None:
            return []
        if queries is not None:
            nearest = on_rows(functools.partial(_nearest_to, queries), self._X, self.sample)
        counts = np.bincount(nearest.ravel())
        top = np.argsort(-counts, kind="stable")[:N_NAMED]
        return [Hub(int(self.sample[own]), float(counts[own] / len(nearest))) for own in top]

    def repeats(self) -> list[Copy]:
        """The rows that recur most often, each with its first repeat."""
        counts = pd.Series(self._hashes[self._is_repeat & (self._hashes != 0)]).value_counts()
        rows = (np.flatnonzero(self._hashes == own) for own in counts.index[:N_NAMED])
        return [Copy(int(own[0]), int(own[1]), 1.0) for own in rows]

    def near_copies(self, mean_cosine: float) -> tuple[float | None, list[Copy]]:
        """The estimated share of distinct rows that have one, and the closest pairs found."""
        if self.neighbours is None:
            return None, []
        n_rows, width = self._X.shape
        n_probes = max(_COMPARISONS // n_rows, _MIN_PROBES)
        probes = np.sort(self._rng.permutation(self.sample)[:n_probes])
        search = functools.partial(
            _closest, on_rows(unit_rows, self._X, probes), self._hashes[probes]
        )
        per_row, scale = (self._hashes, np.arange(n_rows)), min(width / len(probes), 1) / 2
        cosines, others = reduce_blocks(search, _closer, self._X, *per_row, scale=scale)
        found = np.flatnonzero(1 - cosines <= _NEAR * (1 - mean_cosine))
        copies: dict[frozenset[Any], Copy] = {}
        for own in found[np.argsort(-cosines[found].round(5), kind="stable")][: 2 * N_NAMED]:
            pair = int(probes[own]), int(others[own])
            copies.setdefault(frozenset(pair), Copy(*pair, min(float(cosines[own]), 1.0)))
        return len(found) / len(probes), list(copies.values())[:N_NAMED]


def _nearest_to(queries: NDArray[Any], documents: NDArray[Any]) -> Rows:
    units = unit_rows(documents)
    scores = (queries[rows] @ units.T for rows in row_blocks(len(queries), len(units)))
    return np.concatenate(
        [np.argpartition(own, -N_NEIGHBOURS, axis=1)[:, -N_NEIGHBOURS:].copy() for own in scores]
    )


_Closest = tuple[NDArray[Any], Rows]


def _closest(
    probes: NDArray[Any], of_probes: NDArray[Any], block: Block, hashes: NDArray[Any], rows: Rows
) -> _Closest:
    """Each probe's highest cosine with a row that is not equal to it, and that row."""
    block = to_numpy(block)
    cosines = probes @ block.T
    cosines /= np.sqrt(np.vecdot(block, block)) + (hashes == 0)
    cosines[of_probes[:, np.newaxis] == hashes] = -1
    best = cosines.argmax(axis=1)
    return cosines[np.arange(len(probes)), best], rows[best]


def _closer(first: _Closest, second: _Closest) -> _Closest:
    return np.maximum(first[0], second[0]), np.where(second[0] > first[0], second[1], first[1])
