"""Sentence vectors and token vectors of the same texts, from one pass through the model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from skiso._core.blocks import row_blocks
from skiso._core.tokens import Tokens, from_buffer
from skiso.text._encoder import TextEncoder
from skiso.text._forward import count_tokens, has_token_vectors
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
    model = encoder.fit()._load()[0]
    settings = encoder._settings(model)
    if not has_token_vectors(model):
        return encoder._encode(texts), {}
    lengths = np.minimum(count_tokens(model, texts, settings), settings.max_length or np.inf)
    if lengths.sum() > MAX_TOKENS:
        return encoder._encode(texts), {}

    last = clone(encoder).set_params(
        output="tokens", special_tokens=encoder.special_tokens or "keep"
    )
    if encoder.layers is not None:
        views = {"tokens": TokenView(last, last.transform(texts))}
    else:
        both = clone(last).set_params(layers=[-1, "mean"], combine_layers="concatenate")
        tokens = both.transform(texts)
        halves = (np.ascontiguousarray(half) for half in np.hsplit(tokens.vectors, 2))
        encoders = {"tokens": last, "layers": clone(last).set_params(layers="mean")}
        views = {
            name: TokenView(own, from_buffer(half, tokens.lengths, tokens.words))
            for (name, own), half in zip(encoders.items(), halves, strict=True)
        }

    tokens = views["tokens"].tokens
    if settings.special_tokens is not None:
        return TokenPooler().set_output(transform="default").fit_transform(tokens), views
    if pools_plain_tokens(model, settings.prompt):
        return _run_later_modules(model, tokens), views
    return encoder._encode(texts), views


def pools_plain_tokens(model: Any, prompt: str) -> bool:
    """Whether the model's sentence vector depends on nothing but those token vectors."""
    first, *later = model
    stock = {"Pooling", "Dense", "Normalize", "LayerNorm", "Dropout"}
    return (
        list(getattr(first, "modality_config", [])) == ["text"]
        and not first.processing_kwargs
        and bool(later)
        and all(type(module).__name__ in stock for module in later)
        and all(getattr(module, "include_prompt", True) or not prompt for module in later)
    )


def _run_later_modules(model: Any, tokens: Tokens) -> NDArray[Any]:
    import torch

    pooled = []
    for rows in row_blocks(len(tokens), tokens.lengths.max() * tokens.vectors.shape[1]):
        texts = [torch.from_numpy(text) for text in tokens[rows]]
        padded = torch.nn.utils.rnn.pad_sequence(texts, batch_first=True)
        mask = np.arange(padded.shape[1]) < tokens.lengths[rows, np.newaxis]
        features = {
            "token_embeddings": padded.to(model.device, model.dtype),
            "attention_mask": torch.from_numpy(mask).to(model.device, torch.int64),
        }
        with torch.inference_mode():
            for module in list(model.eval())[1:]:
                features = module(features)
        pooled.append(features["sentence_embedding"].float().cpu().numpy())
    return np.concatenate(pooled)[:, : model.truncate_dim]
