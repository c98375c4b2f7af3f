"""Fit candidates on one set of samples, computing its moments and spectrum once."""

import functools
from typing import Any

import numpy as np
from sklearn.base import clone

from skiso._core.delegate import fit_copy
from skiso._core.labels import take
from skiso._core.pairs import Samples
from skiso.evaluation._selection.candidates import Candidate
from skiso.evaluation._selection.splits import Rows
from skiso.evaluation._selection.table import Table
from skiso.transforms import AllButTheTop, Whitener
from skiso.transforms._from_moments import FitRows
from skiso.transforms._projection import Projection


def shares_moments(candidate: Candidate) -> bool:
    # The exact types, since a user's subclass may fit in a way of its own.
    return type(candidate.scored_estimator) in (AllButTheTop, Whitener, Projection)


class Fitter:
    """Gives the fitted transformers of the first and the second side, which are usually one."""

    def __init__(self, samples: Samples, table: Table, fit: Rows) -> None:
        self.samples, self.table, self.rows = samples, table, fit

    def fit(self, candidate: Candidate) -> tuple[Any, Any]:
        fit, table = self.rows, self.table
        if not candidate.by_side:
            fitted = self._fit_on(candidate.estimator, fit)
            return fitted, fitted
        if np.isin(fit, table.corpus()).any():
            raise ValueError(
                "it needs queries and documents, and the corpus in fit_on has no sides"
            )
        if not (fit >= table.n_rows).any():
            raise ValueError(
                "every document is also scored; protocol='transductive' can fit on them"
            )
        return (
            self._fit_on(candidate.estimator.query_transformer, fit[fit < table.n_rows]),
            self._fit_on(candidate.estimator.transformer, fit[fit >= table.n_rows]),
        )

    def fit_for_scoring(self, candidate: Candidate) -> tuple[Any, Any]:
        if not shares_moments(candidate):
            return self.fit(candidate)
        fitted = clone(candidate.scored_estimator)._fit_shared(self._shared)
        return fitted, fitted

    @functools.cached_property
    def _shared(self) -> FitRows:
        return FitRows(self.samples[self.rows])

    def _fit_on(self, transformer: Any, rows: Rows) -> Any:
        if transformer is None:
            return None
        return fit_copy(transformer, self.samples[rows], take(self.table.language, rows))
