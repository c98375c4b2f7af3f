"""The result of ``diagnose``."""

import copy
import html
import textwrap
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """What :func:`diagnose` found. It prints as a table followed by sentences.

    Attributes
    ----------
    measures : dict
        The measures of all rows together. One that the data leaves undefined is None.
    by_language : dict
        The same for each language, if languages were given.
    findings : list of str
        A plain sentence on each finding, and on measures that had too few rows.
    """

    measures: dict[str, Any]
    by_language: dict[Any, dict[str, Any]]
    findings: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return the three attributes as plain data that ``json`` can write."""
        return copy.deepcopy(vars(self))

    def to_frame(self) -> pd.DataFrame:
        """Return a row per measure, with a column "all" and one per language."""
        scopes = [self.measures, *self.by_language.values()]
        return pd.DataFrame(
            [[scope.get(name) for scope in scopes] for name in self.measures],
            index=list(self.measures),
            columns=["all", *self.by_language],
            dtype=object,
        )

    def _table(self) -> pd.DataFrame:
        return self.to_frame().map(_cell)

    def __repr__(self) -> str:
        sentences = (
            textwrap.fill(finding, 96, initial_indent="- ", subsequent_indent="  ")
            for finding in self.findings
        )
        return self._table().to_string() + "\n\n" + "\n".join(sentences)

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{html.escape(finding)}</li>" for finding in self.findings)
        return f"{self._table().to_html()}<ul>{items}</ul>"


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"
