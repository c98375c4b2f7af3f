"""Clustering: how well do the clusters of k-means agree with the classes?"""

import importlib.util
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_mutual_info_score

from skiso._core.links import Floats
from skiso.selection._candidates import Candidate, Situation
from skiso.selection._data import Data, Part
from skiso.selection._task import Score, Task
from skiso.selection._views import Embedder
from skiso.transforms import UMAPReducer

_RUNS, _STARTS = 10, 5


class Clustering(Task):
    metrics = {"ami": "adjusted mutual information"}
    rows, targets = "samples", "labels"

    def read(self, X: Any, y: Any, language: Any) -> Data:
        return Data.of_samples(X, y, language, self.name)

    def score(self, data: Data, part: Part, parts: list[Part], vectors: Embedder) -> Score:
        train, test = vectors.of_rows(part.train), vectors.of_rows(part.test)
        truth, n_classes = data.labels[part.test], len(np.unique(data.labels[part.train]))
        runs = []
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Collapsed vectors just score 0.
            for run in range(max(_RUNS // len(parts), 2)):
                kmeans = KMeans(n_classes, n_init=_STARTS, random_state=self.seed + run)
                runs.append(kmeans.fit(train).predict(test))
        values, measures = np.array([ami_values(truth, found) for found in runs]), {}
        if data.language is not None and len(set(own := data.language[part.test])) > 1:
            following = [ami(pd.factorize(own)[0], found) for found in runs]
            measures["language_ami"] = float(np.mean(following))
        return Score(
            values.mean(axis=0),
            np.ones(len(truth)),
            lambda rows: float(np.mean([ami(truth[rows], found[rows]) for found in runs])),
            float(values.mean(axis=1).var(ddof=1)),
            measures,
        )

    def candidates(self, case: Situation) -> Iterator[Candidate]:
        if importlib.util.find_spec("umap") is not None:
            width = min(10, case.max_width or case.width)
            yield Candidate(f"UMAP {width}", UMAPReducer(width, random_state=case.seed))


TASK = Clustering


def ami(classes: NDArray[Any], found: NDArray[Any]) -> float:
    """NMI corrected for chance. On a fold's few rows, NMI itself rewards any even split."""
    if len(pd.unique(classes)) < 2:
        raise ValueError("The scored rows have only one class.")
    if len(np.unique(found)) < 2:
        return 0.0
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        return float(adjusted_mutual_info_score(classes, found, average_method="geometric"))


def ami_values(classes: NDArray[np.intp], found: NDArray[np.intp]) -> Floats:
    """The adjusted mutual information plus each row's influence on it."""
    score = ami(classes, found)
    # A row's surprise, -log p, under each labelling and under both: their means are entropies.
    a, b, joint = (
        -np.log(np.bincount(codes)[codes] / len(codes))
        for codes in (classes, found, classes * (found.max() + 1) + found)
    )
    information, normalizer = a + b - joint, np.sqrt(a.mean() * b.mean())
    gap = normalizer - information.mean()
    if gap < 1e-12:  # One cluster, or a perfect match.
        return np.full(len(classes), score)
    # With E for chance, score = (I - E) / (N - E), and so N - E = gap / (1 - score).
    influence = information - score * normalizer * (a / a.mean() + b / b.mean()) / 2
    influence *= (1 - score) / gap
    return score + influence - influence.mean()
