"""Write api.md from the public names' signatures and docstrings: python docs/make_api.py."""

import inspect
import re
from pathlib import Path

import skiso

RECURRING = {
    "X": "The samples, one a row: vectors of shape (n, width), unless said otherwise. "
    "[Input](corrections.md#input) lists the forms.",
    "y": "Labels or scores, one a row. Ignored, unless said otherwise.",
    "language": "The language of each row, or one for all. "
    "See [passing labels](languages.md#passing-labels).",
    "sample_weight": "A weight for each row. A weight of 2 counts as the row twice.",
    "random_state": "Seeds whatever is drawn at random, so that a run can be repeated.",
    "ax": "The matplotlib axes to draw on. By default, a new figure's.",
}
INTRODUCTION = """# API reference

Every public name. `help(name)` also has an example. [make_api.py](make_api.py) writes this page
from the docstrings. These arguments mean the same wherever they appear:
"""
METHODS = (
    "fit partial_fit transform transform_queries inverse_transform encode decode predict score "
    "threshold_for to_frame to_dict"
)


def markdown(text):
    text = re.sub(r":(?:func|class|mod):`~?(?:skiso\.)?([\w.]+)`", r"`\1`", text)
    return text.replace("``", "`")


def sections(value):
    """The docstring's opening, under "", and its numpydoc sections."""
    opening, *rest = re.split(r"\n\n(\w[\w ]*)\n-+\n", inspect.getdoc(value) or "")
    return {"": opening, **dict(zip(rest[::2], rest[1::2], strict=True))}


def entries(section):
    """Each entry's names, type and description."""
    for head, body in re.findall(r"^(\S.*)\n?((?: {4}.*\n?)*)", section, re.M):
        names, _, kind = head.partition(" : ")
        yield [name.strip() for name in names.split(",")], kind, " ".join(body.split())


def bullets(section, *, named=True):
    for names, kind, text in entries(section):
        head = ", ".join(f"`{name}`" if named or kind else name for name in names)
        yield markdown(f"- {head}{f' ({kind})' * bool(kind)}{f': {text}' * bool(text)}")


def call(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [own.replace(annotation=own.empty) for own in parameters if own.name != "self"]
    listed = entries(sections(function).get("Parameters", ""))
    described = {name for names, _, text in listed if text for name in names}
    if missing := {own.name for own in bare} - described - RECURRING.keys():
        raise ValueError(f"The docstring of {function.__qualname__} lacks {sorted(missing)}.")
    return f"`{name}{inspect.Signature(bare)}`"


def details(value):
    parts, found = [], sections(value)
    for title in "Parameters", "Returns", "Attributes":
        if lines := list(bullets(found.get(title, ""), named=title != "Returns")):
            parts += [f"{title}:"] * (title != "Parameters") + ["\n".join(lines)]
    return parts


def method(name, function):
    """Those that take only the recurring arguments need no more than their first sentence."""
    opening = markdown(sections(function)[""])
    if "\n===" in opening:  # A table, which only a fixed width keeps in line.
        opening, _, table = opening.partition("\n\n")
        return [f"{call(f'.{name}', function)}: {opening}", f"```text\n{table}\n```"]
    return [f"{call(f'.{name}', function)}: {' '.join(opening.split())}", *details(function)]


def entry(name, value):
    is_made_by_skiso = name in ("Comparison", "Diagnosis") or name.endswith("Display")
    is_made_by_skiso |= name.endswith(("Error", "Warning"))
    parts = [f"### {name}", *([] if is_made_by_skiso else [call(name, value)])]
    parts += [markdown(sections(value)[""]), *details(value)]
    if notes := sections(value).get("Notes"):
        parts += ["Notes:", markdown(notes)]
    if inspect.isclass(value):
        names = [own for own in METHODS.split() if hasattr(value, own)]
        for own in names + [own for own in vars(value) if own.startswith("from_")]:
            parts += method(own, getattr(value, own))
    return parts


def page():
    parts = [INTRODUCTION.strip(), "\n".join(f"- `{k}`: {own}" for k, own in RECURRING.items())]
    for module in skiso, skiso.metrics, skiso.datasets, skiso.plot, skiso.export, skiso.exceptions:
        parts.append(f"## {module.__name__}")
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                parts += entry(name, value)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
