"""How much each token counts in its text's mean."""

import functools
import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skiso._core.tokens import Tokens

WEIGHTINGS = ("uniform", "sif", "length", "sif+length")

_SIF_SMOOTHING = 0.01
_ONE_BYTE = re.compile(r"<0x[0-9A-F]{2}>")  # How SentencePiece spells what it has no token for.


class _ByteLevel(str):
    """A token of byte-level BPE, in which each character stands for one byte: "é" is "Ã©"."""

    __slots__ = ()


def marked(tokens: list[tuple[str, ...]], tokenizer: Any) -> list[tuple[str, ...]]:
    """Each text's tokens, as strings that tell their true length wherever they are taken."""
    backend = tokenizer.backend_tokenizer
    if "ByteLevel" not in repr((backend.pre_tokenizer, backend.decoder)):
        return tokens
    mark = functools.cache(_ByteLevel)
    return [tuple(map(mark, text)) for text in tokens]


def token_frequencies(tokens: Tokens) -> dict[str, float]:
    """Each distinct token's share of all tokens."""
    words = _words(tokens)
    return {word: count / len(words) for word, count in Counter(words).items()}


def token_weights(
    tokens: Tokens, weighting: str, frequencies: dict[str, float] | None, *, as_spelled: bool
) -> NDArray[np.float64]:
    """A positive weight per token. ``as_spelled`` is how poolers before format 3 count bytes."""
    if weighting == "uniform":
        return np.ones(len(tokens.vectors))
    codes, distinct = pd.factorize(_words(tokens))
    weights = np.ones(len(distinct))
    if frequencies is not None:
        shares = np.array([frequencies.get(word, 0) for word in distinct])
        weights *= _SIF_SMOOTHING / (_SIF_SMOOTHING + shares)
    if weighting.endswith("length"):
        weights *= np.sqrt([_length(word, as_spelled) for word in distinct])
    return weights[codes]


def _length(token: str, as_spelled: bool) -> int:
    # In bytes, so that a Chinese character counts for more than a Latin letter. The prefixes
    # are WordPiece's, SentencePiece's and byte-level BPE's marks of a place in a word.
    letters = token.removeprefix("##").lstrip("▁Ġ")
    if not as_spelled and _ONE_BYTE.fullmatch(token):
        return 1
    is_bytes = isinstance(token, _ByteLevel) and not as_spelled
    return max(len(letters if is_bytes else letters.encode()), 1)


def _words(tokens: Tokens) -> NDArray[np.object_]:
    if tokens.words is None:
        raise ValueError(
            "weighting needs the tokens' strings, and these vectors have none. Use "
            "TextEncoder(model, output='tokens'), or Tokens(arrays, words)."
        )
    return tokens.words
