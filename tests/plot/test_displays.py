import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

import skiso
from skiso import AllButTheTop, Tokens, compare, plot
from skiso.metrics import mean_cosine
from tests.helpers import cone, graded_pairs

X = cone(200, offset=0.3)
RUNS = pd.DataFrame(cone(12, 3), columns=["iso", "nmi", "ari"]).assign(kind=["a", "b"] * 6)


def legend_texts(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_projection_before_and_after():
    _, axes = plt.subplots(1, 2)
    correction = AllButTheTop(2).fit(X)
    labels = ["$\\bad$", "_en"] * 100
    displays = plot.ProjectionDisplay.from_estimator(correction, X, labels=labels, ax=axes)
    for display, ax, vectors in zip(displays, axes, [X, correction.transform(X)], strict=True):
        assert display.ax_ is ax
        assert_allclose(ax.collections[0].get_offsets(), PCA(2).fit_transform(vectors), atol=1e-9)
        assert legend_texts(ax) == ["\\$\\bad\\$", "_en"]


def test_projection_of_words():
    words = Tokens([X[:3], X[3:4]], [["the", "cone", "!"], ["anisotropy"]])
    by_frequency = plot.ProjectionDisplay.from_vectors(words, frequencies="en")
    the, cone_, anisotropy = by_frequency.ax_.collections[0].get_array()
    assert the > cone_ > anisotropy
    by_text = plot.ProjectionDisplay.from_vectors(words, labels=["en", "es"])
    assert by_text.labels.tolist() == ["en", "en", "en", "es"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": range(200)}, "at most 20"),
        ({"labels": ["a"]}, "200 rows and 1 labels"),
        ({"labels": [0] * 200, "frequencies": "en"}, "not both"),
    ],
)
def test_projection_refuses(options, message):
    with pytest.raises(ValueError, match=message):
        plot.ProjectionDisplay.from_vectors(X, **options)


def test_mean_vector_band_and_outliers():
    shifted = X + 9 * (np.arange(20) == 7)
    ax = plot.MeanVectorDisplay.from_vectors(shifted).ax_
    assert_allclose(ax.lines[0].get_ydata(), shifted.mean(axis=0))
    assert ax.patches[0].get_height() == pytest.approx(6 * shifted.std())
    assert [text.get_text() for text in ax.texts] == ["7"]


def test_spectra_share_axes():
    ax = plot.SpectrumDisplay.from_vectors(X, name="raw").ax_
    plot.SpectrumDisplay.from_vectors(AllButTheTop(2).fit_transform(X), name="after", ax=ax)
    assert_allclose(ax.lines[0].get_ydata(), PCA().fit(X).explained_variance_ratio_)
    assert len(ax.lines[1].get_ydata()) == 18
    assert legend_texts(ax) == ["raw", "after"]


def test_cosines_are_of_distinct_rows():
    display = plot.CosineDistributionDisplay.from_vectors(X, name="raw")
    assert display.cosines.max() < 0.9999
    assert display.cosines.mean() == pytest.approx(mean_cosine(X), abs=0.01)


def test_isotropy_against_quality():
    ax = plot.IsotropyQualityDisplay.from_results(RUNS, "iso", "nmi", by="kind").ax_
    assert_allclose(ax.collections[0].get_offsets(), RUNS[["iso", "nmi"]])
    assert legend_texts(ax) == ["a", "b"]


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_heat_map(method):
    columns = ["nmi", "iso", "ari"]
    ax = plot.CorrelationDisplay.from_results(RUNS, columns, method=method).ax_
    assert_allclose(ax.images[0].get_array(), RUNS[columns].corr(method))
    assert [label.get_text() for label in ax.get_yticklabels()] == columns


def test_missing_extra(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "matplotlib.pyplot", None)
        with pytest.raises(ImportError, match="'plot' extra"):
            plot.SpectrumDisplay.from_vectors(X)


def test_comparison():
    pairs, gold = graded_pairs()
    candidates = {"$\\bad$": AllButTheTop(99), "drop one": AllButTheTop(1)}
    result = compare(pairs, gold, task="sts", candidates=candidates)
    ax = plot.ComparisonDisplay.from_comparison(result).ax_
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == ["drop one", "no change", "\\$\\bad\\$ (failed)"]
    interval = 100 * result.to_frame().loc["drop one", ["low", "high"]].to_numpy(float)
    assert_allclose(ax.collections[0].get_segments()[0][:, 0], interval)

    unlabelled = compare(X, task="clustering", candidates=candidates)
    assert plot.ComparisonDisplay.from_comparison(unlabelled).ax_.patches[0].get_width() == 1


def test_match_display_shows_both_classes_before_and_after():
    pairs, gold = graded_pairs()
    result = skiso.compare(pairs, gold > 0.6, task="duplicates", candidates=[skiso.AllButTheTop(1)])
    ax = skiso.plot.MatchDisplay.from_comparison(result).ax_
    centres = [
        np.average(own.get_data().edges[1:], weights=own.get_data().values) for own in ax.patches
    ]
    assert centres[1] - centres[3] > 1.5 * (centres[0] - centres[2]) > 0
    assert ax.collections[0].get_segments()[0][0, 0] == result.threshold
    with pytest.raises(ValueError, match="This one is for sts"):
        skiso.plot.MatchDisplay.from_comparison(skiso.compare(pairs, gold, task="sts"))
