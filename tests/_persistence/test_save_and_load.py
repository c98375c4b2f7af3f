import json
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skiso
from skiso._persistence.classes import CLASSES
from skiso._persistence.file import checksum
from tests._persistence.cases import CASES, GOLDEN, outputs, rows
from tests.helpers import MINILM, ROOT


def round_trip(estimator):
    skiso.save(estimator, "model.skiso")
    return skiso.load("model.skiso")


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("format*.skiso")), ids=lambda path: path.stem)
def test_golden_files_give_what_they_gave_when_saved(path):
    name, expected = path.stem.partition("-")[2], np.load(path.with_suffix(".npy"))
    assert_allclose(outputs(name, skiso.load(path)), expected, atol=2e-5)
    assert_allclose(outputs(name, round_trip(skiso.load(path))), expected, atol=2e-5)


def test_a_mean_is_saved_without_its_scatter_and_can_still_be_updated():
    X = np.random.default_rng(0).normal(size=(20, 768))
    loaded = round_trip(skiso.AllButTheTop(0).fit(X[:10]))
    assert Path("model.skiso").stat().st_size < 20_000
    with pytest.raises(ValueError, match="kept only a mean"):
        loaded.set_params(n_components=1).partial_fit(X[10:])
    assert_allclose(loaded.set_params(n_components=0).partial_fit(X[10:]).mean_, X.mean(axis=0))


def test_only_declared_fields_are_saved():
    fitted = CASES["two-sided"]()
    fitted._scratch = "not for the file"
    assert not hasattr(round_trip(fitted), "_scratch")
    assert b"of width" not in Path("model.skiso").read_bytes()


def test_what_scikit_learn_computes_on_demand_is_saved(monkeypatch):
    """A later release may store it instead."""
    with monkeypatch.context() as patch:
        patch.setattr(PCA, "later_", property(lambda self: 2 * self.n_components_), raising=False)
        assert "later_" not in vars(round_trip(PCA(2).fit(rows()[0])))
    assert skiso.load("model.skiso").later_ == 4


@pytest.mark.parametrize("name", CASES)
def test_round_trip(name):
    fitted = CASES[name]()
    loaded = round_trip(fitted)
    assert vars(loaded).keys() == vars(fitted).keys()
    assert repr(getattr(loaded, "comparison_", None)) == repr(getattr(fitted, "comparison_", None))
    assert_allclose(outputs(name, loaded), outputs(name, fitted), atol=1e-6)


def test_every_skiso_estimator_can_be_saved_and_has_a_golden_file():
    golden = b"".join(path.read_bytes() for path in GOLDEN.glob("*.skiso"))
    for name in skiso.__all__:
        if isinstance(cls := getattr(skiso, name), type) and issubclass(cls, BaseEstimator):
            assert CLASSES[f"skiso.{name}"] is cls
            assert f'"skiso.{name}"'.encode() in golden


def test_unfitted_estimators_requests_and_shared_parts(routing):
    whitener = skiso.Whitener(np.int64(3)).set_fit_request(sample_weight="w")
    loaded = round_trip(skiso.PairSimilarity(whitener))
    assert repr(loaded) == repr(skiso.PairSimilarity(whitener))
    assert clone(loaded.transformer).get_metadata_routing().consumes("fit", ["w"])
    fitted = round_trip(loaded.fit(rows()[0].reshape(-1, 2, 6)))
    assert fitted.query_transformer_ is fitted.transformer_


def test_an_encoder_is_a_name_and_a_commit():
    encoder = skiso.TextEncoder(MINILM, layers=[1, "mean"], device="cpu", cache_dir="cache")
    loaded = round_trip(encoder)
    assert Path("model.skiso").stat().st_size < 2000
    assert re.fullmatch("[0-9a-f]{40}", loaded.revision)
    assert (loaded.model, loaded.device, loaded.cache_dir) == (MINILM, None, None)
    assert_allclose(loaded.transform(["A text."]), encoder.transform(["A text."]), atol=1e-6)


class OwnWhitener(skiso.Whitener):
    pass


