"""Choose the winner from the table of results, and say why in a sentence."""

from collections.abc import Callable

import pandas as pd

from skiso.selection._budget import Budget
from skiso.selection._candidates import NO_CHANGE

NO_LABELS = (
    "No winner: without labels nothing shows which candidate helps, since neither isotropy "
    "nor kept neighbours predicts quality; label a few hundred rows and pass them as y."
)


def decide(
    results: pd.DataFrame, budget: Budget, objection: Callable[[str], str | None]
) -> tuple[str | None, str]:
    """The winner's name, if any, and the verdict. ``objection`` may give a reason against one."""
    passed_over = ""
    while True:
        name, verdict = _choose(results, budget)
        if name in (None, NO_CHANGE) or (reason := objection(str(name))) is None:
            return name, passed_over + "Of the rest: " * bool(passed_over) + verdict
        passed_over += f"{name!r} would win, but {reason}. "
        results = results.drop(name)


def advise(name: str, evidence: str) -> tuple[str, str]:
    return name, (
        f"Advice, not a test: use {name!r}. {evidence} Without labels nothing shows that it helps "
        "here; label a few hundred rows, leave the rest None, and pass them as y."
    )


def _choose(results: pd.DataFrame, budget: Budget) -> tuple[str | None, str]:
    allowed = within(results, budget)
    if NO_CHANGE not in allowed.index:
        return _narrowest_loss(allowed, budget)

    others = allowed.drop(NO_CHANGE)
    if others["clear"].any():
        best = str(others["score"][others["clear"]].idxmax())
        return best, (
            f"Use {best!r}: it gains {points(results.loc[best])} over no change, which is "
            f"clear even among {len(others)} candidate{'s' * (len(others) > 1)}."
        )
    if others.empty:
        return NO_CHANGE, "Keep the vectors as they are: no other candidate could be used."
    best = str(others["score"].idxmax())
    if others.loc[best, "difference"] <= 0:
        return NO_CHANGE, "Keep the vectors as they are: no candidate scores higher."
    return NO_CHANGE, (
        f"Keep the vectors as they are: the best candidate, {best!r}, gains "
        f"{points(results.loc[best])}, which could be luck among {len(others)}."
    )


def _narrowest_loss(allowed: pd.DataFrame, budget: Budget) -> tuple[str | None, str]:
    if allowed.empty:
        return None, f"No winner: no candidate gave vectors of {budget}."
    best = str(allowed["score"].idxmax())
    row = allowed.loc[best]
    verdict = (
        f"Use {best!r}: it is the best of {budget}, and {effect(row, 'costs')} against the "
        "full-width input."
    )
    if pd.notna(row.get("kept")):
        verdict += f" In {row['bytes']} bytes it keeps {row['kept']:.1%} of the score."
    if pd.notna(row.get("rescored")):
        verdict += (
            f" Rescoring {budget.rescore} results in floats gives {100 * row['rescored']:.1f}."
        )
    return best, verdict


def within(results: pd.DataFrame, budget: Budget) -> pd.DataFrame:
    """The rows that have a score, and fit the budget."""
    scored = results[results["score"].notna()]
    allowed = scored[
        [budget.allows(row["width"], row.get("bytes")) for _, row in scored.iterrows()]
    ]
    return allowed.drop(NO_CHANGE, errors="ignore") if budget.hamming else allowed


def effect(row: pd.Series, loses: str = "loses") -> str:
    return f"{loses} {points(row, sign=-1)}" if row["difference"] < 0 else f"gains {points(row)}"


def points(row: pd.Series, sign: int = 1) -> str:
    low, high = sorted(100 * sign * row[end] for end in ("low", "high"))
    return f"{100 * sign * row['difference']:z.1f} points (95% interval {low:z.1f} to {high:z.1f})"
