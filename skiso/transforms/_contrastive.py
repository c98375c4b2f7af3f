"""Train a linear map per side by gradient descent on a softmax over documents."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skiso._core.links import Links
from skiso.transforms._judged import Judged

Maps = NDArray[np.float32]  # (2, width, n_components): for queries, and for documents.

_TEMPERATURE, _LEARNING_RATE = 0.07, 2e-3
_QUERIES, _RANDOM_DOCUMENTS = 512, 2048  # In a step.


def descend(
    data: Judged, links: Links, start: NDArray[Any], *, shared: bool, rng: np.random.RandomState
) -> Iterator[Maps]:
    """The maps at the start and after each step of Adam (Kingma and Ba 2015), without end.

    ``links`` of grade 0 name documents that a query must always be told from.
    """
    maps = np.stack([start, start]).astype(np.float32)
    targets = sparse.csr_array(
        (links.grade.astype(np.float32), links[:2]), (len(data.queries), len(data.documents))
    )
    judged = np.unique(links.query[links.grade > 0])
    mean, square = np.zeros((2, *maps.shape), dtype=np.float32)
    for step in itertools.count(1):
        yield maps
        rows = np.sort(judged[_draw(len(judged), _QUERIES, rng)])
        own = links.take(np.isin(links.query, rows))
        # One relevant document a query, so that a step's size does not grow with the judgements.
        own = own.take(np.lexsort((rng.random(len(own.query)), own.grade == 0, own.query)))
        chosen = own.document[(np.diff(own.query, prepend=-1) != 0) | (own.grade == 0)]
        columns = np.union1d(
            chosen, data.distinct[_draw(len(data.distinct), _RANDOM_DOCUMENTS, rng)]
        )
        wanted = targets[rows][:, columns].toarray()
        wanted /= wanted.sum(axis=1, keepdims=True)
        change = gradient(maps, data.queries[rows], data.documents[columns], wanted)
        if shared:
            change[:] = change.sum(axis=0)
        mean += 0.1 * (change - mean)
        square += 0.001 * (change**2 - square)
        spread = np.sqrt(square / (1 - 0.999**step)) + 1e-8
        maps = maps - _LEARNING_RATE / (1 - 0.9**step) * mean / spread


def gradient(maps: Maps, queries: NDArray[Any], documents: NDArray[Any], wanted: Any) -> Maps:
    """Of the cross-entropy between ``wanted`` and the softmax of each query's cosines."""
    a, b = queries @ maps[0], documents @ maps[1]
    a_length, b_length = (
        np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12) for x in (a, b)
    )
    a, b = a / a_length, b / b_length
    error = np.exp((a @ b.T - 1) / _TEMPERATURE)
    error /= error.sum(axis=1, keepdims=True)
    error -= wanted

    def back(X: Any, unit: Any, length: Any, pull: Any) -> Any:
        """A change along a row itself does not move its cosines."""
        return X.T @ ((pull - unit * np.vecdot(pull, unit)[:, np.newaxis]) / length)

    sides = back(queries, a, a_length, error @ b), back(documents, b, b_length, error.T @ a)
    return np.stack(sides) / _TEMPERATURE


def _draw(n_items: int, size: int, rng: np.random.RandomState) -> NDArray[np.intp]:
    if n_items > 20 * size:  # Repeats are rare, and a permutation would be slow.
        return np.unique(rng.randint(n_items, size=size))
    return rng.permutation(n_items)[:size]
