"""Build an estimator from JSON nodes and named arrays."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context

from skiso._core.base import Saved
from skiso._persistence.classes import (
    CLASSES,
    OF_A_MACHINE,
    allows_remote_code,
    parameter_names,
    upgrade_foreign,
)


class RefusedError(Exception):
    """The file can be read, and says something that this release will not or cannot do."""


class Reader:
    def __init__(self, arrays: dict[str, NDArray[Any]], version: int, trusts: bool) -> None:
        self._arrays, self._version, self._trusts = arrays, version, trusts
        self._objects: list[Any] = []

    def value(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.value(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((kind, content),) = node.items()
        match kind:
            case "array":
                return self._arrays[content]
            case "scalar":
                return self._arrays[content][()]
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.value(content))
            case "dict":
                return dict(self.value(content))
            case "objects" | "strings":
                array = np.fromiter(self.value(content["items"]), object).reshape(content["shape"])
                return array.astype(str) if kind == "strings" else array
            case "frame":
                return self._frame(content)
            case "random_state":
                generator = np.random.RandomState()
                generator.set_state(self.value(content))
                return generator
            case "same_as":
                return self._objects[content]
            case "object":
                self._objects.append(built := self._object(content))
                return built
        raise RefusedError(f"it holds a value of the unknown kind {kind!r}.")

    def _frame(self, node: dict[str, Any]) -> pd.DataFrame:
        title, labels = self.value(node["index"])
        index = pd.Index(labels, name=title)
        columns = self.value(node["columns"])
        return pd.DataFrame({name: pd.Series(own, index, dtype) for name, dtype, own in columns})

    def _object(self, node: dict[str, Any]) -> Any:
        name = node["type"]
        if name not in CLASSES:
            raise RefusedError(
                f"it names the unknown type {name!r}. If a newer skiso wrote it, upgrade."
            )
        cls = CLASSES[name]
        known = parameter_names(cls)
        parameters = {key: self.value(own) for key, own in node["parameters"].items()}
        state = {key: self.value(own) for key, own in node["state"].items()}
        if (
            allows_remote_code(parameters)
            or parameters.get("trust_remote_code", False) is not False
            or any(parameters.get(key) is not None for key in OF_A_MACHINE)
            or any(key in known or callable(getattr(cls, key, None)) for key in state)
        ):
            raise RefusedError(f"its {name} has a setting that is never saved, and not safe.")
        if issubclass(cls, Saved):
            cls._upgrade(state, self._version)
            if unknown := sorted(
                (parameters.keys() - known) | (state.keys() - cls._saved_fields())
            ):
                raise RefusedError(f"its {name} has the unknown settings {unknown}. Upgrade skiso.")
        else:  # scikit-learn drops parameters over time; what a fitted step does lies in its state.
            upgrade_foreign(cls, state)
        parameters["trust_remote_code"] = self._trusts
        built = cls(**{key: parameters[key] for key in known if key in parameters})
        vars(built).update(state)
        with config_context(enable_metadata_routing=True):
            for method, requests in node["requests"].items():
                getattr(built, f"set_{method}_request")(**requests)
        return built
