import numpy as np
import pytest
from numpy.testing import assert_allclose

from skiso import AllButTheTop
from tests.helpers import cone


@pytest.mark.parametrize("n_components", [0, 1, 5, 39])
def test_matches_the_svd(n_components):
    X = cone(width=40)
    centred = X - X[:400].mean(axis=0)
    top = np.linalg.svd(centred[:400], full_matrices=False)[2][:n_components]
    result = AllButTheTop(n_components).fit(X[:400]).transform(X)
    assert_allclose(result, centred - centred @ top.T @ top, atol=1e-9)


@pytest.mark.parametrize(("width", "expected"), [(10, 1), (300, 3), (384, 4)])
def test_default_is_a_hundredth_of_the_width(width, expected):
    assert AllButTheTop().fit(cone(50, width)).components_.shape == (expected, width)


def test_principal_axis_of_two_large_rows():
    X = np.array([[10001, 10000], [10000, 10001]], dtype=np.float32)
    with pytest.warns(UserWarning, match="all come out as zero"):
        axis = AllButTheTop(1).fit(X).components_[0]
    assert_allclose(axis * np.sign(axis[0]), np.array([1, -1]) / np.sqrt(2), rtol=1e-6)


def test_identical_rows_remove_no_arbitrary_direction():
    with pytest.warns(UserWarning, match="more distinct rows"):
        fitted = AllButTheTop(2).fit(np.ones((9, 4)))
    assert_allclose(fitted.transform([[2.0, 3, 4, 5]]), [[1, 2, 3, 4]])
