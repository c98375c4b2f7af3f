"""A few bits per coordinate."""

import operator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin
from sklearn.preprocessing import Normalizer
from sklearn.utils.validation import check_is_fitted

from skiso._core.arrays import Block, to_numpy, working_dtype
from skiso._core.base import VectorTransformer, all_or_nothing
from skiso._core.blocks import IN_CACHE, map_blocks, reduce_blocks
from skiso._core.compose import Step, chain, embed, steps_of
from skiso._core.labels import Language, take
from skiso._core.links import Floats, Rows
from skiso._core.pairs import Samples, form_of
from skiso._core.params import is_integer
from skiso._core.vectors import check_input, in_memory

# Half the range, in standard deviations, that gives a normal variable the least squared error
# under evenly spaced levels (Max 1960).
_REACH = {2: 1.99, 4: 2.68}


class Quantizer(OneToOneFeatureMixin, VectorTransformer):
    """Store each coordinate in 1, 2, 4 or 8 bits.

    One bit is the sign, as in ``numpy.packbits(X > 0, axis=1)``, which sentence-transformers,
    faiss and pgvector share. More bits number equal bins of a range that is learned for each
    coordinate, with the first coordinate in a byte's low bits, as in faiss. Values outside the
    range take its first or last bin. A row's code never depends on the rows beside it.

    Put a :class:`Rotator` before it, and rank by the dot product of queries with decoded rows.

    Parameters
    ----------
    bits : {1, 2, 4, 8}, default=1
        For 8 the range is from the least to the greatest value in ``fit``. For 2 and 4 it is
        cut to 2 and 2.7 standard deviations from the mean.

    Attributes
    ----------
    bytes_per_vector_ : int
        All that is stored per row. A last byte that is not full is padded with zeros.
    low_, step_ : ndarray of shape (n_features,)
        The code ``c`` stands for ``low_ + (c + 0.5) * step_``. With one bit, decoded rows have
        the root mean square length of those in ``fit``.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Defined when ``X`` has string column names.

    Examples
    --------
    >>> from skiso import Quantizer
    >>> quantizer = Quantizer().fit([[0.5, -0.5, 0.5, 0.5]])
    >>> codes = quantizer.encode([[0.1, -0.7, -0.1, 0.7]])
    >>> f"{codes[0, 0]:08b}", quantizer.decode(codes)
    ('10010000', array([[ 0.5, -0.5, -0.5,  0.5]]))
    """

    _fitted_attribute = "step_"
    _saved = ("low_", "step_", "bytes_per_vector_")

    def __init__(self, bits: int = 1) -> None:
        self.bits = bits

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the ranges of vectors of shape (n_samples, n_features). ``y`` is ignored."""
        if not is_integer(self.bits) or self.bits not in (1, 2, 4, 8):
            raise ValueError(f"bits must be 1, 2, 4 or 8, got {self.bits!r}.")
        X = check_input(self, X, reset=True)
        low, high, sums, squares = reduce_blocks(_summarise, _merge, X, scale=4 * IN_CACHE)
        mean, square = sums / len(X), squares / len(X)
        if self.bits == 1:
            high = np.full(len(mean), 2 * np.sqrt(square.mean()))
            low = -high
        elif self.bits in _REACH:
            reach = _REACH[self.bits] * np.sqrt(np.maximum(square - mean**2, 0))
            low, high = np.maximum(low, mean - reach), np.minimum(high, mean + reach)
        self.low_ = low.astype(working_dtype(X.dtype))
        self.step_ = (np.maximum(high - low, 0) / 2**self.bits).astype(self.low_.dtype)
        self.bytes_per_vector_ = -(-X.shape[1] * int(self.bits) // 8)
        return self

    def encode(self, X: Any) -> NDArray[np.uint8]:
        """Return packed codes of shape (n_samples, bytes_per_vector_)."""
        X = self._check_transform_input(X)
        return np.concatenate(reduce_blocks(self._pack, operator.iadd, X, scale=4 * IN_CACHE))

    def decode(self, codes: Any) -> NDArray[Any]:
        """Return the vectors that packed codes stand for.

        Parameters
        ----------
        codes : uint8 array of shape (n, bytes per vector)
            What ``encode`` gave.
        """
        check_is_fitted(self)
        codes = check_codes(codes, self.bytes_per_vector_)
        return self._values(self._unpack(codes)[:, : self.n_features_in_])

    def transform(self, X: Any) -> Any:
        """Return ``decode(encode(X))``: the vectors as a store would know them."""
        X = self._check_transform_input(X)
        return map_blocks(self._rounded, in_memory(X), X.shape[1], scale=IN_CACHE)

    def _levels(self, block: NDArray[Any]) -> NDArray[np.uint8]:
        if self.bits == 1:
            return (block > 0).view(np.uint8)
        with np.errstate(over="ignore"):
            bins = (block - self.low_) / np.where(self.step_ > 0, self.step_, np.inf)
        return np.clip(bins, 0, 2**self.bits - 1).astype(np.uint8)

    def _values(self, levels: NDArray[np.uint8]) -> NDArray[Any]:
        return self.low_ + (levels + self.step_.dtype.type(0.5)) * self.step_

    def _rounded(self, block: NDArray[Any], out: Any = None) -> NDArray[Any]:
        return np.positive(self._values(self._levels(block)), out=out, dtype=block.dtype)

    def _pack(self, block: Block) -> list[NDArray[np.uint8]]:
        levels = self._levels(to_numpy(block))
        if self.bits == 1:
            return [np.packbits(levels, axis=1)]
        codes, per_byte = np.zeros((len(levels), self.bytes_per_vector_), np.uint8), 8 // self.bits
        for place in range(per_byte):
            own = levels[:, place::per_byte]
            codes[:, : own.shape[1]] |= own << place * int(self.bits)
        return [codes]

    def _unpack(self, codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Each coordinate's level, the padding's too."""
        if self.bits == 1:
            return np.unpackbits(codes, axis=1)
        shifts = np.arange(0, 8, self.bits, dtype=np.uint8)
        return (codes[:, :, np.newaxis] >> shifts).reshape(len(codes), -1) & (
            2 ** int(self.bits) - 1
        )


