"""Clustering: how well do the clusters agree with the classes?"""

import importlib.util
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from skiso._core.links import Floats
from skiso._core.params import check_choice
from skiso.cluster import SphericalKMeans
from skiso.selection._candidates import Candidate, Situation
from skiso.selection._data import Data, Part
from skiso.selection._task import Score, Task
from skiso.selection._views import Embedder
from skiso.transforms import ClassWhitener, NeighborWhitener, UMAPReducer

_RUNS, _STARTS = 20, 3
_CLUSTERERS = {"kmeans": KMeans, "spherical": SphericalKMeans, "hdbscan": HDBSCAN}


class Clustering(Task):
    metrics = {"ami": "adjusted mutual information"}
    rows, targets = "samples", "labels"
    options = ("unlabeled", "clusterer")
    advises_from = 500

    def read(self, X: Any, y: Any, language: Any) -> Data:
        self.clusterer = self.given.get("clusterer", "kmeans")
        if isinstance(self.clusterer, str | type) or not hasattr(self.clusterer, "fit_predict"):
            check_choice(
                "clusterer, unless it is an instance with fit_predict,", self.clusterer, _CLUSTERERS
            )
        data = Data.of_samples(X, y, language, self.name, self.given.get("unlabeled"))
        self.tries_tokens = self._is_tested = data.is_labelled
        return data

    def _clusterers(self, n_classes: int, n_runs: int) -> list[BaseEstimator]:
        """One per run, each with a seed of its own if it takes one."""
        if self.clusterer == "hdbscan":
            return [HDBSCAN(min_cluster_size=10, copy=True)]
        if isinstance(self.clusterer, str):
            template = _CLUSTERERS[self.clusterer](n_classes, n_init=_STARTS)
        else:
            template = clone(self.clusterer, safe=False)
        if not hasattr(template, "random_state"):
            return [template]
        return [clone(template).set_params(random_state=self.seed + run) for run in range(n_runs)]

    def score(self, data: Data, part: Part, parts: list[Part], vectors: Embedder) -> Score:
        truth, runs = data.labels[part.test], []
        n_classes = len(np.unique(data.labels[data.can_score(part.train)]))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Collapsed vectors just score 0.
            for clusterer in self._clusterers(max(n_classes, 2), max(_RUNS // len(parts), 2)):
                runs.append(pd.factorize(_clusters(clusterer, part, vectors))[0])
        values, measures = np.array([ami_values(truth, found) for found in runs]), {}
        if data.language is not None and len(set(own := data.language[part.test])) > 1:
            following = [ami(pd.factorize(own)[0], found) for found in runs]
            measures["language_ami"] = float(np.mean(following))
        return Score(
            values.mean(axis=0),
            np.ones(len(truth)),
            lambda rows: float(np.mean([ami(truth[rows], found[rows]) for found in runs])),
            float(values.mean(axis=1).var(ddof=1) / len(runs)) if len(runs) > 1 else 0.0,
            measures,
        )

    def candidates(self, case: Situation) -> Iterator[Candidate]:
        # Density, which most other clusterers go by, says more in fewer dimensions.
        width = min(
            64 if self.clusterer in ("kmeans", "spherical") else 32, case.max_width or case.width
        )
        for name, step in (
            ("neighbour", NeighborWhitener(width, random_state=case.seed)),
            ("class", ClassWhitener(width)),
        ):
            yield Candidate(f"{name} whitening {width}", make_pipeline(step, Normalizer()))
        if self._is_tested and importlib.util.find_spec("umap") is not None:
            width = min(10, case.max_width or case.width)
            yield Candidate(f"UMAP {width}", UMAPReducer(width, random_state=case.seed))

    def advice(self, case: Situation) -> tuple[str, str]:
        return next(self.candidates(case)).name, (
            "It improved the clusters of short texts in skiso's benchmarks."
        )


TASK = Clustering


def _clusters(clusterer: BaseEstimator, part: Part, vectors: Embedder) -> NDArray[Any]:
    """The clusters of the scored rows. One that cannot place new rows gets them with the rest."""
    if hasattr(clusterer, "predict"):
        return clusterer.fit(vectors.of_rows(part.train)).predict(vectors.of_rows(part.test))
    rows = np.append(part.test, np.setdiff1d(part.train, part.test))
    return np.asarray(clusterer.fit_predict(vectors.of_rows(rows)))[: len(part.test)]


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
