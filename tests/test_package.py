import ast
import subprocess
import sys

import pytest

from tests.helpers import ROOT

LAYERS = {
    "_core": 0,
    **dict.fromkeys(["transforms", "cluster", "metrics"], 1),
    **dict.fromkeys(["text", "datasets"], 2),
    "evaluation": 3,
    **dict.fromkeys(["plot", "export", "_persistence"], 4),
    "cli": 5,
}


def test_import_stays_light():
    code = "import sys, skiso; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "skiso.text" in modules
    assert not {"torch", "umap", "numba", "matplotlib"} & set(modules)


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_down_and_avoid_private_scikit_learn(package):
    for path in (ROOT / "skiso" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if not isinstance(node, ast.ImportFrom):
                continue
            root, *rest = node.module.split(".")
            if root == "skiso":
                layer = LAYERS[rest[0]] if rest else LAYERS["cli"]
                assert layer <= LAYERS[package], (path, node.module)
            elif root == "sklearn":
                names = [*rest, *(alias.name for alias in node.names)]
                assert not any(name.startswith("_") for name in names), (path, node.module)
