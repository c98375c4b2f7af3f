"""faiss indexes that search a Quantizer's codes exactly as they are."""

from collections.abc import Callable
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from skiso.exceptions import NotExpressibleError
from skiso.transforms import Quantizer
from skiso.transforms._quantizer import check_codes


class CodeIndex(faiss.IndexPreTransform):
    """Its transforms are the queries'. Documents may need others, so ``add`` encodes them."""

    _encode: Callable[[Any], NDArray[np.uint8]]

    def __init__(self, inner: Any, encode: Callable[[Any], NDArray[np.uint8]]) -> None:
        super().__init__(inner)
        vars(self)["_encode"] = encode  # faiss refuses to set attributes that it does not know.

    def add(self, x: Any) -> None:
        add_codes(self, self._encode(x))


def add_codes(index: Any, codes: NDArray[np.uint8]) -> None:
    """An ``IndexPreTransform`` takes no codes itself, so they go to the index inside it."""
    if codes.dtype == np.float32:  # A winner that meets its budget without a Quantizer.
        codes = np.ascontiguousarray(codes).view(np.uint8)
    index.index.add_sa_codes(np.ascontiguousarray(check_codes(codes, index.sa_code_size())))
    index.ntotal = index.index.ntotal


def code_index(quantizer: Quantizer, *, hamming: bool) -> tuple[Any, NDArray[np.intp]]:
    """An empty index, and for each of its dimensions the coordinate to put there, or -1."""
    width, n_bytes, bits = quantizer.n_features_in_, quantizer.bytes_per_vector_, quantizer.bits
    order = np.arange(8 * n_bytes // bits)
    order[width:] = -1
    if hamming:
        if bits != 1:
            raise NotExpressibleError(
                f"faiss compares codes of one bit with each other, not of {bits}."
            )
        # It packs a query's signs from each byte's low bit up, and numpy.packbits from the top.
        return faiss.IndexLSH(len(order), len(order), False, False), order.reshape(-1, 8)[
            :, ::-1
        ].ravel()
    index: Any
    table: NDArray[Any]
    if bits >= 4:
        kind = {4: faiss.ScalarQuantizer.QT_4bit, 8: faiss.ScalarQuantizer.QT_8bit}[bits]
        index, order = (
            faiss.IndexScalarQuantizer(width, kind, faiss.METRIC_INNER_PRODUCT),
            order[:width],
        )
        table, target = np.append(quantizer.low_, quantizer.step_ * (2**bits - 1)), index.sq.trained
    else:
        # Its scalar quantizer has no such ranges below 4 bits. A product quantizer with a part
        # for each byte can hold what each of a byte's 256 values stands for.
        index = faiss.IndexPQ(len(order), n_bytes, 8, faiss.METRIC_INNER_PRODUCT)
        values = quantizer.decode(np.arange(256).repeat(n_bytes).reshape(256, n_bytes))
        values = np.pad(values, [(0, 0), (0, len(order) - width)])
        table, target = values.reshape(256, n_bytes, -1).swapaxes(0, 1), index.pq.centroids
    faiss.copy_array_to_vector(table.astype(np.float32).ravel(), target)
    index.is_trained = True
    return index, order
