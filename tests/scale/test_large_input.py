"""Input large enough for float32 products and threads, and the memory that it takes."""

import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from threadpoolctl import threadpool_info, threadpool_limits

import skiso
from skiso._core.blocks import map_blocks
from skiso._core.moments import MAX_WIDTH, can_be_quick
from tests.helpers import cone


def large(decay=1.5, offset=30):
    X = cone(70_000, 128, dtype=np.float32, offset=offset, decay=decay)
    assert can_be_quick(X)
    return X


def blas_threads():
    return [
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    ]


@pytest.mark.parametrize("decay", [1, 2.45, 3.4])
def test_whitening_stays_accurate_however_weak_the_directions(decay):
    whitened = skiso.Whitener().fit_transform(large(decay))
    assert_allclose(np.cov(whitened.T, ddof=0), np.eye(128), atol=1e-3)


def test_null_directions_stay_null(minilm_tokens):
    X = np.tile(minilm_tokens.vectors, (8, 1))
    assert can_be_quick(X)
    assert skiso.Whitener().fit(X).rank_ == skiso.Whitener().fit(X.astype(float)).rank_ < 384


def test_a_cluster_of_a_few_repeated_rows_keeps_some_signal():
    X = large()
    X[:40_000] = np.tile(90 + cone(5, 128), (8000, 1))
    with pytest.warns(UserWarning, match="2 from a cluster of 40000 rows"):
        skiso.ClusterNullifier(2, random_state=0).fit(X)


def test_float32_products_agree_with_float64(estimator):
    X = large(offset=1)
    X[:, 0] += 30 * (np.arange(len(X)) % 3)
    expected = clone(estimator).fit(X.astype(float)).transform(X[:500])
    assert_allclose(estimator.fit(X).transform(X[:500]), expected, atol=1e-3)


def test_threads_change_nothing_and_are_put_back(estimator):
    X = large()
    with threadpool_limits(1):
        expected = estimator.fit(X).transform(X)
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = blas_threads()
        for result in pool.map(estimator.transform, [X] * 6):
            assert_allclose(result, expected, atol=1e-5)
        assert blas_threads() == before


@pytest.mark.parametrize("limit", [1, 2])
def test_the_caller_s_thread_limit_is_kept(limit):
    threads, inner = set(), set()

    def kernel(block, out):
        threads.add(threading.get_ident())
        inner.update(blas_threads())
        out[:] = block

    X = large()
    with threadpool_limits(limit):
        allowed = min(blas_threads())
        assert_array_equal(map_blocks(kernel, X, 128), X)
    assert len(threads) == allowed
    assert inner == {1}


def test_memory_does_not_grow_with_a_memory_map(tmp_path, monkeypatch):
    monkeypatch.setattr("skiso._core.blocks.BLOCK_VALUES", 2**17)
    monkeypatch.setattr("skiso._core.moments.BLOCK_VALUES", 2**17)
    monkeypatch.setattr("skiso._core.moments._QUICK_ROWS", 1024)
    np.save(tmp_path / "X.npy", large())
    monkeypatch.setattr("skiso.diagnostics._rows.NEIGHBOUR_ROWS", 500)
    monkeypatch.setattr("skiso.transforms._cluster_nullifier._KMEANS_ROWS", 1000)
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    language = np.array(["en", "es"], dtype=object)[np.arange(len(X)) % 2]
    calls = {
        "Whitener": lambda: skiso.Whitener().fit(X),
        "ClusterNullifier": lambda: skiso.ClusterNullifier(random_state=0).fit(X),
        "OutlierDimensionRemover": lambda: skiso.OutlierDimensionRemover().fit(X),
        "LanguageEraser": lambda: skiso.LanguageEraser().fit(X, language=language),
        "PerLanguage": lambda: skiso.PerLanguage().fit(X, language=language),
        "diagnose": lambda: skiso.diagnose(X, language),
    }
    for name, call in calls.items():
        tracemalloc.start()
        with threadpool_limits(2):
            call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < X.nbytes / 2.5, name


@pytest.mark.parametrize(
    "call", [skiso.Whitener().fit, skiso.ClusterNullifier().fit, skiso.diagnose]
)
def test_too_wide_is_refused_before_any_row_is_read(call):
    with pytest.raises(ValueError, match=f"limit is {MAX_WIDTH}"):
        call(np.broadcast_to(np.float32("nan"), (10**6, MAX_WIDTH + 1)))
