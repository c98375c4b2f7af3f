"""Isotropy as the evenness of the partition function over directions."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiso._core.arrays import Block, Matrix, as_float64, like, namespace, to_numpy
from skiso._core.blocks import reduce_blocks
from skiso._core.moments import Moments
from skiso._core.params import check_flag
from skiso._core.spectrum import spectrum
from skiso._core.vectors import matrix_of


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

    This is Ait-Saada and Nadif's (2023) ``I_pf2``. ``F`` and the blind spots are those of
    :func:`partition_isotropy`.

    Parameters
    ----------
    X, both_signs
        As in :func:`partition_isotropy`.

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
    X = matrix_of(X, min_rows=2)
    return relative_partition(X, Moments.of(X), both_signs=both_signs)


def relative_partition(
    X: Matrix, moments: Moments, *, both_signs: bool = True
) -> NDArray[np.float64]:
    """``F(u) / max F(u)`` for each direction, by way of logs: real vectors overflow ``exp``."""
    axes = spectrum(moments.second_moment()).axes
    summarise = functools.partial(_log_partition, axes, [1, -1] if both_signs else [1])
    add_logs: Any = np.logaddexp
    logs = reduce_blocks(summarise, add_logs, X, scale=0.25)
    return np.exp(logs - logs.max())


def _log_partition(axes: NDArray[np.float64], signs: list[int], block: Block) -> NDArray[Any]:
    xp, block = namespace(block), as_float64(block)
    projections, logs = block @ like(axes, block).T, []
    for sign in signs:
        exponents = sign * projections
        peak = xp.max(exponents, axis=0)
        logs.append(peak + xp.log(xp.sum(xp.exp(exponents - peak), axis=0)))
    return to_numpy(xp.concat(logs))
