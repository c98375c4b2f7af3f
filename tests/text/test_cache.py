import copy
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skiso import AllButTheTop, IsotropyScorer, PairSimilarity, STSScorer, TextEncoder, TokenPooler
from skiso.datasets import load_sample
from skiso.text import _cache
from tests.helpers import MINILM

PAIRS, GOLD = load_sample().pairs[:24], load_sample().scores[:24]
TEXTS = PAIRS.ravel().tolist()


def search(encoder, **options):
    return GridSearchCV(
        PairSimilarity(make_pipeline(encoder, TokenPooler(AllButTheTop()))),
        {"transformer__tokenpooler__transformer__n_components": [1, 3]},
        scoring={"sts": STSScorer(), "isotropy": IsotropyScorer()},
        refit="sts",
        cv=2,
        error_score="raise",
        **options,
    ).fit(PAIRS, GOLD)


def test_each_distinct_text_is_encoded_once(encoded):
    vectors = TextEncoder(MINILM, memory_cache=False).transform(["a", "b", "a"])
    assert encoded == ["a", "b"]
    assert_array_equal(vectors[0], vectors[2])


def test_a_grid_search_encodes_each_text_once(encoded):
    search(TextEncoder(MINILM, output="tokens"))
    assert sorted(encoded) == sorted(TEXTS)


def test_worker_processes_share_the_disk_cache(encoded, tmp_path, tiny_model):
    encoder = TextEncoder(tiny_model, output="tokens", cache_dir=tmp_path)
    parallel = search(encoder, n_jobs=2).cv_results_
    serial = search(encoder).cv_results_
    assert encoded == []
    for column in "mean_test_sts", "mean_test_isotropy":
        assert_allclose(parallel[column], serial[column], atol=1e-5)


def test_only_settings_that_change_the_output_miss(encoded):
    changes = [
        {},
        {"output": "tokens"},
        {"output": "words"},
        {"layers": 1},
        {"layers": [1, 2]},
        {"layers": [1, 2], "combine_layers": "concatenate"},
        {"special_tokens": "drop"},
        {"special_tokens": "omit"},
        {"prompt": "query: "},
        {"max_length": 9},
        {"dtype": "bfloat16"},
        {"tokenizer_kwargs": {"do_lower_case": False}},
    ]
    for count, change in enumerate(changes, start=1):
        TextEncoder(MINILM, **change).transform(["A text"])
        assert len(encoded) == count, change
    TextEncoder(MINILM, batch_size=1, progress=False).transform(["A text"])
    assert len(encoded) == len(changes)


def test_a_changed_model_is_not_served_old_vectors(model, tmp_path):
    model = copy.deepcopy(model)
    results = []
    for _ in range(2):
        model.save(str(tmp_path), create_model_card=False)
        results.append(model.encode(TEXTS[:2]))
        assert_allclose(TextEncoder(model).transform(TEXTS[:2]), results[-1], atol=1e-6)
        assert_allclose(TextEncoder(tmp_path).transform(TEXTS[:2]), results[-1], atol=1e-6)
        model.transformers_model.embeddings.LayerNorm.bias.data += 0.5
    assert not np.allclose(*results, atol=1e-3)


def test_callers_cannot_spoil_the_cache(encoded):
    TextEncoder(MINILM).transform(["a"])[:] = 0
    assert TextEncoder(MINILM).transform(["a"]).any()


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(_cache, "MEMORY_BYTES", 10_000)
    memory = _cache.shared_memory.__wrapped__()
    monkeypatch.setattr(_cache, "shared_memory", lambda: memory)
    assert len(TextEncoder(MINILM).transform(TEXTS)) == 48
    assert len(TextEncoder(MINILM, output="tokens").transform(["word " * 20])[0]) == 20
    assert 0 < sum(entry.vectors.nbytes for entry in memory.values()) <= 10_000


def test_threads_with_different_settings(encoded):
    def lengths(mode):
        encoder = TextEncoder(MINILM, output="tokens", special_tokens=mode, batch_size=2)
        return encoder.transform(TEXTS[:12]).lengths

    with ThreadPoolExecutor(3) as pool:
        keep, drop, omit = pool.map(lengths, ["keep", "drop", "omit"])
    assert_array_equal(keep, drop + 2)
    assert_array_equal(omit, drop)


KILLED_WHILE_WRITING = """
import itertools, os, signal, sys
from skiso import TextEncoder
from skiso.text import _cache

writes, to_bytes = itertools.count(1), _cache._to_bytes
def die_in_the_second_batch(entry):
    if next(writes) == 7:
        os.kill(os.getpid(), signal.SIGKILL)
    return to_bytes(entry)
_cache._to_bytes = die_in_the_second_batch
model, folder, *texts = sys.argv[1:]
TextEncoder(model, output="words", batch_size=4, cache_dir=folder).transform(texts)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_keeps_the_finished_batches(encoded, tmp_path):
    texts = TEXTS[:12]
    command = [sys.executable, "-c", KILLED_WHILE_WRITING, MINILM, tmp_path, *texts]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    resumed = TextEncoder(MINILM, output="words", cache_dir=tmp_path).transform(texts)
    assert len(encoded) == 8
    fresh = TextEncoder(MINILM, output="words", memory_cache=False).transform(texts)
    assert_allclose(resumed.vectors, fresh.vectors, atol=1e-5)
    assert_array_equal(resumed.words, fresh.words)
