import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skiso._core.duplicates import identify_near
from tests.helpers import cone


@pytest.mark.parametrize("offset", [0, 5])
def test_copies_in_any_precision_are_one_and_other_rows_stay_apart(offset, small_blocks):
    rng = np.random.default_rng(0)
    source = rng.permutation(np.r_[np.arange(500), np.zeros(300, int), rng.integers(500, size=400)])
    X = cone(500, 64, offset=offset, decay=1)[source] * (1 + 1e-6 * rng.normal(size=(1200, 64)))
    X[::2] = X[::2].astype(np.float16)
    assert_array_equal(identify_near(X.astype(np.float32)), pd.factorize(source)[0])


def test_real_paraphrases_are_no_copies(minilm_vectors):
    distinct = len(np.unique(minilm_vectors, axis=0))
    assert (
        identify_near(np.vstack([minilm_vectors, minilm_vectors.astype("f2")])).max() + 1
        == distinct
    )
