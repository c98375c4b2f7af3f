"""Which samples a candidate is fitted on, and which rows it is scored on."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import check_cv

from skiso._core.params import check_integer, is_integer
from skiso.evaluation._selection.table import Table

MIN_SCORED_ROWS = 5

Rows = NDArray[np.intp]


class Part(NamedTuple):
    """Rows that are scored together, and those on which the probe or k-means learns."""

    train: Rows
    test: Rows


class Split(NamedTuple):
    fit: Rows  # Of samples, not rows.
    parts: list[Part]


def independent_units(table: Table, task: str, groups: Any) -> Rows:
    """Number the rows so that those which are not independent evidence share a number.

    They are equal rows, equal queries, and the rows of one of the user's groups.
    """
    sides = table.identity[: table.n_sides * table.n_rows].reshape(table.n_sides, -1)
    keys = sides[:1] if task == "retrieval" else np.sort(sides, axis=0)
    units = np.unique(keys, axis=1, return_inverse=True)[1].ravel()
    if groups is None:
        return units
    if np.shape(groups) != (table.n_rows,):
        raise ValueError(f"groups must have shape ({table.n_rows},), got {np.shape(groups)}.")
    codes = pd.factorize(np.asarray(groups, dtype=object))[0]
    if (codes < 0).any():
        raise ValueError(f"The group of row {np.argmin(codes)} is missing.")
    size = 2 * table.n_rows
    links = sparse.coo_array((np.ones(table.n_rows), (units, table.n_rows + codes)), (size, size))
    return pd.factorize(connected_components(links, directed=False)[1][units])[0]


def names_language(fit_on: Any) -> bool:
    return isinstance(fit_on, str) or is_integer(fit_on)


def make_splits(
    table: Table, task: str, protocol: str, fit_on: Any, cv: Any, units: Rows, seed: int
) -> list[Split]:
    if protocol == "held-out":
        parts = _folds(table, task, cv, units, seed)
        return [
            Split(_unscored(table, table.samples_of(part.train), part.test), [part])
            for part in parts
        ]

    everything = np.arange(table.n_rows)
    if names_language(fit_on):
        source = _rows_in_language(table, str(fit_on))
        fit, scored = table.samples_of(source), np.setdiff1d(everything, source)
    else:
        fit = table.samples_of(everything) if protocol == "transductive" else table.corpus()
        source = scored = everything
    if (n_distinct := len(np.unique(units[scored]))) < MIN_SCORED_ROWS:
        raise ValueError(
            f"Too few rows: {n_distinct} distinct rows or groups are left to score, and at "
            f"least {MIN_SCORED_ROWS} are needed."
        )
    if task != "classification" or table.y is None:
        parts = [Part(scored, scored)]
    elif np.intersect1d(units[source], units[scored]).size == 0:
        parts = [Part(source, scored)]
    else:  # The probe would learn the labels of the scored rows, or of their translations.
        folds = _folds(table, task, cv, units, seed)
        parts = [
            Part(np.intersect1d(train, source), np.intersect1d(test, scored))
            for train, test in folds
        ]
        parts = [part for part in parts if part.test.size]
    return [Split(_unscored(table, fit, scored) if protocol == "transfer" else fit, parts)]


def _unscored(table: Table, samples: Rows, scored: Rows) -> Rows:
    """Leave out the samples that also occur in a scored row, as a text in two pairs may."""
    kept = samples[~np.isin(table.identity[samples], table.identity[table.samples_of(scored)])]
    if len(kept) < 2:
        raise ValueError(
            f"Nothing is left to fit on: of {len(samples)} samples, {len(kept)} are not also "
            "scored. To fit on the scored samples themselves, use protocol='transductive'."
        )
    return kept


def _rows_in_language(table: Table, code: str) -> Rows:
    languages = table.row_language()
    if languages is None:
        raise ValueError(
            f"fit_on={code!r} names a language, so language= is needed. For a corpus, pass a list."
        )
    rows = np.flatnonzero(languages == code)
    if rows.size == 0:
        raise ValueError(
            f"fit_on={code!r}, but no row is wholly in that language. The rows' languages are "
            f"{sorted(set(languages))}."
        )
    return rows


def _folds(table: Table, task: str, cv: Any, units: Rows, seed: int) -> list[Part]:
    if hasattr(cv, "split") or (np.iterable(cv) and not isinstance(cv, str)):
        parts = _given_folds(check_cv(cv), table.y, units)
    else:
        parts = _shuffled_folds(table, task, cv, units, seed)
    if table.y is not None:
        # A probe needs two classes to learn from; a correlation or clustering, to be scored on.
        for fold, part in enumerate(parts):
            rows = part.train if task == "classification" else part.test
            if len(np.unique(table.y[rows])) < 2:
                raise ValueError(
                    f"Too few rows for these folds: y is the same in all {len(rows)} rows of "
                    f"fold {fold}, because its other values are so rare. Use fewer folds."
                )
    return parts


def _shuffled_folds(table: Table, task: str, cv: Any, units: Rows, seed: int) -> list[Part]:
    check_integer("cv", cv, minimum=2)
    n_units, y = units.max() + 1, table.y
    if n_units < cv or table.n_rows < MIN_SCORED_ROWS * cv:
        raise ValueError(
            f"Too few rows for cv={cv} folds: there are {table.n_rows} rows, {n_units} of them "
            f"distinct or in distinct groups, and {MIN_SCORED_ROWS * cv} rows in at least {cv} "
            "groups are needed. Add rows or lower cv."
        )
    if task == "classification" and y is not None and np.bincount(y).min() < cv:
        raise ValueError(
            f"Too few rows for cv={cv} folds: the class of row {np.bincount(y)[y].argmin()} "
            f"has only {np.bincount(y).min()}."
        )
    if task == "sts" and y is not None:
        y = np.digitize(y, np.linspace(y.min(), y.max(), 6)[1:-1])
    # Shuffle the units, line them up by label and language, and deal them out like cards.
    first_row = np.unique(units, return_index=True)[1]
    strata = [table.row_language(), y]
    keys = [pd.factorize(stratum[first_row])[0] for stratum in strata if stratum is not None]
    order = np.lexsort([np.random.default_rng(seed).permutation(n_units), *keys])
    fold = (np.argsort(order) % cv)[units]
    return [Part(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(cv)]


def _given_folds(splitter: Any, y: Any, units: Rows) -> list[Part]:
    """The user's folds, less the training rows that share a unit with a scored one."""
    uses_groups = hasattr(splitter, "get_metadata_routing") and (
        splitter.get_metadata_routing().consumes("split", ["groups"])
    )
    rows, parts = np.arange(len(units)), []
    for train, test in splitter.split(units, y, units if uses_groups else None):
        apart = rows[train][~np.isin(units[train], units[test])]
        if apart.size == 0:
            raise ValueError(
                "cv leaves nothing to fit on: every training row equals a scored one, or shares "
                "its query or group. Use a number of folds, or a splitter that takes groups."
            )
        parts.append(Part(apart, rows[test]))
    return parts
