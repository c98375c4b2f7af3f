"""What a candidate is fitted on, and which rows it is scored on."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from skiso._core.duplicates import connect, first_alike
from skiso._core.labels import take
from skiso._core.links import Rows
from skiso._core.pairs import Samples
from skiso._core.params import check_choice, check_integer, is_integer
from skiso._core.training import MAX_FIT_DOCUMENTS, Training
from skiso.selection._data import Data, Part
from skiso.selection._task import Task

MIN_SCORED_ROWS = 5


class Split(NamedTuple):
    fit: Rows  # The samples that a candidate sees, queries first.
    train: Rows  # The rows whose labels or links it may learn from.
    parts: list[Part]

    def training(self, data: Data, samples: Samples) -> Training:
        """What a candidate gets. No label and no link outside ``train`` is in it."""
        own = samples[self.fit], take(data.language, self.fit)
        if data.links is not None and not np.isin(self.fit, data.extra).any():
            queries, documents = np.split(self.fit, [np.count_nonzero(self.fit < data.n_rows)])
            links = data.links.of(self.train)
            if data.corpus is not None:  # Equal queries are one, and only the first is here.
                first = first_alike(data.identity[: data.n_rows])
                links = links._replace(query=first[links.query]).merged()
                queries = first[queries]
            links = links.within(queries, documents)
            return Training(*own, len(queries), links=links, is_graded=data.y is not None)
        if data.y is None or data.links is not None:
            return Training(*own)
        labels = np.full(len(data.samples), -1)
        labels[self.train] = data.y[self.train]
        return Training(*own, labels=labels[self.fit])


def names_language(fit_on: Any) -> bool:
    return isinstance(fit_on, str) or is_integer(fit_on)


def resolve_protocol(protocol: str, fit_on: Any, fit_on_language: Any) -> str:
    check_choice("protocol", protocol, ["held-out", "transductive", "transfer"])
    if fit_on_language is not None and (fit_on is None or names_language(fit_on)):
        raise ValueError("fit_on_language labels a corpus in fit_on, and there is none.")
    if fit_on is None:
        if protocol == "transfer":
            raise ValueError("protocol='transfer' needs fit_on: a corpus, or a language of X.")
        return protocol
    if protocol == "transductive":
        raise ValueError("protocol='transductive' fits on X itself, so it takes no fit_on.")
    return "transfer"


def independent_units(data: Data, task: Task, groups: Any) -> Rows:
    """Number the rows so that those tied by the task or by the user's groups share a number."""
    units = np.unique(task.ties(data), return_inverse=True)[1]
    if groups is None:
        return units
    if np.shape(groups) != (data.n_rows,):
        raise ValueError(f"groups must have shape ({data.n_rows},), got {np.shape(groups)}.")
    codes = pd.factorize(np.asarray(groups, dtype=object))[0]
    if (codes < 0).any():
        raise ValueError(f"The group of row {np.argmin(codes)} is missing.")
    return pd.factorize(connect(units, data.n_rows + codes, 2 * data.n_rows)[units])[0]


def make_splits(
    data: Data, task: Task, protocol: str, fit_on: Any, cv: Any, units: Rows
) -> list[Split]:
    if protocol == "held-out":
        return [
            Split(_seen(data, task, part.train, part.test), part.train, [part])
            for part in _folds(data, task, cv, units)
        ]

    source = scored = np.arange(data.n_rows)
    if names_language(fit_on):
        source = _rows_in_language(data, str(fit_on))
        scored = np.setdiff1d(scored, source)
    looked_at, scored = scored, data.can_score(scored)
    if (n_distinct := len(np.unique(units[scored]))) < MIN_SCORED_ROWS:
        raise ValueError(
            f"Too few rows: {n_distinct} distinct rows or groups are left to score, and at "
            f"least {MIN_SCORED_ROWS} are needed."
        )
    train = source[~np.isin(units[source], units[scored])]
    if not (task.trains_on_labels and data.is_labelled):
        parts = [Part(looked_at, scored)]
    elif len(train) == len(source):
        parts = [Part(source, scored)]
    else:  # The probe would learn the labels of the scored rows, or of their translations.
        folds = _folds(data, task, cv, units)
        parts = [Part(np.intersect1d(a, source), np.intersect1d(b, scored)) for a, b in folds]
        parts = [part for part in parts if part.test.size]
    if data.n_extra:
        return [Split(_unscored(data, data.extra, data.samples_of(scored)), train, parts)]
    return [
        Split(_seen(data, task, source, scored if protocol == "transfer" else None), train, parts)
    ]


