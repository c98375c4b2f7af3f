"""Bits that are packed into bytes, as sentence-transformers' "binary" and "ubinary" are."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiso.exceptions import PackedBitsWarning


def unpack(X: NDArray[Any]) -> NDArray[np.int8]:
    """Each bit as 1 or -1, so that cosines rank as Hamming distances do."""
    codes = _as_bytes(X)
    if codes is None:
        raise ValueError("Packed bits are whole numbers from 0 to 255, or from -128 to 127.")
    signs = np.unpackbits(codes, axis=-1).view(np.int8)
    signs *= 2
    signs -= 1
    return signs


def warn_if_packed(X: NDArray[Any], name: str) -> None:
    """Quantized numbers crowd into part of their range. Packed bits fill it, and each is even."""
    if (
        X.dtype not in (np.uint8, np.int8)
        or (codes := _as_bytes(X[:1000])) is None
        or codes.size < 256
    ):
        return
    bits = np.unpackbits(codes.reshape(-1, 1), axis=1)
    shares = np.append(bits.mean(axis=0), np.mean(bits[:, 0] == bits[:, 1]))
    if np.abs(shares - 0.5).max() < 0.2:
        warnings.warn(
            f"{name} holds {X.dtype} values that look like packed bits, and they are being taken "
            "for numbers. If they are bits, read the file as packed, or use numpy.unpackbits.",
            PackedBitsWarning,
            stacklevel=2,
        )


def _as_bytes(X: NDArray[Any]) -> NDArray[np.uint8] | None:
    if X.dtype == np.uint8:
        return X
    shifted = X.astype(np.float32) + 128 * (X.dtype == np.int8 or X.min() < 0)
    codes = np.clip(shifted, 0, 255).astype(np.uint8)
    return codes if (codes == shifted).all() else None
