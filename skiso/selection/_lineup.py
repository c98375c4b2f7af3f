"""Which candidates are tried on this data, under this budget."""

import numpy as np

from skiso._core.tokens import Tokens
from skiso.selection._candidates import (
    NO_CHANGE,
    Candidate,
    Situation,
    default_candidates,
    worth_compressing,
)
from skiso.selection._run import Run
from skiso.selection._views import View


def situation(run: Run, views: dict[str, View]) -> Situation:
    data, max_width, width = run.data, run.budget.max_width, np.shape(views["vectors"].samples)[1]
    tokens = views["tokens"].samples if "tokens" in views else None
    on_missing = None
    if data.language is not None:
        seen = [set(data.language[split.fit]) - {None} for split in run.splits]
        if min(map(len, seen)) > 1:
            on_missing = "raise" if all(own == set(data.language) for own in seen) else "nearest"
    taught = [len(np.unique(run.units[data.can_score(split.train)])) for split in run.splits]
    return Situation(
        width=width,
        n_fit=min(len(split.fit) for split in run.splits),
        views=frozenset(views),
        has_words=isinstance(tokens, Tokens) and tokens.words is not None,
        has_sides=data.n_extra == 0,
        on_missing=on_missing,
        max_width=max_width if max_width is not None and max_width < width else None,
        seed=run.task.seed,
        n_taught=min(taught) if data.is_labelled else 0,
    )


def defaults(run: Run, case: Situation) -> list[Candidate]:
    task, budget = run.task, run.budget
    if budget.binds(case.width):
        # At the full width, since the Rotator after them cuts it.
        bases = worth_compressing(task.candidates(case._replace(max_width=None)))
        found = [*within_budget(bases, run, case), *budget.baselines(case)]
    else:
        found = default_candidates(case, task.candidates(case), reductions=task.tries_reductions)
    usable = (own for own in found if case.n_taught or not own.is_supervised)
    return [Candidate(NO_CHANGE, None), *usable]


def within_budget(candidates: list[Candidate], run: Run, case: Situation) -> list[Candidate]:
    if not run.budget.binds(case.width):
        return candidates
    return [own for base in candidates for own in run.budget.crossed(base, case)]
