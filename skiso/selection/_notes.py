"""What a reader must know to take a comparison's figures rightly."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skiso._core.compose import Sides
from skiso._core.training import MAX_FIT_DOCUMENTS
from skiso.selection._candidates import Candidate, Situation
from skiso.selection._run import Run
from skiso.text._views import MAX_TOKENS


def on_data(run: Run) -> Iterator[str]:
    data = run.data
    yield from run.task.notes(data, run.parts)
    if data.y is not None and data.scorable is not None and not data.scorable.all():
        n_unlabelled = np.sum(~data.scorable)
        yield f"{n_unlabelled:,} rows have no label: they help the fits, and are not scored."
    if n_left_out := np.setdiff1d(data.extra, run.splits[0].fit).size:
        yield f"{n_left_out} samples of fit_on are also scored, and were not fitted on."
    if data.corpus is not None and len(data.corpus) > MAX_FIT_DOCUMENTS and not data.n_extra:
        yield (
            f"Corrections are fitted on a random {MAX_FIT_DOCUMENTS:,} documents and those "
            f"judged in training. Scores are over all {len(data.corpus):,}."
        )


def on_defaults(run: Run, case: Situation) -> Iterator[str]:
    if (
        "texts" in case.views
        and "tokens" not in case.views
        and run.task.tries_tokens
        and not run.budget.max_bytes
    ):
        yield (
            "No token-level candidates: they need a TextEncoder on a transformer model, and "
            f"at most {MAX_TOKENS:,} tokens."
        )
    if run.data.is_labelled and not case.n_taught:
        yield (
            "No candidates that learn from labels or pairs: under this protocol, all that they "
            "could learn from belong to scored rows."
        )
    languages = set() if run.data.language is None else set(run.data.language) - {None}
    if len(languages) > 1 and case.on_missing is None:
        yield "No language-aware candidates: they need two labelled languages to fit on."
    if case.on_missing == "nearest":
        yield (
            "A fit does not see every language, so the PerLanguage candidates have "
            "on_missing='nearest' and guess any label that is missing or unseen."
        )


def on_winner(run: Run, winner: Candidate, sides: Sides, vectors: Any) -> Iterator[str]:
    if sides.differ:
        yield "The winner has two sides: one correction for queries, and one for documents."
    if winner.is_supervised and run.task.trains_on_labels:
        yield (
            "The winner was fitted on these labels. To test a classifier on the same rows, refit "
            "it in each fold, as a step of the pipeline."
        )
    if winner.estimator is None and run.task.by_cosine and not run.task.always_normalizes:
        rows = run.data.samples_of(run.scored[:1000])
        if np.abs(np.linalg.norm(vectors[rows].astype(np.float64), axis=1) - 1).max() > 1e-2:
            yield (
                "The scores are by cosine, and these vectors are not of unit length. Normalize "
                "them before an index that ranks by dot product or by distance."
            )
