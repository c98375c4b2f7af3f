"""Turn an estimator into JSON nodes and named arrays."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skiso._core.base import Saved
from skiso._persistence.classes import (
    NAMES,
    OF_A_MACHINE,
    allows_remote_code,
    foreign_state,
    parameter_names,
)
from skiso.exceptions import NotSavableError
from skiso.text import IsotropicEncoder, TextEncoder
from skiso.text._models import downloaded_commit, is_name

_ROUTED_METHODS = ("fit", "partial_fit", "transform", "inverse_transform", "predict", "score")
_ADVICE = "Only data, skiso's estimators and the scikit-learn steps listed in the manual can be."


class Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self._objects: dict[int, tuple[int, Any]] = {}  # Kept alive, so that ids stay theirs.

    def node(self, value: Any, where: str) -> Any:
        """``where`` is the path to the value, for errors."""
        if isinstance(value, np.generic):
            is_number = value.dtype.kind in "fiub"
            return {"scalar": self._store(value)} if is_number else self.node(value.item(), where)
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, list | range):
            return [self.node(item, f"{where}[{index}]") for index, item in enumerate(value)]
        if isinstance(value, tuple):
            return {"tuple": self.node(list(value), where)}
        if isinstance(value, dict):
            items = value.items()
            return {
                "dict": [[self.node(k, where), self.node(v, f"{where}[{k!r}]")] for k, v in items]
            }
        if isinstance(value, np.ndarray | pd.Series):
            return self._array(np.asarray(value), where)
        if isinstance(value, pd.DataFrame) and value.columns.is_unique:
            return {"frame": self._frame(value, where)}
        if isinstance(value, np.random.RandomState):
            return {"random_state": self.node(value.get_state(), where)}
        if type(value) in NAMES:
            return self._object(value, where)
        advice = "Save its best_estimator_." if hasattr(value, "best_estimator_") else _ADVICE
        if where.startswith("AutoCorrector.") and "transformer_" not in where:
            advice = "The winner alone is its transformer_, which can be saved apart."
        raise NotSavableError(f"Cannot save {where}, of type {type(value).__name__}. {advice}")

    def _array(self, array: NDArray[Any], where: str) -> Any:
        if array.dtype.kind in "fiub":
            return {"array": self._store(array)}
        kind = "strings" if array.dtype.kind == "U" else "objects"
        return {kind: {"shape": array.shape, "items": self.node(array.ravel().tolist(), where)}}

    def _store(self, array: Any) -> str:
        name = str(len(self.arrays))
        self.arrays[name] = np.array(array, order="C", copy=None)
        return name

    def _frame(self, frame: pd.DataFrame, where: str) -> Any:
        cells = frame.astype(object).where(frame.notna(), None)
        return {
            "index": self.node([frame.index.name, frame.index.tolist()], where),
            "columns": [
                self.node([name, str(dtype), own.tolist()], where)
                for (name, own), dtype in zip(cells.items(), frame.dtypes, strict=True)
            ],
        }

    def _object(self, value: Any, where: str) -> Any:
        if id(value) in self._objects:
            return {"same_as": self._objects[id(value)][0]}
        try:
            state = value._state() if isinstance(value, Saved) else foreign_state(value)
        except NotSavableError as error:
            raise NotSavableError(f"Cannot save {where}: {error}") from None
        parameters = {k: vars(value)[k] for k in parameter_names(type(value)) if k in vars(value)}
        parameters |= {name: None for name in OF_A_MACHINE if name in parameters}
        if isinstance(value, TextEncoder | IsotropicEncoder):
            parameters |= _model_by_name(value, where)
        requests = vars(value).get("_metadata_request")
        state = {k: v for k, v in state.items() if k not in (*parameters, "_metadata_request")}
        node = {
            "type": NAMES[type(value)],
            "parameters": {k: self.node(v, f"{where}.{k}") for k, v in parameters.items()},
            "state": {k: self.node(v, f"{where}.{k}") for k, v in state.items()},
            "requests": {} if requests is None else _requests(value, requests),
        }
        self._objects[id(value)] = len(self._objects), value
        return {"object": node}


def _model_by_name(encoder: TextEncoder | IsotropicEncoder, where: str) -> dict[str, Any]:
    if not is_name(encoder.model):
        raise NotSavableError(
            f"Cannot save {where}: it was given a loaded model, which has no name to save. "
            "Give it a hub name, or a folder that the model was saved to."
        )
    if allows_remote_code(vars(encoder)):
        raise NotSavableError(
            f"Cannot save {where}: trust_remote_code in tokenizer_kwargs would let the file run "
            "code. Use the encoder's own trust_remote_code, which is left out of the file."
        )
    if Path(encoder.model).is_dir():
        return {"model": str(Path(encoder.model).resolve()), "trust_remote_code": False}
    # A branch moves on, and a correction fits only the weights that it was fitted on.
    name, inner = os.fspath(encoder.model), getattr(encoder, "pipeline_", [encoder])[0]
    used = (
        inner._commit() if isinstance(inner, TextEncoder) and inner.model == encoder.model else None
    )
    revision = used or downloaded_commit(name, encoder.revision) or encoder.revision
    return {"model": name, "revision": revision, "trust_remote_code": False}


def _requests(estimator: Any, asked: Any) -> dict[str, dict[str, Any]]:
    """The arguments that repeat the user's calls of ``set_fit_request`` and its relatives."""
    methods = (name for name in _ROUTED_METHODS if hasattr(estimator, f"set_{name}_request"))
    return {method: getattr(asked, method).requests for method in methods}
