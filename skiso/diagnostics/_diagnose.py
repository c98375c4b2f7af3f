"""Measure the geometry of a set of vectors."""

import functools
import operator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from skiso._core.arrays import Block, Matrix, is_dask, subset, to_numpy
from skiso._core.blocks import IN_CACHE, on_rows, reduce_blocks
from skiso._core.duplicates import row_hashes
from skiso._core.labels import check_language, complete_language_codes
from skiso._core.moments import Moments, Spread, check_width, group_means
from skiso._core.neighbours import cosine_neighbours
from skiso._core.pairs import check_samples
from skiso._core.spectrum import eigenvalues
from skiso._core.tokens import Tokens
from skiso._core.vectors import matrix_of
from skiso.diagnostics._diagnosis import Diagnosis
from skiso.diagnostics._findings import MIN_NEIGHBOUR_ROWS, N_NEIGHBOURS, findings
from skiso.metrics._cosine import contributions_of
from skiso.metrics._isoscore import isoscore_of
from skiso.metrics._outliers import Entries
from skiso.metrics._partition import relative_partition

NEIGHBOUR_ROWS = 5000


def diagnose(X: Any, language: Any = None, *, random_state: int | None = 0) -> Diagnosis:
    """Describe an embedding space: its cone, its spread, odd dimensions, hubs and languages.

    A diagnosis says what the space looks like. It cannot say which correction helps, since
    more isotropy is not in itself better; :func:`compare` tests that on your task.

    Parameters
    ----------
    X : array-like of shape (n, width), Tokens, or list of token arrays
        Tokens are measured one by one, not pooled.
    language : str or array-like of shape (n,), optional
        Adds each language's own measures, and how strongly the vectors group by language.
        A text's label covers its tokens.
    random_state : int or None, default=0
        Measures of nearest neighbours use at most 5,000 distinct rows, drawn with this
        seed. All others use every row.

    Returns
    -------
    Diagnosis

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import diagnose
    >>> X = np.random.default_rng(0).normal(size=(2000, 50))
    >>> X[:, 7] += 20
    >>> diagnosis = diagnose(X)
    >>> diagnosis.measures["rogue_dimensions"]
    [7]
    >>> diagnosis.findings[0]
    'The vectors lie in a narrow cone: two random rows have a cosine of 0.89 on average.'
    """
    shape: tuple[int, ...] = getattr(X, "shape", ())
    samples = X if is_dask(X) or (len(shape) == 2 and shape[1] > 1) else check_samples(X)
    vectors = matrix_of(samples, min_rows=2)
    check_width(vectors.shape[1])
    labels = check_language(language, len(samples))
    rng = np.random.default_rng(random_state)
    measures, sample, neighbours = _measure(vectors, rng)
    if labels is None:
        return Diagnosis(measures, {}, findings(measures, {}))

    codes, languages = complete_language_codes(labels, needed_by="diagnose")
    if isinstance(samples, Tokens):
        codes = np.repeat(codes, samples.lengths)
    by_language = {
        name: _measure(subset(vectors, codes == code), rng)[0]
        for code, name in enumerate(languages)
    }
    if len(languages) > 1:
        measures["language_variance"] = variance_between(vectors, codes)
        own, chance = same_label_share(codes[sample], neighbours)
        measures["same_language_neighbours"], measures["same_language_by_chance"] = own, chance
    return Diagnosis(measures, by_language, findings(measures, by_language))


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


def _measure(
    X: Matrix, rng: np.random.Generator
) -> tuple[dict[str, Any], NDArray[np.intp], NDArray[np.intp] | None]:
    """The measures, with the rows that were searched for neighbours and what was found."""
    hashes = row_hashes(X)
    distinct = ~pd.Series(hashes).duplicated().to_numpy()
    sample = np.flatnonzero(distinct & (hashes != 0))
    if len(sample) > NEIGHBOUR_ROWS:
        sample = np.sort(rng.choice(sample, NEIGHBOUR_ROWS, replace=False))
    neighbours = None
    if len(sample) >= MIN_NEIGHBOUR_ROWS:
        neighbours = on_rows(functools.partial(cosine_neighbours, k=N_NEIGHBOURS), X, sample)
    measures = {
        "rows": len(X),
        "width": X.shape[1],
        **_cone(X),
        **_spread(X),
        "outlier_dimensions": Entries.of(X).outliers().tolist() if len(X) > 1 else None,
        "informative_sign_bits": _sign_bits(X),
        "hubness": None if neighbours is None else _hubness(neighbours),
        "duplicate_rows": int(np.count_nonzero(~distinct)),
        "zero_rows": int(np.count_nonzero(hashes == 0)),
    }
    return measures, sample, neighbours


def _cone(X: Matrix) -> dict[str, Any]:
    if len(X) < 2:
        return dict.fromkeys(["mean_cosine", "rogue_dimensions", "rogue_share"])
    contributions = contributions_of(X)
    total = contributions.sum()
    # A tenth of the mean cosine, five times an even share, and enough to matter to a cosine.
    cutoff = max(max(0.1, 5 / X.shape[1]) * total, 0.02)
    order = np.argsort(-contributions)
    rogue = order[contributions[order] >= cutoff] if total >= 0.02 else order[:0]
    return {
        "mean_cosine": float(total),
        "rogue_dimensions": rogue.tolist(),
        "rogue_share": float(contributions[rogue].sum() / total) if rogue.size else 0.0,
    }


def _spread(X: Matrix) -> dict[str, Any]:
    names = ["isoscore", "partition_isotropy", "partition_uniformity"]
    result: dict[str, Any] = dict.fromkeys([*names, "effective_rank", "top_component_share"])
    moments = Moments.of(X)
    if not moments.scatter.any():
        return result
    shares = eigenvalues(moments.scatter) / np.trace(moments.scatter)
    partition = relative_partition(X, moments)
    if X.shape[1] > 1:
        result["isoscore"] = isoscore_of(moments.scatter)
    result["partition_isotropy"] = float(partition.min())
    if partition.std() > 0:
        result["partition_uniformity"] = float(partition.mean() / partition.std())
    result["effective_rank"] = float(np.exp(stats.entropy(shares)))
    result["top_component_share"] = float(shares[0])
    return result


def _sign_bits(X: Matrix) -> float:
    """The summed entropies of the coordinates' signs. Signs that vary together hold even less."""
    share = reduce_blocks(_count_positive, operator.add, X, scale=IN_CACHE) / max(len(X), 1)
    return float(stats.entropy([share, 1 - share], base=2).sum())


def _count_positive(block: Block) -> NDArray[np.intp]:
    return np.count_nonzero(to_numpy(block) > 0, axis=0)


def _hubness(neighbours: NDArray[np.intp]) -> float:
    """The skewness of how often a row is among others' neighbours (Radovanović et al. 2010)."""
    counts = np.bincount(neighbours.ravel(), minlength=len(neighbours))
    return float(stats.skew(counts)) if np.ptp(counts) else 0.0