def final_split(data: Data, task: Task, protocol: str, splits: list[Split]) -> Split:
    """What the winner is fitted on."""
    rows = np.arange(data.n_rows)
    return Split(_seen(data, task, rows, None), rows, []) if protocol == "held-out" else splits[0]


def _seen(data: Data, task: Task, rows: Rows, scored: Rows | None) -> Rows:
    """The samples to fit on, for these rows. Of a corpus, a fit may see any document."""
    samples = data.samples_of(rows)
    if data.corpus is None:
        if scored is None or task.fits_on_shared:
            return samples
        return _unscored(data, samples, data.samples_of(scored))
    queries = rows[np.unique(first_alike(data.identity[rows]))]
    drawn = np.random.default_rng(task.seed).permutation(data.corpus)[:MAX_FIT_DOCUMENTS]
    documents = np.union1d(drawn, samples[len(rows) :])
    return np.append(queries if scored is None else _unscored(data, queries, scored), documents)


def _unscored(data: Data, samples: Rows, scored: Rows) -> Rows:
    """Leave out the samples that also occur in a scored row, as a text in two pairs may."""
    kept = samples[~np.isin(data.identity[samples], data.identity[scored])]
    if len(kept) < 2:
        raise ValueError(
            f"Nothing is left to fit on: of {len(samples)} samples, {len(kept)} are not also "
            "scored. To fit on the scored samples themselves, use protocol='transductive'."
        )
    return kept


def _rows_in_language(data: Data, code: str) -> Rows:
    languages = data.row_language()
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


def _folds(data: Data, task: Task, cv: Any, units: Rows) -> list[Part]:
    if hasattr(cv, "split") or (np.iterable(cv) and not isinstance(cv, str)):
        parts = _given_folds(check_cv(cv), data.y, units)
    else:
        parts = _shuffled_folds(data, task, cv, units)
    parts = [Part(part.train, data.can_score(part.test)) for part in parts]
    if not all(len(part.test) for part in parts):
        raise ValueError("Too few rows for these folds: one has nothing to score. Use fewer folds.")
    if data.y is not None:
        # A probe needs two classes to learn from; a correlation or clustering, to be scored on.
        for fold, part in enumerate(parts):
            rows = data.can_score(part.train) if task.trains_on_labels else part.test
            if len(np.unique(data.y[rows])) < 2:
                raise ValueError(
                    f"Too few rows for these folds: y is the same in all {len(rows)} rows of "
                    f"fold {fold}, because its other values are so rare. Use fewer folds."
                )
    return parts


def _shuffled_folds(data: Data, task: Task, cv: int, units: Rows) -> list[Part]:
    check_integer("cv", cv, minimum=2)
    n_units, scorable = units.max() + 1, data.can_score(np.arange(data.n_rows))
    if (n_distinct := len(np.unique(units[scorable]))) < cv or len(scorable) < MIN_SCORED_ROWS * cv:
        raise ValueError(
            f"Too few rows for cv={cv} folds: there are {len(scorable)} rows to score, "
            f"{n_distinct} of them distinct or in distinct groups, and {MIN_SCORED_ROWS * cv} rows "
            f"in at least {cv} groups are needed. Add rows or lower cv."
        )
    task.check_rows(data, cv)
    # Shuffle the units, line them up by label and language, and deal them out like cards.
    first_row = np.unique(units, return_index=True)[1]
    strata = [data.row_language(), task.strata(data)]
    keys = [pd.factorize(stratum[first_row])[0] for stratum in strata if stratum is not None]
    order = np.lexsort([np.random.default_rng(task.seed).permutation(n_units), *keys])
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
