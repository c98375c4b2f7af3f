"""A digest of all that decides a model's output, to tell its cached vectors from another's."""

import functools
import uuid
import weakref
from collections.abc import Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from typing import Any

import joblib
import numpy as np
from sklearn.base import BaseEstimator

from skiso._core.arrays import is_tensor
from skiso._core.extras import require

# Public attributes that a model's use or its place on disk changes, and private ones that count.
_INCIDENTAL = {"training", "name_or_path", "vocab_file", "deprecation_warnings", "init_kwargs"}
_PRIVATE = {"_attn_implementation_internal", "_disable_adapters", "_active_adapter"}
_SCALARS = (str, bytes, int, float, type(None))

_OPAQUE: weakref.WeakKeyDictionary[Any, uuid.UUID] = weakref.WeakKeyDictionary()


def fingerprint(model: Any, *origin: object) -> str:
    """Covers each byte of the weights, each module's settings, the tokenizers and ``origin``."""
    from transformers import PreTrainedModel

    modules = dict(model.named_modules())
    with ThreadPoolExecutor(4) as pool:
        weights = pool.map(_described, _weights(model, modules))
        parts: list[object] = [origin, _versions(), list(modules)]
        for module in modules.values():
            parts.append(_settings(module))
            if isinstance(module, PreTrainedModel):
                parts.append(_settings(module.config))
            if module is not model and hasattr(type(module), "preprocess"):
                parts.append(_of_tokenizer(getattr(module, "tokenizer", None)))
                parts.append(_settings(getattr(module, "processor", None)))
        parts.extend(weights)
    # ONNX, OpenVINO and offloaded models do not show their weights, and share with no other.
    if model.backend != "torch" or any(weight.is_meta for weight in model.parameters()):
        parts.append(_OPAQUE.setdefault(model, uuid.uuid4()))
    return _hash(repr(parts).encode())


def _weights(model: Any, modules: dict[str, Any]) -> list[Any]:
    # A checkpoint without a pooler gets a random one at each load, which few models read.
    unread = tuple(
        f"{name}.model.pooler."
        for name, module in modules.items()
        if "pooler" not in str(vars(module).get("modality_config", "pooler"))
    )
    named = model.state_dict() | dict(model.named_buffers())
    return [value for name, value in named.items() if not name.startswith(unread)]


def _of_tokenizer(tokenizer: Any) -> object:
    if hasattr(tokenizer, "to_str"):  # A static model's.
        return _hash(tokenizer.to_str().encode())
    if (backend := getattr(tokenizer, "backend_tokenizer", None)) is not None:
        # Not its truncation and padding, which are those of the last call.
        stages = backend.normalizer, backend.pre_tokenizer, backend.model, backend.post_processor
        rules = [stage and _hash(stage.__getstate__()) for stage in stages]
        rules.append(_described(backend.get_added_tokens_decoder()))
    else:
        rules = [_described(tokenizer.get_vocab())] if hasattr(tokenizer, "get_vocab") else []
    return rules, _settings(tokenizer), getattr(tokenizer, "special_tokens_map", None)


def _settings(owner: Any) -> object:
    attributes = getattr(owner, "__dict__", {}).items()
    return _name(type(owner)), [
        (name, _described(value))
        for name, value in attributes
        if (name[0] != "_" or name in _PRIVATE) and name not in _INCIDENTAL
    ]


def _described(value: Any) -> object:
    """A value whose ``repr`` is the same in every process. Unknown objects count by their type."""
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if isinstance(value, Set):
        return sorted(repr(_described(item)) for item in value)
    if isinstance(value, Mapping):
        return sorted((str(key), repr(_described(item))) for key, item in value.items())
    if is_tensor(value):
        return _of_tensor(value)
    if isinstance(value, np.ndarray | np.generic | BaseEstimator):
        return joblib.hash(value)
    if type(value).__name__ in ("AddedToken", "dtype"):
        return repr(value)
    return _name(value if hasattr(value, "__qualname__") else type(value))


def _of_tensor(tensor: Any) -> object:
    import torch

    values = tensor.dequantize() if tensor.is_quantized else tensor.detach()
    if values.is_meta:
        return None
    as_bytes = values.cpu().contiguous().reshape(-1).view(torch.uint8)
    return str(tensor.dtype), tuple(tensor.shape), _hash(as_bytes.numpy().data)


def _name(definition: Any) -> str:
    return f"{getattr(definition, '__module__', '')}.{definition.__qualname__}"


def _hash(data: Any) -> str:
    return str(require("xxhash", extra="text", needed_by="TextEncoder").xxh3_128_hexdigest(data))


@functools.cache
def _versions() -> list[str]:
    return list(map(metadata.version, ("sentence-transformers", "transformers", "tokenizers")))
