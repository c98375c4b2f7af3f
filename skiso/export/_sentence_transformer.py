"""A SentenceTransformer that gives corrected vectors."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from skiso._core.compose import Sides, apply, chain
from skiso._core.extras import require
from skiso._core.labels import check_language
from skiso._persistence.writer import Writer
from skiso.exceptions import NotExpressibleError, NotSavableError, Option, OptionError
from skiso.export._heads import PROBES, dense, stock_head
from skiso.export._stages import fitted_steps, is_unit, layer_weights, normalized, stages_of
from skiso.text import TextEncoder, TokenPooler
from skiso.transforms import Affine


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
    ``encode_document`` and plain ``encode`` give the documents' vectors. A correction with one
    side leaves the model's own prompts as they are, and follows whichever is used.

    Parameters
    ----------
    estimator : fitted transformer
        Of the model's sentence vectors, or of texts if it starts with an encoder.
    model : str, path, SentenceTransformer or TextEncoder, optional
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
    encoders = [steps[0] for steps in routes]
    if sides.differ:  # Even one encoder then stands for two, so that both prompts are its own.
        encoders[0] = copy.copy(encoders[0])
    source = encoders[1]._load().model
    query, document = (encoder._settings() for encoder in encoders)
    if document.output != "sentence" and not any(isinstance(own, TokenPooler) for own in routes[1]):
        raise ValueError("The estimator gives token vectors. Add a TokenPooler after its encoder.")
    as_documents = replace(
        query, prompt=document.prompt, side=document.side, template=document.template
    )
    if encoders[0]._load().model is not source or as_documents != document:
        raise NotExpressibleError(
            "The encoders of queries and of documents differ in more than their prompts. Export "
            "query_transformer_ and transformer_ apart."
        )
    # This also brings up a wrong width or a missing language, before anything is built.
    width = apply(chain(routes[1]), ["a"], check_language(language, 1)).shape[1]
    # Only after normalization do a dot product and a distance rank as the cosine does.
    keeps_similarity = is_unit(routes[1][-1]) or len(routes[1]) == 1
    options = _prompts(source, *encoders) | {
        "device": str(source.device),
        "similarity_fn_name": source.similarity_fn_name if keeps_similarity else "cosine",
    }

    def routed(tails: list[list[Any]]) -> list[Any]:
        return tails[0] if len(tails) == 1 else [Router.for_query_document(*tails)]

    maps = [steps[1:] for steps in routes[routes[0][1:] == routes[1][1:] :]]
    tails = [_tail(steps, document.output, language, width) for steps in maps]
    if None not in tails and (head := stock_head(encoders[0], encoders[1], **options)) is not None:
        modules = [*head, *routed([tail or [] for tail in tails])]
        exported = library.SentenceTransformer(modules=modules, **options)
        exported.module_kwargs = head.module_kwargs
        return exported
    wrappers = []
    for encoder, *steps in routes[not sides.differ :]:
        # The exported model holds the prompts, and hands the encoder the one that applies.
        bare = copy.copy(encoder).set_params(prompt="", prompt_name=None)
        whole = chain([bare, *_own_copy(steps)])
        wrappers.append([TextPipeline(whole, language, width, follows_task=not sides.differ)])
    return library.SentenceTransformer(modules=routed(wrappers), **options)


def _prompts(source: Any, for_queries: TextEncoder, encoder: TextEncoder) -> dict[str, Any]:
    """The prompts that were fitted with. A one-sided map leaves a model's own two as they are."""
    prompts, differ = dict(source.prompts), for_queries is not encoder
    if not differ and (encoder.prompt, encoder.prompt_name, encoder.side) == (None,) * 3:
        return {"prompts": prompts, "default_prompt_name": source.default_prompt_name}
    query, document = for_queries._settings().prompt, encoder._settings().prompt
    if differ or not (prompts.get("query") or prompts.get("document")):
        prompts |= {"query": query, "document": document}
    elif encoder.side:
        prompts[encoder.side] = document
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
    return [model if isinstance(model, TextEncoder) else TextEncoder(model), *steps]


def _same_model(encoder: TextEncoder, model: Any) -> bool:
    other = model if isinstance(model, TextEncoder) else TextEncoder(model)
    if other.model == encoder.model:
        return True
    ours, theirs = (
        TextEncoder(
            own.model, revision=own.revision, trust_remote_code=own.trust_remote_code
        ).transform(PROBES)
        for own in (encoder, other)
    )
    return bool(ours.shape == theirs.shape and np.allclose(ours, theirs, atol=1e-4))


def _tail(steps: list[Any], output: str, language: Any, width: int) -> list[Any] | None:
    """The modules that follow the model's pooling, if the steps can come after it."""
    from skiso.export.modules import VectorCorrection

    if output != "sentence":
        # An affine map commutes with a mean, so it can follow stock pooling of the same tokens.
        pooler, *steps = steps
        if not isinstance(pooler, TokenPooler):
            return None
        on_tokens = fitted_steps(pooler.transformer_)
        is_plain_mean = (pooler.pooling, pooler.weighting) == ("mean", "uniform")
        if not is_plain_mean or not _are_affine(on_tokens, language):
            return None
        steps = [*on_tokens, *steps]
    modules = _stock_modules(steps, language)
    if modules is None:
        return [VectorCorrection(chain(_own_copy(steps)), language, width)]
    return modules


def _are_affine(steps: list[Any], language: Any) -> bool:
    try:
        return all(isinstance(stage, Affine) for stage in stages_of(steps, language))
    except NotExpressibleError:
        return False


def _stock_modules(steps: list[Any], language: Any) -> list[Any] | None:
    from sentence_transformers.sentence_transformer.modules import Normalize

    try:
        stages = stages_of(steps, language)
    except NotExpressibleError:
        return None
    result = []
    for stage in stages:
        if isinstance(stage, Affine):
            result.append(dense(*layer_weights(stage, "A Dense module")))
        elif is_unit(stage):
            result.append(Normalize())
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