def fitted_umap():
    reducer = skiso.UMAPReducer()
    reducer.umap_ = object()  # What matters here is that it is there, not a minute's compilation.
    return reducer


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: make_pipeline(fitted_umap()), r"steps\[0\]\[1\]: a fitted UMAP"),
        (lambda: skiso.TextEncoder(skiso.TextEncoder(MINILM)._load()[0]), "no name"),
        (lambda: skiso.TextEncoder("a", tokenizer_kwargs={"trust_remote_code": 1}), "run code"),
        (lambda: FunctionTransformer(np.log), r"FunctionTransformer\.func, of type ufunc"),
        (lambda: skiso.TokenPooler(OwnWhitener()), "transformer, of type OwnWhitener"),
        (lambda: GridSearchCV(skiso.Whitener(), {}), "GridSearchCV"),
        (lambda: "model.skiso", "an estimator and then a path"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_saved_is_refused_and_nothing_is_lost(build, message):
    Path("model.skiso").write_text("earlier")
    with pytest.raises(TypeError, match=message):
        skiso.save(build(), "model.skiso")
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"]


def rewritten(edit, **header):
    """A well-formed file, with a right checksum, whose tree was edited."""
    arrays = safetensors.numpy.load_file(GOLDEN / "format1-isotropic.skiso")
    tree = edit(arrays["tree"].tobytes().decode())
    arrays["tree"] = np.frombuffer(json.dumps(json.loads(tree)).encode(), np.uint8)
    header = {"format": "skiso", "format_version": "1", "sha256": checksum(arrays), **header}
    return safetensors.numpy.save(arrays, header)


def replaced(old, new):
    return lambda: rewritten(lambda tree: tree.replace(old, new))


def golden():
    return (GOLDEN / "format1-whitener.skiso").read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "damaged"),
        (lambda: golden()[:-9], "damaged"),
        (lambda: golden()[:-600] + b"\x7f" + golden()[-599:], "checksum"),
        (lambda: pickle.dumps(skiso.Whitener()), "did not write it"),
        (lambda: safetensors.numpy.save({"weights": np.ones(2)}), "not a skiso model"),
        (lambda: rewritten(str, format_version="4"), "format 4.*up to 3. Upgrade"),
        (replaced("skiso.TokenPooler", "this.Zen"), "unknown type 'this.Zen'"),
        (replaced('"pooling"', '"polling"'), r"unknown settings \['polling'\]"),
        (replaced('"token_width_"', '"other_"'), r"unknown settings \['other_'\]"),
        (replaced('"cache_dir": null', '"cache_dir": "elsewhere"'), "not safe"),
        (replaced('"state": {}', '"state": {"cache_dir": "elsewhere"}'), "not safe"),
        (replaced('"token_width_"', '"transform"'), "not safe"),
        (replaced('"cache_dir": null', '"trust_remote_code": true'), "not safe"),
        (replaced('_kwargs": null', '_kwargs": {"dict": [["trust_remote_code", 1]]}'), "not safe"),
        (replaced('{"array": "0"}', '{"array": "none"}'), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(content, message):
    Path("bad.skiso").write_bytes(content())
    with pytest.raises(ValueError, match=f"Cannot load bad.skiso: .*{message}"):
        skiso.load("bad.skiso")
    assert "this" not in sys.modules


def test_the_edits_above_start_from_a_file_that_loads():
    Path("good.skiso").write_bytes(rewritten(str))
    assert isinstance(skiso.load("good.skiso"), skiso.IsotropicEncoder)


def test_a_kill_while_saving_leaves_the_earlier_file_whole():
    shutil.copy(GOLDEN / "format1-whitener.skiso", "model.skiso")
    code = (
        "import os, pathlib, skiso\n"
        "def half(path, data, write=pathlib.Path.write_bytes):\n"
        "    write(path, data[: len(data) // 2]); os.kill(os.getpid(), 9)\n"
        "pathlib.Path.write_bytes = half\n"
        f"skiso.save(skiso.AllButTheTop(), {str(Path('model.skiso').resolve())!r})"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == -9
    assert_array_equal(Path("model.skiso").read_bytes(), golden())
