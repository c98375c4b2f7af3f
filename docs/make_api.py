"""Write api.md from the public names' signatures and docstrings: python docs/make_api.py."""

import inspect
from pathlib import Path

import skiso

INTRODUCTION = """# API reference

Every public name, with the first paragraph of its docstring. `help(name)` gives the parameters,
attributes and an example. [make_api.py](make_api.py) writes this page.
"""
METHODS = (
    "fit partial_fit transform transform_queries inverse_transform encode decode predict score "
    "threshold_for to_frame to_dict"
)


def signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [own.replace(annotation=own.empty) for own in parameters if own.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def entry(name, value):
    is_built_by_skiso = name in ("Comparison", "Diagnosis") or name.endswith("Display")
    is_built_by_skiso |= name.endswith(("Error", "Warning"))
    lines = [] if is_built_by_skiso else [signature(name, value)]
    if inspect.isclass(value):
        methods = [own for own in METHODS.split() if hasattr(value, own)]
        methods += [own for own in vars(value) if own.startswith("from_")]
        lines += [signature(f".{own}", getattr(value, own)) for own in methods]
    summary = " ".join(inspect.getdoc(value).split("\n\n")[0].split())
    summary = summary.replace(":func:", "").replace(":class:", "").replace("``", "`")
    code = "\n```text\n" + "\n".join(lines) + "\n```\n"
    return f"### {name}\n\n{summary}\n" + code * bool(lines)


def page():
    parts = [INTRODUCTION]
    for module in skiso, skiso.metrics, skiso.datasets, skiso.plot, skiso.export, skiso.exceptions:
        parts.append(f"## {module.__name__}\n")
        values = {name: getattr(module, name) for name in module.__all__}
        parts += [entry(name, own) for name, own in values.items() if not inspect.ismodule(own)]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
