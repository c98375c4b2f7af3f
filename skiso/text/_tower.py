"""The modules of a model that one side's texts pass through, and how to ask them for input.

sentence-transformers owns prompts, chat templates, routes and truncation. Everything here goes
through its ``preprocess``, and observes what comes out.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from skiso._core.compose import Side
from skiso.text._models import MODEL_LOCK
from skiso.text._sides import is_stock, modules_for

_TEXTS_PER_COUNT = 1024
_PLACEHOLDER = "\ue000"  # For private use, so in no template.


class Tower:
    """``reader`` is the stock ``Transformer`` that texts enter by; a static model has none."""

    def __init__(self, model: Any, side: Side | None, *, templated: bool = True) -> None:
        self.model, self._side = model, side
        self.modules = modules_for(list(model), side)
        first = self.modules[0]
        self.tokenizer: Any = getattr(first, "tokenizer", None)
        self.reader: Any = first if self.tokenizer is not None and _reads_as_stock(first) else None
        with MODEL_LOCK:  # Another thread may be running the model without its template.
            kinds = getattr(self.reader, "modality_config", ())
        self.has_template = templated and "message" in kinds

    @property
    def task(self) -> dict[str, Any]:
        """The arguments by which the library is told the side."""
        return {"task": self._side} if self._side else {}

    @property
    def has_tokens(self) -> bool:
        """Whether token vectors can be read, each with its place in the text."""
        return (
            self.reader is not None
            and self.reader.processor is self.tokenizer
            and self.tokenizer.is_fast
            and not self.reader.query_expansion
        )

    @property
    def decoder(self) -> Any:
        """If a whole encoder-decoder runs, the vectors and so the layers are its decoder's."""
        is_whole = self.reader.config.is_encoder_decoder
        return getattr(self.reader.model, "decoder", None) if is_whole else None

    @property
    def n_layers(self) -> int | None:
        if self.reader.backend != "torch":
            return None
        config = self.reader.config
        if self.decoder is not None:
            config = config.get_text_config(decoder=True)
        return getattr(config, "num_hidden_layers", None)

    def check_length(self, max_length: int) -> int:
        if self.reader is None or self.reader.query_expansion:
            raise ValueError(
                f"This model's {type(self.modules[0]).__name__} takes no length limit, so "
                "max_length must be None."
            )
        # RoBERTa and its relatives reserve the positions up to their padding index.
        padding = getattr(getattr(self.reader.model, "embeddings", None), "padding_idx", None)
        n_positions = getattr(self.reader.config, "max_position_embeddings", -1)  # -1: any.
        longest = math.inf
        if n_positions > 0:
            longest = n_positions - (0 if padding is None else padding + 1)
        shortest = len(self.token_ids([""], "", truncation=False)[0]) + 1
        if not shortest <= max_length <= longest:
            raise ValueError(
                f"max_length must be from {shortest} to {longest} for this model, got {max_length}."
            )
        return int(max_length)

    def options(self, max_length: int | None = None, **text: Any) -> dict[str, dict[str, Any]]:
        """The ``processing_kwargs`` that set these arguments of the tokenizer."""
        if max_length is not None:
            text = {"max_length": max_length, "truncation": "longest_first"} | text
        # On the left, padding shifts a text's positions by however long its batch is.
        if self.pads_left and self._can_pad_right:
            text["padding_side"] = "right"
        options = {"text": text} if text else {}
        for section in "common", "chat_template":  # The model's own would win over "text".
            own = self.reader.processing_kwargs.get(section, {}) if text else {}
            if shared := {name: value for name, value in text.items() if name in own}:
                options[section] = shared
        return options

    def settle(self, max_length: int | None) -> None:
        """Make what skiso asks for in each call the model's own way. For an export's copy."""
        if self.reader is None:
            return
        self.tokenizer.pad_token = self.pad_token
        self.reader.max_seq_length = max_length or self.reader.max_seq_length
        lengths = self._own("max_length"), self.reader.query_length, self.reader.document_length
        wins = any(lengths) or self._own("truncation") is not None
        own = self.reader.processing_kwargs
        for section, values in self.options(max_length if wins else None).items():
            own[section] = own.get(section, {}) | values

    def preprocess(self, texts: list[str], prompt: str, **options: Any) -> Any:
        """The model's input, a padded row for each text."""
        return self._preprocess(texts, prompt, self.options(**options))

    def token_ids(self, texts: list[str], prompt: str, **options: Any) -> list[list[int]]:
        """What the model would be given, without padding."""
        ragged = self.options(padding=False, verbose=False, **options)
        ragged["common"] = ragged.get("common", {}) | {"return_tensors": None}
        return list(self._preprocess(texts, prompt, ragged)["input_ids"])

    def count(self, texts: list[str], prompt: str, **options: Any) -> tuple[list[int], int | None]:
        """Each text's number of tokens if uncut, and the limit that cuts any of them."""
        if self.reader is None or self.reader.query_expansion:
            return self._estimate([prompt + text for text in texts])
        lengths: list[int] = []
        for start in range(0, len(texts), _TEXTS_PER_COUNT):
            block = texts[start : start + _TEXTS_PER_COUNT]
            lengths += map(len, self.token_ids(block, prompt, truncation=False, **options))
        longest = lengths.index(max(lengths))
        limit = len(self.token_ids([texts[longest]], prompt, **options)[0])
        return lengths, limit if limit < lengths[longest] else None

    def _estimate(self, texts: list[str]) -> tuple[list[int], int | None]:
        """``count``, for modules that preprocess in a way of their own."""
        if not hasattr(self.tokenizer, "model_max_length"):
            return [len(text) for text in texts], None
        with MODEL_LOCK:
            lengths = [len(self.tokenizer(text, verbose=False)["input_ids"]) for text in texts]
        return lengths, getattr(self.modules[0], "max_seq_length", None)

    def rendered(self, texts: list[str], prompt: str) -> list[tuple[str, int, int]]:
        """The string that the tokenizer reads for each text, and where the text is in it."""
        if not self.has_template:
            return [(prompt + text, len(prompt), len(prompt + text)) for text in texts]
        formatter = self.reader.input_formatter
        _, inputs = formatter.batch_to_message("text", {"text": [_PLACEHOLDER, *texts]})
        messages = inputs["message"]
        if prompt:
            messages = formatter.prepend_prompt_to_messages(messages, prompt)
        variables = self.task | self.reader.processing_kwargs.get("chat_template", {})
        frame, *strings = self.tokenizer.apply_chat_template(
            messages, **variables | {"tokenize": False}
        )
        before, *after = frame.split(_PLACEHOLDER)
        ids = self.tokenizer(frame, add_special_tokens=False, verbose=False)["input_ids"]
        if len(after) != 1 or [ids] != self.token_ids([_PLACEHOLDER], prompt, truncation=False):
            raise ValueError(
                "This model's chat template does not hold the text in one place, so the text's "
                "tokens cannot be told from the template's. Use output='sentence' or 'tokens', "
                "with special_tokens='keep'."
            )
        return [(string, len(before), len(string) - len(after[0])) for string in strings]

    @contextlib.contextmanager
    def in_use(self, *, for_tokens: bool = False) -> Iterator[None]:
        """Hold the model, and lend it what it lacks. It may be the user's, so all is put back."""
        with MODEL_LOCK, contextlib.ExitStack() as stack:
            if self.reader is not None:
                stack.enter_context(setting(self.tokenizer, "pad_token", self.pad_token))
            if self.reader is not None and for_tokens:
                stack.enter_context(setting(self.reader, "can_flatten_inputs", False))
                kinds = self.reader.modality_config
                kinds = {k: own for k, own in kinds.items() if k != "message" or self.has_template}
                stack.enter_context(setting(self.reader, "modality_config", kinds))
            yield

    @property
    def pad_token(self) -> Any:
        """Padding is masked, so where a tokenizer has no token for it, any will do."""
        tokenizer = self.tokenizer
        return tokenizer.pad_token or tokenizer.eos_token or tokenizer.convert_ids_to_tokens(0)

    def _preprocess(self, texts: list[str], prompt: str, options: dict[str, Any]) -> Any:
        with self.in_use(for_tokens=True):
            return self.model.preprocess(texts, prompt, processing_kwargs=options, **self.task)

    def _own(self, name: str) -> Any:
        """The model's own value for an argument of the tokenizer."""
        sections = getattr(self.reader, "processing_kwargs", {})
        for section in "chat_template", "common", "text":
            if name in sections.get(section, {}):
                return sections[section][name]
        return None

    @property
    def pads_left(self) -> bool:
        sides = self._own("padding_side"), getattr(self.tokenizer, "padding_side", None)
        return "left" in sides and self._own("padding") != "max_length"

    @property
    def _can_pad_right(self) -> bool:
        """Stock modules read the mask. Others may take the last position for the last token."""
        return (
            self.reader is not None
            and self.reader.transformer_task == "feature-extraction"
            and not self._own("pad_to_multiple_of")
            and all(map(is_stock, self.modules))
        )


@contextlib.contextmanager
def setting(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Set an attribute for a while."""
    if (before := getattr(owner, name)) == value:
        yield
        return
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def _reads_as_stock(module: Any) -> bool:
    from sentence_transformers.base.modules import Transformer

    if not isinstance(module, Transformer) or type(module).preprocess is Transformer.preprocess:
        return isinstance(module, Transformer)
    ragged = {"text": {"padding": False, "max_length": 99}, "common": {"return_tensors": None}}
    try:
        with MODEL_LOCK:
            own, stock = (
                kind.preprocess(module, ["A Text."], processing_kwargs=ragged)["input_ids"]
                for kind in (type(module), Transformer)
            )
        return bool(own == stock)
    except Exception:  # Someone else's code, asked for what it may not offer.
        return False
