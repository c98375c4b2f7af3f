"""Texts to sentence, token or word vectors."""

import copy
import functools
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from skiso._core.base import Saved
from skiso._core.compose import Side
from skiso._core.names import numbered_names
from skiso._core.params import check_choice, check_flag, check_integer
from skiso._core.progress import progress_bar
from skiso._core.texts import check_texts
from skiso._core.tokens import Tokens
from skiso.exceptions import TruncationWarning
from skiso.text._cache import open_cache
from skiso.text._deferred import DeferredTokens
from skiso.text._forward import Encoded, Settings, encode_batches
from skiso.text._layers import check_layers, group_layers
from skiso.text._models import COMMITS, Loaded, is_name, load_model
from skiso.text._shared import clone_sharing_model, text_input_tags
from skiso.text._sides import own_prompt, tells_sides_apart
from skiso.text._tower import Tower
from skiso.text._weights import marked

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

    With the defaults the result equals ``SentenceTransformer.encode`` of each text alone. The
    encoder learns nothing, so it needs no ``fit``. Each distinct text is encoded once and
    cached, clones share one loaded model, and a pickle holds the model's name and commit, not
    its weights.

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
        model's own pooling and later modules with a plain mean over tokens. None reads the
        token vectors that the model itself pools, which are usually the last layer's.
    special_tokens : {"keep", "drop", "omit"} or None, default=None
        "keep" leaves tokens such as [CLS], the prompt and any chat template in the output.
        With "drop" the model sees them and the output does not. "omit" adds no special tokens
        and no template, and drops the prompt. None is "drop" for tokens and words, and "keep"
        for sentences.
    tokenizer_kwargs : dict, optional
        Passed on when the tokenizer is loaded, such as ``{"do_lower_case": True}``.
    revision : str, optional
        The branch, tag or commit of a hub model.
    combine_layers : {"mean", "concatenate"}, default="mean"
        Whether a list of layers is averaged, or set side by side in one wider vector.
    prompt : str, optional
        Put before every text, such as ``"query: "``. None uses the model's own.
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
    side : {"query", "document"} or None, default=None
        Encode as ``encode_query`` or ``encode_document`` does, with the model's prompt, route
        and length limit for that side. None is plain ``encode``.
    trust_remote_code : bool, default=False
        Let the model run Python code that comes with it. This is never saved.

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

    # A correction saved before format 3 was fitted on the last layer's tokens, whatever the model
    # pools, and without a chat template around them. It goes on getting those.
    _saved = ("_reads_bare_tokens",)
    _reads_bare_tokens = False
    _pin: tuple[tuple[str, str | None], str | None] | None = None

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
        side: Side | None = None,
        trust_remote_code: bool = False,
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
        self.side = side
        self.trust_remote_code = trust_remote_code

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Check the parameters, the texts and that the model loads. Nothing is learned."""
        self._check_params()
        if X is not None:
            check_texts(X)
        self._settings()
        return self

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the dimensions of the vectors "textencoder0", "textencoder1" and so on."""
        encoded = self._encode(["a"])
        width = (encoded.vectors if isinstance(encoded, Tokens) else encoded).shape[1]
        return numbered_names(self, width)

    def _encode(self, X: Any) -> Any:
        self._check_params()
        texts = check_texts(X)
        loaded, settings = self._load(), self._settings()
        if self.output != "sentence" and (deferred := self._defer(loaded, settings, texts)):
            return deferred
        rows = self._rows(loaded, settings, texts, range(len(texts)))
        warn_of_truncation(texts, [row.cut_to for row in rows])
        if self.output == "sentence":
            return np.concatenate([row.vectors for row in rows])
        return as_tokens(rows, loaded.model, settings)

    def _defer(self, loaded: Loaded, settings: Settings, texts: list[str]) -> Tokens | None:
        """Tokens that are encoded when read, if they are too many to hold."""
        tower = settings.tower(loaded.model)
        most = _HELD_VALUES / (tower.reader.get_embedding_dimension() * len(settings.layers))
        # No tokenizer makes more than about a token per byte, and this bound is far cheaper.
        n_added = len(settings.prompt.encode()) + len(settings.template or ()) + 3
        if sum(len(text.encode()) + n_added for text in texts) <= most:
            return None
        counts, limit = tower.count(texts, settings.prompt, **settings.tokenizing)
        lengths = np.minimum(counts, limit or counts)
        if lengths.sum() <= most:
            return None
        warn_of_truncation(texts, np.where(counts > lengths, lengths, 0).tolist(), stacklevel=5)
        if settings.special_tokens == "drop" and not tower.has_template:
            lengths -= tower.tokenizer.num_special_tokens_to_add()
        quiet = copy.copy(self).set_params(progress=False)
        encode = functools.partial(quiet._encode_batch, loaded.fingerprint(), settings)
        width = self._rows(loaded, settings, texts[:1], [0])[0].vectors.shape[1]
        return DeferredTokens(encode, np.array(texts, dtype=object), lengths, width, self.progress)

    def _encode_batch(
        self, expected: str, settings: Settings, texts: list[str], numbers: NDArray[np.intp]
    ) -> Tokens:
        loaded = self._load()
        if loaded.fingerprint() != expected:
            raise ValueError("The model has changed since these Tokens were made. Transform again.")
        rows = self._rows(loaded._replace(fingerprint=lambda: expected), settings, texts, numbers)
        return as_tokens(rows, loaded.model, settings)

    def _rows(
        self, loaded: Loaded, settings: Settings, texts: list[str], numbers: Any
    ) -> list[Encoded]:
        """Each text's output, from the caches or the model. Errors name it by ``numbers``."""
        distinct = dict.fromkeys(texts)
        with open_cache(
            loaded.fingerprint, settings, in_memory=self.memory_cache, folder=self.cache_dir
        ) as cache:
            known = cache.get(distinct)
            missing = [text for text in distinct if text not in known]
            with progress_bar("Encoding", len(missing), "text", show=self.progress) as bar:
                for batch in encode_batches(loaded, missing, settings, self.batch_size):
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
        check_choice("side", self.side, ["query", "document", None])
        check_flag("trust_remote_code", self.trust_remote_code)
        if not isinstance(self.tokenizer_kwargs, Mapping | None):
            raise ValueError(f"tokenizer_kwargs must be a dict, got {self.tokenizer_kwargs!r}.")
        if not isinstance(self.prompt, str | None):
            raise ValueError(f"prompt must be a string or None, got {self.prompt!r}.")
        if self.prompt is not None and self.prompt_name is not None:
            raise ValueError("Give prompt or prompt_name, not both.")

    def _load(self) -> Loaded:
        commit, usual = self._commit(), is_name(self.model) and COMMITS.get(self._name())
        return load_model(
            self.model,
            trust_remote_code=self.trust_remote_code,
            revision=commit if commit and commit != usual else self.revision,
            tokenizer_kwargs=self.tokenizer_kwargs,
            device=self.device,
            dtype=self.dtype,
        )

    def _name(self) -> tuple[str, str | None]:
        return os.fspath(self.model), self.revision

    def _commit(self) -> str | None:
        """The hub commit that this encoder's vectors came from, here or before it was pickled."""
        if not is_name(self.model):
            return None
        name, commit = self._pin or (None, None)
        return commit if name == self._name() else COMMITS.get(self._name())

    def _settings(self) -> Settings:
        """Resolve the defaults against the model, so that equal outputs share a cache key."""
        model = self._load().model
        prompt = self.prompt
        if prompt is None:
            check_choice("prompt_name", self.prompt_name, [*model.prompts, None])
            prompt = own_prompt(model, self.side, self.prompt_name)
        side = self.side if self.side and tells_sides_apart(model) else None
        is_own = self.output == "sentence" and self.layers is None and self.special_tokens is None
        special = self.special_tokens or ("keep" if self.output == "sentence" else "drop")
        templated = is_own or not (special == "omit" or self._reads_bare_tokens)
        tower = Tower(model, side, templated=templated)
        if not is_own and not tower.has_tokens:
            raise ValueError(
                f"This model starts with a {type(tower.modules[0]).__name__} that has no "
                "transformer layers to read with a fast tokenizer, so it supports only "
                "output='sentence', without layers or special_tokens."
            )
        layers = -1 if self.layers is None and self._reads_bare_tokens else self.layers
        return Settings(
            output=self.output,
            layers=() if is_own else group_layers(layers, self.combine_layers, tower.n_layers),
            special_tokens=None if is_own else special,
            prompt=prompt,
            max_length=self.max_length and tower.check_length(self.max_length),
            side=side,
            template=tuple(tower.token_ids([""], prompt)[0]) if tower.has_template else None,
        )

    @classmethod
    def _upgrade(cls, state: dict[str, Any], version: int) -> None:
        if version < 3:
            state["_reads_bare_tokens"] = True

    def __getstate__(self) -> dict[str, Any]:
        commit = self._commit()
        return super().__getstate__() | ({"_pin": (self._name(), commit)} if commit else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "side" not in state:
            self._upgrade(state, 2)
        super().__setstate__(vars(TextEncoder(None)) | state)

    def __sklearn_clone__(self) -> Self:
        return clone_sharing_model(self)

    def __sklearn_tags__(self) -> Tags:
        tags = text_input_tags(super().__sklearn_tags__())
        tags.requires_fit = False
        return tags


def as_tokens(rows: list[Encoded], model: Any, settings: Settings) -> Tokens:
    words = [row.words for row in rows]
    if settings.output == "tokens":
        words = marked(words, settings.tower(model).tokenizer)
    return Tokens([row.vectors for row in rows], words)


def _check_finite(batch: dict[str, Encoded], texts: list[str], numbers: Any) -> None:
    for text, encoded in batch.items():
        if not np.isfinite(encoded.vectors).all():
            raise ValueError(
                f"The model returned NaN or infinity for row {numbers[texts.index(text)]}. "
                "If it runs in half precision, try dtype='float32'."
            )


def warn_of_truncation(texts: list[str], cut_to: list[int], stacklevel: int = 4) -> None:
    """Names a text and not its row, which means little once queries and documents are joined."""
    if limit := max(cut_to):
        n_cut = len(cut_to) - cut_to.count(0)
        message = (
            f"{n_cut} of {len(cut_to)} texts were truncated to {limit} tokens (the first begins "
            f"{texts[cut_to.index(limit)][:40]!r}). Split them or raise max_length."
        )
        warnings.warn(TruncationWarning(message, n_cut, limit), stacklevel=stacklevel)
