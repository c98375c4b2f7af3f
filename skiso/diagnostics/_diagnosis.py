"""The result of ``diagnose``."""

import copy
import html
import itertools
import textwrap
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from skiso.diagnostics._findings import Remedy
from skiso.diagnostics._glossary import GLOSSARY, USUAL


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """What :func:`diagnose` found. It prints as a table, then the findings and commands.

    Attributes
    ----------
    measures : dict
        The measures of all rows together. One that the data leaves undefined is None.
    by_language : dict
        The same for each language, if languages were given.
    findings : list of str
        Each says what was found, what that means and what to try.
    commands : list of lists of str
        For each finding, the lines that try it, with ``X`` for the vectors.
    hubs : list of dict
        The three rows that are most often among the ten nearest: each one's ``row``, its
        ``name``, and the ``share`` of the other rows, or of the queries, that have it there.
    copies : list of dict
        Up to three pairs of ``equal`` rows and three of nearly equal ones: ``row``, ``name``,
        ``other_row``, ``other_name`` and their ``cosine``.
    """

    measures: dict[str, Any]
    by_language: dict[Any, dict[str, Any]]
    findings: list[str]
    commands: list[list[str]] = field(default_factory=list)
    hubs: list[dict[str, Any]] = field(default_factory=list)
    copies: list[dict[str, Any]] = field(default_factory=list)
    _remedies: tuple[tuple[Remedy, ...], ...] = ()  # What the commands do, to spell them anew.

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain data that ``json`` can write."""
        return copy.deepcopy({name: own for name, own in vars(self).items() if name[0] != "_"})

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
        table = self.to_frame().map(_cell)
        entries = pd.DataFrame([GLOSSARY[name] for name in table.index], table.index)
        entries[""] = [GLOSSARY[name].mark(value) for name, value in self.measures.items()]
        table = table if self.by_language else table.rename(columns={"all": "value"})
        parts = table.iloc[:, :1], entries[""], table.iloc[:, 1:], entries[["usual", "meaning"]]
        return pd.concat(parts, axis=1)

    def _advice(self) -> list[tuple[str, list[str]]]:
        lines = itertools.chain(self.commands, itertools.repeat([]))
        return list(zip(self.findings, lines, strict=False))

    def __repr__(self) -> str:
        table = self._table()
        values = table.iloc[:, :-1].to_string().splitlines()
        meanings = ["meaning", *table.iloc[:, -1]]
        lines = [*map("  ".join, zip(values, meanings, strict=True)), USUAL]
        for finding, commands in self._advice():
            lines += ["", textwrap.fill(finding, 96, initial_indent="- ", subsequent_indent="  ")]
            lines += [f"    {command}" for command in commands]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return self._table_html() + self._findings_html()

    def _table_html(self) -> str:
        return f"{self._table().to_html(border=0)}<p>{USUAL}</p>"

    def _findings_html(self) -> str:
        items = (
            f"<li><p>{html.escape(finding)}</p>"
            + "".join(f"<pre>{html.escape(command)}</pre>" for command in commands)
            for finding, commands in self._advice()
        )
        return f"<ul>{'</li>'.join(items)}</li></ul>"


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"
