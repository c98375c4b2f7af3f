"""Transforms for faiss's IndexPreTransform."""

from typing import Any

import numpy as np

from skiso._core.compose import Sides, chain
from skiso._core.extras import require
from skiso._core.labels import check_language
from skiso._core.vectors import check_vectors
from skiso.exceptions import NotExpressibleError
from skiso.export._stages import (
    Stage,
    after_encoder,
    is_unit,
    layer_weights,
    vector_stages,
    why_not,
    without_final_unit,
)
from skiso.transforms import Affine, Quantizer
from skiso.transforms._quantizer import before_quantizer, codes_of, last_quantizer


def to_faiss(
    estimator: Any, *, language: Any = None, index: Any = None, normalize: bool | None = None
) -> Any:
    """Turn a fitted correction into a ``faiss.VectorTransform``, for ``IndexPreTransform``.

    One that ends in a :class:`~skiso.Quantizer`, as a winner under ``max_bytes`` does, becomes a
    whole, empty index. Give uncorrected vectors to its ``add`` and ``search``. It stores the
    codes and nothing more. Once it has been written and read again, add documents only as
    codes, with ``index.index.add_sa_codes``: the file has the queries' transforms alone.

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
    if (quantizer := last_quantizer(estimator)) is not None:
        if index is not None or normalize is not None:
            raise ValueError(
                "A correction that ends in a Quantizer brings its own index, as it is."
            )
        return _index_of_codes(faiss, Sides.of(estimator), quantizer, language)
    if index is None and normalize is None and getattr(estimator, "max_bytes", None):
        return _index_of_floats(faiss, Sides.of(estimator), language)
    if index is None:
        advice = "Export it with an index, or normalize the result yourself."
        normalize = without_final_unit(estimator, normalize, advice)
    transforms = _transforms(faiss, *vector_stages(estimator, language, normalize))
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
    return _preceded(faiss.IndexPreTransform(index), transforms)


def _index_of_floats(faiss: Any, sides: Sides, language: Any) -> Any:
    """For a winner that meets its budget of bytes in float32."""
    transforms = _transforms(faiss, *vector_stages(sides.query, language, None))
    return _whole_index(faiss.IndexFlatIP(transforms[-1].d_out), transforms, sides, language)


def _index_of_codes(faiss: Any, sides: Sides, quantizer: Quantizer, language: Any) -> Any:
    from skiso.export._faiss_codes import code_index

    inner, order = code_index(quantizer, hamming=last_quantizer(sides.query) is not None)
    query, width = before_quantizer(sides.query), quantizer.n_features_in_
    stages, width = vector_stages(query, language, None) if query is not None else ([], width)
    transforms = _transforms(faiss, stages, width)
    if not np.array_equal(order, np.arange(quantizer.n_features_in_)):
        transforms.append(
            _linear(faiss, Affine(1.0 * (np.arange(quantizer.n_features_in_)[:, None] == order)))
        )
    return _whole_index(inner, transforms, sides, language)


def _whole_index(inner: Any, transforms: list[Any], sides: Sides, language: Any) -> Any:
    """Queries pass through the transforms, and added documents through their own side."""
    from skiso.export._faiss_codes import CodeIndex

    documents = chain(after_encoder(sides.document))

    def encode(X: Any) -> Any:
        return codes_of(documents, check_vectors(X), check_language(language, len(X)))

    return _preceded(CodeIndex(inner, encode), transforms)


def _transforms(faiss: Any, stages: list[Stage], width: int) -> list[Any]:
    transforms = []
    for stage in stages:
        if isinstance(stage, Affine):
            transforms.append(_linear(faiss, stage))
        elif is_unit(stage):
            transforms.append(faiss.NormalizationTransform(width))
        else:
            raise NotExpressibleError(
                f"{why_not(stage)}, for which faiss has no transform. ONNX can express it."
            )
        width = transforms[-1].d_out
    return transforms


def _preceded(index: Any, transforms: list[Any]) -> Any:
    for transform in reversed(transforms):
        index.prepend_transform(transform)
    return index


def _linear(faiss: Any, stage: Affine) -> Any:
    weight, bias = layer_weights(stage, "faiss")
    transform = faiss.LinearTransform(*weight.T.shape, True)
    faiss.copy_array_to_vector(weight.ravel(), transform.A)
    faiss.copy_array_to_vector(bias, transform.b)
    transform.is_trained = True
    return transform
