"""Texts to sentence, token or word vectors."""

import functools
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags

from skiso._core.base import Saved
from skiso._core.names import numbered_names
from skiso._core.params import check_choice, check_flag, check_integer
from skiso._core.progress import progress_bar
from skiso._core.texts import check_texts
from skiso._core.tokens import Tokens
from skiso.exceptions import TruncationWarning
from skiso.text._cache import open_cache
from skiso.text._deferred import DeferredTokens
from skiso.text._forward import Encoded, Settings, count_tokens, encode_batches, has_token_vectors
from skiso.text._layers import check_layers, group_layers
from skiso.text._models import load_model
from skiso.text._shared import clone_sharing_model, text_input_tags

_HELD_VALUES = 2**26


class _SentenceOutput(TransformerMixin):
    """scikit-learn applies ``set_output`` to the methods of a ``TransformerMixin``..."""

    def transform(self, X: Any) -> Any:
        return self._encode(X)


class _AnyOutput:
    """...so the methods that can return ``Tokens``, which fit no frame, sit outside it."""

    def transform(self: Any, X: Any) -> Any:
        """Encode texts.

        Parameters
        ----------
        X : list, array, Series or one-column frame of n strings

        Returns
        -------
        float32 ndarray of shape (n, width), or Tokens if ``output`` is not "sentence"
        """
        return _SentenceOutput.transform(self, X) if self.output == "sentence" else self._encode(X)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Encode texts; there is nothing to fit."""
        return self.transform(X)


class TextEncoder(Saved, _AnyOutput, _SentenceOutput, BaseEstimator):
    """Encode texts with a sentence-transformers or Hugging Face model.

    With the defaults the result equals ``SentenceTransformer.encode``. The encoder learns
    nothing, so it needs no ``fit``. Each distinct text is encoded once and cached, clones
    share one loaded model, and a pickle holds the model's name, not its weights.

    Parameters
    ----------
    model : str, path or SentenceTransformer
        A hub name, a folder or a loaded model. A loaded model has no name to stand for
        it, so it is the one case in which a pickle contains the weights.
    output : {"sentence", "tokens", "words"}, default="sentence"
        A vector per text, or :class:`Tokens` with a vector per token or per word (the mean
        of its sub-tokens). Both kinds of ``Tokens`` keep their strings in ``words``.
    layers : int, "mean", list of those, or None, default=None
        The hidden layers to read: 0 is the embedding layer, -1 the last, and "mean" stands
        for all but the embedding layer. Setting it, or ``special_tokens``, replaces the
        model's own pooling and later modules with a plain mean over tokens.
    special_tokens : {"keep", "drop", "omit"} or None, default=None
        "keep" leaves tokens such as [CLS], and the prompt, in the output. With "drop" the
        model sees them and the output does not. "omit" never adds special tokens, and
        drops the prompt. None is "drop" for tokens and words, and "keep" for sentences.
    tokenizer_kwargs : dict, optional
        Passed on when the tokenizer is loaded, such as ``{"do_lower_case": True}``.
    revision : str, optional
        The branch, tag or commit of a hub model.
    combine_layers : {"mean", "concatenate"}, default="mean"
        Whether a list of layers is averaged, or set side by side in one wider vector.
    prompt : str, optional
        Put before every text, such as ``"query: "``. None uses the model's default prompt.
    prompt_name : str, optional
        The name of one of the model's own prompts, instead of ``prompt``.
    max_length : int, optional
        Longer texts are cut to this many tokens, with a warning that counts them. None is
        the model's own limit.
    batch_size : int, default=32
        Texts per forward pass.
    device : str, optional
        A torch device such as "cpu" or "cuda". None takes the best one available.
    dtype : {"float32", "bfloat16", "float16"} or None, default=None
        The precision that the model runs in; None is the one it was saved in. The output
        is always float32.
    memory_cache : bool, default=True
        Use this process's cache, which holds the most recently used 1 GiB of vectors.
    cache_dir : str or path, optional
        A folder for a cache on disk, which processes share and which outlives them.
    progress : bool, default=True
        Show a progress bar on standard error once encoding has taken a few seconds.

    See Also
    --------
    TokenPooler : Corrects token vectors, then pools them per text.

    Examples
    --------
    >>> from skiso import TextEncoder
    >>> model = "sentence-transformers/all-MiniLM-L6-v2"
    >>> TextEncoder(model).transform(["A cone of vectors.", "Hello"]).shape
    (2, 384)
    >>> TextEncoder(model, output="words").transform(["Anisotropy is everywhere"]).words.tolist()
    ['Anisotropy', 'is', 'everywhere']
    """

    def __init__(
        self,
        model: Any,
        *,
        output: str = "sentence",
        layers: int | str | Sequence[int | str] | None = None,
        special_tokens: str | None = None,
        tokenizer_kwargs: dict[str, Any] | None = None,
        revision: str | None = None,
        combine_layers: str = "mean",
        prompt: str | None = None,
        prompt_name: str | None = None,
        max_length: int | None = None,
        batch_size: int = 32,
        device: str | None = None,
        dtype: str | None = None,
        memory_cache: bool = True,
        cache_dir: str | os.PathLike[str] | None = None,
        progress: bool = True,
    ) -> None:
        self.model = model
        self.output = output
        self.layers = layers
        self.special_tokens = special_tokens
        self.tokenizer_kwargs = tokenizer_kwargs
        self.revision = revision
        self.combine_layers = combine_layers
        self.prompt = prompt
        self.prompt_name = prompt_name
        self.max_length = max_length
        self.batch_size = batch_size
        self.device = device
        self.dtype = dtype
        self.memory_cache = memory_cache
        self.cache_dir = cache_dir
        self.progress = progress

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Check the parameters, the texts and that the model loads. Nothing is learned."""
        self._check_params()
        if X is not None:
            check_texts(X)
        self._settings(self._load()[0])
        return self

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the dimensions of the vectors "textencoder0", "textencoder1" and so on."""
        encoded = self._encode([""])
        width = (encoded.vectors if isinstance(encoded, Tokens) else encoded).shape[1]
        return numbered_names(self, width)

    def _encode(self, X: Any) -> Any:
        self._check_params()
        texts = check_texts(X)
        model, fingerprint = self._load()
        settings = self._settings(model)
        if self.output != "sentence" and (
            deferred := self._defer(model, fingerprint, settings, texts)
        ):
            return deferred
        rows = self._rows(model, fingerprint, settings, texts, range(len(texts)))
        _warn_of_truncation([row.truncated for row in rows], settings.max_length)
        if self.output == "sentence":
            return np.concatenate([row.vectors for row in rows])
        return _as_tokens(rows)

    def _defer(
        self, model: Any, fingerprint: str, settings: Settings, texts: list[str]
    ) -> Tokens | None:
        """Tokens that are encoded when read, if they are too many to hold."""
        width = model.transformers_model.config.hidden_size * len(settings.layers)
        # No tokenizer makes more than about a token per byte, and this bound is far cheaper.
        n_bytes = sum(len((settings.prompt + text).encode()) + 3 for text in texts)
        if n_bytes * width <= _HELD_VALUES:
            return None
        counts = np.array(count_tokens(model, texts, settings))
        lengths = np.minimum(counts, settings.max_length or counts)
        if lengths.sum() * width <= _HELD_VALUES:
            return None
        _warn_of_truncation((counts > lengths).tolist(), settings.max_length, stacklevel=5)
        if settings.special_tokens == "drop":
            lengths -= model.tokenizer.num_special_tokens_to_add()
        encode = functools.partial(
            clone(self).set_params(progress=False)._encode_batch, fingerprint
        )
        return DeferredTokens(encode, np.array(texts, dtype=object), lengths, width, self.progress)

    def _encode_batch(self, expected: str, texts: list[str], numbers: NDArray[np.intp]) -> Tokens:
        model, fingerprint = self._load()
        if fingerprint != expected:
            raise ValueError("The model has changed since these Tokens were made. Transform again.")
        return _as_tokens(self._rows(model, fingerprint, self._settings(model), texts, numbers))

    def _rows(
        self, model: Any, fingerprint: str, settings: Settings, texts: list[str], numbers: Any
    ) -> list[Encoded]:
        """Each text's output, from the caches or the model. Errors name it by ``numbers``."""
        distinct = dict.fromkeys(texts)
        with open_cache(
            fingerprint, settings, in_memory=self.memory_cache, folder=self.cache_dir
        ) as cache:
            known = cache.get(distinct)
            missing = [text for text in distinct if text not in known]
            with progress_bar("Encoding", len(missing), "text", show=self.progress) as bar:
                for batch in encode_batches(model, missing, settings, self.batch_size):
                    _check_finite(batch, texts, numbers)
                    cache.put(batch)
                    known.update(batch)
                    bar.update(len(batch))
        return [known[text] for text in texts]

    def _check_params(self) -> None:
        check_choice("output", self.output, ["sentence", "tokens", "words"])
        check_layers(self.layers)
        check_choice("special_tokens", self.special_tokens, ["keep", "drop", "omit", None])
        check_choice("combine_layers", self.combine_layers, ["mean", "concatenate"])
        check_integer("max_length", self.max_length, minimum=1, optional=True)
        check_integer("batch_size", self.batch_size, minimum=1)
        check_choice("dtype", self.dtype, ["float32", "bfloat16", "float16", None])
        check_flag("memory_cache", self.memory_cache)
        check_flag("progress", self.progress)
        if not isinstance(self.tokenizer_kwargs, Mapping | None):
            raise ValueError(f"tokenizer_kwargs must be a dict, got {self.tokenizer_kwargs!r}.")
        if not isinstance(self.prompt, str | None):
            raise ValueError(f"prompt must be a string or None, got {self.prompt!r}.")
        if self.prompt is not None and self.prompt_name is not None:
            raise ValueError("Give prompt or prompt_name, not both.")

    def _load(self) -> tuple[Any, str]:
        return load_model(
            self.model,
            revision=self.revision,
            tokenizer_kwargs=self.tokenizer_kwargs,
            device=self.device,
            dtype=self.dtype,
        )

    def _settings(self, model: Any) -> Settings:
        """Resolve the defaults against the model, so that equal outputs share a cache key."""
        prompt = self.prompt
        if prompt is None:
            check_choice("prompt_name", self.prompt_name, [*model.prompts, None])
            prompt = model.prompts.get(self.prompt_name or model.default_prompt_name) or ""
        max_length = self._max_length(model)
        if self.output == "sentence" and self.layers is None and self.special_tokens is None:
            return Settings(self.output, (), None, prompt, max_length)
        if not has_token_vectors(model):
            raise ValueError(
                "This model has no transformer layers to read, so it supports only "
                "output='sentence', without layers or special_tokens."
            )
        n_layers = model.transformers_model.config.num_hidden_layers
        layers = group_layers(self.layers, self.combine_layers, n_layers)
        special_tokens = self.special_tokens or ("keep" if self.output == "sentence" else "drop")
        return Settings(self.output, layers, special_tokens, prompt, max_length)

    def _max_length(self, model: Any) -> int | None:
        if self.max_length is None:
            return model.max_seq_length
        if not has_token_vectors(model):
            raise ValueError("This model does not truncate texts, so max_length must be None.")
        config = model.transformers_model.config
        # RoBERTa and its relatives reserve the positions up to their padding index.
        embeddings = getattr(model.transformers_model, "embeddings", None)
        reserved = getattr(embeddings, "padding_idx", -1) + 1
        longest = getattr(config, "max_position_embeddings", np.inf) - reserved
        shortest = model.tokenizer.num_special_tokens_to_add() + 1
        if not shortest <= self.max_length <= longest:
            raise ValueError(
                f"max_length must be from {shortest} to {longest} for this model, "
                f"got {self.max_length}."
            )
        return int(self.max_length)

    def __sklearn_clone__(self) -> Self:
        return clone_sharing_model(self)

    def __sklearn_tags__(self) -> Tags:
        tags = text_input_tags(super().__sklearn_tags__())
        tags.requires_fit = False
        return tags


def _as_tokens(rows: list[Encoded]) -> Tokens:
    return Tokens([row.vectors for row in rows], [row.words for row in rows])


def _check_finite(batch: dict[str, Encoded], texts: list[str], numbers: Any) -> None:
    for text, encoded in batch.items():
        if not np.isfinite(encoded.vectors).all():
            raise ValueError(
                f"The model returned NaN or infinity for row {numbers[texts.index(text)]}. "
                "If it runs in half precision, try dtype='float32'."
            )


def _warn_of_truncation(truncated: list[bool], max_length: int | None, stacklevel: int = 4) -> None:
    if any(truncated):
        message = (
            f"{sum(truncated)} of {len(truncated)} texts were truncated to {max_length} tokens "
            f"(the first is row {truncated.index(True)}). Split them or raise max_length."
        )
        warnings.warn(TruncationWarning(message, sum(truncated), max_length), stacklevel=stacklevel)
