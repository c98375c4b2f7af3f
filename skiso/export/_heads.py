"""The stock modules that give what an encoder gives, for a correction to follow."""

import contextlib
import copy
from typing import Any

import numpy as np

from skiso.text import TextEncoder
from skiso.text._forward import encode_batches
from skiso.text._sides import route_of, tells_sides_apart
from skiso.text._tower import Tower

# Of different lengths, so that a batch is padded.
PROBES = ["A short text, to see what comes out.", "¿Y ésta?"]


def stock_head(query: TextEncoder, document: TextEncoder, **options: Any) -> Any:
    """A new ``SentenceTransformer`` with the encoders' vectors, or the mean of their tokens.

    It is tried against them. None if it differs: stock modules cannot express every encoder.
    """
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Router

    source, settings = document._load().model, document._settings()
    # Stock modules run in the model's precision, and half is too coarse for a correction.
    if source.dtype is not None and source.dtype.itemsize < 4:
        return None
    is_own = settings.special_tokens is None
    if not is_own and (
        settings.special_tokens != "keep" or settings.output == "words" or tells_sides_apart(source)
    ):
        return None
    modules = list(copy.deepcopy(source))  # The loaded model is shared with other encoders.
    if not is_own:
        modules[1:] = [Pooling(modules[0].get_embedding_dimension())]
    head = SentenceTransformer(modules=modules, **options)
    if is_own:
        head.module_kwargs = source.module_kwargs and dict(source.module_kwargs)
    for module in head.modules():
        if isinstance(module, Router) and settings.side:
            module.default_route = route_of(module, settings.side)
    longest, batch_size = 0, 1
    for side in None, "query", "document":
        with contextlib.suppress(ValueError):  # A Router need not have every route.
            tower = Tower(head, side)
            tower.settle(settings.max_length)
            batch_size += len(PROBES) * tower.pads_left
            longest = max(longest, getattr(tower.reader, f"{side}_length", None) or 0)
    if is_own and source.truncate_dim is not None:
        # The setting itself would cut the corrected vector, not the one to be corrected.
        width = head.encode(PROBES[0], show_progress_bar=False).size
        head.append(dense(np.eye(min(source.truncate_dim, width), width, dtype=np.float32)))
        head.to(source.device)

    probes = [*PROBES, "a word " * longest] if longest else PROBES
    pairs = [(head.encode, document)]
    if query is not document:
        pairs += [(head.encode_query, query), (head.encode_document, document)]
    return head if all(_agree(*pair, probes, batch_size) for pair in pairs) else None


def dense(weight: Any, bias: Any = None) -> Any:
    import torch
    from sentence_transformers.sentence_transformer.modules import Dense

    return Dense(
        *weight.T.shape,
        bias=bias is not None,
        activation_function=None,
        init_weight=torch.from_numpy(weight),
        init_bias=None if bias is None else torch.from_numpy(bias),
    )


def _agree(encode: Any, encoder: TextEncoder, probes: list[str], batch_size: int) -> bool:
    rows = {}
    for batch in encode_batches(encoder._load(), probes, encoder._settings(), 1):
        rows.update(batch)
    expected = np.stack([rows[text].vectors.mean(axis=0) for text in probes])
    found = encode(probes, batch_size=batch_size, show_progress_bar=False)
    tolerance = 1e-4 * np.abs(expected).max()
    return found.shape == expected.shape and bool(np.abs(found - expected).max() <= tolerance)
