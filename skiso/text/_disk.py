"""Encoded texts on disk, in an SQLite file that processes share."""

import json
import os
import sqlite3
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from skiso._core.extras import require
from skiso.text._forward import Encoded

DISK_BYTES = 32 * 2**30

# diskcache keeps its settings in the file too, and trips over damaged ones in any way.
_SIGNS_OF_DAMAGE = (sqlite3.DatabaseError, ValueError, TypeError, LookupError, AttributeError)
# Not the file's fault, and not mended by losing it.
_OUTSIDE_CAUSES = ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "PERM", "NOMEM", "READONLY")


class Disk:
    """All that it holds can be made again, so a damaged file is started afresh."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._library = require("diskcache", extra="text", needed_by="cache_dir")
        self._folder = os.fspath(folder)
        self._store: Any = None
        self.was_rebuilt = False

    def get(self, key: bytes) -> Encoded | None:
        return self._mending(lambda store: _from_bytes(key, store.get(key)))

    def put(self, entries: dict[bytes, Encoded]) -> None:
        """Store a batch in one transaction, so that a kill leaves all of it or none."""

        def write(store: Any) -> None:
            with store.transact(retry=True):
                for key, entry in entries.items():
                    store.set(key, _to_bytes(key, entry))

        self._mending(write)

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
        self._store = None

    def _mending(self, action: Callable[[Any], Any]) -> Any:
        try:
            return action(self._open())
        except _SIGNS_OF_DAMAGE as error:
            if getattr(error, "sqlite_errorname", "")[7:].startswith(_OUTSIDE_CAUSES):
                raise OSError(f"Cannot use the cache in {self._folder}: {error}.") from error
            warnings.warn(
                f"The cache in {self._folder} was damaged ({error}), and is rebuilt: its texts "
                "are encoded again.",
                stacklevel=2,
            )
        self.close()
        self.was_rebuilt = True
        folder = Path(os.path.expandvars(self._folder)).expanduser()  # As diskcache reads it.
        for suffix in "", "-wal", "-shm":
            (folder / (self._library.core.DBNAME + suffix)).unlink(missing_ok=True)
        return action(self._open())

    def _open(self) -> Any:
        if self._store is None:
            # Values stay inside SQLite, where its transactions cover them, not in side files.
            options = {"size_limit": DISK_BYTES, "disk_min_file_size": 2**29}
            self._store = self._library.Cache(self._folder, **options)
        return self._store


def _to_bytes(key: bytes, entry: Encoded) -> bytes:
    header = json.dumps([entry.vectors.shape, entry.words, entry.cut_to])
    values = np.concatenate([entry.vectors.ravel(), entry.pooled], dtype="<f4")
    content = header.encode() + b"\n" + values.tobytes()
    return _checksum(key, content) + content


def _from_bytes(key: bytes, stored: bytes | None) -> Encoded | None:
    if stored is None:
        return None
    # SQLite checks its own structure, and not what it holds.
    if stored[:4] != _checksum(key, stored[4:]):
        raise ValueError("an entry does not match its checksum")
    header, _, data = stored[4:].partition(b"\n")
    shape, words, cut_to = json.loads(header)
    vectors, pooled = np.split(np.frombuffer(data, dtype="<f4"), [shape[0] * shape[1]])
    return Encoded(vectors.reshape(shape), tuple(words), pooled, cut_to)


def _checksum(key: bytes, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(key)).to_bytes(4)
