"""On a real cluster: a scheduler and two worker processes, on loopback."""

import os
import signal

import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import skiso
from tests.helpers import graded_pairs


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"port": 0}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as own,
    ):
        yield own


def on_workers(X, chunks=110):
    """Chunks that refuse to be computed in, or sent to, the test's own process."""
    client_pid = os.getpid()

    class Chunk(np.ndarray):
        def __setstate__(self, state):
            assert os.getpid() != client_pid, "a chunk reached the client"
            super().__setstate__(state)

    def guard(chunk):
        assert os.getpid() != client_pid, "a chunk was computed on the client"
        return chunk.view(Chunk)

    return da.from_array(X, chunks).map_blocks(guard, meta=X[:0])


def test_the_guard_notices_gathering(client, X):
    with pytest.raises(AssertionError, match="on the client"):
        on_workers(X).compute(scheduler="synchronous")


def test_fit_and_lazy_transform_equal_those_in_memory(client, estimator, X):
    weights = np.arange(len(X)) % 3 * (np.arange(len(X)) > 150)
    expected = clone(estimator).fit(X, sample_weight=weights).transform(X)
    result = estimator.fit(on_workers(X, (110, 7)), sample_weight=weights).transform(
        da.from_array(X, (500, 7))
    )
    assert isinstance(result, da.Array)
    assert result.shape == expected.shape
    estimator.fit(X[:600] * 2)  # The graph keeps the map that it was made with.
    assert_allclose(result.compute(), expected, atol=1e-9)


def test_measures(client, measure, X):
    assert_allclose(measure(on_workers(X)), measure(X))


def test_languages_and_diagnose(client, X):
    language = np.repeat(["a", "b", "c"], 400)
    assert skiso.diagnose(on_workers(X), language).findings == skiso.diagnose(X, language).findings
    erasers = [skiso.LanguageEraser().fit(own, language=language) for own in (on_workers(X), X)]
    assert_allclose(*(eraser.transform(X) for eraser in erasers), atol=1e-9)


def test_transform_computes_nothing_and_names_a_bad_row_later(client, X):
    whitener = skiso.Whitener().fit(X)
    X[700, 5] = np.nan
    spoiled = da.from_array(X.astype(np.float16), 110)
    lazy = whitener.transform(spoiled)
    assert lazy.dtype == lazy[:5].compute().dtype == np.float32
    for call in lazy.compute, lambda: whitener.fit(spoiled):
        with pytest.raises(ValueError, match="NaN in row 700, column 5"):
            call()


def test_what_would_gather_is_refused(client, X):
    lazy = da.from_array(X, 110)
    with pytest.raises(TypeError, match=r"\.compute\(\)"):
        skiso.SphericalKMeans().fit(lazy)
    with pytest.raises(TypeError, match=r"\.compute\(\)"):
        skiso.compare(lazy, task="clustering")
    filtered = lazy[da.arange(len(X), chunks=110) > 400]
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        skiso.metrics.isoscore(filtered)
    assert 0 in filtered.compute_chunk_sizes().chunks[0]
    assert_allclose(skiso.metrics.isoscore(filtered), skiso.metrics.isoscore(filtered.compute()))


def test_searches_on_joblib_s_dask_backend(client):
    pairs, gold = graded_pairs()
    candidates = [skiso.AllButTheTop(1), skiso.Whitener(4), skiso.OutlierDimensionRemover()]

    def scores(n_jobs):
        search = GridSearchCV(skiso.PairSimilarity(), {"transformer": candidates}, n_jobs=n_jobs)
        result = skiso.compare(pairs, gold, task="sts", candidates=candidates, n_jobs=n_jobs)
        return [*search.fit(pairs, gold).cv_results_["mean_test_score"], *result.to_frame().score]

    def n_executed():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = n_executed()
    with joblib.parallel_config(backend="dask"):
        result = scores(2)
    assert n_executed() > before
    assert_allclose(result, scores(None))


def test_a_worker_is_killed_in_mid_fit(client, X, tmp_path):
    flag = tmp_path / "killed"

    def die_once(chunk, block_id=None):
        if block_id[0] == 6 and not flag.exists():
            flag.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    before = set(client.run(os.getpid).values())
    fitted = skiso.Whitener().fit(da.from_array(X, 110).map_blocks(die_once, meta=X[:0]))
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert_allclose(fitted.transform(X), skiso.Whitener().fit_transform(X), atol=1e-9)
