"""The forms in which candidates read the samples, each computed once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from skiso._core.compose import Sides, Step, apply, check_same_width, embed
from skiso._core.labels import take
from skiso._core.links import Rows
from skiso._core.pairs import Samples, describe, is_texts
from skiso._core.texts import check_texts
from skiso._core.tokens import Tokens
from skiso._core.vectors import check_vectors
from skiso.selection._data import Data
from skiso.text import TextEncoder, TokenPooler
from skiso.text._views import encode_views


class View(NamedTuple):
    samples: Samples
    steps: list[BaseEstimator]  # Fitted, and turn new input into such samples.


class Embedder:
    """A view's samples, as a fitted candidate makes them."""

    def __init__(self, sides: Sides, samples: Samples, data: Data) -> None:
        self.sides, self._samples, self._data = sides, samples, data
        self._known: dict[bytes, NDArray[Any]] = {}

    def of_rows(self, rows: Rows) -> NDArray[Any]:
        """The vectors of the rows' own samples and then of their documents, computed once."""
        if (key := rows.tobytes()) not in self._known:
            chosen = self._data.samples_of(rows)
            if self.sides.differ:
                queries = self.through(self.sides.query, rows)
                documents = self.through(self.sides.document, chosen[len(rows) :])
                check_same_width(queries, documents)
                self._known[key] = np.concatenate([queries, documents])
            else:
                self._known[key] = self.through(self.sides.document, chosen)
        return self._known[key]

    def through(self, transformer: Step, chosen: Rows) -> NDArray[Any]:
        return embed(transformer, self._samples[chosen], take(self._data.language, chosen))


def make_views(data: Data, encoder: Any, *, with_tokens: bool) -> dict[str, View]:
    """Always "vectors"; where the input allows, also "texts", "tokens" and "layers"."""
    samples = data.samples
    if not is_texts(samples):
        if encoder is not None:
            raise ValueError(f"encoder is for texts, but X holds {describe(samples)}.")
        return _from_encoded(samples, [])
    if encoder is None:
        raise ValueError(
            "X holds texts, so compare needs encoder=: a model's name or a TextEncoder."
        )

    texts = {"texts": View(samples, [])}
    if not hasattr(encoder, "transform"):
        encoder = TextEncoder(encoder)
    if not isinstance(encoder, TextEncoder):
        encoded = apply(_frozen(encoder), list(samples), data.language)
        return texts | _from_encoded(encoded, [_frozen(encoder)])
    encoder = clone(encoder)
    if encoder.output != "sentence" or not with_tokens:
        return texts | _from_encoded(encoder.transform(samples), [encoder])
    vectors, token_views = encode_views(encoder, check_texts(samples))
    tokens = {name: View(view.tokens, [view.encoder]) for name, view in token_views.items()}
    return texts | tokens | {"vectors": View(vectors, [encoder])}


def _from_encoded(encoded: Any, steps: list[BaseEstimator]) -> dict[str, View]:
    if not isinstance(encoded, Tokens):
        return {"vectors": View(check_vectors(encoded), steps)}
    pooler = TokenPooler().fit(encoded)
    return {
        "tokens": View(encoded, steps),
        "vectors": View(apply(pooler, encoded), [*steps, pooler]),
    }


def _frozen(encoder: Any) -> FrozenEstimator:
    try:
        check_is_fitted(encoder)
    except NotFittedError:
        raise ValueError(
            f"encoder must be fitted already, since it runs once on all texts, and {encoder!r} "
            "is not. To fit it within each fold, pass it among the candidates."
        ) from None
    return encoder if isinstance(encoder, FrozenEstimator) else FrozenEstimator(encoder)
