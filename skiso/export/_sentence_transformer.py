"""A SentenceTransformer that gives corrected vectors."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from skiso._core.compose import Sides, apply, chain
from skiso._core.extras import require
from skiso._core.labels import check_language
from skiso._persistence.writer import Writer
from skiso.exceptions import NotExpressibleError, NotSavableError, Option, OptionError
from skiso.export._stages import fitted_steps, is_unit, layer_weights, normalized, stages_of
from skiso.text import TextEncoder, TokenPooler
from skiso.text._forward import Settings
from skiso.text._views import pools_plain_tokens
from skiso.transforms import Affine

_PROBE = ["A short text, to see what comes out."]


def to_sentence_transformer(
    estimator: Any, model: Any = None, *, language: Any = None, normalize: bool | None = None
) -> Any:
    """Return a new ``SentenceTransformer`` whose ``encode`` gives the corrected vectors.

    Affine steps and an L2 ``Normalizer`` become stock ``Dense`` and ``Normalize`` modules, so
    the saved model loads where skiso is not installed. So does an affine map of last-layer
    tokens under a plain mean, if the encoder has ``special_tokens="keep"``, since stock pooling
    sees those too. All else goes through a module from :mod:`skiso.export.modules`; loading
    that takes skiso, and ``trust_remote_code=True``.

    Where queries have a prompt or a map of their own, ``encode_query`` applies it.
    ``encode_document`` and plain ``encode`` give the documents' vectors.

    Parameters
    ----------
    estimator : fitted transformer
        Of the model's sentence vectors, or of texts if it starts with an encoder.
    model : str, path or SentenceTransformer, optional
        The model whose vectors the estimator was fitted on. It is not modified. An
        estimator that starts with an encoder names its own.
    language : label, optional
        The language of all texts, for a :class:`~skiso.PerLanguage` step.
    normalize : bool, optional
        True ends the export in scaling to length 1, and False leaves such a last step out.
        By default the export is the estimator's ``transform``.

    Examples
    --------
    >>> from skiso import TextEncoder, Whitener
    >>> from skiso.datasets import load_sample
    >>> from skiso.export import to_sentence_transformer
    >>> name = "sentence-transformers/all-MiniLM-L6-v2"
    >>> whitener = Whitener(32).fit(TextEncoder(name).transform(load_sample().texts))
    >>> to_sentence_transformer(whitener, name).encode(["Smaller, and centred."]).shape
    (1, 32)
    """
    library = require("sentence_transformers", extra="text", needed_by="to_sentence_transformer")
    from sentence_transformers.base.modules import Router

    from skiso.export.modules import TextPipeline

    sides = Sides.of(estimator)
    routes = [from_texts(normalized(fitted_steps(side), normalize), model) for side in sides]
    routes[0] = routes[0 if sides.differ else 1]
    source = routes[1][0]._load()[0]
    query, document = (steps[0]._settings(steps[0]._load()[0]) for steps in routes)
    if document.output != "sentence" and not any(isinstance(own, TokenPooler) for own in routes[1]):
        raise ValueError("The estimator gives token vectors. Add a TokenPooler after its encoder.")
    if routes[0][0]._load()[0] is not source or replace(query, prompt=document.prompt) != document:
        raise NotExpressibleError(
            "The encoders of queries and of documents differ in more than their prompts. Export "
            "query_transformer_ and transformer_ apart."
        )
    # This also brings up a wrong width or a missing language, before anything is built.
    width = apply(chain(routes[1]), _PROBE, check_language(language, len(_PROBE))).shape[1]
    # Only after normalization do a dot product and a distance rank as the cosine does.
    keeps_similarity = is_unit(routes[1][-1]) or len(routes[1]) == 1
    options = {
        "device": str(source.device),
        "similarity_fn_name": source.similarity_fn_name if keeps_similarity else "cosine",
    }

    def routed(tails: list[list[Any]]) -> list[Any]:
        return tails[0] if len(tails) == 1 else [Router.for_query_document(*tails)]

    # Stock modules run in the model's precision, and half is too coarse for a correction.
    if source.dtype is None or source.dtype.itemsize >= 4:
        maps = [steps[1:] for steps in routes[routes[0][1:] == routes[1][1:] :]]
        for head, tail in (_copies, _after_own_modules), (_pooled, _stock_token_modules):
            tails = [tail(source, document, steps, language, width) for steps in maps]
            if all(own is not None for own in tails):
                prompts = _prompts(source, query.prompt, document.prompt, sides.differ)
                modules = head(source) + routed([own or [] for own in tails])
                exported = library.SentenceTransformer(modules=modules, **prompts, **options)
                if document.max_length != source.max_seq_length:
                    exported.max_seq_length = document.max_length
                return exported
    wrappers = [
        [TextPipeline(chain([clone(steps[0]), *_own_copy(steps[1:])]), language, width)]
        for steps in routes[not sides.differ :]
    ]
    return library.SentenceTransformer(modules=routed(wrappers), **options)


def _prompts(source: Any, query: str, document: str, by_side: bool) -> dict[str, Any]:
    """The prompts that were fitted with. A one-sided map leaves a model's own two as they are."""
    prompts = dict(source.prompts)
    if by_side or not (prompts.get("query") or prompts.get("document")):
        prompts |= {"query": query, "document": document}
    if not document:
        return {"prompts": prompts}
    return {"prompts": prompts | {"default": document}, "default_prompt_name": "default"}


