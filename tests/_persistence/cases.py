"""A fitted example of everything that can be saved.

The files in golden/ were made from these, once: ``python -m tests._persistence.cases NAME``
adds one. A golden file is never written again. Those of "every-step" were written under
scikit-learn 1.7, the oldest that is admitted.
"""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import Normalizer, StandardScaler

import skiso
from skiso._core.compose import apply, fit_copy
from skiso._persistence.classes import CLASSES
from skiso._persistence.file import FORMAT_VERSION
from tests.helpers import MINILM

GOLDEN = Path(__file__).parent / "golden"
TEXTS = ["A cat sleeps on the mat.", "Un gato duerme.", "It rains all day.", "Llueve todo el día."]


def rows():
    """Made by arithmetic, since random generators may change between releases."""
    index = np.arange(1, 121)[:, np.newaxis]
    X = np.sin(index * np.arange(1, 7) ** 1.5) + 3 * (index % 2) + [0, 0, 0, 20, 0, 0]
    return X.astype(np.float32), np.array(["en", "es"] * 60, dtype=object)


def vectors(estimator):
    return fit_copy(estimator, *rows())


def two_sided():
    X = rows()[0]
    sides = skiso.PairSimilarity(skiso.AllButTheTop(0), query_transformer=skiso.AllButTheTop(0))
    corrector = skiso.AutoCorrector(
        "retrieval",
        candidates={"sides": sides, "umap": skiso.UMAPReducer(0)},
        cv=KFold(3, shuffle=True, random_state=np.random.RandomState(0)),
    )
    return corrector.fit(np.stack([X + np.float32([9, -9, 9, 0, 0, 0]), X], axis=1))


def isotropic():
    """Cut to six dimensions by hand, since the real matrices would make a file of megabytes."""
    fitted = skiso.IsotropicEncoder(MINILM).fit([f"{text} {n}" for text in TEXTS for n in range(3)])
    pooler = skiso.TokenPooler(
        make_pipeline(TruncatedSVD(6, random_state=0), skiso.MatchedWhitener()),
        weighting="sif+length",
    )
    steps = make_pipeline(fitted.pipeline_[0], pooler, skiso.PerLanguage(min_rows=2))
    fitted.pipeline_ = fit_copy(steps, TEXTS, rows()[1][:4])
    return fitted


def every_step():
    """Each of scikit-learn's steps that can be saved, fitted, held together by a pipeline."""
    X, y, steps = rows()[0], np.arange(120) % 3, []
    for name, cls in CLASSES.items():
        if re.match(r"sklearn\.(?!pipe|froz|model|.*(Binarizer|SCAN|Agglom))", name):
            steps.append(cls(**{"n_components": 2} if "Random" in name else {}).fit(X, y))
    return make_pipeline(*steps)


def adapted():
    X = rows()[0]
    adapter = skiso.CorpusAdapter(skiso.PairAdapter(4, regularization=1), hub_weight=0.5, step=0.5)
    return adapter.fit(X[20:60], np.arange(40) % 10, corpus=X[:20])


def duplicates():
    pairs, y = np.stack([rows()[0][:60], rows()[0][60:][::-1]], axis=1), np.arange(60) % 3 == 0
    return skiso.AutoCorrector("duplicates", candidates=[skiso.PairAdapter()], cv=2).fit(pairs, y)


CASES = {
    "codes": lambda: vectors(make_pipeline(skiso.Rotator(n_components=5), skiso.Quantizer(4))),
    "adapters": adapted,
    "duplicates": duplicates,
    "within": lambda: make_pipeline(skiso.NeighborWhitener(5), skiso.ClassWhitener()).fit(*rows()),
    "every-step": every_step,
    "affine": lambda: skiso.Affine(rows()[0][:6, :2], [1, 2], mean=np.arange(6)),
    "whitener": lambda: vectors(skiso.Whitener(4, regularization=0.5)),
    "stream": lambda: skiso.AllButTheTop(2).partial_fit(rows()[0]),
    "nullifier": lambda: vectors(skiso.ClusterNullifier(2, n_components=2, random_state=0)),
    "spherical": lambda: vectors(skiso.SphericalKMeans(3, random_state=0)),
    "languages": lambda: vectors(
        make_pipeline(
            skiso.MatchedWhitener(random_state=0),
            skiso.LanguageEraser(),
            skiso.PerLanguage(skiso.Whitener(method="zca", regularization=1)),
        )
    ),
    "scikit-learn": lambda: make_pipeline(
        FrozenEstimator(vectors(skiso.OutlierDimensionRemover(2))),
        StandardScaler(),
        "passthrough",
        make_union(PCA(3, whiten=True), TruncatedSVD(2), KMeans(2, n_init=1, random_state=0)),
        Normalizer(),
        LogisticRegression(),
    ).fit(*rows()),
    "frames": lambda: (
        skiso.Whitener(method="zca")
        .set_output(transform="pandas")
        .fit(pd.DataFrame(rows()[0], columns=list("abcdef")))
    ),
    "two-sided": two_sided,
    "isotropic": isotropic,
}


def outputs(name, estimator):
    X, language = (own[:4] for own in rows())
    if name == "every-step":
        methods = (getattr(step, "predict", None) or step.transform for _, step in estimator.steps)
        return np.column_stack([method(X) for method in methods])
    if name == "scikit-learn":
        return np.column_stack([estimator.predict_proba(X), estimator.predict(X) == "es"])
    if name == "frames":
        return estimator.transform(pd.DataFrame(X, columns=list("abcdef")))[list("fa")].to_numpy()
    if name == "adapters":
        return np.vstack([estimator.transform(X), estimator.transform_queries(X)])
    if name == "duplicates":
        return np.append(estimator.transform(X), estimator.comparison_.threshold_for())
    if name == "two-sided":
        scores = estimator.comparison_.to_frame()["score"].to_numpy()[:2]
        return np.r_[estimator.transform(X).ravel(), estimator.transform_queries(X).ravel(), scores]
    if name == "stream":
        return np.vstack([estimator.transform(X), estimator.partial_fit(2 * X).transform(X)])
    if name == "whitener":
        return np.hstack([estimator.transform(X), estimator.inverse_transform(X[:, :4])])
    return apply(estimator, TEXTS if name == "isotropic" else X, language)


if __name__ == "__main__":
    for case in sys.argv[1:]:
        fitted = CASES[case]()
        with (GOLDEN / f"format{FORMAT_VERSION}-{case}.npy").open("xb") as expected:
            skiso.save(fitted, GOLDEN / f"format{FORMAT_VERSION}-{case}.skiso")
            np.save(expected, outputs(case, fitted))
