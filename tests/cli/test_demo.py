from click.testing import CliRunner

from skiso.cli import _demo_search, main


def test_demo_prints_every_language_before_and_after(tiny_model):
    result = CliRunner().invoke(main, ["demo", "--model", tiny_model], catch_exceptions=False)
    rows = {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines() if line}
    for name in "en-en", "es-es", "tr-tr", "ar-ar", "es-en", "tr-en", "ar-en":
        before, after, change, *isotropy = map(float, rows[name])
        assert abs(after - before - change) < 0.11
        assert len(isotropy) == 2
    assert float(rows["en-en"][4]) > float(rows["en-en"][3])
    assert "model-written" in result.stdout
    assert "standard library" not in result.stdout


def test_demo_searches_the_standard_library(tiny_model, monkeypatch):
    monkeypatch.setattr(_demo_search, "N_FUNCTIONS", 200)
    for description, code in _demo_search._described_functions()[:50]:
        assert description not in code
    result = CliRunner().invoke(main, ["demo", "--tuned-model", tiny_model], catch_exceptions=False)
    for expected in "200 functions", "\nno change ", "\npair whitening + documents ":
        assert expected in result.stdout
    assert "STS" not in result.stdout


def test_an_unknown_model_is_one_line(tmp_path):
    result = CliRunner().invoke(main, ["demo", "--model", str(tmp_path / "missing")])
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: Could not load the model")
    assert result.stderr.count("\n") == 1
