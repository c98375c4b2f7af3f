"""Measures of the geometry of a set of vectors. None says how useful the vectors are."""

from skiso.metrics._cosine import cosine_contributions, mean_cosine
from skiso.metrics._frequency import frequency_bias
from skiso.metrics._isoscore import isoscore
from skiso.metrics._outliers import outlier_dimensions
from skiso.metrics._partition import partition_isotropy, partition_uniformity

__all__ = [
    "cosine_contributions",
    "frequency_bias",
    "isoscore",
    "mean_cosine",
    "outlier_dimensions",
    "partition_isotropy",
    "partition_uniformity",
]
