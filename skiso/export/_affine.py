"""The plain matrix and bias."""

from typing import Any

from skiso._core.links import Floats
from skiso.exceptions import NotExpressibleError
from skiso.export._stages import matrix_and_bias, vector_stages, why_not, without_final_unit
from skiso.transforms import Affine


def to_affine(
    estimator: Any, *, language: Any = None, normalize: bool | None = None
) -> tuple[Floats, Floats]:
    """Fold a fitted correction, or a pipeline of them, into ``X @ matrix + bias``.

    Parameters
    ----------
    estimator : fitted transformer
        Made of skiso's linear corrections and scikit-learn's ``PCA``, ``IncrementalPCA``,
        ``TruncatedSVD`` and ``StandardScaler``. If it starts with a sentence encoder, ``X``
        stands for that encoder's vectors. Anything else raises a ValueError with the reason.
    language : label, optional
        Which map of a :class:`~skiso.PerLanguage` to take.
    normalize : bool, optional
        False leaves out a last step that scales to length 1, which no matrix can do. That of a
        winner of :func:`~skiso.compare` is left out by default too, with a warning.

    Returns
    -------
    matrix : float64 ndarray of shape (input width, output width)
    bias : float64 ndarray of shape (output width,)

    Examples
    --------
    >>> from skiso import AllButTheTop
    >>> from skiso.export import to_affine
    >>> matrix, bias = to_affine(AllButTheTop(0).fit([[1, 10], [3, 20]]))
    >>> [2, 16] @ matrix + bias
    array([0., 1.])
    """
    normalize = without_final_unit(estimator, normalize, "Normalize the result yourself.")
    stages, _ = vector_stages(estimator, language, normalize)
    for stage in stages:
        if not isinstance(stage, Affine):
            raise NotExpressibleError(
                f"{why_not(stage)}, which is not affine. ONNX can express it."
            )
    return matrix_and_bias(stages[0])
