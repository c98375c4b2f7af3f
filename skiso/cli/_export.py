"""``skiso export``."""

from pathlib import Path

import click

import skiso
from skiso._core.atomic import replacing
from skiso.cli._console import json_option, note, report
from skiso.cli._options import FILE, Name, check_output, check_suffix, trust_option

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
@click.option("--queries", is_flag=True, help="Export only the queries' side.")
@click.option(
    "--normalize/--no-normalize",
    default=None,
    help="End in scaling to length 1, or leave that out. By default, as the correction does.",
)
@click.option("--codes", type=FILE, help="For faiss: fill the index from what transform wrote.")
@trust_option
@json_option
def export(
    saved: Path,
    target: str | None,
    output: Path | None,
    model: str | None,
    language: str | None,
    queries: bool,
    codes: Path | None,
    normalize: bool | None,
    trust_remote_code: bool,
    as_json: bool,
) -> None:
    """Convert a saved correction for where embeddings are served.

    sentence-transformers is a model folder. The others take vectors: an ONNX graph, a faiss
    VectorTransform (for codes, an index), or an .npz file with "matrix" and "bias".

    \b
    skiso export best.skiso --to sentence-transformers -o corrected-model
    skiso export model.skiso --to onnx
    """
    from skiso._core.compose import Sides, chain, steps_of
    from skiso._io.cells import language_code
    from skiso.cli._saved import required_languages, takes_texts
    from skiso.export._files import write_index, write_map, write_model
    from skiso.export._stages import after_encoder
    from skiso.transforms._document_map import DocumentMap
    from skiso.transforms._quantizer import last_quantizer

    estimator = skiso.load(saved, trust_remote_code=trust_remote_code)
    sides = Sides.of(estimator)
    steps = steps_of(sides.query if queries else sides.document, "document")
    if target is None:
        by_suffix = {suffix: name for name, suffix in _SUFFIXES.items()}
        target = _SENTENCE_TRANSFORMERS if model or takes_texts(steps) else "onnx"
        if output is not None and output.suffix:
            if output.suffix.lower() not in by_suffix:
                raise click.UsageError(f"{output} does not name a target. Give --to.")
            target = by_suffix[output.suffix.lower()]
    if model is not None and target != _SENTENCE_TRANSFORMERS:
        raise click.UsageError("--model is for --to sentence-transformers.")
    has_codes = last_quantizer(estimator) is not None or getattr(estimator, "max_bytes", None)
    if (is_index := target == "faiss" and has_codes) and queries:
        raise click.UsageError("The index holds the queries' side already; leave --queries out.")
    if codes is not None and not is_index:
        raise click.UsageError("--codes is for --to faiss, and a correction that ends in codes.")
    choices = required_languages(steps)
    if language is not None and language not in choices:
        language = language_code(language)
    if language is None and len(choices) > 1:
        raise ValueError(f"Each of {choices} has its own map. Choose one with --language.")
    stem = saved.stem + "-queries" * queries
    output = output or saved.with_name(stem + (_SUFFIXES[target] or "-model"))
    check_output(output, saved, codes)
    if not (is_folder := target == _SENTENCE_TRANSFORMERS):
        check_suffix(output, _SUFFIXES[target])
    with replacing(output, folder=is_folder) as partial:
        if is_folder:
            encoder = model and skiso.TextEncoder(model, trust_remote_code=trust_remote_code)
            written = write_model(
                chain(steps) if queries else estimator, partial, encoder, language, normalize
            )
        elif is_index:
            written = write_index(estimator, partial, language, codes)
        else:
            written = write_map(chain(steps), partial, target, language, normalize)
            if not queries and after_encoder(sides.query) != after_encoder(sides.document):
                note(
                    "This is the documents' map. Queries have their own: export it with --queries."
                )
    if is_folder and any(isinstance(step, DocumentMap) for step in steps):
        note("Only documents need skiso. For a model of the queries that does not, add --queries.")
    report(
        as_json,
        {"to": target, "output": str(output), "difference": written.difference},
        f"Wrote {output}. {written.usage}\nLoaded again, it differs from the saved correction by "
        f"at most {written.difference:.1e}.",
    )
