"""Which correction helps on this task, if any?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_random_state

from skiso._core.compose import Sides, Step, chain, own_steps
from skiso._core.links import Rows
from skiso._core.params import check_flag, check_integer, is_integer
from skiso._core.tokens import Tokens
from skiso._core.training import fit_sides
from skiso.evaluation import PairSimilarity
from skiso.selection._candidates import (
    NO_CHANGE,
    Candidate,
    Situation,
    default_candidates,
    given_candidates,
)
from skiso.selection._code import as_code
from skiso.selection._comparison import Comparison
from skiso.selection._data import Data
from skiso.selection._run import Run, Trial
from skiso.selection._splits import (
    Split,
    final_split,
    independent_units,
    make_splits,
    names_language,
    resolve_protocol,
)
from skiso.selection._statistics import paired_differences
from skiso.selection._verdict import NO_LABELS, decide
from skiso.selection._views import View, make_views
from skiso.selection.tasks import task_class
from skiso.text._views import MAX_TOKENS


def compare(
    X: Any,
    y: Any = None,
    *,
    task: str,
    encoder: Any = None,
    candidates: Any = None,
    language: Any = None,
    protocol: str = "held-out",
    fit_on: Any = None,
    max_width: int | None = None,
    cv: Any = 5,
    groups: Any = None,
    n_jobs: int | None = None,
    metric: str | None = None,
    fit_on_language: Any = None,
    random_state: int | np.random.RandomState | None = 0,
    progress: bool = True,
) -> Comparison:
    """Score corrections against the untouched input, and name the one to use.

    Corrections are fitted without ``y``. The winner is "no change" unless a gain is clear
    after allowing for the number of candidates: if none is truly better, another is named
    at most about 5% of the time.

    Parameters
    ----------
    X : vectors, tokens or texts; pairs of them for "sts" and "retrieval"
        For retrieval each pair is a query and a relevant document.
    y : array-like of shape (n,), optional
        Gold scores for "sts", classes for "clustering" and "classification", none for
        "retrieval". Without classes, the result describes the candidates and names no winner.
    task : {"sts", "retrieval", "clustering", "classification"}
        Clustering is by k-means, and classification by a logistic regression.
    encoder : str, TextEncoder or fitted transformer, optional
        Required for texts, which are encoded once. With a model's name or a ``TextEncoder``,
        corrections of token vectors are tried too.
    candidates : list or dict of transformers, optional
        Replaces the defaults; "no change" is always there. One that starts with a
        :class:`TokenPooler` reads tokens, and one that starts with an encoder reads texts. A
        :class:`PairSimilarity` with a ``query_transformer`` treats the sides apart.
    language : str, tuple or array-like of shape (n,) or (n, 2), optional
        Adds language-aware candidates and a score per language.
    protocol : {"held-out", "transductive", "transfer"}, default="held-out"
        "held-out" fits on shuffled folds and scores the rest, keeping equal rows and equal
        queries in one fold. "transductive" fits on the scored rows, as the papers do, which
        suits a fixed collection. "transfer" fits on ``fit_on``. Except under
        "transductive", a sample that also occurs in a scored row is left out of the fit.
    fit_on : str or single samples, optional
        A language of ``X``, whose rows are fitted on while the others are scored, or a
        separate corpus. Giving it selects "transfer".
    max_width : int, optional
        Find the best vectors of at most this width, and report what that costs.
    cv : int, splitter or iterable of (train, test), default=5
    groups : array-like of shape (n,), optional
        Rows of one group, such as translations of a text, share a fold and count as one
        observation in the intervals.
    n_jobs : int, optional
        The number of fits run at a time.
    metric : {"map", "ndcg", "top1"}, optional
        For retrieval; the default is "map". The other tasks use Spearman's correlation,
        adjusted mutual information and balanced accuracy.
    fit_on_language : str or array-like, optional
        The languages of a corpus in ``fit_on``.
    random_state : int, RandomState or None, default=0
    progress : bool, default=True
        Show a progress bar on standard error once the work has taken a few seconds.

    Returns
    -------
    Comparison

    See Also
    --------
    AutoCorrector : The same, as an estimator.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import AllButTheTop, compare
    >>> rng = np.random.default_rng(0)
    >>> queries = rng.normal(size=(200, 20))
    >>> pairs = np.stack([queries, queries + rng.normal(size=(200, 20))], axis=1)
    >>> pairs[:, :, 0] += 20 * rng.normal(size=(200, 2))  # One loud, meaningless dimension.
    >>> candidates = {"centre": AllButTheTop(0), "drop one": AllButTheTop(1)}
    >>> result = compare(pairs, task="retrieval", candidates=candidates)
    >>> result.best_name, result.code
    ('drop one', 'import skiso; correction = skiso.AllButTheTop(n_components=1)')
    """
    job = task_class(task)(metric, _seed(random_state))
    check_integer("max_width", max_width, minimum=1, optional=True)
    check_flag("progress", progress)
    protocol = resolve_protocol(protocol, fit_on, fit_on_language)
    given = None if candidates is None else given_candidates(candidates)

    data = job.read(X, y, language)
    if fit_on is not None and not names_language(fit_on):
        data = data.with_extra(fit_on, fit_on_language)
    units = independent_units(data, job, groups)
    run = Run(job, data, make_splits(data, job, protocol, fit_on, cv, units))
    with_tokens = given is None or any(candidate.view == "tokens" for candidate in given)
    views = make_views(data, encoder, with_tokens=with_tokens)
    case = _situation(run, views, max_width)
    tried = {own.name: own for own in given or default_candidates(case, job.candidates(case))}

    results = _table(run.trials(list(tried.values()), views, n_jobs, progress), run, units)
    best_name, verdict = decide(results, max_width) if data.is_labelled else (None, NO_LABELS)
    winner = tried[best_name or NO_CHANGE]
    sides, code = _ship(winner, views[winner.view], data, final_split(data, protocol, run.splits))
    return Comparison(
        best_name=best_name,
        verdict=verdict,
        code=None if best_name is None else code,
        task=task,
        protocol=protocol,
        metric=job.metric if data.is_labelled else None,
        n_rows=len(np.unique(run.scored)),
        notes=[*job.notes(data, run.parts), *_notes(run, None if given else case, sides)],
        _results=results,
        _fitted_sides=sides,
    )


def _seed(random_state: Any) -> int:
    """An integer, so that the winner's code names its seed. The user's own is kept."""
    drawn = check_random_state(random_state).randint(2**30)
    return int(random_state if is_integer(random_state) else drawn)


def _situation(run: Run, views: dict[str, View], max_width: int | None) -> Situation:
    data, width = run.data, np.shape(views["vectors"].samples)[1]
    tokens = views["tokens"].samples if "tokens" in views else None
    on_missing = None
    if data.language is not None:
        seen = [set(data.language[split.fit]) - {None} for split in run.splits]
        if min(map(len, seen)) > 1:
            on_missing = "raise" if all(own == set(data.language) for own in seen) else "nearest"
    return Situation(
        width=width,
        n_fit=min(len(split.fit) for split in run.splits),
        views=frozenset(views),
        has_words=isinstance(tokens, Tokens) and tokens.words is not None,
        has_sides=data.n_extra == 0,
        on_missing=on_missing,
        max_width=max_width if max_width is not None and max_width < width else None,
        seed=run.task.seed,
    )


def _table(trials: dict[str, Trial], run: Run, units: Rows) -> pd.DataFrame:
    table = pd.DataFrame([trial.measures() for trial in trials.values()], index=list(trials))
    last = ["isotropy", "width", "seconds", "note"]
    first = sorted(table.columns.difference(last), key=lambda name: (name[:6] != "score_", name))
    table = table.reindex(columns=first + last).astype({"width": "Int64"})
    if run.data.is_labelled:
        succeeded = {name: trial for name, trial in trials.items() if not trial.failed}
        chance = run.task.chance(run.data, run.scored)
        scores = paired_differences(succeeded, units[run.scored], chance, run.task.seed)
        scores = scores.reindex(table.index)
        table = scores.assign(clear=scores["clear"].eq(True)).join(table)
        table = table.sort_values("score", ascending=False, kind="stable")
    return table.rename_axis("candidate")


def _ship(winner: Candidate, view: View, data: Data, split: Split) -> tuple[Sides, str]:
    """The winner, fitted and as code, from the user's own input on."""

    def whole(transformer: Step) -> Step:
        if steps := [*view.steps, *own_steps(transformer)]:
            return chain(steps)
        return FunctionTransformer(feature_names_out="one-to-one").fit(view.samples[:1])

    sides = fit_sides(winner.estimator, split.training(data, view.samples))
    if not sides.differ:
        return Sides.of(whole(sides.document)), as_code(whole(winner.estimator))
    own: Any = winner.estimator
    code = PairSimilarity(whole(own.transformer), query_transformer=whole(own.query_transformer))
    return Sides(*map(whole, sides)), as_code(code)


def _notes(run: Run, case: Situation | None, winner: Sides) -> Iterator[str]:
    """What a reader must know to take the figures rightly. ``case`` chose the defaults."""
    data = run.data
    if n_left_out := np.setdiff1d(data.extra, run.splits[0].fit).size:
        yield f"{n_left_out} samples of fit_on are also scored, and were not fitted on."
    if winner.differ:
        yield "The winner has two sides: send queries through best_query_estimator."
    if case is None:
        return
    if "texts" in case.views and "tokens" not in case.views:
        yield (
            "No token-level candidates: they need a TextEncoder on a transformer model, and "
            f"at most {MAX_TOKENS:,} tokens."
        )
    languages = set() if data.language is None else set(data.language) - {None}
    if len(languages) > 1 and case.on_missing is None:
        yield "No language-aware candidates: they need two labelled languages to fit on."
    if case.on_missing == "nearest":
        yield (
            "A fit does not see every language, so the PerLanguage candidates have "
            "on_missing='nearest' and guess any label that is missing or unseen."
        )
