"""Turn a user's choice of layers into groups of hidden-state indices."""

from typing import Any, TypeAlias

import numpy as np

from skiso._core.params import is_integer

Layers: TypeAlias = tuple[tuple[int, ...], ...]  # Averaged within a group; the groups are joined.

OWN = -1  # Among those indices, the token vectors that the model itself pools.


def check_layers(layers: Any) -> list[Any]:
    """Return the choice as a list of indices and ``"mean"`` entries."""
    if layers is None:
        return []
    entries = list(layers) if isinstance(layers, list | tuple | range | np.ndarray) else [layers]
    if not entries or not all(
        is_integer(entry) or (isinstance(entry, str) and entry == "mean") for entry in entries
    ):
        raise ValueError(
            f"layers must be an index, 'mean', a non-empty list of those or None, got {layers!r}."
        )
    return entries


def group_layers(layers: Any, combine: str, n_layers: int | None) -> Layers:
    """Groups of indices from 0 to ``n_layers``."""
    if layers is None:
        return ((OWN,),)
    if n_layers is None:
        raise ValueError("This model does not show its hidden layers, so layers must be None.")
    groups = []
    for entry in check_layers(layers):
        if entry == "mean":
            groups.append(tuple(range(1, n_layers + 1)))
        elif -n_layers - 1 <= entry <= n_layers:
            groups.append((int(entry) % (n_layers + 1),))
        else:
            raise ValueError(
                f"layers asks for layer {entry}, but the model has layers 0 (the embedding "
                f"layer) to {n_layers}."
            )
    if combine == "mean":
        return (tuple(layer for group in groups for layer in group),)
    return tuple(groups)
