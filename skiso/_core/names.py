"""Names for output columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin


def numbered_names(estimator: BaseEstimator, width: int) -> NDArray[np.object_]:
    """ "whitener0", "whitener1" and so on: scikit-learn's names for columns in a new basis."""
    prefix = type(estimator).__name__.lower()
    return np.array([f"{prefix}{index}" for index in range(width)], dtype=object)


def input_names(estimator: BaseEstimator, input_features: Any) -> NDArray[np.object_]:
    """The names of the input columns, checked against those seen in ``fit``."""
    return OneToOneFeatureMixin.get_feature_names_out(estimator, input_features)
