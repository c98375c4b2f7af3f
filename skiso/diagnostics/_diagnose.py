"""Measure the geometry of a set of vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiso._core.arrays import Matrix, is_dask, subset
from skiso._core.blocks import on_rows
from skiso._core.labels import check_language, complete_language_codes
from skiso._core.moments import check_width
from skiso._core.pairs import check_samples
from skiso._core.tokens import Tokens
from skiso._core.vectors import matrix_of, unit_rows
from skiso.diagnostics import _measures
from skiso.diagnostics._diagnosis import Diagnosis
from skiso.diagnostics._findings import Named, as_python, findings
from skiso.diagnostics._measures import Measures
from skiso.diagnostics._rows import MIN_NEIGHBOUR_ROWS, NEIGHBOUR_ROWS, Copy, Survey


def diagnose(
    X: Any,
    language: Any = None,
    *,
    queries: Any = None,
    names: Any = None,
    random_state: int | None = 0,
) -> Diagnosis:
    """Describe an embedding space: what is odd about it, what that means, and what to try.

    Its advice is what helped in skiso's benchmarks. Only :func:`compare` can show that a
    correction helps on your task.

    Parameters
    ----------
    X : array-like of shape (n, width), Tokens, or list of token arrays
        Tokens are measured one by one, not pooled.
    language : str or array-like of shape (n,), optional
        Adds each language's own measures, and how strongly the vectors group by language.
        A text's label covers its tokens.
    queries : array-like of shape (n_queries, width), optional
        Queries to the documents ``X``. Adds the gap between the two, and finds the hubs as
        the queries see them.
    names : array-like of shape (n,), optional
        Each row's id or text, by which hubs and copies are named. Otherwise they are named
        by their row, counted from 0, and tokens by their strings.
    random_state : int or None, default=0
        Draws the rows for the measures that use a sample: 5,000 for hubs, up to as many for
        near copies, and 50,000 for the partition scores.

    Returns
    -------
    Diagnosis

    Examples
    --------
    >>> import numpy as np
    >>> from skiso import diagnose
    >>> X = np.random.default_rng(0).normal(size=(2000, 50))
    >>> X[:, 7] += 20
    >>> diagnosis = diagnose(X)
    >>> diagnosis.measures["rogue_dimensions"]
    [7]
    >>> diagnosis.findings[0][:83]
    'The vectors lie in a narrow cone: two random rows have a cosine of 0.89 on average.'
    """
    samples = _checked(X)
    vectors = matrix_of(samples, min_rows=2)
    check_width(vectors.shape[1])
    labels, names = check_language(language, len(samples)), _check_names(names, samples)
    if queries is not None:
        queries = matrix_of(_checked(queries), min_rows=2, name="queries")
        if queries.shape[1] != vectors.shape[1]:
            raise ValueError(
                f"queries have width {queries.shape[1]}, but X has width {vectors.shape[1]}."
            )
    rng = np.random.default_rng(random_state)
    measures, survey, near = _measure(vectors, rng)
    hubs = survey.hubs()
    if queries is not None:
        measures |= _measures.query_gap(queries, vectors, measures["mean_cosine"])
        measures["query_hub_share"] = None
        if hubs and len(queries) >= MIN_NEIGHBOUR_ROWS:
            some = np.sort(rng.permutation(len(queries))[:NEIGHBOUR_ROWS])
            hubs = survey.hubs(on_rows(unit_rows, queries, some))
            measures["query_hub_share"] = hubs[0].share

    by_language = {}
    if labels is not None:
        codes, languages = complete_language_codes(labels, needed_by="diagnose")
        if isinstance(samples, Tokens):
            codes = np.repeat(codes, samples.lengths)
        for code, name in enumerate(languages):
            by_language[name] = _measure(subset(vectors, codes == code), rng)[0]
        if len(languages) > 1:
            measures["language_variance"] = _measures.variance_between(vectors, codes)
            own, chance = _measures.same_label_share(codes[survey.sample], survey.neighbours)
            measures["same_language_neighbours"], measures["same_language_by_chance"] = own, chance

    named_hubs = [hub._asdict() | {"name": _name(names, hub.row)} for hub in hubs]
    copies = [*_named(survey.repeats(), names, equal=True), *_named(near, names, equal=False)]
    texts, remedies = zip(*findings(measures, by_language, named_hubs, copies), strict=True)
    commands = [[as_python(remedy, measures["width"]) for remedy in own] for own in remedies]
    return Diagnosis(measures, by_language, list(texts), commands, named_hubs, copies, remedies)


def _checked(X: Any) -> Any:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    return X if is_dask(X) or (len(shape) == 2 and shape[1] > 1) else check_samples(X)


def _check_names(names: Any, samples: Any) -> NDArray[Any] | None:
    if names is None:
        return samples.words if isinstance(samples, Tokens) else None
    names = np.asarray(names, dtype=object)
    if names.shape != (len(samples),):
        raise ValueError(
            f"names must hold an id or a text for each of the {len(samples)} rows, got shape "
            f"{names.shape}."
        )
    return np.repeat(names, samples.lengths) if isinstance(samples, Tokens) else names


def _measure(X: Matrix, rng: np.random.Generator) -> tuple[Measures, Survey, list[Copy]]:
    survey, cone = Survey(X, rng), _measures.cone(X)
    near_share, near = survey.near_copies(cone["mean_cosine"])
    measures = {
        "rows": len(X),
        "width": X.shape[1],
        **cone,
        **_measures.spread(X, rng),
        "informative_sign_bits": _measures.sign_bits(X),
        "hubness": survey.hubness(),
        "duplicate_rows": survey.n_repeats,
        "near_copy_share": near_share,
        "zero_rows": survey.n_zeros,
    }
    return measures, survey, near


def _name(names: NDArray[Any] | None, row: int) -> str | None:
    return None if names is None else str(names[row])


def _named(copies: list[Copy], names: NDArray[Any] | None, *, equal: bool) -> Named:
    return [
        copy._asdict()
        | {
            "name": _name(names, copy.row),
            "other_name": _name(names, copy.other_row),
            "equal": equal,
        }
        for copy in copies
    ]