def _summarise(block: Block) -> Floats:
    X = to_numpy(block).astype(np.float64)
    return np.array([X.min(axis=0), X.max(axis=0), X.sum(axis=0), np.einsum("ij,ij->j", X, X)])


def _merge(a: Floats, b: Floats) -> Floats:
    return np.array([np.minimum(a[0], b[0]), np.maximum(a[1], b[1]), a[2] + b[2], a[3] + b[3]])


def check_codes(codes: Any, n_bytes: int) -> NDArray[np.uint8]:
    codes = np.asarray(codes)
    if codes.ndim != 2 or codes.shape[1] != n_bytes:
        raise ValueError(f"Codes must have shape (n, {n_bytes}), got {codes.shape}.")
    if codes.dtype != np.uint8 and (
        codes.dtype.kind not in "iu" or codes.dtype == np.int8 or (codes >> 8).any()
    ):
        raise ValueError(
            f"Codes must be bytes from 0 to 255, as encode gives them, got {codes.dtype}."
        )
    return codes.astype(np.uint8, copy=False)


def last_quantizer(transformer: Step) -> Quantizer | None:
    steps = steps_of(transformer, "document")
    return steps[-1] if steps and isinstance(steps[-1], Quantizer) else None


def before_quantizer(transformer: Step) -> Step:
    return (
        chain(steps_of(transformer, "document")[:-1])
        if last_quantizer(transformer)
        else transformer
    )


def codes_of(transformer: Step, samples: Samples, language: Language = None) -> NDArray[np.uint8]:
    """The bytes to store: a last ``Quantizer``'s codes, or else the output's own, in float32."""
    quantizer, steps = (
        last_quantizer(transformer),
        steps_of(before_quantizer(transformer), "document"),
    )
    if quantizer and quantizer.bits == 1 and steps and isinstance(steps[-1], Normalizer):
        steps.pop()  # It changes no sign.

    def of_block(block: Any, rows: Rows | slice) -> list[NDArray[np.uint8]]:
        vectors = embed(chain(steps), block, take(language, rows))
        return quantizer._pack(vectors) if quantizer else [vectors.astype("<f4").view(np.uint8)]

    if form_of(samples)[0] != "vectors":
        return of_block(samples, slice(None))[0]
    # All steps on one block before the next, so that no step's whole output is ever held.
    return np.concatenate(
        reduce_blocks(of_block, operator.iadd, samples, np.arange(len(samples)), scale=1 / 2)
    )
