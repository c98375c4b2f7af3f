"""Download pinned files into the data folder, once."""

import os
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TypeAlias

Folder: TypeAlias = str | os.PathLike[str] | None


def fetch_file(path: str, data_home: Folder) -> Path:
    """Return the verified local copy of a registered file, downloading it if needed.

    pooch checks the hash before it moves a download into place, and writes nothing when
    the file is already there, so a filled folder can be read-only and offline.
    """
    import pooch

    folder = Path(data_home or os.environ.get("SKISO_DATA") or pooch.os_cache("skiso"))
    cache = pooch.Pooch(folder.expanduser(), base_url="")
    with _registry().open(encoding="utf-8") as registry:
        cache.load_registry(registry)
    try:
        return Path(cache.fetch(path))
    except (OSError, ValueError) as error:
        raise OSError(
            f"{cache.abspath / path} is missing or damaged, and downloading it from "
            f"{cache.get_url(path)} failed. Check the connection, or point SKISO_DATA at a "
            f"folder that has the file. Cause: {error}"
        ) from error


def fetch_lines(path: str, data_home: Folder) -> list[str]:
    """The lines of a registered file. Only a line break ends a line, unlike in splitlines."""
    return fetch_file(path, data_home).read_text(encoding="utf-8").removesuffix("\n").split("\n")


def _registry() -> Traversable:
    return resources.files(__package__) / "data" / "registry.txt"
