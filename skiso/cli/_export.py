"""``skiso export``."""

from pathlib import Path
from typing import Any

import click

import skiso
from skiso._core.atomic import replacing
from skiso.cli._console import json_option, note, report
from skiso.cli._options import FILE, Name, check_output, check_suffix

_SENTENCE_TRANSFORMERS = "sentence-transformers"
_SUFFIXES = {_SENTENCE_TRANSFORMERS: "", "onnx": ".onnx", "faiss": ".faiss", "affine": ".npz"}


@click.command()
@click.argument("saved", metavar="MODEL.skiso", type=FILE)
@click.option(
    "--to",
    "target",
    type=Name(_SUFFIXES),
    help="By default what the output's suffix names, or else sentence-transformers for a "
    "correction of texts and onnx for one of vectors.",
)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="By default, beside MODEL.")
@click.option("--model", help="For sentence-transformers: the model whose vectors were corrected.")
@click.option("--language", help="The language to export, if each has its own map.")
@click.option("--queries", is_flag=True, help="Export the queries' map, if they have their own.")
@json_option
def export(
    saved: Path,
    target: str | None,
    output: Path | None,
    model: str | None,
    language: str | None,
    queries: bool,
    as_json: bool,
) -> None:
    """Convert a saved correction for where embeddings are served.

    sentence-transformers is a model folder. The others take vectors: an ONNX graph, a faiss
    VectorTransform, or an .npz file with "matrix" and "bias".

    \b
    skiso export best.skiso --to sentence-transformers -o corrected-model
    skiso export model.skiso --to onnx
    """
    from skiso._core.compose import chain
    from skiso._io.cells import language_code
    from skiso.cli._saved import load_sides, required_languages, takes_texts

    for_queries, for_documents = load_sides(saved)
    steps = for_queries if queries else for_documents
    if for_queries != for_documents and not queries:
        note("This is the documents' map. Queries have their own: export it with --queries.")
    if target is None:
        by_suffix = {suffix: name for name, suffix in _SUFFIXES.items()}
        target = _SENTENCE_TRANSFORMERS if model or takes_texts(steps) else "onnx"
        if output is not None and output.suffix:
            if output.suffix.lower() not in by_suffix:
                raise click.UsageError(f"{output} does not name a target. Give --to.")
            target = by_suffix[output.suffix.lower()]
    if model is not None and target != _SENTENCE_TRANSFORMERS:
        raise click.UsageError("--model is for --to sentence-transformers.")
    choices = required_languages(steps)
    if language is not None and language not in choices:
        language = language_code(language)
    if language is None and len(choices) > 1:
        raise ValueError(f"Each of {choices} has its own map. Choose one with --language.")
    stem = saved.stem + "-queries" * queries
    output = output or saved.with_name(stem + (_SUFFIXES[target] or "-model"))
    check_output(output, saved)
    if not (is_folder := target == _SENTENCE_TRANSFORMERS):
        check_suffix(output, _SUFFIXES[target])
    with replacing(output, folder=is_folder) as partial:
        remark = _write(target, chain(steps), model, language, partial)
    report(as_json, {"to": target, "output": str(output)}, f"Wrote {output}. {remark}")


def _write(target: str, estimator: Any, model: str | None, language: str | None, path: Path) -> str:
    """Return how to use what was written."""
    if target == _SENTENCE_TRANSFORMERS:
        exported = skiso.export.to_sentence_transformer(estimator, model, language=language)
        exported.save(str(path), create_model_card=False)
        if any(type(module).__module__.startswith("skiso") for module in exported):
            return "SentenceTransformer loads it with skiso installed and trust_remote_code=True."
        return "SentenceTransformer loads it, with or without skiso."
    if target == "onnx":
        path.write_bytes(skiso.export.to_onnx(estimator, language=language).SerializeToString())
        return 'The graph takes the float32 "vectors" and gives "corrected".'
    if target == "faiss":
        transform = skiso.export.to_faiss(estimator, language=language)
        import faiss

        faiss.write_VectorTransform(transform, str(path))
        return "faiss.read_VectorTransform loads it."
    import numpy as np

    matrix, bias = skiso.export.to_affine(estimator, language=language)
    with path.open("wb") as file:
        np.savez(file, matrix=matrix, bias=bias)
    return "The corrected vectors are X @ matrix + bias."
