"""Validation of vectors and their weights, and the cosine's normalization."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from skiso._core.blocks import row_blocks
from skiso._core.dtypes import working_dtype
from skiso._core.tokens import Tokens

_NEEDS_ENCODER = "Turn texts into vectors with TextEncoder first."


def check_vectors(X: Any, *, name: str = "X", min_rows: int = 1) -> NDArray[Any]:
    """Return ``X`` as a finite numeric array of shape (n, d), without a copy if it is one."""
    if sparse.issparse(X):
        raise TypeError(
            f"{name} is sparse, but dense vectors are required, since centring fills in the "
            "zeros. Use .toarray(), or reduce the matrix with TruncatedSVD first."
        )
    if isinstance(X, Tokens):
        raise TypeError(
            f"{name} holds token vectors, but one vector per row is expected. Pool them with "
            "TokenPooler(transformer), which can also correct them, or pass their .vectors."
        )
    array = _as_array(X, name)
    if array.ndim > 2:
        raise ValueError(
            f"{name} must have shape (n, width), got {array.shape}. Pairs go to "
            "PairSimilarity or a pair scorer, and token vectors to TokenPooler."
        )
    if array.ndim > 0 and len(array) == 0:
        raise ValueError(f"{name} is empty: 0 sample(s), but at least {min_rows} required.")
    if array.ndim != 2 or array.dtype.kind not in "fiub" or array.shape[1] == 0:
        dtype = np.float64 if array.dtype == object else "numeric"
        array = check_array(array, dtype=dtype, ensure_all_finite=False, input_name=name)
    if len(array) < min_rows:
        raise ValueError(f"{name} has {len(array)} sample(s), but at least {min_rows} are needed.")
    _check_finite(array, name)
    return array


def check_input(estimator: BaseEstimator, X: Any, *, reset: bool) -> NDArray[Any]:
    """``check_vectors``, and record (``reset``) or compare the width and the column names."""
    if hasattr(X, "columns") and not reset:
        validate_data(estimator, X, reset=False, skip_check_array=True)
        return check_vectors(X)
    array = check_vectors(X)
    named = X if hasattr(X, "columns") else array
    validate_data(estimator, named, reset=reset, skip_check_array=True)
    return array


def vectors_of(X: Any, *, min_rows: int = 1) -> NDArray[Any]:
    """``check_vectors`` for measures, which read ``Tokens`` as one row per token."""
    return check_vectors(X.vectors if isinstance(X, Tokens) else X, min_rows=min_rows)


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64] | None:
    """Return finite, non-negative weights, one per row."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weights.shape}.")
    invalid = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if invalid.size:
        raise ValueError(
            f"sample_weight must be finite and not negative, got {weights[invalid[0]]} "
            f"in row {invalid[0]}."
        )
    return weights


def require_some_weight(weights: NDArray[np.float64] | None) -> None:
    if weights is not None and not weights.any():
        raise ValueError("Every sample_weight is zero; at least one must be positive.")


def unit_rows(X: NDArray[Any], dtype: Any = None) -> NDArray[Any]:
    """Rows scaled to length 1. A zero row stays zero, so its cosine with anything is 0."""
    norms = np.sqrt(np.einsum("ij,ij->i", X, X, dtype=np.float64))
    norms[norms == 0] = 1
    result = np.empty(X.shape, dtype=dtype or working_dtype(X.dtype))
    return np.divide(X, norms[:, np.newaxis], out=result)


def _as_array(X: Any, name: str) -> NDArray[Any]:
    try:
        array = np.asarray(X)
    except ValueError as error:
        widths = [np.size(row) for row in X]
        row = next((row for row, width in enumerate(widths) if width != widths[0]), None)
        if row is None:
            raise
        raise ValueError(
            f"Row {row} of {name} has {widths[row]} values, but row 0 has {widths[0]}."
        ) from error
    if array.size and array.dtype.kind in "OUST":
        first = array.flat[0]
        if isinstance(first, str | bytes):
            raise ValueError(f"{name} holds strings, but vectors are expected. {_NEEDS_ENCODER}")
        if array.ndim == 1 and isinstance(first, np.ndarray | list):
            return _as_array(array.tolist(), name)  # A frame's column of vectors.
    return array


def _check_finite(X: NDArray[Any], name: str) -> None:
    if X.dtype.kind != "f":
        return
    for rows in row_blocks(*X.shape):
        block = X[rows].astype(working_dtype(X.dtype), copy=False)
        # One fast pass: a sum of squares is finite only if no later product can overflow.
        if np.isfinite(np.vdot(block, block)):
            continue
        invalid = np.argwhere(~np.isfinite(block))
        row, column = invalid[0] if len(invalid) else divmod(np.abs(block).argmax(), X.shape[1])
        value = block[row, column]
        if np.isfinite(value):
            found = f"{value:.3g}, too large to square in {block.dtype},"
        else:
            found = "NaN" if np.isnan(value) else "infinity"
        raise ValueError(f"{name} contains {found} in row {rows.start + row}, column {column}.")