def from_texts(steps: list[Any], model: Any) -> list[Any]:
    """The steps, starting with the encoder that feeds them."""
    if steps and isinstance(steps[0], TextEncoder):
        if model is not None and not _same_model(steps[0], model):
            raise ValueError(
                f"The estimator was fitted on the model {steps[0].model!r:.80}, and the one "
                "given has other vectors. Leave model out."
            )
        return steps
    if steps and isinstance(steps[0], TokenPooler):
        raise ValueError(
            "A TokenPooler does not say which tokens and layers it was fitted on. Export the "
            "pipeline that starts with its TextEncoder."
        )
    if model is None:
        problem = "The estimator takes vectors, so name the model that makes them, with "
        raise OptionError(problem, Option("model"), ".")
    return [TextEncoder(model), *steps]


def _same_model(encoder: TextEncoder, model: Any) -> bool:
    if model == encoder.model:
        return True
    ours, theirs = (
        TextEncoder(own, revision=revision).transform(_PROBE)
        for own, revision in ((encoder.model, encoder.revision), (model, None))
    )
    return bool(ours.shape == theirs.shape and np.allclose(ours, theirs, atol=1e-4))


def _after_own_modules(
    source: Any, settings: Settings, steps: list[Any], language: Any, width: int
) -> list[Any] | None:
    """What follows the model's own modules, if the correction starts from their output."""
    from skiso.export.modules import VectorCorrection

    # truncate_dim would cut the corrected vector, not the one that was corrected.
    if settings.special_tokens is not None or source.truncate_dim is not None:
        return None
    later = _stock_modules(steps, language)
    if later is None:
        later = [VectorCorrection(chain(_own_copy(steps)), language, width)]
    return later


def _stock_token_modules(
    source: Any, settings: Settings, steps: list[Any], language: Any, width: int
) -> list[Any] | None:
    """An affine map commutes with a mean, so it can follow stock pooling of the same tokens."""
    if settings.special_tokens != "keep" or settings.output == "words":
        return None
    config = source.transformers_model.config
    if settings.layers != ((config.num_hidden_layers,),) or not pools_plain_tokens(source, ""):
        return None
    if settings.output == "tokens":
        pooler, *steps = steps
        on_tokens = fitted_steps(pooler.transformer_)
        is_plain_mean = (pooler.pooling, pooler.weighting) == ("mean", "uniform")
        if not is_plain_mean or not _are_affine(on_tokens, language):
            return None
        steps = [*on_tokens, *steps]
    return _stock_modules(steps, language)


def _pooled(source: Any) -> list[Any]:
    from sentence_transformers.sentence_transformer.modules import Pooling

    return [_copies(source)[0], Pooling(source.transformers_model.config.hidden_size)]


def _are_affine(steps: list[Any], language: Any) -> bool:
    try:
        return all(isinstance(stage, Affine) for stage in stages_of(steps, language))
    except NotExpressibleError:
        return False


def _stock_modules(steps: list[Any], language: Any) -> list[Any] | None:
    import torch
    from sentence_transformers.sentence_transformer import modules

    try:
        stages = stages_of(steps, language)
    except NotExpressibleError:
        return None
    result = []
    for stage in stages:
        if isinstance(stage, Affine):
            weight, bias = map(torch.from_numpy, layer_weights(stage, "A Dense module"))
            options = {"activation_function": None, "init_weight": weight, "init_bias": bias}
            result.append(modules.Dense(*weight.T.shape, **options))
        elif is_unit(stage):
            result.append(modules.Normalize())
        else:
            return None
    return result


def _own_copy(steps: list[Any]) -> list[Any]:
    """Steps for a skiso module, which must be able to save them and outlive a refit."""
    try:
        Writer().node(steps, "steps")
    except NotSavableError as error:
        raise NotExpressibleError(f"The exported model could not be saved. {error}") from None
    return copy.deepcopy(steps)


def _copies(source: Any) -> list[Any]:
    """The loaded model is shared with every encoder of that name."""
    return list(copy.deepcopy(source))
