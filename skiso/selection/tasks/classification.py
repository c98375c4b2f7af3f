"""Classification by a probe: a logistic regression trained on the vectors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from skiso._core.links import Rows
from skiso.selection._candidates import Candidate, Situation
from skiso.selection._data import Data, Part
from skiso.selection._task import Score, Task
from skiso.selection._views import Embedder
from skiso.transforms import ClassWhitener


class Classification(Task):
    metrics = {"balanced_accuracy": "balanced accuracy"}
    rows, targets = "samples", "labels"
    options = ("unlabeled",)
    trains_on_labels = True

    def read(self, X: Any, y: Any, language: Any) -> Data:
        return Data.of_samples(X, y, language, self.name, self.given.get("unlabeled"))

    def check_rows(self, data: Data, n_folds: int) -> None:
        if data.y is not None and (sizes := np.bincount(data.y[data.y >= 0])).min() < n_folds:
            raise ValueError(
                f"Too few rows for cv={n_folds} folds: the class of row "
                f"{np.argmax(data.y == sizes.argmin())} has only {sizes.min()}."
            )

    def score(self, data: Data, part: Part, parts: list[Part], vectors: Embedder) -> Score:
        y, truth = data.labels, data.labels[part.test]
        probe = LogisticRegression(class_weight="balanced", max_iter=1000)
        train = data.can_score(part.train)
        probe.fit(vectors.of_rows(train), y[train])
        correct = (probe.predict(vectors.of_rows(part.test)) == truth).astype(np.float64)
        # Classes are balanced over all parts together, since a part may lack one.
        sizes = np.bincount(np.concatenate([y[own.test] for own in parts]))
        return Score(
            correct,
            1 / sizes[truth],
            lambda rows: float(pd.Series(correct[rows]).groupby(truth[rows]).mean().mean()),
        )

    def chance(self, data: Data, scored: Rows) -> tuple[float, float]:
        # A probe that learns only noise errs alike in all folds, since each row trains the probe
        # that scores the others. That nearly doubles the variance.
        return 1 / len(np.unique(data.labels[scored])), 2.0

    def candidates(self, case: Situation) -> Iterator[Candidate]:
        if case.max_width is None:
            # A control: the probe's penalty depends on scale, so a gain may come from that alone.
            yield Candidate("standardize", StandardScaler())
        yield Candidate(case.sized("class whitening"), ClassWhitener(case.max_width))


TASK = Classification
