"""A container for token vectors in which one row is one text."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skiso._core.arrays import is_tensor, to_numpy, working_dtype

BATCH_VALUES = 2**24


class Tokens:
    """The token vectors of ``n`` texts: ``n`` arrays of shape ``(t_i, d)`` over one buffer.

    Its shape is ``(n,)``, so scikit-learn's splitters keep each text's tokens together.
    An integer index gives one text's array; a slice, mask or index array gives ``Tokens``.

    Where :class:`TextEncoder`'s would pass 256 MB, they are encoded when they are read.
    :class:`TokenPooler` and iteration then take a batch at a time; the attributes hold all.

    Parameters
    ----------
    arrays : iterable of array-like of shape (t_i, d)
        One array per text. A text may have no tokens.
    words : iterable of sequences of str, optional
        For each text, the word or sub-word that each vector stands for.

    Attributes
    ----------
    vectors : ndarray of shape (n_tokens, d)
        All token vectors, text after text.
    lengths : ndarray of shape (n,)
        The number of tokens in each text.
    words : ndarray of shape (n_tokens,) or None
        The string of each row of ``vectors``.

    Examples
    --------
    >>> from skiso import Tokens
    >>> tokens = Tokens([[[1, 2], [3, 4]], [[5, 6]]], words=[["good", "day"], ["hello"]])
    >>> tokens
    Tokens(2 texts, 3 tokens, width 2)
    >>> tokens[1]
    array([[5., 6.]], dtype=float32)
    >>> tokens[[1, 0]].words.tolist()
    ['hello', 'good', 'day']
    """

    vectors: NDArray[Any]
    lengths: NDArray[np.intp]
    words: NDArray[np.object_] | None

    def __init__(
        self, arrays: Iterable[ArrayLike], words: Iterable[Sequence[str]] | None = None
    ) -> None:
        texts = _check_arrays(arrays)
        lengths = np.array([len(text) for text in texts], dtype=np.intp)
        dtype = np.result_type(*{working_dtype(text.dtype) for text in texts})
        flat_words = None if words is None else _check_words(list(words), lengths)
        self._assign(np.concatenate(texts, dtype=dtype), lengths, flat_words)

    def _assign(
        self, vectors: NDArray[Any], lengths: NDArray[np.intp], words: NDArray[np.object_] | None
    ) -> Self:
        self.vectors, self.lengths, self.words = vectors, lengths, words
        self._offsets = np.concatenate([[0], np.cumsum(lengths)])
        return self

    @property
    def shape(self) -> tuple[int]:
        """``(n,)``: one row per text."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            # scikit-learn selects rows as X[rows, ...].
            if len(key) != 2 or key[1] is not Ellipsis:
                raise IndexError("Tokens has one axis, its texts. Index .vectors for the rest.")
            key = key[0]
        if not isinstance(key, slice) and np.ndim(key) == 0:
            return self._text(range(len(self))[operator.index(key)])
        return self._take(np.arange(len(self))[key])

    def _text(self, row: int) -> NDArray[Any]:
        return self.vectors[self._offsets[row] : self._offsets[row + 1]]

    def _take(self, texts: NDArray[np.intp]) -> "Tokens":
        starts, lengths = self._offsets[texts], self.lengths[texts]
        new_starts = np.cumsum(lengths) - lengths
        rows = np.repeat(starts - new_starts, lengths) + np.arange(lengths.sum())
        words = None if self.words is None else self.words[rows]
        return from_buffer(self.vectors[rows], lengths, words)

    # What can be asked without holding all vectors, where they are encoded on demand.

    @property
    def _width(self) -> int:
        return int(self.vectors.shape[1])

    @property
    def _max_lengths(self) -> NDArray[np.intp]:
        return self.lengths

    def _batches(self) -> Iterator[tuple[NDArray[np.intp], "Tokens"]]:
        """Consecutive rows and their texts, some thousands of tokens at a time."""
        return ((rows, self[rows]) for rows in batch_rows(self.lengths, self._width))

    def _check_finite(self) -> None:
        # Any NaN or infinity reaches one of the extremes, and neither allocates.
        if self.vectors.size and not np.isfinite([self.vectors.min(), self.vectors.max()]).all():
            row = next(row for row, text in enumerate(self) if not np.isfinite(text).all())
            raise ValueError(f"The token vectors in row {row} contain NaN or infinity.")

    def __repr__(self) -> str:
        n_tokens, width = self.vectors.shape
        return f"Tokens({len(self)} texts, {n_tokens} tokens, width {width})"


def from_buffer(
    vectors: NDArray[Any], lengths: NDArray[np.intp], words: NDArray[np.object_] | None = None
) -> Tokens:
    """Wrap arrays that are known to agree, without a copy."""
    return Tokens.__new__(Tokens)._assign(vectors, lengths, words)


def batch_rows(lengths: NDArray[np.intp], width: int) -> list[NDArray[np.intp]]:
    batch_of_text = np.cumsum(lengths) * width // BATCH_VALUES
    return np.split(np.arange(len(lengths)), np.flatnonzero(np.diff(batch_of_text)) + 1)


def join_tokens(first: Tokens, second: Tokens) -> Tokens:
    """The texts of ``first``, then those of ``second``."""
    words = None
    if first.words is not None and second.words is not None:
        words = np.concatenate([first.words, second.words])
    vectors = np.concatenate([first.vectors, second.vectors])
    return from_buffer(vectors, np.concatenate([first.lengths, second.lengths]), words)


def check_tokens(X: Any) -> Tokens:
    """Return ``X`` as non-empty, finite ``Tokens``."""
    tokens = X if isinstance(X, Tokens) else Tokens(X)
    if len(tokens) == 0:
        raise ValueError("X is empty; at least one text is required.")
    tokens._check_finite()
    return tokens


def _check_arrays(arrays: Iterable[ArrayLike]) -> list[NDArray[Any]]:
    texts = [to_numpy(text) if is_tensor(text) else np.asarray(text) for text in arrays]
    if not texts:
        raise ValueError("The list of token vectors is empty; at least one text is required.")
    for row, text in enumerate(texts):
        if text.ndim != 2 or text.dtype.kind not in "fiub":
            raise ValueError(
                f"Row {row} must be a text's token vectors, a numeric array of shape "
                f"(n_tokens, width), got {text.dtype} of shape {text.shape}. "
                "TextEncoder(model, output='tokens') makes token vectors from texts."
            )
        if text.shape[1] != texts[0].shape[1]:
            raise ValueError(
                f"The token vectors in row {row} have width {text.shape[1]}, "
                f"but those in row 0 have width {texts[0].shape[1]}."
            )
    return texts


def _check_words(words: list[Sequence[str]], lengths: NDArray[np.intp]) -> NDArray[np.object_]:
    if len(words) != len(lengths):
        raise ValueError(f"Got words for {len(words)} texts and vectors for {len(lengths)}.")
    for row, (text, length) in enumerate(zip(words, lengths, strict=True)):
        if isinstance(text, str) or len(text) != length:
            raise ValueError(
                f"Row {row} has {length} token vectors and needs a list of as many words, "
                f"got {text!r:.60}."
            )
    return np.array([word for text in words for word in text], dtype=object)
