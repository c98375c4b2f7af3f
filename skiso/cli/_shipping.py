"""The commands that take a comparison's winner into use."""

from pathlib import Path
from typing import Any

import click

from skiso import Comparison
from skiso._core.compose import Sides, steps_of
from skiso.cli._commands import OF_THIS_RUN, READING, command, given
from skiso.cli._saved import required_languages, takes_texts
from skiso.selection._candidates import NO_CHANGE
from skiso.selection.tasks import task_class
from skiso.transforms._document_map import DocumentMap
from skiso.transforms._quantizer import last_quantizer


def shipping_steps(
    result: Comparison, file: Path, saved: Path | None, files: dict[str, Any]
) -> list[tuple[str, str]]:
    """What to do and how, in order. ``files`` are the options that name further inputs."""
    if result.best_name in (None, NO_CHANGE):
        return []
    steps = []
    if saved is None:
        saved = Path("best.skiso")
        names = {str(own.name) for own in click.get_current_context().command.params}
        again = given(*names - {"page", "plot", "as_json", "budgets"}) + given("budgets")[:2]
        steps.append(("Save the winner", command("compare", *again, "--save", saved)))

    sides = Sides(result.best_query_estimator, result.best_estimator)
    has_codes = last_quantizer(sides.document) is not None
    is_search = result.task == "search"
    options = OF_THIS_RUN + (("column", "encoding") if is_search else READING)

    def transform(source: Any, output: str, *more: str) -> str:
        return command("transform", saved, source, *more, "-o", output, repeating=options)

    documents = files["second"] or files["corpus"] or file
    if has_codes:
        if documents == file and task_class(result.task).rows == "pairs":
            documents = "DOCUMENTS"  # A file of pairs is nothing to index.
        steps.append(("Make the codes", transform(documents, "codes.npy")))
        index = "--to", "faiss", "--codes", "codes.npy", "-o", "index.faiss"
        return [*steps, ("Put them in a faiss index", command("export", saved, *index))]
    steps.append(("Write the corrected vectors", transform(documents, "corrected.npy")))
    if (is_search or files["second"]) and sides.differ:
        queries = files["queries"] or file
        steps.append(
            ("And those of queries", transform(queries, "corrected-queries.npy", "--queries"))
        )
    own = steps_of(sides.document, "document")
    if takes_texts(own) and not required_languages(own):
        what, words = "Or export a model for sentence-transformers", ["-o", f"{saved.stem}-model"]
        if any(isinstance(step, DocumentMap) for step in own):  # Which only skiso can run.
            what, words = "Or export a model for the queries", ["--queries", "-o", "query-model"]
        steps.append((what, command("export", saved, *words, repeating=OF_THIS_RUN[2:])))
    return steps
