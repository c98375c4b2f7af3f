"""What the displays share."""

from typing import Any, Self

import pandas as pd

from skiso._core.extras import require


class Display:
    """Holds what is drawn, and after ``plot`` the ``ax_`` and ``figure_`` it is drawn on."""

    ax_: Any
    figure_: Any
    _size: tuple[float, float] = (6.4, 4.0)

    def plot(self, ax: Any = None) -> Self:
        """Draw on the matplotlib axes ``ax``, or on a new figure."""
        if ax is None:
            ax = pyplot().subplots(figsize=self._size, layout="constrained")[1]
        self._draw(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _draw(self, ax: Any) -> None:
        raise NotImplementedError


def pyplot() -> Any:
    return require("matplotlib.pyplot", extra="plot", needed_by="skiso.plot")


def plain(label: object) -> str:
    """A user's label as matplotlib should show it: between two "$" it would parse TeX."""
    return str(label).replace("$", r"\$")


def legend(ax: Any, entries: list[tuple[Any, Any]], **options: Any) -> None:
    """A legend of (artist, label) entries, added to any that another display left on ``ax``."""
    old = ax.get_legend()
    handles = [*old.legend_handles] if old else []
    labels = [text.get_text() for text in old.get_texts()] if old else []
    handles += [artist for artist, _ in entries]
    labels += [plain(label) for _, label in entries]
    ax.legend(handles, labels, fontsize="small", **options)


def scatter_by_group(ax: Any, x: Any, y: Any, groups: Any, *, size: float, alpha: float) -> None:
    """Points coloured by group, in their given order so that no group covers the others."""
    from matplotlib import colormaps
    from matplotlib.lines import Line2D

    codes, names = pd.factorize(pd.Series(groups, dtype=object).map(str))
    if len(names) > 20:
        raise ValueError(f"There are {len(names)} distinct labels; at most 20 can be told apart.")
    palette = colormaps["tab10" if len(names) <= 10 else "tab20"]
    ax.scatter(x, y, c=palette(codes), s=size, alpha=alpha, linewidths=0)
    dots = [Line2D([], [], marker="o", ls="", color=palette(code)) for code in range(len(names))]
    legend(ax, list(zip(dots, names, strict=True)), ncols=1 + len(names) // 11)
