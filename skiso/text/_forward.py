"""Run a model on texts and read the requested vectors from it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skiso.text._models import MODEL_LOCK

_TEXTS_PER_COUNT = 1024


@dataclass(frozen=True)
class Settings:
    """Everything besides the model and the text that changes the output."""

    output: str
    layers: tuple[tuple[int, ...], ...]  # Averaged within a group; the groups are joined.
    special_tokens: str | None  # None runs the model's own pooling and later modules.
    prompt: str
    max_length: int | None


class Encoded(NamedTuple):
    """One text's vectors: a single row for a sentence, else a row for each of ``words``."""

    vectors: NDArray[np.float32]
    words: tuple[str, ...]
    truncated: bool


def has_token_vectors(model: Any) -> bool:
    """Whether a transformer with a fast tokenizer runs underneath; static models have none."""
    tokenizer = getattr(model, "tokenizer", None)
    return model.transformers_model is not None and getattr(tokenizer, "is_fast", False)


def encode_batches(
    model: Any, texts: list[str], settings: Settings, batch_size: int
) -> Iterator[dict[str, Encoded]]:
    """Encode distinct texts a batch at a time, longest first so that little is padding."""
    if has_token_vectors(model):
        lengths, limit = count_tokens(model, texts, settings), settings.max_length
    else:
        lengths, limit = [len(text) for text in texts], None
    order = sorted(range(len(texts)), key=lengths.__getitem__, reverse=True)
    read = _own_pooling if settings.special_tokens is None else _hidden_states
    for start in range(0, len(order), batch_size):
        rows = order[start : start + batch_size]
        with MODEL_LOCK:
            outputs = read(model, [texts[row] for row in rows], settings)
        yield {
            texts[row]: Encoded(vectors, words, limit is not None and lengths[row] > limit)
            for row, (vectors, words) in zip(rows, outputs, strict=True)
        }


def count_tokens(model: Any, texts: list[str], settings: Settings) -> list[int]:
    lengths: list[int] = []
    for start in range(0, len(texts), _TEXTS_PER_COUNT):
        with MODEL_LOCK:
            encoded = model.tokenizer(
                [settings.prompt + text for text in texts[start : start + _TEXTS_PER_COUNT]],
                add_special_tokens=settings.special_tokens != "omit",
                verbose=False,
            )
        lengths.extend(map(len, encoded["input_ids"]))
    return lengths


_Output = tuple[NDArray[np.float32], tuple[str, ...]]


def _own_pooling(model: Any, texts: list[str], settings: Settings) -> list[_Output]:
    options = {}
    if settings.max_length != model.max_seq_length and has_token_vectors(model):
        options["processing_kwargs"] = {"text": {"max_length": settings.max_length}}
    vectors = model.encode(
        texts, prompt=settings.prompt, batch_size=len(texts), show_progress_bar=False, **options
    )
    return [(row[np.newaxis].astype(np.float32), ()) for row in vectors]


def _hidden_states(model: Any, texts: list[str], settings: Settings) -> list[_Output]:
    texts = [settings.prompt + text for text in texts]
    batch = model.tokenizer(
        texts,
        add_special_tokens=settings.special_tokens != "omit",
        padding=True,
        truncation=True,
        max_length=settings.max_length,
        return_tensors="pt",
    )
    states = _run_layers(model, batch, settings.layers)
    return [
        _select(vectors, encoding, text, settings)
        for vectors, encoding, text in zip(states, batch.encodings, texts, strict=True)
    ]


def _run_layers(model: Any, batch: Any, layers: tuple[tuple[int, ...], ...]) -> NDArray[Any]:
    import torch

    transformer = model.transformers_model
    n_texts, n_tokens = batch["input_ids"].shape
    if n_tokens == 0:
        width = transformer.config.hidden_size * len(layers)
        return np.empty((n_texts, 0, width), dtype=np.float32)
    transformer.eval()
    with torch.inference_mode():
        inputs = {name: tensor.to(transformer.device) for name, tensor in batch.items()}
        hidden = transformer(**inputs, output_hidden_states=True).hidden_states
        groups = [sum(hidden[layer].float() for layer in group) / len(group) for group in layers]
        return torch.cat(groups, dim=-1).cpu().numpy()


def _select(vectors: NDArray[Any], encoding: Any, text: str, settings: Settings) -> _Output:
    """Keep the tokens that count, and average them per sentence or word if asked."""
    keep = np.array(encoding.attention_mask, dtype=bool)
    if settings.special_tokens != "keep":
        keep &= ~np.array(encoding.special_tokens_mask, dtype=bool)
        if settings.prompt:
            keep &= np.array([end > len(settings.prompt) for _, end in encoding.offsets])
    positions = np.flatnonzero(keep).tolist()
    if settings.output == "sentence":
        return vectors[positions].sum(axis=0, keepdims=True) / max(len(positions), 1), ()
    pieces = encoding.tokens
    if settings.output == "tokens":
        return vectors[positions], tuple(pieces[position] for position in positions)

    word_ids, offsets = encoding.word_ids, encoding.offsets
    means: list[NDArray[Any]] = []
    words: list[str] = []
    for word_id, group in itertools.groupby(positions, key=word_ids.__getitem__):
        span = list(group)
        if word_id is None:  # Special tokens, each a word of its own.
            means.extend(vectors[span])
            words.extend(pieces[position] for position in span)
        elif word := text[offsets[span[0]][0] : offsets[span[-1]][1]].strip():
            means.append(vectors[span].mean(axis=0))
            words.append(word)
    return np.array(means, dtype=np.float32).reshape(len(words), vectors.shape[1]), tuple(words)
