"""The forms in which candidates read the samples, each computed once."""

from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from skiso._core.delegate import apply
from skiso._core.pairs import Samples, describe, is_texts
from skiso._core.texts import check_texts
from skiso._core.tokens import Tokens
from skiso._core.vectors import check_vectors
from skiso.evaluation._selection.table import Table
from skiso.text import TextEncoder, TokenPooler
from skiso.text._views import encode_views


class View(NamedTuple):
    samples: Samples
    steps: list[Any]  # Fitted, and turn new input into such samples.


def make_views(table: Table, encoder: Any, *, with_tokens: bool) -> dict[str, View]:
    """Always "vectors"; where the input allows, also "texts", "tokens" and "layers"."""
    samples = table.samples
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
        encoded = apply(_frozen(encoder), list(samples), table.language)
        return texts | _from_encoded(encoded, [_frozen(encoder)])
    encoder = clone(encoder)
    if encoder.output != "sentence" or not with_tokens:
        return texts | _from_encoded(encoder.transform(samples), [encoder])
    vectors, token_views = encode_views(encoder, check_texts(samples))
    tokens = {name: View(view.tokens, [view.encoder]) for name, view in token_views.items()}
    return texts | tokens | {"vectors": View(vectors, [encoder])}


def _from_encoded(encoded: Any, steps: list[Any]) -> dict[str, View]:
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
