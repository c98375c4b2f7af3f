import numpy as np
import pytest

from skiso import AllButTheTop, ClusterNullifier, OutlierDimensionRemover, Whitener, metrics
from tests.helpers import blobs

ESTIMATORS = [
    AllButTheTop(2),
    ClusterNullifier(3, n_components=2, random_state=0),
    OutlierDimensionRemover(2),
    Whitener(8),
    Whitener(method="zca", regularization=0.5),
]
MEASURES = {
    "mean_cosine": metrics.mean_cosine,
    "isoscore": metrics.isoscore,
    "partition_isotropy": metrics.partition_isotropy,
    "partition_uniformity": metrics.partition_uniformity,
    "cosine_contributions": metrics.cosine_contributions,
    "outlier_dimensions": lambda X: metrics.outlier_dimensions(X, threshold=2),
    "frequency_bias": lambda X: metrics.frequency_bias(X, 1.01 ** np.arange(len(X))),
}


@pytest.fixture(params=ESTIMATORS, ids=repr)
def estimator(request):
    return request.param.__sklearn_clone__()


@pytest.fixture(params=MEASURES)
def measure(request):
    return MEASURES[request.param]


@pytest.fixture
def X():
    rows = blobs(400, spread=1.5)[0]
    rows[:, 3] += 9
    return rows
