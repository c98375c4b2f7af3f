"""Load each sentence-transformers model once, and remember which commit a name stood for."""

import functools
import json
import os
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple

from skiso._core.extras import require
from skiso.exceptions import Option, OptionError
from skiso.text._fingerprint import fingerprint

MODELS_KEPT = 3

# Tokenizers keep their truncation settings as state, so one thread uses the models at a time.
MODEL_LOCK = threading.RLock()

# The commit that each hub name and revision stood for when this process first loaded it. It
# stays that one, so that a correction is never given the vectors of a branch that has moved on.
COMMITS: dict[tuple[str, str | None], str | None] = {}

_MODEL_FILES = {".json", ".safetensors", ".bin", ".txt", ".model", ".jinja", ".py"}


class Loaded(NamedTuple):
    model: Any
    fingerprint: Callable[[], str]
    batchable: set[Hashable]  # The settings under which padding was found to change nothing.


def is_name(model: Any) -> bool:
    return isinstance(model, str | os.PathLike)


def load_model(model: Any, *, trust_remote_code: bool, **options: Any) -> Loaded:
    """The ``SentenceTransformer`` for a name, folder or model. Options are TextEncoder's."""
    library = require("sentence_transformers", extra="text", needed_by="TextEncoder")
    if is_name(model):
        name = os.fspath(model)
        options["tokenizer_kwargs"] = json.dumps(options["tokenizer_kwargs"] or {}, sort_keys=True)
        with MODEL_LOCK:
            return _load(name, _folder_state(name), trust_remote_code, **options)
    if not isinstance(model, library.SentenceTransformer):
        raise TypeError(
            "model must be a hub name, a folder or a SentenceTransformer, "
            f"got {type(model).__name__}."
        )
    for setting, value in options.items():
        if value is not None:
            raise ValueError(
                f"{setting} applies while a model is loaded, and this one already is. "
                "Pass the model's name, or set it on the SentenceTransformer yourself."
            )
    # Its owner may train or edit it between two calls, so nothing about it is remembered.
    return Loaded(model, functools.partial(_read, model), set())


@functools.lru_cache(maxsize=MODELS_KEPT)
def _load(
    name: str,
    folder_state: object,
    trust_remote_code: bool,
    *,
    revision: str | None,
    tokenizer_kwargs: str,
    device: str | None,
    dtype: str | None,
) -> Loaded:
    from sentence_transformers import SentenceTransformer

    if not name.strip():
        raise ValueError("model is an empty string; give a hub name or a folder.")
    try:
        model = SentenceTransformer(
            name,
            revision=COMMITS.get((name, revision)) or revision,
            device=device,
            trust_remote_code=trust_remote_code,
            processor_kwargs=json.loads(tokenizer_kwargs),
            model_kwargs={"dtype": dtype} if dtype else None,
        )
    except (OSError, ValueError) as error:
        if "trust_remote_code" in str(error) and not trust_remote_code:
            problem = f"The model {name!r} runs code that is not sentence-transformers'. "
            advice = "If you trust it, allow that with "
            raise OptionError(problem, advice, Option("trust_remote_code", True), ".") from error
        at_revision = f" at revision {revision!r}" if revision else ""
        reason = " ".join(str(error).split())
        raise OSError(
            f"Could not load the model {name!r}{at_revision}. It must be a local folder or "
            f"the name of a model on the Hugging Face Hub that you can reach. Cause: {reason}"
        ) from error
    commit = None
    if not Path(name).is_dir():
        commit = COMMITS.setdefault((name, revision), downloaded_commit(name, revision))
    origin = commit, folder_state, tokenizer_kwargs
    return Loaded(model, functools.cache(functools.partial(_read, model, *origin)), set())


def _read(model: Any, *origin: object) -> str:
    with MODEL_LOCK:
        return fingerprint(model, *origin)


def downloaded_commit(name: str, revision: str | None) -> str | None:
    """The commit that a hub model's revision stands for among this machine's downloads."""
    hub = require("huggingface_hub", extra="text", needed_by="Saving an encoder")
    folder = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    # sentence-transformers looks for a bare name among its own models.
    for repository in [name] if "/" in name else [f"sentence-transformers/{name}", name]:
        for file in "modules.json", "config.json":
            try:
                found = hub.try_to_load_from_cache(repository, file, folder, revision)
            except hub.errors.HFValidationError:  # The path of a folder that is not here.
                return None
            if isinstance(found, str):
                return Path(found).parent.name
    return None


def _folder_state(name: str) -> tuple[tuple[str, int, int], ...]:
    """Sizes and times of a folder's model files, so that one saved over them is loaded anew."""
    folder = Path(name)
    if not name or not folder.is_dir():
        return ()
    found = (file for depth in range(4) for file in folder.resolve().glob("*/" * depth + "*.*"))
    files = sorted(file for file in found if file.suffix in _MODEL_FILES and file.exists())
    return tuple((str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files)
