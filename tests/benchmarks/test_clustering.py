import pandas as pd
import pytest

from skiso.datasets import load_sample
from tests.helpers import needs_data


@needs_data
def test_the_grid_resumes_after_an_interruption(script, tmp_path, monkeypatch, tiny_model):
    clustering = script("clustering")
    monkeypatch.setattr(clustering, "CACHE", tmp_path / "cache")
    sample = load_sample()
    texts = pd.DataFrame({"text": sample.pairs[:, 0], "label": sample.topics})
    texts.to_csv(tmp_path / "bbc.csv")
    folders = ["--local-folder", str(tmp_path), "--runs", str(tmp_path / "runs")]
    options = clustering.parse(
        ["--models", tiny_model, "--datasets", "BBC", "--external", "30", *folders]
    )
    calls, run_cell = [], clustering.run_cell

    def interrupt_the_second(*args):
        calls.append(args)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return run_cell(*args)

    monkeypatch.setattr(clustering, "run_cell", interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        clustering.run_grid(options)
    runs = clustering.run_grid(options)
    assert len(calls) == 3
    assert runs[clustering.QUALITY + clustering.ISOTROPY].dropna().shape == (8, 13)
