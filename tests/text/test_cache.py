import copy
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import Dense, Router, Transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from tokenizers import processors

from skiso import (
    AllButTheTop,
    ClusterNullifier,
    IsotropyScorer,
    PairSimilarity,
    STSScorer,
    TextEncoder,
    TokenPooler,
)
from skiso.datasets import load_sample
from skiso.export import to_sentence_transformer
from skiso.text import _cache
from tests.helpers import MINILM, cone
from tests.text.families import TEMPLATE, save_family, save_plain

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


def swap_two(values):
    values[[0, 1]] = values[[1, 0]]


def without_special_tokens(model):
    model.tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing("$A")


EDITS = {
    "a negated layer": lambda model: model[2].linear.weight.data.neg_(),
    "two weights swapped": lambda model: swap_two(model[2].linear.weight.data[0]),
    "an activation": lambda model: setattr(model[2], "activation_function", torch.nn.ReLU()),
    "pooling": lambda model: setattr(model[1], "pooling_mode", "max"),
    "an epsilon": lambda model: setattr(model[0].model.embeddings.LayerNorm, "eps", 1.0),
    "a buffer": lambda model: model[0].model.embeddings.position_ids.add_(1),
    "the post-processor": without_special_tokens,
    "the normalizer": lambda model: setattr(
        model.tokenizer.backend_tokenizer.normalizer, "lowercase", False
    ),
    "an added token": lambda model: model.tokenizer.add_tokens(["a"]),
    "the vocabulary": lambda model: setattr(
        model.tokenizer.backend_tokenizer.model, "continuing_subword_prefix", ""
    ),
    "the limit": lambda model: setattr(model, "max_seq_length", 4),
    "processing_kwargs": lambda model: model[0].processing_kwargs.update(text={"max_length": 4}),
    "truncate_dim": lambda model: setattr(model, "truncate_dim", 3),
}


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return save_family("BERT", tmp_path_factory.mktemp("bert"))


@pytest.mark.filterwarnings("ignore::skiso.exceptions.TruncationWarning")
@pytest.mark.parametrize("edit", EDITS)
def test_whatever_changes_the_vectors_misses(edit, bert, encoded):
    model, texts = SentenceTransformer(bert), ["The cat sat", "Hi"]
    before = TextEncoder(model).transform(texts)
    TextEncoder(SentenceTransformer(bert)).transform(texts)
    assert encoded == texts
    EDITS[edit](model)
    after = TextEncoder(model).transform(texts)
    assert_allclose(after, model.encode(texts), atol=1e-5)
    assert after.shape != before.shape or not np.allclose(after, before, atol=1e-4)


def test_models_that_differ_outside_their_weights_share_nothing(bert, tmp_path):
    def exported(offset):
        nullifier = ClusterNullifier(2, n_components=1, random_state=0)
        return to_sentence_transformer(nullifier.fit(cone(50, 12, offset=offset)), bert)

    def tower(**options):
        return SentenceTransformer(modules=[Transformer(bert, **options)])

    pooled = {"text": {"method": "forward", "method_output_name": "pooler_output"}}
    by_pooler = [
        tower(modality_config=pooled, module_output_name="sentence_embedding") for _ in "ab"
    ]
    by_pooler[1][0].model.pooler.dense.bias.data += 1
    towers = [list(SentenceTransformer(bert)), list(SentenceTransformer(bert))[:2]]
    towers[1].append(Dense(16, 12))
    routers = [
        SentenceTransformer(modules=[Router(dict(zip(names, towers, strict=True)), "a")])
        for names in ("ab", "ba")
    ]
    decoders = [SentenceTransformer(save_plain("Gemma", tmp_path)) for _ in "ab"]
    decoders[1][0].config.num_hidden_layers = 1
    options = {"config_kwargs": {"num_attention_heads": 4}}
    for first, second in [
        (SentenceTransformer(bert), SentenceTransformer(bert, **options)),
        (exported(0), exported(1)),
        by_pooler,
        routers,
        decoders,
    ]:
        vectors = [TextEncoder(model).transform(TEXTS[:2]) for model in (first, second)]
        assert_allclose(vectors[1], second.encode(TEXTS[:2]), atol=1e-5)
        assert not np.allclose(*vectors, atol=1e-3)


def test_vectors_made_under_autocast_stay_there(bert, encoded):
    with torch.autocast("cpu"):
        TextEncoder(bert).transform(["a"])
    TextEncoder(bert).transform(["a"])
    assert encoded == ["a", "a"]


def test_a_template_that_is_edited_or_tells_the_time_misses(encoded, tmp_path):
    folder = save_plain("Gemma", tmp_path / "model", chat_template=TEMPLATE)
    for count, template in enumerate([TEMPLATE, TEMPLATE.replace("trim", "upper")], start=1):
        Path(folder, "chat_template.jinja").write_text(template)
        TextEncoder(folder).transform(["a"])
        assert len(encoded) == count
    Path(folder, "chat_template.jinja").write_text("{{ strftime_now('%s %f') }}" + TEMPLATE)
    for _ in range(2):
        TextEncoder(folder).transform(["a"])
    assert len(encoded) == 4


def overwrite(data, start, length):
    return data[:start] + b"\xa5" * length + data[start + length :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: overwrite(data, 0, 100),
        lambda data: overwrite(data, 4096, len(data) - 4096),
        lambda data: data[: len(data) // 2],
        lambda data: overwrite(data, data.rindex(b"[], 0]\n") + 20, 4),
    ],
    ids=["header", "pages", "cut short", "one value"],
)
def test_a_damaged_disk_cache_is_rebuilt(damage, tiny_model, encoded):
    encoder = TextEncoder(tiny_model, memory_cache=False, cache_dir="cache")
    expected, file = encoder.transform(TEXTS), Path("cache/cache.db")
    Path("cache/notes.txt").write_text("the user's")
    file.write_bytes(damage(file.read_bytes()))
    with pytest.warns(UserWarning, match="cache in cache was damaged.* rebuilt"):
        assert_allclose(encoder.transform(TEXTS), expected, atol=1e-5)
    encoded.clear()
    assert_allclose(encoder.transform(TEXTS), expected, atol=1e-5)
    assert (encoded, Path("cache/notes.txt").exists()) == ([], True)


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
from skiso.text import _disk

writes, to_bytes = itertools.count(1), _disk._to_bytes
def die_in_the_second_batch(*entry):
    if next(writes) == 7:
        os.kill(os.getpid(), signal.SIGKILL)
    return to_bytes(*entry)
_disk._to_bytes = die_in_the_second_batch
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
