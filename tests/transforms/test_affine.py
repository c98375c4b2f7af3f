import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from skiso import Affine, Whitener
from skiso.export import to_affine
from tests.helpers import cone

X = cone(dtype=np.float32)
MATRIX, BIAS = cone(20, 3, offset=0), np.array([1, 2, 3])


def test_it_is_the_formula_and_folds_into_its_neighbours(small_blocks):
    result = Affine(MATRIX, BIAS, mean=X[0]).transform(X)
    assert result.dtype == np.float32
    assert_allclose(result, (X - X[0]) @ MATRIX + BIAS, atol=1e-5)
    pipe = make_pipeline(Affine(MATRIX.tolist(), BIAS), Whitener(), Affine(MATRIX[:3], BIAS)).fit(X)
    matrix, bias = to_affine(pipe)
    assert_allclose(X @ matrix + bias, pipe.transform(X), atol=1e-3)


@pytest.mark.parametrize(
    ("affine", "message"),
    [
        (Affine(MATRIX.T), r"X has 20 features.*shape \(3, 20\)"),
        (Affine(MATRIX, [1, 2]), r"bias must have shape \(3,\)"),
        (Affine(MATRIX * np.nan), "matrix contains NaN"),
        (Affine(MATRIX, mean=np.full(20, np.inf)), "mean contains infinity"),
    ],
)
def test_bad_maps(affine, message):
    for method in affine.fit, affine.transform:
        with pytest.raises(ValueError, match=message):
            method(X)
