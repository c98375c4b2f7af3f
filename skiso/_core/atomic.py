"""Write a file or a folder so that an interruption leaves any earlier one whole."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str], *, folder: bool = False) -> Iterator[Path]:
    """Give a path to write to, and move what is written onto ``path`` if all goes well."""
    target = check_destination(path)
    if target.exists() and target.is_dir() != folder:
        raise FileExistsError(f"Cannot write {path}: it is a {'file' if folder else 'folder'}.")
    partial = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
        for file in [partial] if partial.is_file() else filter(Path.is_file, partial.rglob("*")):
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        if target.is_file():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        partial.unlink(missing_ok=True)


def check_destination(path: str | os.PathLike[str]) -> Path:
    """The real path of an output, which must be new, a plain file or an empty folder."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: the folder {target.parent} is read-only.")
    if target.exists() and not target.is_file() and (not target.is_dir() or any(target.iterdir())):
        what = "a folder with files in it" if target.is_dir() else "not a plain file"
        raise FileExistsError(f"Cannot write {path}: it is {what}. Choose another name.")
    return target
