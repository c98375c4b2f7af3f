"""Write an export to disk, open it again in its own runtime, and see how far it is off."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skiso._core.compose import Sides, Step, chain, embed, steps_of
from skiso._core.labels import check_language
from skiso._core.vectors import unit_rows
from skiso._io.arrays import load_array
from skiso.datasets import load_sample
from skiso.export._affine import to_affine
from skiso.export._faiss import to_faiss
from skiso.export._onnx import to_onnx
from skiso.export._sentence_transformer import from_texts, to_sentence_transformer
from skiso.export._stages import after_encoder, normalized, vector_stages
from skiso.transforms import Affine
from skiso.transforms._quantizer import codes_of, last_quantizer
from skiso.transforms._unit_length import UnitLength

Runtime = Callable[[NDArray[np.float32]], NDArray[Any]]


class Written(NamedTuple):
    usage: str
    difference: float  # The largest, in any coordinate, between the export and ``transform``.


def write_model(estimator: Step, path: Path, model: Any, language: Any, normalize: Any) -> Written:
    from sentence_transformers import SentenceTransformer

    exported = to_sentence_transformer(estimator, model, language=language, normalize=normalize)
    exported.save(str(path), create_model_card=False)
    is_stock = not any(type(own).__module__.startswith("skiso") for own in exported.modules())
    sides, texts = Sides.of(estimator), load_sample().texts[:16]
    has_code = from_texts(steps_of(sides.document, "document"), model)[0].trust_remote_code
    loaded = SentenceTransformer(
        str(path), trust_remote_code=has_code or not is_stock, device="cpu"
    )
    labels, difference = check_language(language, len(texts)), 0.0
    methods = [loaded.encode_query, loaded.encode_document] if sides.differ else [loaded.encode]
    for side, encode in zip(sides, methods, strict=False):
        steps = from_texts(normalized(steps_of(side, "document"), normalize), model)
        difference = max(
            difference, np.abs(encode(texts) - embed(chain(steps), texts, labels)).max()
        )
    usage = "SentenceTransformer loads it, with or without skiso."
    if not is_stock:
        usage = "SentenceTransformer loads it with skiso installed and trust_remote_code=True."
    if sides.differ:
        usage += " Call encode_query for queries and encode_document for documents."
    return Written(usage, float(difference))


def write_map(estimator: Step, path: Path, target: str, language: Any, normalize: Any) -> Written:
    """For the targets that take vectors."""
    usage, runtime = _WRITERS[target](estimator, path, language=language, normalize=normalize)
    steps = after_encoder(estimator)
    if (
        target in ("affine", "faiss")
        and normalize is None
        and steps
        and isinstance(steps[-1], UnitLength)
    ):
        normalize = False  # These have left it out, and said so.
    stages, width = vector_stages(estimator, language, normalize)
    X = unit_rows(np.random.default_rng(0).normal(size=(16, width)), np.float32)
    if isinstance(stages[0], Affine):  # Near the data, where rounding matters as it will in use.
        X += stages[0]._arrays()[0]
    expected = embed(chain(normalized(steps, normalize)), X, check_language(language, len(X)))
    return Written(usage, float(np.abs(runtime(X) - expected).max()))


def write_index(estimator: Step, path: Path, language: Any, codes: Path | None) -> Written:
    """A faiss index, holding the codes in a .npy file if there is one. Its scores are checked."""
    index = to_faiss(estimator, language=language)
    import faiss

    from skiso.export._faiss_codes import add_codes

    if codes is not None:
        add_codes(index, load_array(codes))
    faiss.write_index(index, str(path))
    loaded = faiss.read_index(str(path))
    usage = (
        f"faiss.read_index loads it, with {loaded.ntotal:,} documents. Search it with the queries' "
        "uncorrected vectors. Add documents only as codes, with index.index.add_sa_codes."
    )
    loaded.reset()
    X = unit_rows(np.random.default_rng(0).normal(size=(16, loaded.d)), np.float32)
    query, document = (chain(after_encoder(side)) for side in Sides.of(estimator))
    labels = check_language(language, len(X))
    add_codes(loaded, codes_of(document, X, labels))
    scores, found = loaded.search(X, len(X))
    queries, documents = embed(query, X, labels), embed(document, X, labels)
    expected = queries @ documents.T
    if last_quantizer(query):
        expected = ((queries > 0)[:, np.newaxis] != (documents > 0)).sum(axis=2)
    # Padding adds the same to all of a query's Hamming distances.
    difference = np.ptp(scores - np.take_along_axis(expected, found, axis=1), axis=1).max()
    return Written(usage, float(difference))


def _onnx(estimator: Step, path: Path, **options: Any) -> tuple[str, Runtime]:
    path.write_bytes(to_onnx(estimator, **options).SerializeToString())
    from onnx import load_from_string, reference

    graph = reference.ReferenceEvaluator(load_from_string(path.read_bytes()))
    usage = 'The graph takes the float32 "vectors" and gives "corrected".'
    return usage, lambda X: graph.run(None, {"vectors": X})[0]


def _faiss(estimator: Step, path: Path, **options: Any) -> tuple[str, Runtime]:
    transform = to_faiss(estimator, **options)
    import faiss

    faiss.write_VectorTransform(transform, str(path))
    return "faiss.read_VectorTransform loads it.", faiss.read_VectorTransform(str(path)).apply


def _affine(estimator: Step, path: Path, **options: Any) -> tuple[str, Runtime]:
    matrix, bias = to_affine(estimator, **options)
    with path.open("wb") as file:
        np.savez(file, matrix=matrix, bias=bias)
    with np.load(path) as saved:
        return "The corrected vectors are X @ matrix + bias.", Affine(**saved).transform


_WRITERS = {"onnx": _onnx, "faiss": _faiss, "affine": _affine}
