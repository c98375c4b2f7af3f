"""Reduce fitted steps to the few that the targets can express."""

import warnings
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.utils.validation import check_is_fitted

from skiso._core.compose import Sides, Step, steps_of
from skiso._core.links import Floats
from skiso._core.params import check_flag
from skiso.exceptions import NotExpressibleError, Option
from skiso.text import TextEncoder, TokenPooler
from skiso.transforms import Affine, ClusterNullifier, PerLanguage, Quantizer
from skiso.transforms._document_map import DocumentMap
from skiso.transforms._unit_length import UnitLength

Stage: TypeAlias = Affine | ClusterNullifier | Normalizer


def fitted_steps(estimator: Step) -> list[BaseEstimator]:
    """The steps of a map that treats queries and documents alike."""
    if Sides.of(estimator).differ:
        raise ValueError(
            f"This {type(estimator).__name__} has one map for queries and another for "
            "documents. Export its query_transformer_ and its transformer_ apart."
        )
    steps = steps_of(estimator, "document")
    for step in steps:
        if not isinstance(step, TextEncoder | Normalizer | FunctionTransformer):
            check_is_fitted(step)
    return steps


def after_encoder(side: Step) -> list[BaseEstimator]:
    return [step for step in steps_of(side, "document") if not isinstance(step, TextEncoder)]


def normalized(steps: list[BaseEstimator], normalize: bool | None) -> list[BaseEstimator]:
    """The steps, ending in normalization or not, as asked, and never in taking signs."""
    if steps and isinstance(steps[-1], Quantizer) and steps[-1].bits == 1:
        warnings.warn(
            "The export leaves out the last step, and gives the floats whose signs are the codes. "
            "numpy.packbits(X > 0, axis=1), or a store's own binary quantization, makes those.",
            stacklevel=3,
        )
        steps = steps[:-1]
    if normalize is None:
        return steps
    check_flag("normalize", normalize)
    return steps[: -1 if steps and is_unit(steps[-1]) else None] + [Normalizer()] * bool(normalize)


def is_unit(step: BaseEstimator) -> bool:
    return isinstance(step, Normalizer) and step.norm == "l2"


def without_final_unit(estimator: Step, normalize: bool | None, advice: str) -> bool | None:
    """``normalize``, for a target that cannot: a winner's own last step is left to the user."""
    steps = fitted_steps(estimator)
    if normalize is not None or not steps or not isinstance(steps[-1], UnitLength):
        return normalize
    warnings.warn(
        "This correction was chosen by cosine, and the export leaves out its last step, scaling "
        f"to length 1. Without it, dot products and distances rank differently. {advice}",
        stacklevel=3,
    )
    return False


def vector_stages(
    estimator: Step, language: object, normalize: bool | None
) -> tuple[list[Stage], int]:
    """The stages that follow any sentence encoder, and the width of their input."""
    steps = fitted_steps(estimator)
    if any(isinstance(step, TokenPooler) for step in steps) or (
        steps and getattr(steps[0], "output", "sentence") != "sentence"
    ):
        raise NotExpressibleError(
            "This correction works on token vectors, which only the model has, so it exports "
            "to sentence-transformers alone."
        )
    encoder = steps.pop(0) if steps and isinstance(steps[0], TextEncoder) else None
    stages = stages_of(normalized(steps, normalize), language)
    width = next((step.n_features_in_ for step in steps if hasattr(step, "n_features_in_")), None)
    if width is None:
        if encoder is None:
            raise ValueError("The estimator has no fitted step, so its width is unknown. Fit it.")
        width = len(encoder.get_feature_names_out())
    return stages or [Affine(np.eye(width))], width


def stages_of(steps: list[BaseEstimator], language: object) -> list[Stage]:
    """The steps' stages, with each run of affine ones folded into one."""
    stages: list[Stage] = []
    for stage in (stage for step in steps for stage in _of_step(step, language)):
        if stages and isinstance(stage, Affine) and isinstance(stages[-1], Affine):
            stages[-1] = stages[-1]._then(stage)
        else:
            stages.append(stage)
    return stages


def _of_step(step: BaseEstimator, language: object) -> list[Stage]:
    kind = type(step)  # Not isinstance: a user's subclass may transform in a way of its own.
    if kind is PerLanguage:
        return stages_of(fitted_steps(step.transformers_[_choose(step, language)]), language)
    if kind in (Normalizer, UnitLength) or (
        kind is ClusterNullifier and len(step.cluster_centers_) > 1
    ):
        return [step]
    if kind is FunctionTransformer and step.func is None:
        return []
    if kind.__module__.startswith("skiso.") and hasattr(step, "_as_affine"):
        return [step._as_affine()]
    if kind is Quantizer:
        raise NotExpressibleError(
            f"Codes of {step.bits} bits are made by skiso's transform, and searched by the index "
            "that the export to faiss gives. The queries' side exports as usual."
        )
    if kind is DocumentMap:
        raise NotExpressibleError(
            "A CorpusAdapter corrects each document in a way of its own, so documents go through "
            "skiso's transform, once and offline. The queries' side exports to any runtime that "
            "can normalize."
        )
    if kind is TruncatedSVD:
        return [Affine(step.components_.T)]
    if kind in (PCA, IncrementalPCA):
        spread = np.sqrt(step.explained_variance_) if step.whiten else np.ones(step.n_components_)
        # As scikit-learn does, for directions without variance.
        spread = np.maximum(spread, np.finfo(spread.dtype).eps).astype(np.float64)
        return [Affine(step.components_.T / spread, mean=step.mean_)]
    if kind is StandardScaler:
        scale = step.scale_ if step.with_std else np.ones(step.n_features_in_)
        return [Affine(np.diag(1 / scale), mean=step.mean_ if step.with_mean else None)]
    raise NotExpressibleError(
        f"{kind.__name__} cannot be exported: it is not one of the affine steps, "
        "ClusterNullifier or Normalizer."
    )


def _choose(step: PerLanguage, language: object) -> object:
    if language is None and len(step.languages_) == 1:
        return step.languages_[0]
    if language is None:
        problem = f"PerLanguage has a map for each of {step.languages_}. Choose one with "
        raise NotExpressibleError(problem, Option("language"), ".")
    if language not in step.languages_:
        raise ValueError(f"language must be one of {step.languages_}, got {language!r}.")
    return language


def matrix_and_bias(stage: Affine) -> tuple[Floats, Floats]:
    """The map as ``X @ matrix + bias``."""
    mean, matrix, bias = (own.astype(np.float64) for own in stage._arrays())
    return matrix, bias - mean @ matrix


def layer_weights(stage: Affine, target: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The float32 weight, of shape (out, in), and bias of a layer that cannot centre first."""
    matrix, bias = matrix_and_bias(stage)
    terms = np.linalg.norm(stage._arrays()[0] * matrix.T, axis=1)
    if (rounding := np.finfo(np.float32).eps * terms.max()) > 1e-4:
        warnings.warn(
            f"{target} multiplies in float32 before it subtracts the mean, which is so "
            f"large here that its output will be off by about {rounding:.0e}. to_onnx "
            "subtracts first; regularization also helps.",
            stacklevel=4,
        )
    return np.ascontiguousarray(matrix.T, np.float32), bias.astype(np.float32)


def why_not(stage: Stage) -> str:
    if isinstance(stage, Normalizer):
        return f"Normalizer(norm={stage.norm!r}) divides each row by a number of its own"
    return "ClusterNullifier applies a different map in each cluster"
