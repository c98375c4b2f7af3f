"""How much each token counts in its text's mean."""

from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skiso._core.tokens import Tokens

WEIGHTINGS = ("uniform", "sif", "length", "sif+length")

_SIF_SMOOTHING = 0.01


def token_frequencies(tokens: Tokens) -> dict[str, float]:
    """Each distinct token's share of all tokens."""
    words = _words(tokens)
    return {word: count / len(words) for word, count in Counter(words).items()}


def token_weights(
    tokens: Tokens, weighting: str, frequencies: dict[str, float] | None
) -> NDArray[np.float64]:
    """A positive weight per token."""
    if weighting == "uniform":
        return np.ones(len(tokens.vectors))
    codes, distinct = pd.factorize(_words(tokens))
    weights = np.ones(len(distinct))
    if frequencies is not None:
        shares = np.array([frequencies.get(word, 0) for word in distinct])
        weights *= _SIF_SMOOTHING / (_SIF_SMOOTHING + shares)
    if weighting.endswith("length"):
        weights *= np.sqrt([_length(word) for word in distinct])
    return weights[codes]


def _length(token: str) -> int:
    # In bytes, so that a Chinese character counts for more than a Latin letter. The prefixes
    # are WordPiece's, SentencePiece's and byte-level BPE's marks of a place in a word.
    return max(len(token.removeprefix("##").lstrip("▁Ġ").encode()), 1)


def _words(tokens: Tokens) -> NDArray[np.object_]:
    if tokens.words is None:
        raise ValueError(
            "weighting needs the tokens' strings, and these vectors have none. Use "
            "TextEncoder(model, output='tokens'), or Tokens(arrays, words)."
        )
    return tokens.words
