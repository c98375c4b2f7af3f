"""The documents' side of a CorpusAdapter."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from skiso._core.base import VectorTransformer
from skiso._core.blocks import map_blocks, row_blocks
from skiso._core.links import Links, Rows
from skiso._core.names import numbered_names
from skiso._core.vectors import in_memory, unit_rows
from skiso.transforms._affine import Affine
from skiso.transforms._judged import per_query

_NEAREST_QUERIES = 8
_MAX_BIAS = 0.5
_SAME_DOCUMENT = 0.9995  # A cosine that survives encoding a text again, or storing it in 16 bits.


def hubness(documents: NDArray[Any], queries: NDArray[Any], skipped: Any = None) -> NDArray[Any]:
    """Each document's mean cosine with its nearest queries, other than any that are ``skipped``."""
    k, parts = min(_NEAREST_QUERIES, len(queries)), [np.empty(0, documents.dtype)]
    for rows in row_blocks(len(documents), len(queries)):
        cosines = documents[rows] @ queries.T
        if skipped is not None:
            cosines[skipped[rows].nonzero()] = 0
        cosines.partition(-k, axis=1)
        parts.append(cosines[:, -k:].mean(axis=1))
    return np.concatenate(parts)


class Pull:
    """The direction of each judged document's queries. All vectors are of length 1."""

    def __init__(
        self, queries: NDArray[Any], documents: NDArray[Any], links: Links, rivals: Rows
    ) -> None:
        self.rows, row = np.unique(links.document, return_inverse=True)
        shape = (len(self.rows), len(queries))
        weights = sparse.csr_array((per_query(links).grade, (row, links.query)), shape)
        self.start = documents[self.rows]
        self.direction = unit_rows(weights @ queries, documents.dtype)
        self._rivals = queries[rivals], weights[:, rivals]
        self.hubness = hubness(self.start, *self._rivals)  # Its own queries make no hub of it.

    def moved(self, step: float) -> tuple[NDArray[Any], NDArray[Any]]:
        """The documents after a step, and how much nearer that takes them to others' queries."""
        if step == 0:
            return self.start, np.zeros_like(self.hubness)
        moved = unit_rows(self.start + step * self.direction)
        return moved, np.maximum(hubness(moved, *self._rivals) - self.hubness, 0)


class DocumentMap(VectorTransformer):
    """Moves the documents that it knows, and gives every document a bias in two more coordinates.

    The first holds the bias, which meets a constant in the queries. The second evens out the
    lengths, so that cosine, dot product and distance all rank by the cosine plus the bias.
    """

    _fitted_attribute = "queries_"
    _saved = ("queries_", "hub_weight_", "usual_", "known_", "moved_", "rise_")

    def learn(self, queries: NDArray[Any], documents: NDArray[Any], hub_weight: float) -> Self:
        self.n_features_in_, self.hub_weight_ = queries.shape[1], hub_weight
        self.queries_ = queries[: None if hub_weight else 0]
        self.usual_ = float(np.mean(hubness(documents[:: len(documents) // 500 + 1], queries)))
        self.known_, self.moved_, self.rise_ = documents[:0], documents[:0], documents[:0, 0]
        return self

    def move(self, pull: Pull, step: float) -> None:
        self.known_, (self.moved_, self.rise_) = pull.start, pull.moved(step)
        if self.hub_weight_:
            self.rise_ += self.hub_weight_ * (pull.hubness - hubness(pull.start, self.queries_))

    def for_queries(self) -> Affine:
        """What follows the queries' normalization."""
        width, dtype = self.n_features_in_, self.queries_.dtype
        return Affine(np.eye(width, width + 2, dtype=dtype), _MAX_BIAS * np.eye(width + 2)[width])

    def fit(self, X: Any, y: Any = None) -> Self:
        raise TypeError("A DocumentMap is made by CorpusAdapter.fit.")

    def transform(self, X: Any) -> NDArray[Any]:
        X = in_memory(self._check_transform_input(X))
        return map_blocks(self._correct, X, X.shape[1] + 2, scale=0.25)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return numbered_names(self, self.n_features_in_ + 2)

    def _correct(self, block: NDArray[Any], out: Any = None) -> NDArray[Any]:
        units, bias = unit_rows(block), np.zeros(len(block), block.dtype)
        if self.hub_weight_:
            bias -= self.hub_weight_ * (hubness(units, self.queries_) - self.usual_)
        for rows in row_blocks(len(units), len(self.known_)) if len(self.known_) else ():
            cosines = units[rows] @ self.known_.T
            found = np.flatnonzero(cosines.max(axis=1) >= _SAME_DOCUMENT)
            known = cosines[found].argmax(axis=1)
            units[rows.start + found] = self.moved_[known]
            bias[rows.start + found] -= self.rise_[known]
        share = np.clip(bias / _MAX_BIAS, -1, 1)
        rest = np.sqrt(np.maximum(2 - np.vecdot(units, units) - share**2, 0))
        return np.divide(np.column_stack([units, share, rest]), 2**0.5, out=out)
