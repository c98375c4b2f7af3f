"""Which samples a candidate is fitted on, and which rows it is scored on."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import check_cv

from skiso._core.params import check_integer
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


def make_splits(
    table: Table, task: str, protocol: str, fit_on: Any, cv: Any, units: Rows, seed: int
) -> list[Split]:
    everything = np.arange(table.n_rows)
    if protocol == "held-out":
        parts = _folds(table, task, cv, units, seed)
        return [
            Split(_unscored(table, table.samples_of(part.train), part.test), [part])
            for part in parts
        ]

    has_probe = task == "classification" and table.y is not None
    if isinstance(fit_on, str):
        source = _rows_in_language(table, fit_on)
        scored = np.setdiff1d(everything, source)
        fit, parts = table.samples_of(source), [Part(source if has_probe else scored, scored)]
    else:
        scored = everything
        fit = table.samples_of(everything) if protocol == "transductive" else table.corpus()
        parts = _folds(table, task, cv, units, seed) if has_probe else [Part(scored, scored)]
    if (n_distinct := len(np.unique(units[scored]))) < MIN_SCORED_ROWS:
        raise ValueError(
            f"Too few rows: {n_distinct} distinct rows or groups are left to score, and at "
            f"least {MIN_SCORED_ROWS} are needed."
        )
    if protocol == "transfer":
        fit = _unscored(table, fit, scored)
        if len(fit) < 2:
            raise ValueError(
                "fit_on has fewer than 2 samples that are not also scored. To fit on the "
                "scored rows themselves, use protocol='transductive'."
            )
    return [Split(fit, parts)]


def _unscored(table: Table, samples: Rows, scored: Rows) -> Rows:
    """Leave out the samples that also occur in a scored row, as a text in two pairs may."""
    return samples[~np.isin(table.identity[samples], table.identity[table.samples_of(scored)])]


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
    classes = table.y if table.n_sides == 1 else None
    if hasattr(cv, "split") or (np.iterable(cv) and not isinstance(cv, str)):
        return _given_folds(check_cv(cv), classes, units, task)
    check_integer("cv", cv, minimum=2)
    n_units = units.max() + 1
    if n_units < cv or table.n_rows < MIN_SCORED_ROWS * cv:
        raise ValueError(
            f"Too few rows for cv={cv} folds: there are {table.n_rows} rows, {n_units} of them "
            f"distinct or in distinct groups, and {MIN_SCORED_ROWS * cv} rows in at least {cv} "
            "groups are needed. Add rows, lower cv, or use protocol='transductive'."
        )
    if task == "classification" and classes is not None and np.bincount(classes).min() < cv:
        raise ValueError(
            f"Too few rows for cv={cv} folds: the class of row "
            f"{np.bincount(classes)[classes].argmin()} has only {np.bincount(classes).min()}."
        )
    # Shuffle the units, line them up by class and language, and deal them out like cards.
    first_row = np.unique(units, return_index=True)[1]
    strata = [classes, table.row_language()]
    keys = [pd.factorize(stratum[first_row])[0] for stratum in strata if stratum is not None]
    order = np.lexsort([np.random.default_rng(seed).permutation(n_units), *keys[::-1]])
    fold = (np.argsort(order) % cv)[units]
    return [Part(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(cv)]


def _given_folds(splitter: Any, classes: Any, units: Rows, task: str) -> list[Part]:
    uses_groups = hasattr(splitter, "get_metadata_routing") and (
        splitter.get_metadata_routing().consumes("split", ["groups"])
    )
    folds = splitter.split(units, classes, units if uses_groups else None)
    parts = [Part(np.asarray(train), np.asarray(test)) for train, test in folds]
    for train, test in parts:
        if np.intersect1d(train, test).size:
            raise ValueError("cv gives a fold with rows in both its training and its test part.")
        if task == "retrieval" and np.intersect1d(units[train], units[test]).size:
            raise ValueError(
                "cv puts equal queries, or one group's, in different folds. Use a number of "
                "folds, or a splitter that takes groups."
            )
    return parts
