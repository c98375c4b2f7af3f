"""Which model a name stands for, and whose code it may run."""

import json
import pickle
from pathlib import Path

import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sentence_transformers import SentenceTransformer
from sklearn.pipeline import make_pipeline

import skiso
from skiso import TextEncoder
from skiso.cli import main
from skiso.datasets import load_sample
from skiso.exceptions import OptionError
from skiso.text import _models
from tests.text.families import reference, save_family, save_plain

TEXTS = ["the cat", "a dog barks", "rain", *load_sample().texts[:9]]
OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture
def move_branch(tmp_path, monkeypatch):
    """Two downloaded commits of "someone/model", in a folder of sentence-transformers' own."""
    repository = tmp_path / "home" / "models--someone--model"
    for seed, commit in enumerate([OLD, NEW]):
        save_plain("BERT", repository / "snapshots" / commit, seed=seed)
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def move(commit, *, new_process):
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(commit)
        _models._load.cache_clear()
        if new_process:
            _models.COMMITS.pop(("someone/model", None), None)

    move(OLD, new_process=True)
    return move


@pytest.mark.parametrize("kind", [TextEncoder, skiso.IsotropicEncoder])
@pytest.mark.parametrize("new_process", [False, True])
def test_save_pins_the_commit_that_was_fitted(kind, new_process, move_branch):
    fitted = kind("someone/model").fit(TEXTS)
    expected, pickled = fitted.transform(TEXTS), pickle.dumps(fitted)
    move_branch(NEW, new_process=new_process)
    if new_process:
        fitted = pickle.loads(pickled)
        skiso.save(kind("someone/model"), "unused.skiso")
        assert skiso.load("unused.skiso").revision == NEW
    assert_allclose(fitted.transform(TEXTS), expected, atol=1e-5)
    skiso.save(fitted, "model.skiso")
    loaded = skiso.load("model.skiso")
    assert loaded.revision == OLD
    assert_allclose(loaded.transform(TEXTS), expected, atol=1e-5)


def test_a_name_that_is_not_downloaded_is_saved_as_it_is(move_branch):
    for name in "someone/other", "a/folder/elsewhere", "bare":
        skiso.save(TextEncoder(name), "model.skiso")
        assert skiso.load("model.skiso").revision is None


def test_an_older_pickle_gets_the_newer_parameters(tiny_model):
    for encoder in TextEncoder(tiny_model), skiso.IsotropicEncoder(tiny_model):
        expected = encoder.get_params()
        for name in "side", "trust_remote_code":
            vars(encoder).pop(name, None)
        assert pickle.loads(pickle.dumps(encoder)).get_params() == expected


OWN_MODULE = """
from sentence_transformers.sentence_transformer.modules import Transformer

class Own(Transformer):
    pass
"""


def test_only_the_user_lets_a_model_run_its_code(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "py"))
    folder = Path(save_family("BERT", tmp_path))
    expected = SentenceTransformer(str(folder)).encode(TEXTS)
    (folder / "own.py").write_text(OWN_MODULE)
    listed = json.loads((folder / "modules.json").read_text())
    listed[0]["type"] = "own.Own"
    (folder / "modules.json").write_text(json.dumps(listed))

    trusted = TextEncoder(folder, trust_remote_code=True)
    assert_allclose(trusted.transform(TEXTS), expected, atol=1e-5)
    skiso.save(make_pipeline(trusted, skiso.AllButTheTop(0)).fit(TEXTS), "model.skiso")
    for refused in TextEncoder(folder), skiso.load("model.skiso"):
        with pytest.raises(OptionError, match="allow that with trust_remote_code=True"):
            refused.transform(TEXTS)
    assert len(skiso.load("model.skiso", trust_remote_code=True).transform(TEXTS)) == 12

    Path("texts.txt").write_text("\n".join(TEXTS))
    for command in ["transform", "model.skiso", "texts.txt"], ["export", "model.skiso"]:
        assert "allow that with --trust-remote-code." in CliRunner().invoke(main, command).output
        result = CliRunner().invoke(main, [*command, "--trust-remote-code"])
        assert result.exit_code == 0, result.output


def test_a_real_decoder_just_works():
    name = "distilbert/distilgpt2"
    model = reference(name)
    expected = [model.encode(text) for text in TEXTS[:3]]
    assert_allclose(TextEncoder(name).transform(TEXTS[:3]), expected, atol=1e-3)
