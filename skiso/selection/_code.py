"""Write an estimator as a line of Python."""

import inspect
import itertools
import os
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

import skiso


def as_code(estimator: Any) -> str:
    """Imports, then ``correction = ...``. What has no source form stands as a variable."""
    imports: set[str] = set()
    expression = _expression(estimator, imports, "value")
    ordered = sorted(imports, key=lambda line: (line.startswith("from"), line))
    return "; ".join([*ordered, f"correction = {expression}"])


def _expression(value: Any, imports: set[str], variable: str) -> str:
    if isinstance(value, Pipeline):
        imports.add("from sklearn.pipeline import make_pipeline")
        steps = (_expression(step, imports, variable) for _, step in value.steps)
        return f"make_pipeline({', '.join(steps)})"
    if isinstance(value, FrozenEstimator):
        return f"{_class_name(FrozenEstimator, imports)}(fitted_estimator)"
    if isinstance(value, BaseEstimator):
        defaults = inspect.signature(type(value)).parameters
        arguments = (
            f"{name}={_expression(own, imports, name)}"
            for name, own in value.get_params(deep=False).items()
            if name not in defaults or repr(own) != repr(defaults[name].default)
        )
        return f"{_class_name(type(value), imports)}({', '.join(arguments)})"
    if isinstance(value, list | tuple | range):
        items = ", ".join(_expression(item, imports, variable) for item in value)
        return f"({items}{',' * (len(value) == 1)})" if isinstance(value, tuple) else f"[{items}]"
    if isinstance(value, np.ndarray) and value.ndim == 2 and (value == np.eye(*value.shape)).all():
        imports.add("import numpy as np")
        return f"np.eye{value.shape}"
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if isinstance(value, np.generic):
        return repr(value.item())
    return repr(value) if isinstance(value, str | int | float | dict | None) else variable


def _class_name(cls: type, imports: set[str]) -> str:
    path = list(itertools.takewhile(lambda part: part[0] != "_", cls.__module__.split(".")))
    if getattr(skiso, cls.__name__, None) is cls:
        imports.add("import skiso")
        return f"skiso.{cls.__name__}"
    if path[:1] == ["skiso"]:
        path = [cls.__module__]
    if path:
        imports.add(f"from {'.'.join(path)} import {cls.__name__}")
    return cls.__name__
