"""Validation of vectors and their weights, and the cosine's normalization."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from skiso._core.arrays import (
    Matrix,
    Subset,
    is_dask,
    is_tensor,
    to_numpy,
    working_dtype,
)
from skiso._core.blocks import row_blocks
from skiso._core.dask_chunks import in_whole_rows
from skiso._core.finite import checked
from skiso._core.packed import warn_if_packed
from skiso._core.tokens import Tokens

_NEEDS_ENCODER = "Turn texts into vectors with TextEncoder first."


def check_vectors(X: Any, *, name: str = "X", min_rows: int = 1) -> NDArray[Any]:
    """Return ``X`` as a finite NumPy array of shape (n, d), without a copy if it is one."""
    return in_memory(check_matrix(X, name=name, min_rows=min_rows), name)


def in_memory(X: Matrix, name: str = "X") -> NDArray[Any]:
    """A checked matrix as a finite NumPy array."""
    refuse_dask(X, name)
    array = to_numpy(X[:])
    if array.dtype.kind == "f":
        for rows in row_blocks(*array.shape):
            checked(array[rows], range(rows.start, rows.stop), name)
    return X if isinstance(X, np.ndarray) else array


def refuse_dask(X: Any, name: str = "X") -> None:
    if is_dask(X):
        raise TypeError(
            f"{name} is a Dask collection, but this needs all its rows in memory. "
            "Call .compute() on it, or on a sample of its rows."
        )


def check_matrix(X: Any, *, name: str = "X", min_rows: int = 1) -> Matrix:
    """Check the kind and shape of ``X``. The loops in ``blocks`` check its values."""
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
    if isinstance(X, Subset):
        return X
    array: Matrix = in_whole_rows(X) if is_dask(X) else X if is_tensor(X) else _as_array(X, name)
    if array.ndim > 2:
        raise ValueError(
            f"{name} must have shape (n, width), got {tuple(array.shape)}. Pairs go to "
            "PairSimilarity or a pair scorer, and token vectors to TokenPooler."
        )
    if array.ndim > 0 and len(array) == 0:
        raise ValueError(f"{name} is empty: 0 sample(s), but at least {min_rows} required.")
    is_real = not array.is_complex() if is_tensor(array) else array.dtype.kind in "fiub"
    if array.ndim != 2 or not is_real or array.shape[1] == 0:
        if not isinstance(array, np.ndarray):
            raise ValueError(
                f"{name} must hold real numbers in shape (n, width), got {array.dtype} of "
                f"shape {tuple(array.shape)}."
            )
        dtype = np.float64 if array.dtype == object else "numeric"
        array = check_array(array, dtype=dtype, ensure_all_finite=False, input_name=name)
    if len(array) < min_rows:
        raise ValueError(f"{name} has {len(array)} sample(s), but at least {min_rows} are needed.")
    if isinstance(array, np.ndarray) and array.itemsize == 1:
        warn_if_packed(array, name)
    return array


def check_input(estimator: BaseEstimator, X: Any, *, reset: bool) -> Matrix:
    """``check_matrix``, and record (``reset``) or compare the width and the column names."""
    has_names = hasattr(X, "columns") and not is_dask(X) and not _is_column_of_vectors(X)
    if has_names and not reset:
        validate_data(estimator, X, reset=False, skip_check_array=True)
        return check_matrix(X)
    matrix = check_matrix(X)
    # validate_data costs more than correcting one row, so it runs only if it has work to do.
    if (
        reset
        or hasattr(estimator, "feature_names_in_")
        or matrix.shape[1] != estimator.n_features_in_
    ):
        named = X if has_names else np.empty((0, matrix.shape[1]))
        validate_data(estimator, named, reset=reset, skip_check_array=True)
    return matrix


def matrix_of(X: Any, *, min_rows: int = 1, name: str = "X") -> Matrix:
    """``check_matrix`` for measures, which read ``Tokens`` as one row per token."""
    return check_matrix(X.vectors if isinstance(X, Tokens) else X, min_rows=min_rows, name=name)


def vectors_of(X: Any, *, min_rows: int = 1) -> NDArray[Any]:
    """``matrix_of``, as a finite NumPy array."""
    return in_memory(matrix_of(X, min_rows=min_rows))


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64] | None:
    """Return finite, non-negative weights, one per row."""
    if sample_weight is None:
        return None
    given = to_numpy(sample_weight) if is_tensor(sample_weight) else sample_weight
    weights = np.asarray(given, dtype=np.float64)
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
    if weights.max() > 1e200:
        raise ValueError(
            f"sample_weight holds {weights.max():.3g}, whose sums overflow. Scale it down."
        )
    return weights


def require_some_weight(weights: NDArray[np.float64] | None) -> None:
    if weights is not None and not weights.any():
        raise ValueError("Every sample_weight is zero; at least one must be positive.")


def unit_rows(X: NDArray[Any], dtype: Any = None, out: Any = None) -> NDArray[Any]:
    """Rows scaled to length 1. A zero row stays zero, so its cosine with anything is 0."""
    norms = np.sqrt(np.einsum("ij,ij->i", X, X, dtype=np.float64))
    norms[norms == 0] = 1
    dtype = dtype or working_dtype(X.dtype)
    return np.divide(X, norms[:, np.newaxis].astype(dtype), dtype=dtype, out=out)


def _is_column_of_vectors(frame: Any) -> bool:
    return frame.shape[1] == 1 and len(frame) > 0 and np.ndim(np.asarray(frame[:1])[0, 0]) > 0


def _as_array(X: Any, name: str) -> NDArray[Any]:
    if np.ma.is_masked(X):
        raise ValueError(f"{name} has masked values. Fill them in, or drop their rows.")
    if isinstance(X, list | tuple) and X and is_tensor(X[0]):
        X = [to_numpy(row) for row in X]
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
        if array.shape[1:] in ((), (1,)) and isinstance(first, np.ndarray | list):
            return _as_array(array.ravel().tolist(), name)  # A frame's column of vectors.
        if array.dtype == object:
            return np.where(pd.isna(array), np.nan, array)
    return array
