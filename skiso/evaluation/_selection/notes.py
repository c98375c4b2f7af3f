"""What a reader must know to take a comparison's figures rightly."""

from collections.abc import Iterator

import numpy as np

from skiso.evaluation._selection.candidates import Candidate, Situation
from skiso.evaluation._selection.splits import Split
from skiso.evaluation._selection.table import Table
from skiso.text._views import MAX_TOKENS


def on_data(table: Table, task: str, splits: list[Split]) -> Iterator[str]:
    if n_left_out := np.setdiff1d(table.corpus(), splits[0].fit).size:
        yield f"{n_left_out} samples of fit_on are also scored, and were not fitted on."
    if task == "retrieval" and len(splits) > 1:
        documents = table.identity[table.n_rows :]
        size = np.mean([len(np.unique(documents[split.parts[0].test])) for split in splits])
        yield (
            f"Each query searches its own fold's documents, about {size:.0f}; a larger "
            "collection scores lower."
        )


def on_candidates(
    table: Table, case: Situation, winner: Candidate, defaults: bool
) -> Iterator[str]:
    if winner.by_side:
        yield "The winner has two sides: send queries through best_query_estimator."
    if not defaults:
        return
    if "texts" in case.views and "tokens" not in case.views:
        yield (
            "No token-level candidates: they need a TextEncoder on a transformer model, and "
            f"at most {MAX_TOKENS:,} tokens."
        )
    languages = set() if table.language is None else set(table.language) - {None}
    if len(languages) > 1 and case.on_missing is None:
        yield "No language-aware candidates: they need two labelled languages to fit on."
    if case.on_missing == "nearest":
        yield (
            "A fit does not see every language, so the PerLanguage candidates have "
            "on_missing='nearest' and guess any label that is missing or unseen."
        )
