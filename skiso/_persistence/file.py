"""The container: a safetensors file with a version, a checksum and a JSON tree."""

import hashlib
import json
import os
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from skiso._core.atomic import replacing
from skiso._core.params import check_flag
from skiso._persistence.reader import Reader, RefusedError
from skiso._persistence.writer import Writer

FORMAT_VERSION = 3

_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Save a skiso estimator, or a pipeline of them and ordinary scikit-learn steps.

    The file holds arrays and JSON, never a pickle. An encoder is saved as its model's name
    and the commit that it was loaded from, without ``device``, ``cache_dir`` and
    ``trust_remote_code``, which are for whoever loads it to choose. The write is atomic.

    Parameters
    ----------
    estimator : estimator
        Fitted or not.
    path : str or path
        The usual suffix is ".skiso".

    Raises
    ------
    NotSavableError
        A TypeError, for what cannot be saved safely: a fitted :class:`UMAPReducer`, a
        function, or an encoder that was given a loaded model. The message says where it is.

    Examples
    --------
    >>> import skiso
    >>> skiso.save(skiso.AllButTheTop(0).fit([[1, 10], [3, 20]]), "centre.skiso")
    >>> skiso.load("centre.skiso").transform([[2, 16]])
    array([[0., 1.]], dtype=float32)
    """
    if not hasattr(estimator, "fit") or isinstance(estimator, type):
        raise TypeError(f"save takes an estimator and then a path, got {estimator!r:.60} first.")
    writer = Writer()
    tree = json.dumps(writer.node(estimator, type(estimator).__name__), allow_nan=False)
    arrays = {**writer.arrays, "tree": np.frombuffer(tree.encode(), dtype=np.uint8)}
    header = {
        "format": "skiso",
        "format_version": str(FORMAT_VERSION),
        "sha256": checksum(arrays),
        "scikit_learn": metadata.version("scikit-learn"),
    }
    with replacing(path) as partial:
        partial.write_bytes(safetensors.numpy.save(arrays, header))


def load(path: str | os.PathLike[str], *, trust_remote_code: bool = False) -> Any:
    """Open a file that :func:`save` wrote, in this or any earlier release.

    Nothing is unpickled, and nothing is imported by a name in the file. An encoder's model
    is loaded, and if need be downloaded, when it is first used.

    Parameters
    ----------
    path : str or path
        The file.
    trust_remote_code : bool, default=False
        Let the model that the file names run Python code that comes with it. A file cannot
        allow that by itself.

    Raises
    ------
    ValueError
        If the file is damaged, is of a newer format, or names an unknown type.
    """
    check_flag("trust_remote_code", trust_remote_code)
    path = Path(path).expanduser()
    path.open("rb").close()  # Python's own errors name the file.
    try:
        with safetensors.safe_open(path, "np") as file:
            header = file.metadata() or {}
            version = _format_of(header)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if checksum(arrays) != header["sha256"]:
            raise RefusedError("it is damaged: its checksum does not match its content.")
        reader = Reader(arrays, version, trust_remote_code)
        return reader.value(json.loads(arrays["tree"].tobytes()))
    except RefusedError as error:
        raise ValueError(f"Cannot load {path}: {error}") from None
    except (safetensors.SafetensorError, *_MALFORMED) as error:
        raise ValueError(
            f"Cannot load {path}: it is damaged, or skiso.save did not write it ({error})."
        ) from error


def checksum(arrays: dict[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes())
    return digest.hexdigest()


def _format_of(header: dict[str, str]) -> int:
    if header.get("format") != "skiso":
        raise RefusedError("it is a safetensors file, but not a skiso model.")
    if (version := int(header["format_version"])) > FORMAT_VERSION:
        raise RefusedError(
            f"it has format {version}, and this skiso reads up to {FORMAT_VERSION}. Upgrade skiso."
        )
    return version
