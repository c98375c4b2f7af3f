"""The frame of a self-contained HTML page. It loads nothing and runs nothing."""

import base64
import html
import io
from collections.abc import Callable
from typing import Any, NamedTuple

from skiso._core.extras import require

_PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto;
       padding: 0 1rem; color: #1c2024; background: #fff; overflow-wrap: anywhere }}
h1 {{ font-size: 1.6rem; line-height: 1.25 }}
h2 {{ font-size: 1.2rem; margin-top: 2rem }}
ul {{ padding-left: 1.2rem }} p {{ max-width: 50rem; margin: .6rem 0 }}
pre {{ background: #f2f4f7; padding: .6rem .8rem; border-radius: .3rem; font-size: .85rem;
      white-space: pre-wrap; user-select: all; margin: .4rem 0 1rem }}
.verdict {{ font-size: 1.15rem; border-left: .3rem solid #1f77b4; padding-left: .9rem }}
.plots {{ display: grid; grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr));
         gap: 1.5rem }}
figure {{ margin: 0 }} img {{ width: 100% }} figcaption {{ font-size: .9rem; color: #555 }}
.table {{ overflow-x: auto }} table {{ border-collapse: collapse; overflow-wrap: normal }}
th, td {{ padding: .25rem .7rem; border-bottom: 1px solid #ddd; text-align: right;
         white-space: nowrap; font-variant-numeric: tabular-nums }}
tbody th {{ text-align: left; font-weight: normal }}
.measures td:last-child, .measures thead th:last-child {{ text-align: left }}
@media (max-width: 40rem) {{
  table {{ font-size: .85rem }} th, td {{ padding: .25rem .4rem }}
  h1 {{ font-size: 1.25rem }} tbody th {{ white-space: normal; min-width: 9rem }}
  .measures tr {{ display: flex; flex-wrap: wrap; border-bottom: 1px solid #ddd }}
  .measures th, .measures td {{ border: 0 }} .measures tr > :first-child {{ flex: 1 }}
  .measures td:last-child {{ flex: 100%; white-space: normal; color: #555; padding-top: 0 }}
  .measures tr > :nth-last-child(2) {{ min-width: 5.4rem }}
  .measures thead th:last-child {{ display: none }} .measures table {{ width: 100% }}
}}
</style>
<h1>{title}</h1>
{body}
</html>
"""


class Plot(NamedTuple):
    caption: str
    draw: Callable[[Any], object]  # On the axes that it is given.
    size: tuple[float, float] = (6.4, 4)


def page(title: str, *parts: str) -> str:
    """``parts`` are HTML already."""
    return _PAGE.format(title=html.escape(title), body="\n".join(parts))


def element(tag: str, text: str, kind: str | None = None) -> str:
    opening = f'{tag} class="{kind}"' if kind else tag
    return f"<{opening}>{html.escape(text)}</{tag}>"


def figures(plots: list[Plot]) -> str:
    figure_class = require("matplotlib.figure", extra="plot", needed_by="The HTML report").Figure
    parts = []
    for caption, draw, size in plots:
        figure, image = figure_class(figsize=size, layout="constrained"), io.BytesIO()
        draw(figure.subplots())
        figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
        source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
        parts.append(
            f'<figure><img src="{source}" alt="{html.escape(caption.partition(".")[0])}">'
            f"{element('figcaption', caption)}</figure>"
        )
    return f'<div class="plots">{"".join(parts)}</div>'
