"""Isotropy as the evenness of the partition function over directions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiso._core.blocks import row_blocks
from skiso._core.moments import Moments
from skiso._core.params import check_flag
from skiso._core.spectrum import spectrum
from skiso._core.vectors import vectors_of


def partition_isotropy(X: Any, *, both_signs: bool = True) -> float:
    """``min F(u) / max F(u)``, from 0 to 1 (isotropic), after Mu and Viswanath (2018).

    ``F(u) = sum_i exp(u . x_i)``, and ``u`` runs over the eigenvectors of ``X.T @ X``.

    Its blind spots: it changes with the scale of ``X``, and it is unstable on whitened
    data, whose eigenvectors are arbitrary.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features), or Tokens
    both_signs : bool, default=True
        Use ``u`` and ``-u``. Papers use whichever sign their solver returns, which can
        move the score by orders of magnitude. False gives such a one-sign score, with
        each eigenvector's largest entry positive.

    Examples
    --------
    >>> from skiso.metrics import partition_isotropy
    >>> partition_isotropy([[1, 0], [-1, 0], [0, 1], [0, -1]])
    1.0
    """
    return float(_checked_partition(X, both_signs).min())


def partition_uniformity(X: Any, *, both_signs: bool = True) -> float:
    """The mean of ``F(u)`` over its standard deviation; greater is more isotropic.

    This is Ait-Saada and Nadif's (2023) ``I_pf2``. ``F``, the parameters and the blind
    spots are those of :func:`partition_isotropy`.

    Examples
    --------
    >>> from skiso.metrics import partition_uniformity
    >>> round(partition_uniformity([[2, 0], [-2, 0], [0, 1], [0, -1]]), 2)
    3.29
    """
    values = _checked_partition(X, both_signs)
    if values.std() == 0:
        raise ValueError(
            "partition_uniformity is undefined: the partition function is the same in every "
            "direction, so its standard deviation is 0."
        )
    return float(values.mean() / values.std())


def _checked_partition(X: Any, both_signs: bool) -> NDArray[np.float64]:
    check_flag("both_signs", both_signs)
    X = vectors_of(X, min_rows=2)
    return relative_partition(X, Moments.of(X), both_signs=both_signs)


def relative_partition(
    X: NDArray[Any], moments: Moments, *, both_signs: bool = True
) -> NDArray[np.float64]:
    """``F(u) / max F(u)`` for each direction, by way of logs: real vectors overflow ``exp``."""
    axes = spectrum(moments.second_moment()).axes
    signs = [1, -1] if both_signs else [1]
    logs = np.full((len(signs), len(axes)), -np.inf)
    for rows in row_blocks(*X.shape):
        projections = X[rows] @ axes.T
        for total, sign in zip(logs, signs, strict=True):
            exponents = sign * projections
            peak = exponents.max(axis=0)
            exponents -= peak
            np.logaddexp(total, peak + np.log(np.exp(exponents).sum(axis=0)), out=total)
    return np.exp(logs.ravel() - logs.max())
