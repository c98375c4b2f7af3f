"""docs/development.md's recipes for a new correction and a new task, followed to the letter."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.helpers import ROOT, blobs

SCRIPT = """
from skiso.cli import main
for line in [
    "fit X.npy --method scale -o scale.skiso",
    "export scale.skiso --to affine",
    "compare X.npy --labels y.txt --task centroids --json",
]:
    main(line.split(), standalone_mode=False)
"""


def test_a_correction_is_a_file_and_a_line_and_a_task_is_a_file():
    shutil.copytree(ROOT / "skiso", "skiso")
    page = (ROOT / "docs/development.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"^```py\n# (\S+)\n(.*?)^```", page, re.M | re.S):
        if (path := Path(name)).exists():
            text = path.read_text("utf-8").replace("CATALOGUE = {\n", f"CATALOGUE = {{\n{text}")
        path.write_text(text, encoding="utf-8")
    X, y = blobs()
    X[:, 0] += 100 * np.random.default_rng(0).normal(size=len(X))
    np.save("X.npy", X)
    np.savetxt("y.txt", y, fmt="%d")

    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    assert np.allclose(np.load("scale.npz")["matrix"], np.diag(1 / X.std(axis=0)))
    result = json.loads(printed[printed.index("{") :])
    assert {row["candidate"]: row["clear"] for row in result["candidates"]}["unit variance"]
