"""A diagnosis and its plots as one HTML page."""

import functools
from typing import Any

import numpy as np

from skiso._core.labels import check_language
from skiso._core.pairs import check_samples, paired_cosines
from skiso._core.tokens import Tokens
from skiso._core.vectors import vectors_of
from skiso.diagnostics import Diagnosis, diagnose
from skiso.plot._comparison_page import comparison_page, python_steps
from skiso.plot._cosines import CosineDistributionDisplay
from skiso.plot._mean_vector import MeanVectorDisplay
from skiso.plot._page import Plot, figures, page
from skiso.plot._projection import ProjectionDisplay
from skiso.plot._spectrum import SpectrumDisplay
from skiso.selection import Comparison

_PLOTTED_ROWS = 5000


def html_report(
    X: Any,
    language: Any = None,
    *,
    title: str | None = None,
    diagnosis: Diagnosis | None = None,
    queries: Any = None,
) -> str:
    """Return a self-contained page on vectors or tokens, or on the result of ``compare``.

    Parameters
    ----------
    X : vectors, Tokens or Comparison
        For vectors the page has the findings, plots and measures. For a comparison it has the
        verdict, the table and the plots, and takes only ``title``.
    language, queries
        As in :func:`skiso.diagnose`.
    title : str, optional
        The page's heading. By default it is "Embedding geometry", or names the compared task.
    diagnosis : Diagnosis, optional
        ``diagnose(X, language)``, if it is already at hand.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso.plot import html_report
    >>> html_report(np.random.default_rng(0).normal(size=(100, 8))).count("<img")
    4
    """
    if isinstance(X, Comparison):
        return comparison_page([X], title or f"Corrections for {X.task}", python_steps(X))
    samples = check_samples(X)
    diagnosis = diagnosis or diagnose(samples, language, queries=queries)
    vectors, labels = vectors_of(samples), check_language(language, len(samples))
    if labels is not None and isinstance(samples, Tokens):
        labels = np.repeat(labels, samples.lengths)
    if queries is not None:
        queries = _some(vectors_of(check_samples(queries)), _PLOTTED_ROWS // 2)
    return page(
        title or "Embedding geometry",
        "<h2>Findings</h2>",
        diagnosis._findings_html(),
        "<h2>Plots</h2>",
        figures(_plots(vectors, labels, queries, diagnosis)),
        "<h2>Measures</h2>",
        f'<div class="table measures">{diagnosis._table_html()}</div>',
    )


def _plots(vectors: Any, labels: Any, queries: Any, diagnosis: Diagnosis) -> list[Plot]:
    plots = [
        Plot(
            "Cosines between random rows. A peak far from 0 is a narrow cone.",
            functools.partial(_draw_cosines, vectors, queries),
        ),
        Plot(
            "The mean vector. A dimension outside the band is an outlier.",
            lambda ax: MeanVectorDisplay.from_vectors(vectors, ax=ax),
        ),
    ]
    if diagnosis.measures["isoscore"] is None:  # The rows are equal, or of width 1.
        return plots
    shown = _some(vectors, _PLOTTED_ROWS)
    groups = _some(labels, _PLOTTED_ROWS) if 1 < len(diagnosis.by_language) <= 20 else None
    if queries is not None:
        groups = np.repeat(["documents", "queries"], [len(shown), len(queries)])
        shown = np.concatenate([shown, queries])
    return [
        *plots,
        Plot(
            "The variance in each direction, strongest first. An even spread is a flat line.",
            lambda ax: SpectrumDisplay.from_vectors(vectors, ax=ax),
        ),
        Plot(
            f"The two strongest directions. {len(shown):,} rows are shown.",
            lambda ax: ProjectionDisplay.from_vectors(shown, labels=groups, ax=ax),
        ),
    ]


def _draw_cosines(vectors: Any, queries: Any, ax: Any) -> None:
    name = None if queries is None else "two documents"
    CosineDistributionDisplay.from_vectors(vectors, name=name, ax=ax)
    if queries is not None:
        draw = functools.partial(np.random.default_rng(0).integers, size=_PLOTTED_ROWS)
        cosines = paired_cosines(queries[draw(len(queries))], vectors[draw(len(vectors))])
        CosineDistributionDisplay(cosines, name="a query and a document").plot(ax)


def _some(rows: Any, most: int) -> Any:
    """The same rows of any array of this length."""
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]
