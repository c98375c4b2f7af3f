"""A SentenceTransformer that gives corrected vectors."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import Normalizer

from skiso._core.compose import apply, chain
from skiso._core.extras import require
from skiso._core.labels import check_language
from skiso._persistence.writer import Writer
from skiso.exceptions import NotExpressibleError, NotSavableError, Option, OptionError
from skiso.export._stages import fitted_steps, layer_weights, stages_of
from skiso.text import TextEncoder, TokenPooler
from skiso.text._forward import Settings
from skiso.text._views import pools_plain_tokens
from skiso.transforms import Affine

_PROBE = ["A short text, to see what comes out."]


def to_sentence_transformer(estimator: Any, model: Any = None, *, language: Any = None) -> Any:
    """Return a new ``SentenceTransformer`` whose ``encode`` gives the corrected vectors.

    Affine steps and an L2 ``Normalizer`` become stock ``Dense`` and ``Normalize`` modules, so
    the saved model loads where skiso is not installed. So does an affine map of last-layer
    tokens under a plain mean, if the encoder has ``special_tokens="keep"``, since stock pooling
    sees those too. All else goes through a module from :mod:`skiso.export.modules`; loading
    that takes skiso, and ``trust_remote_code=True``.

    Parameters
    ----------
    estimator : fitted transformer
        Of the model's sentence vectors, or of texts if it starts with an encoder.
    model : str, path or SentenceTransformer, optional
        The model whose vectors the estimator was fitted on. It is not modified. An
        estimator that starts with an encoder names its own.
    language : label, optional
        The language of all texts, for a :class:`~skiso.PerLanguage` step.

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
    from skiso.export.modules import TextPipeline

    steps = _from_texts(fitted_steps(estimator), model)
    source = steps[0]._load()[0]
    settings = steps[0]._settings(source)
    if settings.output != "sentence" and not any(isinstance(own, TokenPooler) for own in steps):
        raise ValueError("The estimator gives token vectors. Add a TokenPooler after its encoder.")
    # This also brings up a wrong width or a missing language, before anything is built.
    width = apply(chain(steps), _PROBE, check_language(language, len(_PROBE))).shape[1]

    modules = None
    # Stock modules run in the model's precision, and half is too coarse for a correction.
    if source.dtype is None or source.dtype.itemsize >= 4:
        modules = _after_own_modules(source, settings, steps[1:], language, width)
        modules = modules or _stock_token_modules(source, settings, steps[1:], language)
    if modules is None:
        wrapper = TextPipeline(chain([clone(steps[0]), *_own_copy(steps[1:])]), language, width)
        return library.SentenceTransformer(modules=[wrapper], device=str(source.device))
    # encode_query and encode_document have prompts of their own, which are empty by default.
    prompts = {name: own or settings.prompt for name, own in source.prompts.items()}
    exported = library.SentenceTransformer(
        modules=modules,
        device=str(source.device),
        prompts=prompts | ({"default": settings.prompt} if settings.prompt else {}),
        default_prompt_name="default" if settings.prompt else None,
        similarity_fn_name=source.similarity_fn_name,
    )
    if settings.max_length != source.max_seq_length:
        exported.max_seq_length = settings.max_length
    return exported


def _from_texts(steps: list[Any], model: Any) -> list[Any]:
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
    """The model's modules and then the correction, if that starts from their sentence vector."""
    from skiso.export.modules import VectorCorrection

    # truncate_dim would cut the corrected vector, not the one that was corrected.
    if settings.special_tokens is not None or source.truncate_dim is not None:
        return None
    later = _stock_modules(steps, language)
    if later is None:
        later = [VectorCorrection(chain(_own_copy(steps)), language, width)]
    return [*_copies(source), *later]


def _stock_token_modules(
    source: Any, settings: Settings, steps: list[Any], language: Any
) -> list[Any] | None:
    """An affine map commutes with a mean, so it can follow stock pooling of the same tokens."""
    from sentence_transformers.sentence_transformer.modules import Pooling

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
    later = _stock_modules(steps, language)
    return None if later is None else [_copies(source)[0], Pooling(config.hidden_size), *later]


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
        elif isinstance(stage, Normalizer) and stage.norm == "l2":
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
