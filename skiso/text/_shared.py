"""What the estimators that take a model and texts have in common."""

import copy
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import Tags


def clone_sharing_model(estimator: Any, parameter: str = "model") -> Any:
    """scikit-learn's clone, except that a loaded model is shared and not copied."""
    model = getattr(estimator, parameter)
    without_model = copy.copy(estimator)
    setattr(without_model, parameter, None)
    cloned = BaseEstimator.__sklearn_clone__(without_model)
    setattr(cloned, parameter, model)
    return cloned


def text_input_tags(tags: Tags) -> Tags:
    tags.input_tags.two_d_array = False
    tags.input_tags.string = True
    tags.transformer_tags.preserves_dtype = []
    return tags
