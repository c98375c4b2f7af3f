"""Pairs of samples, and operations that work on samples of any kind."""

from collections.abc import Iterable, Mapping, Set
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skiso._core.arrays import Stack, is_tensor, to_numpy
from skiso._core.texts import check_texts
from skiso._core.tokens import Tokens, check_tokens, join_tokens
from skiso._core.vectors import check_vectors, refuse_dask

# Vectors (n, d), texts (n,) of dtype object, or Tokens. All three take NumPy's row indexing.
Samples: TypeAlias = NDArray[Any] | Tokens

_FORMS = "(n, 2) texts, (n, 2, width) vectors, a list of 2-tuples or a two-column frame"


def check_samples(X: Any, *, name: str = "X") -> Samples:
    """Validate single samples as what their items are: texts, vectors or token arrays."""
    if isinstance(X, Tokens):
        return check_tokens(X)
    if not sparse.issparse(X) and hasattr(X, "shape"):
        X = _as_numpy(X, name)
        if X.dtype.kind in "fiubc" and X.ndim < 3:
            return check_vectors(X, name=name)
        if X.shape[1:] == (1,):
            X = X[:, 0]
    if isinstance(X, list | tuple | np.ndarray):
        first: Any = next((item for item in X if np.iterable(item)), "")
        if not isinstance(first, str | bytes):
            return check_tokens(X) if np.ndim(first) == 2 else check_vectors(X, name=name)
    elif sparse.issparse(X):
        return check_vectors(X, name=name)
    return np.array(check_texts(X, name=name), dtype=object)


def _as_numpy(X: Any, name: str) -> NDArray[Any]:
    refuse_dask(X, name)
    return to_numpy(X) if is_tensor(X) else np.asarray(X)


def is_texts(samples: Samples) -> bool:
    return isinstance(samples, np.ndarray) and samples.dtype == object


def join_samples(first: Samples, second: Samples) -> Samples:
    """The rows of ``first``, then those of ``second``."""
    if isinstance(first, Tokens) and isinstance(second, Tokens):
        return join_tokens(first, second)
    return np.concatenate([first, second])


def followed_by(samples: Samples, more: Samples, name: str) -> Samples:
    """``join_samples`` for samples that must be alike. Vectors are not copied."""
    if describe(more) != describe(samples):
        raise ValueError(
            f"{name} holds {describe(more)}, but X holds {describe(samples)}; they must be alike."
        )
    if isinstance(more, Tokens) or is_texts(more):
        return join_samples(samples, more)
    return cast(Samples, Stack(samples, more))


def check_pairs(X: Any) -> tuple[Samples, Samples]:
    """Return the first and the second sides of pairs."""
    if isinstance(X, str | bytes | Tokens | Mapping | Set) or not isinstance(X, Iterable):
        raise TypeError(f"Expected pairs ({_FORMS}), got {type(X).__name__}.")
    if sparse.issparse(X):
        raise TypeError(f"Expected dense pairs ({_FORMS}), got a sparse matrix.")
    rows = _as_numpy(X, "X") if hasattr(X, "shape") else list(X)
    if len(rows) == 0:
        raise ValueError("X is empty; at least one pair is required.")
    sides: tuple[Any, Any]
    if isinstance(rows, np.ndarray) and rows.ndim > 1:
        if rows.shape[1] != 2 or (rows.ndim == 2 and rows.dtype.kind in "fiub"):
            raise ValueError(f"Expected pairs ({_FORMS}), got {rows.dtype} of shape {rows.shape}.")
        sides = rows[:, 0], rows[:, 1]
    else:
        for row, pair in enumerate(rows):
            if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
                raise ValueError(f"Expected pairs ({_FORMS}), but row {row} is {pair!r:.60}.")
        sides = [pair[0] for pair in rows], [pair[1] for pair in rows]

    first = check_samples(sides[0], name="the pairs' first side")
    second = check_samples(sides[1], name="the pairs' second side")
    if describe(first) != describe(second):
        raise ValueError(
            f"The pairs' first side holds {describe(first)} and the second "
            f"{describe(second)}; they must be alike."
        )
    return first, second


def form_of(samples: Samples) -> tuple[str, int | None]:
    """The kind of the samples, and their width unless they are texts."""
    if isinstance(samples, Tokens):
        return "tokens", samples._width
    return ("texts", None) if is_texts(samples) else ("vectors", samples.shape[1])


def describe_form(kind: str, width: int | None) -> str:
    return kind if width is None else f"{'token ' * (kind == 'tokens')}vectors of width {width}"


def describe(samples: Samples) -> str:
    return describe_form(*form_of(samples))


def check_scores(y: Any, n_pairs: int) -> NDArray[np.float64]:
    """Return one finite gold score per pair."""
    if y is None:
        raise ValueError("The gold scores y are required, one per pair, but y is None.")
    try:
        scores = np.asarray(y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The gold scores must be numbers: {error}.") from error
    if scores.shape not in {(n_pairs,), (n_pairs, 1)}:
        found = f"{len(scores)} scores" if scores.ndim == 1 else f"scores of shape {scores.shape}"
        raise ValueError(f"Got {n_pairs} pairs and {found}; their lengths must be equal.")
    invalid = np.flatnonzero(~np.isfinite(scores))
    if invalid.size:
        raise ValueError(f"The gold score in row {invalid[0]} is NaN, missing or infinite.")
    return scores.ravel()


def paired_cosines(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
    """The cosine of each row of ``first`` with the same row of ``second``."""
    # In a narrow cone the cosines differ in late digits, which float32 would turn into ties.
    dots, *squares = (
        np.einsum("ij,ij->i", a, b, dtype=np.float64)
        for a, b in ((first, second), (first, first), (second, second))
    )
    lengths = np.sqrt(squares).prod(axis=0)
    return np.clip(np.divide(dots, lengths, out=np.zeros_like(dots), where=lengths > 0), -1, 1)


def check_same_columns(queries: Any, corpus: Any) -> None:
    """Two frames' columns are matched by position, so the same names must be in the same order."""
    first, second = (list(getattr(own, "columns", ())) for own in (queries, corpus))
    if first != second and set(first) == set(second):
        raise ValueError("The queries and the corpus have the same columns in different orders.")
