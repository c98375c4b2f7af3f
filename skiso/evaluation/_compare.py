"""Which correction helps on this task, if any?"""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from skiso._core.params import check_choice, check_flag, check_integer, is_integer
from skiso._core.tokens import Tokens
from skiso.evaluation._comparison import Comparison
from skiso.evaluation._selection.candidates import (
    NO_CHANGE,
    Candidate,
    Situation,
    default_candidates,
    given_candidates,
)
from skiso.evaluation._selection.fitting import shares_moments
from skiso.evaluation._selection.notes import on_candidates, on_data
from skiso.evaluation._selection.results import measures_table, with_scores
from skiso.evaluation._selection.splits import (
    Split,
    independent_units,
    make_splits,
    names_language,
)
from skiso.evaluation._selection.table import PAIR_TASKS, Table, read_table, with_corpus
from skiso.evaluation._selection.tasks import METRICS, Setting
from skiso.evaluation._selection.trial import Attempt, Trial, attempt_all, join_attempts
from skiso.evaluation._selection.verdict import NO_LABELS, decide
from skiso.evaluation._selection.views import View, make_views
from skiso.evaluation._selection.winner import build_winner

_KMEANS_RUNS = 10
_SECONDS_BEFORE_PROGRESS = 3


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
    check_choice("task", task, METRICS)
    check_choice(f"For task={task!r}, metric", metric, [*METRICS[task], None])
    check_integer("max_width", max_width, minimum=1, optional=True)
    check_flag("progress", progress)
    protocol = _resolve_protocol(protocol, fit_on, fit_on_language)
    seed = _seed(random_state)
    given = None
    if candidates is not None:
        given = given_candidates(candidates, takes_pairs=task in PAIR_TASKS)

    table = read_table(X, y, task, language)
    if fit_on is not None and not names_language(fit_on):
        table = with_corpus(table, fit_on, fit_on_language)
    units = independent_units(table, task, groups)
    splits = make_splits(table, task, protocol, fit_on, cv, units, seed)
    with_tokens = given is None or any(candidate.view == "tokens" for candidate in given)
    views = make_views(table, encoder, with_tokens=with_tokens)
    case = _situation(table, task, views, splits, max_width, seed)
    tried = {candidate.name: candidate for candidate in given or default_candidates(case)}

    parts = [part for split in splits for part in split.parts]
    seeds = [seed + run for run in range(max(_KMEANS_RUNS // len(parts), 2))]
    scored = np.concatenate([part.test for part in parts])
    setting = Setting(table, task, metric or METRICS[task][0], scored, seeds)
    labelled = table.y is not None or task == "retrieval"
    trials = _run_all(list(tried.values()), views, setting, splits, labelled, n_jobs, progress)

    results, best_name, verdict = measures_table(trials), None, NO_LABELS
    if labelled:
        results = with_scores(results, trials, setting, units, seed)
        best_name, verdict = decide(results, max_width)
    fit = splits[0].fit if protocol == "transfer" else table.samples_of(np.arange(table.n_rows))
    winner = tried[best_name or NO_CHANGE]
    sides, code = build_winner(winner, views, table, fit)
    return Comparison(
        best_name=best_name,
        verdict=verdict,
        code=None if best_name is None else code,
        task=task,
        protocol=protocol,
        metric=setting.metric if labelled else None,
        n_rows=len(np.unique(scored)),
        notes=[*on_data(table, task, splits), *on_candidates(table, case, winner, given is None)],
        _results=results,
        _fitted_sides=sides,
    )


def _seed(random_state: Any) -> int:
    """An integer, so that the winner's code names its seed. The user's own is kept."""
    drawn = check_random_state(random_state).randint(2**30)
    return int(random_state if is_integer(random_state) else drawn)


def _resolve_protocol(protocol: str, fit_on: Any, fit_on_language: Any) -> str:
    check_choice("protocol", protocol, ["held-out", "transductive", "transfer"])
    if fit_on_language is not None and (fit_on is None or names_language(fit_on)):
        raise ValueError("fit_on_language labels a corpus in fit_on, and there is none.")
    if fit_on is None:
        if protocol == "transfer":
            raise ValueError("protocol='transfer' needs fit_on: a corpus, or a language of X.")
        return protocol
    if protocol == "transductive":
        raise ValueError("protocol='transductive' fits on X itself, so it takes no fit_on.")
    return "transfer"


def _situation(
    table: Table,
    task: str,
    views: dict[str, View],
    splits: list[Split],
    max_width: int | None,
    seed: int,
) -> Situation:
    width = np.shape(views["vectors"].samples)[1]
    tokens = views["tokens"].samples if "tokens" in views else None
    on_missing = None
    if table.language is not None:
        seen = [set(table.language[split.fit]) - {None} for split in splits]
        if min(map(len, seen)) > 1:
            on_missing = "raise" if all(own == set(table.language) for own in seen) else "nearest"
    return Situation(
        task=task,
        width=width,
        n_fit=min(len(split.fit) for split in splits),
        views=frozenset(views),
        has_words=isinstance(tokens, Tokens) and tokens.words is not None,
        has_sides=table.corpus().size == 0,
        on_missing=on_missing,
        max_width=max_width if max_width is not None and max_width < width else None,
        seed=seed,
    )


def _run_all(
    candidates: list[Candidate],
    views: dict[str, View],
    setting: Setting,
    splits: list[Split],
    labelled: bool,
    n_jobs: int | None,
    progress: bool,
) -> dict[str, Trial]:
    untouched = None if labelled else views["vectors"].samples
    samples = {name: view.samples for name, view in views.items()}
    # A task is one split of one candidate, or of all those that can share its moments.
    sharing = [candidate for candidate in candidates if shares_moments(candidate)]
    tasks = [[own] for own in candidates if not shares_moments(own)] + [sharing] * bool(sharing)
    results = Parallel(n_jobs=n_jobs, return_as="generator")(
        delayed(attempt_all)(task, samples.get(task[0].view), setting, split, untouched)
        for task in tasks
        for split in splits
    )
    attempts: dict[str, list[Attempt]] = {candidate.name: [] for candidate in candidates}
    with tqdm(
        total=len(candidates) * len(splits),
        desc="Comparing",
        unit="fit",
        delay=_SECONDS_BEFORE_PROGRESS,
        disable=not progress,
    ) as bar:
        for result in results:
            for name, attempt in result.items():
                attempts[name].append(attempt)
            bar.update(len(result))
    return {name: join_attempts(own) for name, own in attempts.items()}
