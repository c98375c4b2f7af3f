"""Does isotropy go with quality, over a set of runs?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skiso.evaluation._correlation import CORRELATIONS


def correlate(
    results: Any, isotropy: str | Sequence[str], quality: str | Sequence[str]
) -> pd.DataFrame:
    """Correlate isotropy measures with quality measures over a table of runs.

    The p-values are two-sided and assume independent runs. Runs that share data or a model
    are not, so read them as optimistic.

    Parameters
    ----------
    results : DataFrame, dict of columns, list of dicts or fitted search
        One row per run, such as a search's ``cv_results_``. At least three rows.
    isotropy, quality : str or list of str
        Column names. For a search, a scorer's name stands for ``mean_test_<name>``.

    Returns
    -------
    DataFrame
        A row for each pair of an isotropy and a quality column, with the columns
        ``pearson``, ``pearson_p``, ``spearman``, ``spearman_p`` and ``n``.

    Examples
    --------
    >>> from skiso import correlate
    >>> runs = {"isoscore": [0.1, 0.3, 0.6, 1.0], "nmi": [0.50, 0.57, 0.52, 0.40]}
    >>> correlate(runs, "isoscore", "nmi").round(2)  # doctest: +NORMALIZE_WHITESPACE
                      pearson  pearson_p  spearman  spearman_p  n
    isotropy quality
    isoscore nmi        -0.74       0.26      -0.4         0.6  4
    """
    table = as_table(results)
    rows = {}
    for first in _names(isotropy):
        for second in _names(quality):
            x, y = measured_column(table, first), measured_column(table, second)
            row = {}
            for method, function in CORRELATIONS.items():
                row[method], row[f"{method}_p"] = function(x, y)
            rows[first, second] = {**row, "n": len(table)}
    frame = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["isotropy", "quality"])
    return frame[["pearson", "pearson_p", "spearman", "spearman_p", "n"]]


def as_table(results: Any) -> pd.DataFrame:
    table = pd.DataFrame(getattr(results, "cv_results_", results))
    if len(table) < 3:
        raise ValueError(f"A correlation over runs needs at least 3 of them, got {len(table)}.")
    return table


def column(table: pd.DataFrame, name: str) -> pd.Series:
    """A column by its name, or by the name of a search's scorer or parameter."""
    for candidate in name, f"mean_test_{name}", f"param_{name}":
        if candidate in table:
            return table[candidate]
    raise ValueError(f"There is no column {name!r}. The columns are: {list(table.columns)}.")


def measured_column(table: pd.DataFrame, name: str) -> NDArray[np.float64]:
    values = pd.to_numeric(column(table, name), errors="coerce").to_numpy(float, na_value=np.nan)
    invalid = np.flatnonzero(~np.isfinite(values))
    if invalid.size:
        raise ValueError(
            f"Column {name!r} has no finite number in row {invalid[0]}. Drop the failed runs, "
            "or search with error_score='raise' to see why they fail."
        )
    if np.ptp(values) == 0:
        raise ValueError(f"Column {name!r} is constant, so its correlation is undefined.")
    return values


def _names(names: str | Sequence[str]) -> list[str]:
    if len(names) == 0:
        raise ValueError("Name at least one isotropy column and one quality column.")
    return [names] if isinstance(names, str) else list(names)
