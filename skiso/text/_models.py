"""Load each sentence-transformers model once, and tell models apart."""

import functools
import hashlib
import json
import os
import threading
from pathlib import Path
from typing import Any

from skiso._core.extras import require

MODELS_KEPT = 3

# Tokenizers keep their truncation settings as state, so one thread uses the models at a time.
MODEL_LOCK = threading.RLock()


def is_name(model: Any) -> bool:
    return isinstance(model, str | os.PathLike)


def load_model(
    model: Any,
    *,
    revision: str | None,
    tokenizer_kwargs: dict[str, Any] | None,
    device: str | None,
    dtype: str | None,
) -> tuple[Any, str]:
    """Return the ``SentenceTransformer`` for a name, folder or model, and its fingerprint."""
    library = require("sentence_transformers", extra="text", needed_by="TextEncoder")
    with MODEL_LOCK:
        if is_name(model):
            name = os.fspath(model)
            tokenizer_json = json.dumps(tokenizer_kwargs or {}, sort_keys=True)
            return _load(name, _folder_state(name), revision, tokenizer_json, device, dtype)
        if not isinstance(model, library.SentenceTransformer):
            raise TypeError(
                "model must be a hub name, a folder or a SentenceTransformer, "
                f"got {type(model).__name__}."
            )
        given = {
            "revision": revision,
            "tokenizer_kwargs": tokenizer_kwargs,
            "device": device,
            "dtype": dtype,
        }
        for setting, value in given.items():
            if value is not None:
                raise ValueError(
                    f"{setting} applies while a model is loaded, and this one already is. "
                    "Pass the model's name, or set it on the SentenceTransformer yourself."
                )
        # Its owner may train or edit it between two calls, so nothing about it is remembered.
        return model, _fingerprint(model)


@functools.lru_cache(maxsize=MODELS_KEPT)
def _load(
    name: str,
    folder_state: object,
    revision: str | None,
    tokenizer_json: str,
    device: str | None,
    dtype: str | None,
) -> tuple[Any, str]:
    from sentence_transformers import SentenceTransformer

    if not name.strip():
        raise ValueError("model is an empty string; give a hub name or a folder.")
    try:
        model = SentenceTransformer(
            name,
            revision=revision,
            device=device,
            processor_kwargs=json.loads(tokenizer_json),
            model_kwargs={"dtype": dtype} if dtype else None,
        )
    except (OSError, ValueError) as error:
        at_revision = f" at revision {revision!r}" if revision else ""
        reason = " ".join(str(error).split())
        raise OSError(
            f"Could not load the model {name!r}{at_revision}. It must be a local folder or "
            f"the name of a model on the Hugging Face Hub that you can reach. Cause: {reason}"
        ) from error
    return model, _digest(_fingerprint(model), tokenizer_json, folder_state)


def downloaded_commit(name: str, revision: str | None) -> str | None:
    """The commit that a hub model's revision stood for when it was last loaded here."""
    hub = require("huggingface_hub", extra="text", needed_by="Saving an encoder")
    # sentence-transformers looks for a bare name among its own models.
    for repository in name, f"sentence-transformers/{name}":
        for file in "modules.json", "config.json":
            found = hub.try_to_load_from_cache(repository, file, revision=revision)
            if isinstance(found, str):
                return Path(found).parent.name
    return None


def _folder_state(name: str) -> tuple[tuple[str, int, int], ...]:
    """Sizes and times of a folder's model files, so that one saved over them is loaded anew."""
    folder = Path(name)
    if not name or not folder.is_dir():
        return ()
    suffixes = {".json", ".safetensors", ".bin", ".txt", ".model"}
    files = sorted(f for f in [*folder.glob("*"), *folder.glob("*/*")] if f.suffix in suffixes)
    return tuple((str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files)


def _fingerprint(model: Any) -> str:
    """A digest of what decides a model's output: weights, modules and tokenizer."""
    import torch

    integers = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
    weights = hashlib.sha256()
    for name, tensor in model.state_dict().items():
        # The pooler is unused, and random at each load where a checkpoint has none.
        if isinstance(tensor, torch.Tensor) and ".pooler." not in name:
            # Row sums of the bit patterns are exact on any device and thread count, and
            # take a fraction of the time of hashing every weight.
            bits = tensor.view(integers[tensor.element_size()])
            weights.update(bits.sum(dim=-1, dtype=bits.dtype).cpu().numpy().tobytes())
    tokenizer = getattr(model, "tokenizer", None)
    backend = getattr(tokenizer, "backend_tokenizer", None)
    return _digest(
        weights.hexdigest(),
        repr(model),
        model.truncate_dim,
        [getattr(tokenizer, name, None) for name in ("name_or_path", "truncation_side")],
        backend and (backend.normalizer, backend.pre_tokenizer, backend.get_vocab_size()),
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
