"""How much vectors reveal about their words' frequencies."""

import functools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg
from sklearn.model_selection import GroupKFold

from skiso._core.arrays import Block, as_float64, like, namespace
from skiso._core.blocks import reduce_blocks
from skiso._core.extras import require
from skiso._core.moments import Moments, block_scale, merge_each, moments_by_label
from skiso._core.params import check_integer
from skiso._core.texts import check_words
from skiso._core.tokens import Tokens
from skiso._core.vectors import matrix_of

_RAREST = 1e-8  # Where wordfreq's largest lists end.
_SUB_WORD = re.compile(r"##\w|▁|Ġ")


def frequency_bias(
    X: Any, frequencies: Any, *, words: Any = None, cv: int = 5, random_state: int | None = 0
) -> float:
    """The cross-validated R² of predicting a word's log frequency from its vector.

    Near 1, frequency is laid out along a direction of the space; at 0 or below, a linear
    probe finds no trace of it. All occurrences of a word share a fold, so the probe, a
    ridge regression, cannot score by remembering words.

    Parameters
    ----------
    X : Tokens from ``TextEncoder(output="words")``, or array-like of shape (n, width)
    frequencies : str, mapping or array-like of shape (n,)
        A language code such as "en" looks the words up in wordfreq. Punctuation, which has
        no frequency there, is then left out, and unlisted words count as 1e-8. Or give
        your own positive counts or rates, as a mapping from word or one per vector.
    words : array-like of n strings, optional
        Each vector's word, by default ``X.words``. Without words, rows of equal frequency
        share a fold.
    cv : int, default=5
        The number of folds.
    random_state : int or None, default=0
        Shuffles the words into folds.

    Examples
    --------
    >>> import numpy as np
    >>> from skiso.metrics import frequency_bias
    >>> X = np.random.default_rng(0).normal(size=(1000, 10))
    >>> round(frequency_bias(X, 10 ** X[:, 0]), 2)
    1.0
    """
    check_integer("cv", cv, minimum=2)
    vectors = matrix_of(X)
    words = words_of(X, words, len(vectors))
    rows, target = log_frequencies(frequencies, words, len(vectors))
    keys = target if words is None else np.array([words[row].casefold() for row in rows], object)
    groups, distinct = pd.factorize(keys)
    if len(distinct) < cv:
        raise ValueError(f"cv={cv} needs as many distinct words, got {len(distinct)}.")
    if np.ptp(target) == 0:
        raise ValueError("frequency_bias is undefined: all words have the same frequency.")
    # The penalty of a prior that expects as much signal as noise, counting each word once.
    alpha = vectors.shape[1] * len(rows) / len(distinct)
    folds, targets = np.full(len(vectors), -1), np.zeros(len(vectors))
    targets[rows] = target
    splits = GroupKFold(cv, shuffle=True, random_state=random_state).split(rows, groups=groups)
    for fold, (_, test) in enumerate(splits):
        folds[rows[test]] = fold
    summarise, scale = functools.partial(_joint_moments, cv), block_scale(vectors.shape[1])
    moments = reduce_blocks(summarise, merge_each, vectors, folds, targets, scale=scale)
    error = sum(
        _squared_error(functools.reduce(Moments.merge, moments[:i] + moments[i + 1 :]), test, alpha)
        for i, test in enumerate(moments)
    )
    return float(1 - error / (len(target) * target.var()))


def _joint_moments(
    n_folds: int, block: Block, folds: NDArray[np.intp], targets: NDArray[np.float64]
) -> list[Moments]:
    """Each fold's moments of the vectors, with the target as a last column."""
    block = as_float64(block)
    joint = namespace(block).concat([block, like(targets[:, np.newaxis], block)], axis=1)
    return moments_by_label(joint, folds, n_folds)


def _squared_error(train: Moments, test: Moments, alpha: float) -> float:
    """The error on ``test`` of a ridge regression fitted on the standardized ``train``."""
    spread = np.sqrt(train.covariance().diagonal()[:-1])
    spread[spread == 0] = 1
    gram = train.scatter[:-1, :-1] / np.outer(spread, spread) + alpha * np.eye(len(spread))
    slopes = linalg.solve(gram, train.scatter[:-1, -1] / spread, assume_a="pos") / spread
    residual = np.append(slopes, -1)
    bias = residual @ (test.mean - train.mean)
    return residual @ test.scatter @ residual + test.weight * bias**2


def words_of(X: Any, words: Any, n_rows: int) -> list[str] | None:
    if words is None:
        return X.words.tolist() if isinstance(X, Tokens) and X.words is not None else None
    return check_words(words, n_rows)


def log_frequencies(
    frequencies: Any, words: list[str] | None, n_rows: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The rows that have a frequency, and its base-10 logarithm for each."""
    if isinstance(frequencies, pd.Series) and frequencies.index.inferred_type == "string":
        frequencies = frequencies.to_dict()
    if isinstance(frequencies, str | Mapping):
        if words is None:
            raise ValueError(
                "Looking up frequencies needs the words. Pass words=, or the output of "
                "TextEncoder(model, output='words')."
            )
        if isinstance(frequencies, str):
            return _from_wordfreq(words, frequencies)
        for row, word in enumerate(words):
            if word not in frequencies:
                raise ValueError(f"frequencies has no entry for {word!r}, the word in row {row}.")
        frequencies = [frequencies[word] for word in words]
    values = np.asarray(frequencies, dtype=np.float64)
    if values.shape != (n_rows,):
        raise ValueError(f"Got {n_rows} vectors and frequencies of shape {values.shape}.")
    invalid = np.flatnonzero(~(np.isfinite(values) & (values > 0)))
    if invalid.size:
        raise ValueError(
            f"Frequencies must be positive, got {values[invalid[0]]} in row {invalid[0]}."
        )
    return np.arange(n_rows), np.log10(values)


def _from_wordfreq(words: list[str], language: str) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    wordfreq = require("wordfreq", extra="text", needed_by="Looking up word frequencies")
    # For a language that it lacks, wordfreq would quietly take a related one.
    available = sorted(wordfreq.available_languages())
    if language not in available:
        raise ValueError(
            f"wordfreq has no list for {language!r}. Pass your own frequencies, or one of: "
            f"{', '.join(available)}."
        )
    if piece := next((word for word in words if _SUB_WORD.match(word)), None):
        raise ValueError(
            f"{piece!r} is a sub-word token. Use TextEncoder(model, output='words') for words."
        )
    rows = np.flatnonzero([any(map(str.isalnum, word)) for word in words])
    rates = [wordfreq.word_frequency(words[row], language, minimum=_RAREST) for row in rows]
    return rows, np.log10(rates)
