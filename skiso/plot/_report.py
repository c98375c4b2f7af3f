"""A diagnosis and its plots as one HTML page."""

import base64
import html
import io
from typing import Any

import numpy as np

from skiso._core.extras import require
from skiso._core.labels import check_language
from skiso._core.pairs import check_samples
from skiso._core.tokens import Tokens
from skiso._core.vectors import vectors_of
from skiso.diagnostics import Diagnosis, diagnose
from skiso.plot._cosines import CosineDistributionDisplay
from skiso.plot._mean_vector import MeanVectorDisplay
from skiso.plot._projection import ProjectionDisplay
from skiso.plot._spectrum import SpectrumDisplay

_PLOTTED_ROWS = 5000
_PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto;
       padding: 0 1rem; color: #1c2024; background: #fff }}
h1 {{ font-size: 1.6rem; overflow-wrap: anywhere }}
h2 {{ font-size: 1.2rem; margin-top: 2rem }}
.plots {{ display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr));
         gap: 1.5rem }}
figure {{ margin: 0 }} img {{ width: 100% }} figcaption {{ font-size: .9rem; color: #555 }}
.measures {{ overflow-x: auto }} table {{ border-collapse: collapse }}
th, td {{ padding: .25rem .9rem; border-bottom: 1px solid #ddd; text-align: right }}
tbody th {{ text-align: left; font-weight: normal }}
</style>
<h1>{title}</h1>
<ul>{findings}</ul>
<h2>Plots</h2>
<div class="plots">{figures}</div>
<h2>Measures</h2>
<div class="measures">{table}</div>
</html>
"""


def html_report(
    X: Any,
    language: Any = None,
    *,
    title: str = "Embedding geometry",
    diagnosis: Diagnosis | None = None,
) -> str:
    """Return a self-contained page with the findings, plots and measures of vectors or tokens.

    Parameters
    ----------
    X, language
        As in :func:`skiso.diagnose`.
    title : str, default="Embedding geometry"
    diagnosis : Diagnosis, optional
        ``diagnose(X, language)``, if it is already at hand.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso.plot import html_report
    >>> html_report(np.random.default_rng(0).normal(size=(100, 8))).count("<img")
    4
    """
    figure_class = require("matplotlib.figure", extra="plot", needed_by="The HTML report").Figure
    samples = check_samples(X)
    diagnosis = diagnosis or diagnose(samples, language)
    vectors, labels = vectors_of(samples), check_language(language, len(samples))
    if labels is not None and isinstance(samples, Tokens):
        labels = np.repeat(labels, samples.lengths)
    figures = []
    for caption, draw in _plots(vectors, labels, diagnosis).items():
        figure, image = figure_class(figsize=(6.4, 4), layout="constrained"), io.BytesIO()
        draw(ax=figure.subplots())
        figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
        source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
        figures.append(
            f'<figure><img src="{source}" alt="{caption.partition(".")[0]}">'
            f"<figcaption>{caption}</figcaption></figure>"
        )
    return _PAGE.format(
        title=html.escape(title),
        findings="".join(f"<li>{html.escape(finding)}</li>" for finding in diagnosis.findings),
        figures="".join(figures),
        table=diagnosis._table().to_html(border=0),
    )


def _plots(vectors: Any, labels: Any, diagnosis: Diagnosis) -> dict[str, Any]:
    plots = {
        "Cosines between random rows. A peak far from 0 is a narrow cone.": (
            lambda ax: CosineDistributionDisplay.from_vectors(vectors, ax=ax)
        ),
        "The mean vector. A dimension outside the band is an outlier.": (
            lambda ax: MeanVectorDisplay.from_vectors(vectors, ax=ax)
        ),
    }
    if diagnosis.measures["isoscore"] is not None:  # Else the rows are equal, or of width 1.
        rows = np.sort(np.random.default_rng(0).permutation(len(vectors))[:_PLOTTED_ROWS])
        own = labels[rows] if 1 < len(diagnosis.by_language) <= 20 else None
        plots["The spectrum. An even spread would be a flat line."] = lambda ax: (
            SpectrumDisplay.from_vectors(vectors, ax=ax)
        )
        plots[f"The top two principal directions. {len(rows):,} rows are shown."] = lambda ax: (
            ProjectionDisplay.from_vectors(vectors[rows], labels=own, ax=ax)
        )
    return plots
