"""Optional dependencies, imported on first use."""

import importlib
from types import ModuleType


def require(module: str, *, extra: str, needed_by: str) -> ModuleType:
    """Import ``module``, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"{needed_by} needs {error.name or module}, which is not installed. Install "
            f"skiso's '{extra}' extra: pip install '.[{extra}]' in a skiso checkout."
        ) from error
