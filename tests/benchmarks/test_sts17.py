import pytest

from skiso import TextEncoder
from tests.helpers import MBERT, needs_data


@needs_data
def test_one_track_reproduces_the_paper(script):
    sts17 = script("sts17")
    encoder = TextEncoder(MBERT, output="tokens", tokenizer_kwargs={"do_lower_case": True})
    runs = sts17.measure(["es-en"], 2, encoder)
    table = sts17.beside_paper(runs, "sts", sts17.PAPER_STS, mean=True)["es-en"]
    assert table["baseline", "skiso"] == pytest.approx(table["baseline", "paper"], abs=0.1)
    for setting in "individual", "zero-shot":
        assert table[setting, "skiso"] == pytest.approx(table[setting, "paper"], abs=3)
    isotropy = runs.groupby("setting")["isotropy"].mean()
    assert isotropy["baseline"] < 1e-3 < 0.4 < isotropy["individual"]
