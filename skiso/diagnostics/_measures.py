"""The measures of a set of vectors as a whole. Each pass over the rows costs, so they are few."""

import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from skiso._core.arrays import Block, Matrix, subset, to_numpy
from skiso._core.blocks import IN_CACHE, reduce_blocks
from skiso._core.moments import Moments, Spread, can_be_quick, group_means
from skiso._core.spectrum import eigenvalues
from skiso.metrics._cosine import contributions_of, direction_of
from skiso.metrics._isoscore import isoscore_of
from skiso.metrics._outliers import Entries
from skiso.metrics._partition import relative_partition

Measures: TypeAlias = dict[str, Any]

PARTITION_ROWS = 50_000


def cone(X: Matrix) -> Measures:
    if len(X) < 2:
        return dict.fromkeys(["mean_cosine", "rogue_dimensions", "rogue_share"])
    contributions = contributions_of(X)
    total = contributions.sum()
    # A dimension is rogue if it gives a tenth of the mean cosine, which in narrow vectors must
    # also be five times what each would give if all were alike. Under 0.02 it moves no cosine.
    cutoff = max(max(0.1, 5 / X.shape[1]) * total, 0.02)
    order = np.argsort(-contributions)
    rogue = order[contributions[order] >= cutoff] if total >= 0.02 else order[:0]
    return {
        "mean_cosine": float(total),
        "rogue_dimensions": rogue.tolist(),
        "rogue_share": float(contributions[rogue].sum() / total) if rogue.size else 0.0,
    }


def spread(X: Matrix, rng: np.random.Generator) -> Measures:
    names = ["isoscore", "partition_isotropy", "partition_uniformity", "effective_rank"]
    result: Measures = dict.fromkeys([*names, "top_component_share", "outlier_dimensions"])
    moments = Moments.of(X, quick=can_be_quick(X))
    variance = np.trace(moments.scatter)
    if len(X) > 1:
        entries = Entries.from_spread(Spread(moments.weight, moments.mean, variance))
        result["outlier_dimensions"] = entries.outliers().tolist()
    if not moments.scatter.any():
        return result
    if X.shape[1] > 1:
        result["isoscore"] = isoscore_of(moments.scatter)
    # Over all rows, the partition function alone would take as long as several fits.
    some = subset(X, rng.permutation(len(X)) < PARTITION_ROWS) if len(X) > PARTITION_ROWS else X
    partition = relative_partition(some, moments)
    result["partition_isotropy"] = float(partition.min())
    if partition.std() > 0:
        result["partition_uniformity"] = float(partition.mean() / partition.std())
    shares = eigenvalues(moments.scatter) / variance
    result["effective_rank"] = float(np.exp(stats.entropy(shares)))
    result["top_component_share"] = float(shares[0])
    return result


def sign_bits(X: Matrix) -> float:
    """The summed entropies of the coordinates' signs. Signs that vary together hold even less."""
    share = reduce_blocks(_count_positive, operator.add, X, scale=4 * IN_CACHE) / max(len(X), 1)
    return float(stats.entropy([share, 1 - share], base=2).sum())


def _count_positive(block: Block) -> NDArray[np.int64]:
    return (to_numpy(block) > 0).sum(axis=0, dtype=np.int32).astype(np.int64)


def query_gap(queries: Matrix, documents: Matrix, among_documents: float) -> Measures:
    """The distance between the sides' mean directions, over the usual one between documents."""
    across = float(direction_of(queries) @ direction_of(documents))
    # Mean cosines of distinct rows leave out what few queries would add to it by chance.
    squared = contributions_of(queries).sum() + among_documents - 2 * across
    usual = 2 * (1 - among_documents)
    gap = float(np.sqrt(max(squared, 0) / usual)) if usual > 1e-9 else None
    return {"query_document_cosine": across, "query_gap": gap}


def variance_between(X: Matrix, codes: NDArray[np.intp]) -> float | None:
    """The share of the total variance that lies between the groups' means."""
    sizes, total = np.bincount(codes), Spread.of(X)
    between = sizes @ ((group_means(X, codes, len(sizes)) - total.mean) ** 2).sum(axis=1)
    return float(between / total.trace) if total.trace > 0 else None


def same_label_share(
    codes: NDArray[np.intp], neighbours: NDArray[np.intp] | None
) -> tuple[float | None, float | None]:
    """The share of neighbours with their row's label, and what random ones would give."""
    if neighbours is None:
        return None, None
    sizes = np.bincount(codes)
    chance = (sizes * (sizes - 1)).sum() / (len(codes) * (len(codes) - 1))
    return float((codes[neighbours] == codes[:, np.newaxis]).mean()), float(chance)
