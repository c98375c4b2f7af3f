"""The forms in which candidates read the samples, each computed once."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from skiso._core.compose import Sides, Step, apply, check_same_width, embed
from skiso._core.labels import take
from skiso._core.links import Floats, Rows
from skiso._core.pairs import Samples, describe, is_texts, join_samples, paired_cosines
from skiso._core.texts import check_texts
from skiso._core.tokens import Tokens
from skiso._core.vectors import check_vectors, unit_rows
from skiso.selection._data import Data
from skiso.text import TextEncoder, TokenPooler
from skiso.text._views import encode_views
from skiso.transforms._quantizer import last_quantizer

Prompts: TypeAlias = tuple[str | None, str | None]  # For queries and for documents.


class View(NamedTuple):
    samples: Samples
    steps: Sides = Sides(None, None)  # Fitted, and turn new input into such samples.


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

    def similarities(self, rows: Rows) -> Floats:
        """The cosine of each pair; for codes, the dot product by which an index would rank."""
        first, second = np.split(self.of_rows(rows), 2)
        if last_quantizer(self.sides.document) is None:
            return paired_cosines(first, second)
        # Rounded, since equal Hamming distances must stay equal.
        return np.vecdot(first, second, dtype=np.float64).round(7)

    def indexed(self, transformer: Step, chosen: Rows) -> NDArray[Any]:
        """Vectors whose dot products rank. Decoded codes are searched as they are."""
        vectors = self.through(transformer, chosen)
        return unit_rows(vectors) if last_quantizer(transformer) is None else vectors

    def through(self, transformer: Step, chosen: Rows) -> NDArray[Any]:
        return embed(transformer, self._samples[chosen], take(self._data.language, chosen))


def make_views(
    data: Data, encoder: Any, prompts: Prompts | None, *, with_tokens: bool
) -> dict[str, View]:
    """Always "vectors"; where the input allows, also "texts", "tokens" and "layers".

    ``prompts`` is None unless the task tells queries from documents.
    """
    samples, has_prompts = data.samples, prompts not in (None, (None, None))
    if not is_texts(samples):
        if encoder is not None or has_prompts:
            given = "A prompt" if encoder is None else "encoder"
            raise ValueError(f"{given} is for texts, but X holds {describe(samples)}.")
        return _from_encoded(samples, None)
    if encoder is None:
        raise ValueError(
            "X holds texts, so compare needs encoder=: a model's name or a TextEncoder."
        )

    texts = {"texts": View(samples)}
    if not hasattr(encoder, "transform"):
        encoder = TextEncoder(encoder)
    if not isinstance(encoder, TextEncoder):
        if has_prompts:
            raise ValueError(f"Prompts need a model's name or a TextEncoder, got {encoder!r:.60}.")
        encoded = apply(_frozen(encoder), list(samples), data.language)
        return texts | _from_encoded(encoded, _frozen(encoder))
    sides = prompted(clone(encoder), prompts)
    if not sides.differ:
        return texts | _encode(sides.document, samples, with_tokens)
    queries = _encode(sides.query, samples[: data.n_rows], with_tokens)
    documents = _encode(sides.document, samples[data.n_rows :], with_tokens)
    return texts | {
        name: View(
            join_samples(queries[name].samples, documents[name].samples),
            Sides(queries[name].steps.query, documents[name].steps.document),
        )
        for name in queries.keys() & documents.keys()
    }


def prompted(encoder: TextEncoder, prompts: Prompts | None) -> Sides:
    """Encoders that do as ``encode_query`` and ``encode_document``, but for any prompt given."""
    if prompts is None:
        return Sides.of(encoder)
    made = []
    for side, prompt in zip(("query", "document"), prompts, strict=True):
        made.append(clone(encoder).set_params(side=side))
        if prompt is not None:
            made[-1].set_params(prompt=prompt, prompt_name=None)
    model = encoder.fit()._load().model
    query, document = (own.fit()._settings() for own in made)
    if query != document or any(map(model.prompts.get, ("query", "document"))):
        return Sides(*made)  # Two, even if equal, so that an export overrides the model's prompts.
    if document != encoder._settings():
        encoder = clone(encoder).set_params(prompt=document.prompt, prompt_name=None)
    return Sides.of(encoder)


def _encode(encoder: Any, texts: Samples, with_tokens: bool) -> dict[str, View]:
    if encoder.output != "sentence" or not with_tokens:
        return _from_encoded(encoder.transform(texts), encoder)
    vectors, token_views = encode_views(encoder, check_texts(texts))
    tokens = {name: View(own.tokens, Sides.of(own.encoder)) for name, own in token_views.items()}
    return tokens | {"vectors": View(vectors, Sides.of(encoder))}


def _from_encoded(encoded: Any, encoder: Step) -> dict[str, View]:
    steps = Sides(encoder, encoder)
    if not isinstance(encoded, Tokens):
        return {"vectors": View(encoded if encoder is None else check_vectors(encoded), steps)}
    pooler = TokenPooler().fit(encoded)
    pooled = View(apply(pooler, encoded), steps.then(Sides.of(pooler)))
    return {"tokens": View(encoded, steps), "vectors": pooled}


def _frozen(encoder: Any) -> FrozenEstimator:
    try:
        check_is_fitted(encoder)
    except NotFittedError:
        raise ValueError(
            f"encoder must be fitted already, since it runs once on all texts, and {encoder!r} "
            "is not. To fit it within each fold, pass it among the candidates."
        ) from None
    return encoder if isinstance(encoder, FrozenEstimator) else FrozenEstimator(encoder)
