"""Run a model on texts and read the requested vectors from it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skiso._core.compose import Side
from skiso.text._layers import OWN, Layers
from skiso.text._models import Loaded
from skiso.text._pieces import select
from skiso.text._tower import Tower, setting

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Settings:
    """Everything besides the model and the text that changes the output."""

    output: str
    layers: Layers
    special_tokens: str | None  # None runs the model's own pooling and later modules.
    prompt: str
    max_length: int | None  # None is the model's own limit.
    side: Side | None  # None also where the model does not tell them apart.
    template: tuple[int, ...] | None  # A chat template's tokens, which may hold today's date.

    def tower(self, model: Any) -> Tower:
        return Tower(model, self.side, templated=self.template is not None)

    @property
    def tokenizing(self) -> dict[str, Any]:
        omit = {"add_special_tokens": False} if self.special_tokens == "omit" else {}
        return {"max_length": self.max_length, **omit}


class Encoded(NamedTuple):
    """One text's vectors: a single row for a sentence, else a row for each of ``words``."""

    vectors: Vectors
    words: tuple[str, ...]
    pooled: Vectors  # With tokens that are all kept, the model's own sentence vector.
    cut_to: int  # The number of tokens that the text was truncated to, or 0.


_NOTHING = np.empty(0, dtype=np.float32)


def encode_batches(
    loaded: Loaded, texts: list[str], settings: Settings, batch_size: int
) -> Iterator[dict[str, Encoded]]:
    """Encode distinct texts a batch at a time, longest first so that little is padding."""
    if not texts:
        return
    tower = settings.tower(loaded.model)
    lengths, limit = tower.count(texts, settings.prompt, **settings.tokenizing)
    order = sorted(range(len(texts)), key=lengths.__getitem__, reverse=True)
    read = _own_pooling if settings.special_tokens is None else _from_tokens
    if len(texts) <= 2:  # Encoding them apart costs no more than the check.
        batch_size = 1
    if batch_size > 1 and settings not in loaded.batchable:
        if _padding_shows(read, tower, settings):
            batch_size = 1
        else:
            loaded.batchable.add(settings)
    for start in range(0, len(order), batch_size):
        rows = order[start : start + batch_size]
        options = settings.tokenizing
        if tower.reader is not None and lengths[rows[0]] == 0:  # No model takes empty input.
            options |= {"padding": "max_length", "max_length": 1}
        outputs = read(tower, [texts[row] for row in rows], settings, options)
        yield {
            texts[row]: Encoded(*output, limit if limit and lengths[row] > limit else 0)
            for row, output in zip(rows, outputs, strict=True)
        }


_Output = tuple[Vectors, tuple[str, ...], Vectors]


def _padding_shows(read: Any, tower: Tower, settings: Settings) -> bool:
    """Whether a text's vectors depend on its batch, as they do under ConvBERT's convolutions."""
    import torch

    texts = ["A text.", "A text that is a good deal longer than the other."]
    alone, padded = (read(tower, texts[:n], settings, settings.tokenizing)[0] for n in (1, 2))
    is_half = tower.model.dtype in (torch.float16, torch.bfloat16)
    rounding = 0.03 if is_half else 1e-4
    return any(
        np.linalg.norm(alone[part] - padded[part]) > rounding * np.linalg.norm(alone[part])
        for part in (0, 2)
    )


def _own_pooling(
    tower: Tower, texts: list[str], settings: Settings, options: dict[str, Any]
) -> list[_Output]:
    arguments = tower.task | {"batch_size": len(texts), "show_progress_bar": False}
    if processing := tower.options(**options):
        arguments["processing_kwargs"] = processing
    with tower.in_use():
        vectors = tower.model.encode(texts, prompt=settings.prompt, **arguments)
    return [(row[np.newaxis].astype(np.float32), (), _NOTHING) for row in vectors]


def _from_tokens(
    tower: Tower, texts: list[str], settings: Settings, options: dict[str, Any]
) -> list[_Output]:
    with tower.in_use(for_tokens=True):
        features = tower.preprocess(texts, settings.prompt, **options)
        ids, encodings = features["input_ids"].tolist(), features.encodings
        states, pooled = _run(tower, features, settings.layers)
        places: list[Any] = [None] * len(texts)
        if settings.special_tokens != "keep" or settings.output == "words":
            places = tower.rendered(texts, settings.prompt)
        keeps_all, outputs = settings.special_tokens == "keep", []
        for row, sentence in enumerate(pooled):
            tokens = states[row], ids[row], encodings[row], places[row]
            vectors, words = select(tower.tokenizer, *tokens, settings.output, keeps_all)
            is_whole = keeps_all and settings.output == "tokens"
            outputs.append((vectors, words, sentence.copy() if is_whole else _NOTHING))
        return outputs


def _run(tower: Tower, features: Any, layers: Layers) -> tuple[Vectors, Vectors]:
    """The groups of layers, side by side, and the model's own sentence vectors."""
    import torch
    from sentence_transformers.util import batch_to_device

    model, shape = tower.model.eval(), features["input_ids"].shape
    has_own = tower.reader.module_output_name == "token_embeddings"
    reads_layers = layers != ((OWN,),) or not has_own
    if reads_layers:
        features["output_hidden_states"] = True
    with torch.inference_mode(), _showing_layers(tower, reads_layers) as hidden:
        features = model(batch_to_device(features, model.device), **tower.task)
        hidden += features.get("all_layer_embeddings", ()) if reads_layers else ()
        if reads_layers and len(hidden) - 1 != tower.n_layers:
            raise _no_layers(tower)
        hidden.append(features["token_embeddings"] if has_own else hidden[-1])
        if any(hidden[layer].shape[:2] != shape for group in layers for layer in group):
            raise _no_layers(tower)
        groups = [sum(hidden[layer].float() for layer in group) / len(group) for group in layers]
        pooled = features.get("sentence_embedding", torch.empty(shape[0], 0))
        pooled = pooled[:, : model.truncate_dim].float()
        return torch.cat(groups, dim=-1).cpu().numpy(), pooled.cpu().numpy()


@contextlib.contextmanager
def _showing_layers(tower: Tower, wanted: bool) -> Iterator[list[Any]]:
    """Have the library pass the hidden layers on. It knows none of a decoder's: those go here."""
    of_decoder: list[Any] = []
    with contextlib.ExitStack() as stack:
        if wanted:
            stack.enter_context(setting(tower.reader.config, "output_hidden_states", True))
        if wanted and tower.decoder is not None:
            stack.enter_context(
                tower.decoder.register_forward_hook(
                    lambda _, __, output: of_decoder.extend(output.hidden_states or ())
                )
            )
        yield of_decoder


def _no_layers(tower: Tower) -> ValueError:
    return ValueError(
        f"{type(tower.reader.model).__name__} does not give one vector for each token in each "
        "layer, so it supports only output='sentence', without layers or special_tokens."
    )
