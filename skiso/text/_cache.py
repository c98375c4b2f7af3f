"""Remember encoded texts, in this process's memory and optionally on disk."""

import contextlib
import functools
import hashlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from skiso._core.extras import require
from skiso.text._disk import Disk
from skiso.text._forward import Encoded, Settings

MEMORY_BYTES = 2**30

# Part of every key: raise it when the stored layout or the meaning of a setting changes.
_LAYOUT = 2
_BYTES_PER_ENTRY = 400
_BYTES_PER_WORD = 64
_MEMORY_LOCK = threading.Lock()


class TextCache:
    """The stored outputs of one model under one set of settings."""

    def __init__(self, namespace: str, memory: Any, disk: Disk | None) -> None:
        self._namespace = namespace
        self._memory = memory
        self._disk = disk

    def get(self, texts: Iterable[str]) -> dict[str, Encoded]:
        """Return the entries that exist."""
        found = {}
        for text in texts:
            key = self._key(text)
            entry = self._recall(key)
            if entry is None and self._disk is not None and (entry := self._disk.get(key)):
                self._remember(key, entry)
            if entry is not None:
                found[text] = entry
        if self._disk is not None and self._disk.was_rebuilt:
            self.put(found)
        return found

    def put(self, entries: dict[str, Encoded]) -> None:
        keyed = {self._key(text): entry for text, entry in entries.items()}
        for key, entry in keyed.items():
            self._remember(key, entry)
        if self._disk is not None:
            self._disk.put(keyed)

    def _key(self, text: str) -> bytes:
        return hashlib.sha256((self._namespace + text).encode()).digest()

    def _recall(self, key: bytes) -> Encoded | None:
        if self._memory is None:
            return None
        with _MEMORY_LOCK:
            return self._memory.get(key)

    def _remember(self, key: bytes, entry: Encoded) -> None:
        if self._memory is not None and _size(entry) <= self._memory.maxsize:
            with _MEMORY_LOCK:
                self._memory[key] = entry


@contextlib.contextmanager
def open_cache(
    fingerprint: Callable[[], str],
    settings: Settings,
    *,
    in_memory: bool,
    folder: str | os.PathLike[str] | None,
) -> Iterator[TextCache]:
    import torch

    model = fingerprint() if in_memory or folder is not None else None
    devices = filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps", "xpu"))
    autocast = [(device, torch.get_autocast_dtype(device)) for device in devices]
    namespace = hashlib.sha256(repr((_LAYOUT, model, settings, autocast)).encode()).hexdigest()
    with contextlib.nullcontext() if folder is None else contextlib.closing(Disk(folder)) as disk:
        yield TextCache(namespace, shared_memory() if in_memory else None, disk)


@functools.cache
def shared_memory() -> Any:
    """The process's one cache. Clones of an encoder come and go, so none can own it."""
    cachetools = require("cachetools", extra="text", needed_by="TextEncoder")
    return cachetools.LRUCache(MEMORY_BYTES, getsizeof=_size)


def _size(entry: Encoded) -> int:
    n_bytes = entry.vectors.nbytes + entry.pooled.nbytes
    return n_bytes + _BYTES_PER_WORD * len(entry.words) + _BYTES_PER_ENTRY
