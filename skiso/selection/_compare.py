"""Which correction helps on this task, if any?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from skiso._core.duplicates import connect, identify_near
from skiso._core.moments import check_width
from skiso._core.pairs import form_of
from skiso._core.params import check_flag, is_integer
from skiso.selection._budget import Budget
from skiso.selection._candidates import (
    NO_CHANGE,
    Candidate,
    edited,
    given_candidates,
)
from skiso.selection._comparison import Comparison
from skiso.selection._data import Data
from skiso.selection._lineup import defaults, situation, within_budget
from skiso.selection._notes import on_data, on_defaults, on_winner
from skiso.selection._run import Run, Trial
from skiso.selection._splits import (
    final_split,
    independent_units,
    make_splits,
    names_language,
    resolve_protocol,
)
from skiso.selection._statistics import results_table
from skiso.selection._subjects import on_shared_documents, review
from skiso.selection._threshold import describe_thresholds
from skiso.selection._verdict import NO_LABELS, advise, decide
from skiso.selection._views import View, make_views
from skiso.selection._winner import ship
from skiso.selection.tasks import task_class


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
    corpus: Any = None,
    corpus_language: Any = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    k: int | None = None,
    precision: float | None = None,
    exclude: Any = None,
    extra_candidates: Any = None,
    savable: bool = False,
    clusterer: Any = None,
    unlabeled: Any = None,
    max_bytes: int | None = None,
    hamming: bool = False,
    rescore: int | None = None,
) -> Comparison:
    """Score corrections against the untouched input, and name the one to use.

    Some corrections learn from ``y``, and never from that of a row that they are scored on. The
    winner is "no change" unless a gain is clear after allowing for the number of candidates: if
    none is truly better, another is named at most about 5% of the time.

    Parameters
    ----------
    X : vectors, tokens or texts; pairs of them for "duplicates", "sts" and "retrieval"
        For search, the queries. For retrieval each pair is a query and a relevant document.
    y : array-like of shape (n,), optional
        For "search", a sparse (n_queries, n_documents) matrix of grades, or for each query a
        list of document positions or a dict of position to grade. For "duplicates", 0/1,
        True/False or yes/no. Gold scores for "sts", classes for "clustering" and
        "classification", none for "retrieval". Without classes, the result describes the
        candidates, and for clustering advises one.
    task : {"search", "duplicates", "clustering", "classification", "sts", "retrieval"}
        Clustering is by k-means, and classification by a logistic regression.
    encoder : str, TextEncoder or fitted transformer, optional
        Required for texts, which are encoded once. With a model's name or a ``TextEncoder``,
        corrections of token vectors are tried too.
    candidates : list or dict of transformers, optional
        Replaces the defaults; "no change" is always there. One that starts with a
        :class:`TokenPooler` reads tokens, and one that starts with an encoder reads texts. A
        :class:`PairSimilarity` with a ``query_transformer`` treats the sides apart. One
        whose scikit-learn tags require ``y`` gets the training rows' labels.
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
        The number of folds, or your own. Each fold is scored by a fit on the others.
    groups : array-like of shape (n,), optional
        Rows of one group, such as translations of a text, share a fold and count as one
        observation in the intervals.
    n_jobs : int, optional
        The number of fits run at a time.
    metric : str, optional
        For search and retrieval, "ndcg", "recall", "mrr", "map" or "top1"; the defaults are
        "ndcg" and "map". For duplicates, "auc" (the default) or "average_precision". The other
        tasks use Spearman's correlation, adjusted mutual information and balanced accuracy.
    fit_on_language : str or array-like, optional
        The languages of a corpus in ``fit_on``.
    random_state : int, RandomState or None, default=0
    progress : bool, default=True
        Show a progress bar on standard error once the work has taken a few seconds.
    corpus : vectors, tokens or texts, optional
        The documents that every query searches. It may be a memory map. For retrieval they
        are added to those of the pairs.
    corpus_language : str or array-like of shape (n_documents,), optional
        Needed if ``language`` leaves the corpus's languages open.
    query_prompt, document_prompt : str, optional
        For search and retrieval, put before each text, such as "query: " and "passage: ". By
        default the encoder's prompt, or else what ``encode_query`` and ``encode_document`` use.
    k : int, optional
        How many results of a search count. The default is 10 for search, and all for retrieval.
    precision : float, optional
        For duplicates, choose the threshold for this precision and not for the best F1.
    exclude : str or list of str, optional
        Candidates to leave out, by their names or first words, such as "UMAP".
    extra_candidates : list or dict of transformers, optional
        Like ``candidates``, but added to the defaults.
    savable : bool, default=False
        Pass over a winner that :func:`save` cannot write, which is UMAP.
    clusterer : "kmeans", "spherical", "hdbscan" or a clusterer, optional
        For clustering. The default is k-means, with as many clusters as classes. Your own is
        used as it is, but for its seed.
    unlabeled : label, optional
        What marks a row without a class, such as -1. None, NaN and "" always do. Such rows are
        not scored, and still help the fit.
    max_bytes : int, optional
        For tasks scored by cosine, find the best vectors that can be stored in this many bytes.
        Each correction is tried with a :class:`Rotator` and a :class:`Quantizer` after it.
    hamming : bool, default=False
        Whether queries, or the first sides of pairs, must be bits too. Otherwise they stay floats.
    rescore : int, optional
        For search and retrieval, also report the score after this many results are ranked again
        by the vectors that the codes were made from.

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
    >>> result.best_name, result.code.split("; ")[-1]
    ('drop one', 'correction = make_pipeline(skiso.AllButTheTop(n_components=1), Normalizer())')
    """
    job = task_class(task)(
        metric,
        _seed(random_state),
        **{"corpus": corpus, "corpus_language": corpus_language, "k": k, "precision": precision},
        **{"query_prompt": query_prompt, "document_prompt": document_prompt, "rescore": rescore},
        **{"clusterer": clusterer, "unlabeled": unlabeled, "max_bytes": max_bytes},
    )
    (budget := Budget(max_width, max_bytes, hamming, rescore)).check()
    check_flag("progress", progress)
    check_flag("savable", savable)
    protocol = resolve_protocol(protocol, fit_on, fit_on_language)
    cv = list(cv) if isinstance(cv, Iterator) else cv
    given = [] if candidates is None else given_candidates(candidates)
    extra = given_candidates(extra_candidates)[1:] if extra_candidates else []

    def plan(data: Data) -> Run:
        data = job.merge_equals(data)
        units = independent_units(data, job, groups)
        splits = make_splits(data, job, protocol, fit_on, cv, units)
        return Run(job, data, splits, units, budget, n_jobs, progress)

    # Read, encode and split.
    data = job.read(X, y, language)
    check_width(form_of(data.samples)[1] or 0)
    if fit_on is not None and not names_language(fit_on):
        data = data.with_extra(fit_on, fit_on_language)
    if encoder is not None:
        plan(data)  # Bad folds are refused before the long work.
    with_tokens = any(own.view == "tokens" for own in given + extra)
    with_tokens |= job.tries_tokens and not (given or max_bytes)
    prompts = (query_prompt, document_prompt) if "query_prompt" in job.options else None
    views = make_views(data, encoder, prompts, with_tokens=with_tokens)
    run = plan(data.changed(identity=_identity(data, views["vectors"])))

    # Try the candidates, and choose.
    case = situation(run, views)
    found = [given[0], *within_budget(given[1:], run, case)] if given else defaults(run, case)
    tried = edited(found, exclude, within_budget(extra, run, case))
    trials = run.trials(list(tried.values()), views)
    table = results_table(trials, run)
    notes = [*on_data(run), *(() if given else on_defaults(run, case))]
    best_name, verdict = None, NO_LABELS
    if data.is_labelled:
        is_random = protocol == "held-out" and groups is None and is_integer(cv)
        best_name, verdict, more = _choose(
            run, tried, trials, table, views, savable=savable, is_random=is_random
        )
        notes += more
    elif not given and data.n_rows >= job.advises_from:
        name, evidence = job.advice(case)
        if name in tried and not trials[name].failed:
            best_name, verdict = advise(name, evidence)

    # Fit the winner on all that it may see.
    winner = tried[best_name or NO_CHANGE]
    split = final_split(run.data, job, protocol, run.splits)
    sides, code = ship(winner, views[winner.view], run, split)
    pairs = None if best_name is None else _pairs(trials[NO_CHANGE], trials[best_name])
    cutoff: dict[str, float] = {}
    if job.has_threshold and pairs is not None:
        cutoff, advice = describe_thresholds(pairs, run.units[run.scored], precision)
        verdict += f" {advice}"
    return Comparison(
        best_name=best_name,
        verdict=verdict,
        code=None if best_name is None else code,
        task=task,
        protocol=protocol,
        metric=job.label if data.is_labelled else None,
        n_rows=len(np.unique(run.scored)),
        notes=[*notes, *on_winner(run, winner, sides, views["vectors"].samples)],
        _results=table,
        _fitted_sides=sides,
        _pairs=pairs,
        **cutoff,
    )


def _choose(
    run: Run,
    tried: dict[str, Candidate],
    trials: dict[str, Trial],
    table: pd.DataFrame,
    views: dict[str, View],
    *,
    savable: bool,
    is_random: bool,
) -> tuple[str | None, str, list[str]]:
    """The winner, the verdict and notes on it. ``is_random`` says that skiso drew the folds."""
    notes: list[str] = []

    def objection(name: str) -> str | None:
        if savable and not tried[name].is_savable:
            return "cannot be saved"
        if tried[name].needs != "pairs" or run.data.corpus is None:
            return None
        reason, carried = review(run, name, tried, table, views) if is_random else (None, [])
        if reason is None:
            notes.extend([*carried, *on_shared_documents(run, trials[NO_CHANGE], trials[name])])
        return reason

    return *decide(table, run.budget, objection), notes


def _identity(data: Data, vectors: View) -> NDArray[np.intp]:
    """Samples are the same if they are equal, or if their vectors differ only by rounding."""
    size = len(data.samples)
    joined = connect(data.identity, size + identify_near(vectors.samples), 2 * size)
    return pd.factorize(joined[data.identity])[0]


def _pairs(before: Trial, after: Trial) -> dict[str, NDArray[Any]] | None:
    if not before.cosines:
        return None
    (untouched, match), (corrected, _) = (np.hstack(own.cosines) for own in (before, after))
    return {"before": untouched, "after": corrected, "match": match > 0}


def _seed(random_state: Any) -> int:
    """An integer, so that the winner's code names its seed. The user's own is kept."""
    drawn = check_random_state(random_state).randint(2**30)
    return int(random_state if is_integer(random_state) else drawn)
