"""Sentence vectors and token vectors of the same texts, from one pass through the model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from skiso._core.tokens import Tokens
from skiso._core.vectors import check_vectors
from skiso.text._encoder import TextEncoder, as_tokens, warn_of_truncation
from skiso.text._forward import encode_batches
from skiso.text._pooler import TokenPooler

MAX_TOKENS = 500_000


class TokenView(NamedTuple):
    encoder: TextEncoder  # Gives these tokens for new texts.
    tokens: Tokens


def encode_views(
    encoder: TextEncoder, texts: list[str]
) -> tuple[NDArray[Any], dict[str, TokenView]]:
    """A sentence encoder's vectors, and the tokens behind them.

    The views are "tokens" and, unless the encoder fixes its layers, "layers", their mean over
    all layers. There are none for a static model or for more than ``MAX_TOKENS`` tokens.
    """
    loaded, own = encoder.fit()._load(), encoder._settings()
    tower = own.tower(loaded.model)
    if not tower.has_tokens:
        return encoder._encode(texts), {}
    lengths, limit = tower.count(texts, own.prompt, **own.tokenizing)
    if np.minimum(lengths, limit or lengths).sum() > MAX_TOKENS:
        return encoder._encode(texts), {}

    special_tokens = encoder.special_tokens or "keep"
    encoders = {"tokens": clone(encoder).set_params(output="tokens", special_tokens=special_tokens)}
    if encoder.layers is None and _has_even_layers(encoders["tokens"]):
        encoders["layers"] = clone(encoders["tokens"]).set_params(layers="mean")
    each = [view._settings() for view in encoders.values()]
    settings = replace(each[0], layers=tuple(group for view in each for group in view.layers))
    rows = encoder._rows(loaded, settings, texts, range(len(texts)))
    warn_of_truncation(texts, [row.cut_to for row in rows])

    width = rows[0].vectors.shape[1] // len(encoders)
    views = {}
    for start, (name, view) in zip((0, width), encoders.items(), strict=False):
        part = [row._replace(vectors=row.vectors[:, start : start + width]) for row in rows]
        views[name] = TokenView(view, as_tokens(part, loaded.model, settings))
    if own.special_tokens is None:
        return check_vectors(
            np.stack([row.pooled for row in rows]), name="The model's output"
        ), views
    pooler = TokenPooler().set_output(transform="default")
    return pooler.fit_transform(views["tokens"].tokens), views


def _has_even_layers(encoder: TextEncoder) -> bool:
    """Whether the model shows its hidden layers, and they are as wide as its token vectors."""
    loaded, widths = encoder._load(), set()
    for layers in None, "mean":
        try:
            settings = clone(encoder).set_params(layers=layers)._settings()
            widths.add(next(encode_batches(loaded, ["a"], settings, 1))["a"].vectors.shape[1])
        except ValueError:
            return False
    return len(widths) == 1
