import ast
import inspect
import pkgutil
import re
import subprocess
import sys

import pytest

from skiso.cli import main
from tests.helpers import ROOT

LAYERS = {
    **dict.fromkeys(["_core", "exceptions"], 0),
    **dict.fromkeys(["transforms", "cluster", "metrics"], 1),
    **dict.fromkeys(["text", "datasets", "_io"], 2),
    **dict.fromkeys(["evaluation", "diagnostics"], 3),
    "selection": 4,
    **dict.fromkeys(["plot", "export", "_persistence"], 5),
    "cli": 6,
}


def test_import_stays_light():
    code = "import sys; from skiso import *; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "skiso.text" in modules
    assert not {"torch", "umap", "numba", "matplotlib"} & set(modules)


@pytest.mark.parametrize("line", ["--help", "fit --help", "compare --taks sts", "export --to onx"])
def test_help_and_slips_load_no_heavy_library(line):
    command = [sys.executable, "-X", "importtime", "-m", "skiso", *line.split()]
    printed = subprocess.run(command, capture_output=True, text=True)
    modules = {row.rpartition("|")[2].strip() for row in printed.stderr.splitlines()}
    assert "skiso.cli" in modules
    assert not {"numpy", "pandas", "sklearn"} & modules


def test_the_released_surface_is_still_there():
    """Each line of released.txt is a name with its leading arguments, or a command's flag."""
    for line in (ROOT / "tests/released.txt").read_text(encoding="utf-8").splitlines():
        path, *arguments = line.split()
        if path == "skiso":
            command, flag, *choices = arguments
            (option,) = (
                own
                for own in main.commands[command].params
                if flag in own.opts + own.secondary_opts
            )
            assert set(choices) <= set(getattr(option.type, "choices", [])), line
        elif (value := pkgutil.resolve_name(path)) and arguments:
            parameters = inspect.signature(value).parameters.values()
            positional = [own.name for own in parameters if own.kind == own.POSITIONAL_OR_KEYWORD]
            ordered, named = (own.split() for own in " ".join(arguments).split("*"))
            assert positional[: len(ordered)] == ordered, line
            assert set(named) <= {own.name for own in parameters}, line


def test_library_messages_name_no_flags():
    for path in (ROOT / "skiso").rglob("*.py"):
        assert "cli" in path.parts or not re.search(r"[ (]--[a-z]", path.read_text("utf-8")), path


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
