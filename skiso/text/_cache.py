"""Remember encoded texts, in this process's memory and optionally on disk."""

import contextlib
import functools
import hashlib
import json
import os
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from skiso._core.extras import require
from skiso.text._forward import Encoded, Settings

MEMORY_BYTES = 2**30
DISK_BYTES = 32 * 2**30

# Part of every key: raise it when the stored layout or the meaning of a setting changes.
_LAYOUT = 1
_BYTES_PER_ENTRY = 400
_BYTES_PER_WORD = 64
_MEMORY_LOCK = threading.Lock()


class TextCache:
    """The stored outputs of one model under one set of settings."""

    def __init__(self, namespace: str, memory: Any, disk: Any) -> None:
        self._namespace = namespace
        self._memory = memory
        self._disk = disk

    def get(self, texts: Iterable[str]) -> dict[str, Encoded]:
        """Return the entries that exist."""
        found = {}
        for text in texts:
            key = self._key(text)
            entry = self._recall(key)
            if entry is None and self._disk is not None and (stored := self._disk.get(key)):
                entry = _from_bytes(stored)
                self._remember(key, entry)
            if entry is not None:
                found[text] = entry
        return found

    def put(self, entries: dict[str, Encoded]) -> None:
        """Store a batch. On disk it is one transaction, so a kill leaves all of it or none."""
        keyed = {self._key(text): entry for text, entry in entries.items()}
        for key, entry in keyed.items():
            self._remember(key, entry)
        if self._disk is not None:
            with self._disk.transact(retry=True):
                for key, entry in keyed.items():
                    self._disk.set(key, _to_bytes(entry))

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
    fingerprint: str, settings: Settings, *, in_memory: bool, folder: str | os.PathLike[str] | None
) -> Iterator[TextCache]:
    namespace = hashlib.sha256(repr((_LAYOUT, fingerprint, settings)).encode()).hexdigest()
    with contextlib.ExitStack() as stack:
        disk = None
        if folder is not None:
            diskcache = require("diskcache", extra="text", needed_by="cache_dir")
            # Values stay inside SQLite, where its transactions cover them, not in side files.
            disk = stack.enter_context(
                diskcache.Cache(os.fspath(folder), size_limit=DISK_BYTES, disk_min_file_size=2**29)
            )
        yield TextCache(namespace, shared_memory() if in_memory else None, disk)


@functools.cache
def shared_memory() -> Any:
    """The process's one cache. Clones of an encoder come and go, so none can own it."""
    cachetools = require("cachetools", extra="text", needed_by="TextEncoder")
    return cachetools.LRUCache(MEMORY_BYTES, getsizeof=_size)


def _size(entry: Encoded) -> int:
    return entry.vectors.nbytes + _BYTES_PER_WORD * len(entry.words) + _BYTES_PER_ENTRY


def _to_bytes(entry: Encoded) -> bytes:
    header = json.dumps([entry.vectors.shape, entry.words, entry.truncated])
    return header.encode() + b"\n" + entry.vectors.astype("<f4").tobytes()


def _from_bytes(stored: bytes) -> Encoded:
    header, _, data = stored.partition(b"\n")
    shape, words, truncated = json.loads(header)
    return Encoded(np.frombuffer(data, dtype="<f4").reshape(shape), tuple(words), truncated)
