"""Correct token vectors, then pool them into one vector per text."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skiso._core.base import Saved, all_or_nothing
from skiso._core.compose import apply, fit_copy, is_identity
from skiso._core.labels import Language, check_language, take
from skiso._core.names import numbered_names
from skiso._core.params import check_choice, check_integer
from skiso._core.tokens import Tokens, check_tokens, from_buffer
from skiso._core.vectors import check_vectors
from skiso.text._sampling import draw_texts
from skiso.text._weights import WEIGHTINGS, token_frequencies, token_weights


class TokenPooler(Saved, TransformerMixin, BaseEstimator):
    """Apply a transformer to every token vector, then pool the tokens of each text.

    Parameters
    ----------
    transformer : transformer, optional
        Fitted on the token vectors of all texts together. None only pools.
    pooling : {"mean", "max"}, default="mean"
        A text with no tokens comes out as the zero vector.
    weighting : {"uniform", "sif", "length", "sif+length"}, default="uniform"
        Each token's weight in the mean. "sif" (Arora et al. 2017) is ``0.01 / (0.01 + p)``
        for a token that makes up the share ``p`` of those seen in ``fit``. "length" is the
        square root of its length in UTF-8 bytes, which stands in for rarity in languages
        that ``fit`` never saw. "sif+length" is their product. All but "uniform" need
        :class:`Tokens` with ``words``.
    max_tokens : int, optional
        Bounds the memory of ``fit``: with more tokens than this, it uses whole texts drawn
        at random, with an equal share for each language. None fits on all.
    random_state : int, RandomState or None, default=None
        Draws those texts.

    Attributes
    ----------
    transformer_ : transformer or None
        The fitted clone.
    frequencies_ : dict or None
        Each token's share, if the weighting uses it.
    token_width_ : int
        The width of the token vectors seen in ``fit``.

    See Also
    --------
    TextEncoder : Gives the token vectors, with ``output="tokens"``.

    Examples
    --------
    >>> from skiso import AllButTheTop, TokenPooler
    >>> tokens = [[[1, 2], [3, 6]], [[5, 4]]]
    >>> TokenPooler(pooling="max").fit_transform(tokens)
    array([[3., 6.],
           [5., 4.]], dtype=float32)
    >>> TokenPooler(AllButTheTop(0)).fit_transform(tokens)
    array([[-1.,  0.],
           [ 2.,  0.]], dtype=float32)
    """

    __metadata_request__fit = {"language": True}
    __metadata_request__transform = {"language": True}
    _saved = ("transformer_", "frequencies_", "token_width_", "_n_features_out", "_as_spelled")
    _as_spelled = True  # Until fit says otherwise, so that older saved poolers keep their weights.

    def __init__(
        self,
        transformer: Any = None,
        *,
        pooling: str = "mean",
        weighting: str = "uniform",
        max_tokens: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.transformer = transformer
        self.pooling = pooling
        self.weighting = weighting
        self.max_tokens = max_tokens
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, language: Any = None) -> Self:
        """Fit the transformer on all token vectors.

        Parameters
        ----------
        X : Tokens, or list of n arrays of shape (t_i, width)
        y : ignored
        language : str or array-like of shape (n,), optional
            A text's label covers its tokens, for a transformer that takes ``language``.
        """
        check_choice("pooling", self.pooling, ["mean", "max"])
        check_choice("weighting", self.weighting, WEIGHTINGS)
        if self.pooling == "max" and self.weighting != "uniform":
            raise ValueError(f"weighting={self.weighting!r} needs pooling='mean', got 'max'.")
        check_integer("max_tokens", self.max_tokens, minimum=1, optional=True)
        self._as_spelled = False
        tokens = check_tokens(X)
        labels, rows = check_language(language, len(tokens)), np.arange(len(tokens))
        counts_words = self.weighting.startswith("sif")
        if is_identity(self.transformer) and not counts_words:
            self.transformer_ = self.frequencies_ = None
            self.token_width_ = self._n_features_out = tokens._width
            return self
        if self.max_tokens is not None and tokens._max_lengths.sum() > self.max_tokens:
            rows = draw_texts(tokens._max_lengths, labels, self.max_tokens, self.random_state)
            tokens, labels = tokens[rows], take(labels, rows)
        if len(tokens.vectors) == 0 and not is_identity(self.transformer):
            raise ValueError(f"All {len(tokens)} texts are empty, so there are no tokens to fit.")
        metadata = _per_token(tokens, rows, labels)
        frequencies = token_frequencies(tokens) if counts_words else None
        self.transformer_ = fit_copy(
            self.transformer, tokens.vectors, words=tokens.words, **metadata
        )
        self.frequencies_ = frequencies
        self.token_width_ = tokens.vectors.shape[1]
        first = {name: values[:1] for name, values in metadata.items()}
        self._n_features_out = apply(self.transformer_, tokens.vectors[:1], **first).shape[1]
        return self

    def transform(self, X: Any, language: Any = None) -> NDArray[Any]:
        """Return one vector per text. The arguments are those of ``fit``."""
        check_is_fitted(self)
        tokens = check_tokens(X)
        width = tokens._width
        if width != self.token_width_:
            raise ValueError(
                f"The token vectors have width {width}, but TokenPooler was fitted on "
                f"width {self.token_width_}."
            )
        labels = check_language(language, len(tokens))
        pooled = None
        # A batch at a time, so that neither the encoded nor the corrected tokens all exist.
        for rows, batch in tokens._batches():
            if pooled is None:
                pooled = np.zeros((len(tokens), self._n_features_out), dtype=batch.vectors.dtype)
            if (filled := batch.lengths > 0).any():
                rows, batch = (
                    rows[filled],
                    from_buffer(batch.vectors, batch.lengths[filled], batch.words),
                )
                pooled[rows] = self._pool(batch, rows, take(labels, rows))
        assert pooled is not None
        return pooled

    def fit_transform(self, X: Any, y: Any = None, language: Any = None) -> NDArray[Any]:
        """``fit``, then ``transform``, both with ``language``."""
        return self.fit(X, y, language).transform(X, language)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns "tokenpooler0", "tokenpooler1" and so on."""
        check_is_fitted(self)
        return numbered_names(self, self._n_features_out)

    def _pool(self, tokens: Tokens, rows: NDArray[np.intp], labels: Language) -> NDArray[Any]:
        corrected = apply(self.transformer_, tokens.vectors, **_per_token(tokens, rows, labels))
        vectors = check_vectors(corrected, name="The transformer's output")
        bounds = np.concatenate([[0], np.cumsum(tokens.lengths)])
        if self.pooling == "max":
            return np.maximum.reduceat(vectors, bounds[:-1])
        weights = token_weights(
            tokens, self.weighting, self.frequencies_, as_spelled=self._as_spelled
        )
        totals = np.repeat(np.add.reduceat(weights, bounds[:-1]), tokens.lengths)
        shares = (weights / totals).astype(tokens.vectors.dtype)
        return sparse.csr_array((shares, np.arange(len(vectors)), bounds)) @ vectors

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


def _per_token(tokens: Tokens, rows: NDArray[np.intp], labels: Language) -> dict[str, Any]:
    """The metadata on offer to the transformer: each token's text, and that text's language."""
    per_text = {"text_ids": rows} if labels is None else {"text_ids": rows, "language": labels}
    return {name: np.repeat(values, tokens.lengths) for name, values in per_text.items()}
