"""Describe fitted steps by the few operations that the targets can express."""

import warnings
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.utils.validation import check_is_fitted

from skiso._core.delegate import steps_of
from skiso.evaluation import AutoCorrector, PairSimilarity
from skiso.text import IsotropicEncoder, TextEncoder, TokenPooler
from skiso.transforms import (
    AllButTheTop,
    ClusterNullifier,
    LanguageEraser,
    MatchedWhitener,
    OutlierDimensionRemover,
    PerLanguage,
    Whitener,
)

Floats: TypeAlias = NDArray[np.float64]


class Affine(NamedTuple):
    """``(x - mean) @ matrix + bias``. The mean stays apart, since float32 needs it so."""

    mean: Floats
    matrix: Floats
    bias: Floats

    @classmethod
    def of(cls, matrix: NDArray[Any], mean: NDArray[Any] | None = None) -> "Affine":
        own = np.zeros(len(matrix)) if mean is None else mean.astype(np.float64)
        return cls(own, matrix.astype(np.float64), np.zeros(matrix.shape[1]))

    def then(self, other: "Affine") -> "Affine":
        bias = (self.bias - other.mean) @ other.matrix + other.bias
        return Affine(self.mean, self.matrix @ other.matrix, bias)

    def total_bias(self) -> Floats:
        return self.bias - self.mean @ self.matrix

    def in_float32(self, target: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The weight, of shape (out, in), and the bias of a layer that cannot centre first."""
        rounding = (
            np.finfo(np.float32).eps * np.linalg.norm(self.mean * self.matrix.T, axis=1).max()
        )
        if rounding > 1e-4:
            warnings.warn(
                f"{target} multiplies in float32 before it subtracts the mean, which is so "
                f"large here that its output will be off by about {rounding:.0e}. to_onnx "
                "subtracts first; regularization also helps.",
                stacklevel=4,
            )
        return np.ascontiguousarray(self.matrix.T, np.float32), self.total_bias().astype(np.float32)


class Nullify(NamedTuple):
    centres: NDArray[Any]
    components: NDArray[Any]


class Normalize(NamedTuple):
    norm: str


Stage: TypeAlias = Affine | Nullify | Normalize


class NotExpressibleError(ValueError):
    """The target has no exact form for a step."""


def fitted_steps(estimator: Any) -> list[Any]:
    """The steps that data passes through, looking inside skiso's own wrappers too."""
    steps = []
    for step in steps_of(estimator):
        if not isinstance(step, TextEncoder | Normalizer | FunctionTransformer):
            check_is_fitted(step)
        if isinstance(step, Whitener | AllButTheTop) and step._is_stream:
            step._review_fit()  # As transform would.
        if isinstance(step, IsotropicEncoder):
            steps += fitted_steps(step.pipeline_)
        elif isinstance(step, AutoCorrector | PairSimilarity):
            if step.query_transformer_ is not step.transformer_:
                raise ValueError(
                    f"This {type(step).__name__} has one map for queries and another for "
                    "documents. Export its query_transformer_ and its transformer_ apart."
                )
            steps += fitted_steps(step.transformer_)
        else:
            steps.append(step)
    return steps


def vector_stages(estimator: Any, language: Any) -> tuple[list[Stage], int]:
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
    stages = stages_of(steps, language)
    width = next((step.n_features_in_ for step in steps if hasattr(step, "n_features_in_")), None)
    if width is None and encoder is None:
        raise ValueError("The estimator has no fitted step, so its width is unknown. Fit it.")
    width = width or len(encoder.get_feature_names_out())  # type: ignore[union-attr]
    return stages or [Affine.of(np.eye(width))], width


def stages_of(steps: list[Any], language: Any) -> list[Stage]:
    """The steps' stages, with each run of affine ones folded into one."""
    stages: list[Stage] = []
    for stage in (stage for step in steps for stage in _of_step(step, language)):
        if stages and isinstance(stage, Affine) and isinstance(stages[-1], Affine):
            stages[-1] = stages[-1].then(stage)
        else:
            stages.append(stage)
    return stages


def _of_step(step: Any, language: Any) -> list[Stage]:
    kind = type(step)  # Not isinstance: a subclass may transform in a way of its own.
    if kind is PerLanguage:
        return stages_of(fitted_steps(step.transformers_[_choose(step, language)]), language)
    if kind is ClusterNullifier and len(step.cluster_centers_) > 1:
        return [Nullify(step.cluster_centers_, step.components_)]
    if kind is Normalizer:
        return [Normalize(step.norm)]
    if kind is FunctionTransformer and step.func is None:
        return []
    if kind not in _AFFINE:
        raise NotExpressibleError(
            f"{kind.__name__} cannot be exported: it is not one of the affine steps, "
            "ClusterNullifier or Normalizer."
        )
    return [_AFFINE[kind](step)]


def _choose(step: PerLanguage, language: Any) -> Any:
    if language is None and len(step.languages_) == 1:
        return step.languages_[0]
    if language is None:
        raise NotExpressibleError(
            f"PerLanguage has a map for each of {step.languages_}. Choose one with language= "
            "(--language)."
        )
    if language not in step.languages_:
        raise ValueError(f"language must be one of {step.languages_}, got {language!r}.")
    return language


def _projection(mean: NDArray[Any], readout: NDArray[Any], axes: NDArray[Any]) -> Affine:
    return Affine.of(np.eye(len(mean)) - readout.astype(np.float64) @ axes, mean)


def _pca(step: Any) -> Affine:
    spread = np.sqrt(step.explained_variance_) if step.whiten else np.ones(step.n_components_)
    # As scikit-learn does, for directions without variance.
    spread = np.maximum(spread, np.finfo(spread.dtype).eps).astype(np.float64)
    return Affine.of(step.components_.T / spread, step.mean_)


def _scaler(step: StandardScaler) -> Affine:
    scale = step.scale_ if step.with_std else np.ones(step.n_features_in_)
    return Affine.of(np.diag(1 / scale), step.mean_ if step.with_mean else None)


_AFFINE: dict[type, Any] = {
    AllButTheTop: lambda step: _projection(step.mean_, step.components_.T, step.components_),
    ClusterNullifier: lambda step: _projection(
        step.cluster_centers_[0], step.components_[0].T, step.components_[0]
    ),
    LanguageEraser: lambda step: _projection(step.mean_, step.readout_, step.components_),
    MatchedWhitener: lambda step: Affine.of(step.whitening_, step.mean_),
    Whitener: lambda step: Affine.of(step.whitening_, step.mean_),
    OutlierDimensionRemover: lambda step: Affine.of(
        np.diag(np.isin(np.arange(step.n_features_in_), step.dimensions_, invert=True))
    ),
    PCA: _pca,
    IncrementalPCA: _pca,
    TruncatedSVD: lambda step: Affine.of(step.components_.T),
    StandardScaler: _scaler,
}


def why_not(stage: Stage) -> str:
    if isinstance(stage, Normalize):
        return f"Normalizer(norm={stage.norm!r}) divides each row by a number of its own"
    return "ClusterNullifier applies a different map in each cluster"
