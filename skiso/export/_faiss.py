"""Transforms for faiss's IndexPreTransform."""

from typing import Any

from sklearn.preprocessing import Normalizer

from skiso._core.extras import require
from skiso.exceptions import NotExpressibleError
from skiso.export._stages import layer_weights, vector_stages, why_not, without_final_unit
from skiso.transforms import Affine


def to_faiss(
    estimator: Any, *, language: Any = None, index: Any = None, normalize: bool | None = None
) -> Any:
    """Turn a fitted correction into a ``faiss.VectorTransform``, for ``IndexPreTransform``.

    Parameters
    ----------
    estimator : fitted transformer
        What :func:`to_affine` takes, and scikit-learn's ``Normalizer`` with the L2 norm.
    language : label, optional
        Which map of a :class:`~skiso.PerLanguage` to take.
    index : faiss.Index, optional
        An index of the output's width, to be returned inside an ``IndexPreTransform``. A
        correction followed by a ``Normalizer`` needs it, since to faiss they are two transforms.
        Without it, a winner of :func:`~skiso.compare` comes unnormalized, with a warning.
    normalize : bool, optional
        True ends the export in scaling to length 1, and False leaves such a last step out.
        By default the export is the estimator's ``transform``.

    Examples
    --------
    >>> import faiss
    >>> import numpy as np
    >>> from skiso import Whitener
    >>> from skiso.export import to_faiss
    >>> X = np.random.default_rng(0).normal(size=(100, 8)).astype(np.float32)
    >>> index = faiss.IndexPreTransform(to_faiss(Whitener(4).fit(X)), faiss.IndexFlatL2(4))
    >>> index.add(X)
    >>> index.search(X[7:8], 1)[1].tolist()
    [[7]]
    """
    faiss = require("faiss", extra="export", needed_by="to_faiss")
    if index is None:
        advice = "Export it with an index, or normalize the result yourself."
        normalize = without_final_unit(estimator, normalize, advice)
    stages, width = vector_stages(estimator, language, normalize)
    transforms = []
    for stage in stages:
        if isinstance(stage, Affine):
            transforms.append(_linear(faiss, stage))
        elif isinstance(stage, Normalizer) and stage.norm == "l2":
            transforms.append(faiss.NormalizationTransform(width))
        else:
            raise NotExpressibleError(
                f"{why_not(stage)}, for which faiss has no transform. ONNX can express it."
            )
        width = transforms[-1].d_out
    if index is None:
        if len(transforms) > 1:
            raise NotExpressibleError(
                f"With its Normalizer this is a chain of {len(transforms)} faiss transforms, not "
                "one. Call to_faiss(estimator, index=...) to put the chain before an index."
            )
        return transforms[0]
    if index.d != width:
        raise ValueError(f"The index has width {index.d}, but the correction's output has {width}.")
    result = faiss.IndexPreTransform(index)
    for transform in reversed(transforms):
        result.prepend_transform(transform)
    return result


def _linear(faiss: Any, stage: Affine) -> Any:
    weight, bias = layer_weights(stage, "faiss")
    transform = faiss.LinearTransform(*weight.T.shape, True)
    faiss.copy_array_to_vector(weight.ravel(), transform.A)
    faiss.copy_array_to_vector(bias, transform.b)
    transform.is_trained = True
    return transform
