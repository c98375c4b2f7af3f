"""The work of ``skiso fit``: a method's steps, and what they learn from in a file."""

from pathlib import Path
from typing import Any

import click
from sklearn.preprocessing import Normalizer

import skiso
from skiso._core.compose import Step, chain
from skiso._core.labels import check_partial_classes
from skiso._core.training import Training, fit_sides, needs_of
from skiso.cli._inputs import Source
from skiso.cli._task_files import read_rows
from skiso.datasets._search import is_search_folder
from skiso.selection._catalogue import CATALOGUE
from skiso.selection._views import prompted


def fit_file(
    file: Path,
    method: str,
    settings: dict[str, Any],
    source: Source,
    labels: Path | None,
    **files: Any,
) -> tuple[Step, int]:
    """The fitted correction, and the number of rows that it was fitted on."""
    tokens, normalize, seed, files["split"] = map(
        settings.pop, ("tokens", "normalize", "seed", "split")
    )
    prompts = settings.pop("query_prompt"), settings.pop("document_prompt")
    steps = _steps(method, settings, tokens, seed, source)
    needs, last = needs_of(steps[-1]), [Normalizer()] * normalize
    if needs in ("pairs", "sides"):
        if prompts != (None, None) and len(steps) == 1:
            raise click.UsageError("A prompt needs --model.")
        training, n_rows = _of_sides(file, needs, source, labels, seed, files)
        # Pairs with scores are compared both ways round, so they take no prompts by default.
        if len(steps) > 1 and (prompts != (None, None) or not training.is_graded):
            if (sides := prompted(steps[0], prompts)).differ:
                steps[0] = skiso.PairSimilarity(sides.document, query_transformer=sides.query)
            else:
                steps[0] = sides.document
        whole = skiso.PairSimilarity(chain(steps + last))
        whole.query_transformer_, whole.transformer_ = whole._learn(training)
        return whole, n_rows

    if any(files.values()) or prompts != (None, None) or (labels and needs != "labels"):
        raise click.UsageError(
            f"{method} learns from single samples, so some options do not apply."
        )
    if needs == "labels":
        data = read_rows(source, "classification", file, None, labels, **files)
        if data.y is None:
            raise ValueError(
                f"{method} needs labels, and {file} has none. {data.listing} Use --labels."
            )
        classes = check_partial_classes(data.y, len(data.y), settings["unlabeled"], min_classes=1)
        steps[-1].set_params(unlabeled=None)
    else:
        data, classes = source.without("id", "label", "score", "group").read_samples(file), None
    if "language" in method and data.language is None:
        raise ValueError(f"{method} needs a language column, and {file} has none. {data.listing}")
    training = Training(data.samples, data.language, labels=classes)
    return fit_sides(chain(steps + last), training).document, len(data.samples)


def _of_sides(
    file: Path, needs: str, source: Source, labels: Path | None, seed: int, files: dict[str, Any]
) -> tuple[Training, int]:
    """Queries and documents to learn from, and the number of queries."""
    is_folder = is_search_folder(file)
    if needs == "sides" and files["queries"] and not (is_folder or files["corpus"] or labels):
        # A corpus is read as transform will read it, with each title before its text.
        documents = source.changed(keyed=True).without("id", "label", "score", "group")
        corpus = documents.read_samples(file, or_pairs=False).samples
        queries = source.for_queries().read_samples(files["queries"], or_pairs=False).samples
        return Training.of_search(queries, None, corpus, seed), len(queries)
    is_search = needs == "sides" or is_folder or files["queries"]
    data = read_rows(source, "search" if is_search else None, file, None, labels, **files)
    if is_search:
        return Training.of_search(data.samples, data.y, data.corpus, seed), len(data.samples)
    return Training.of_pairs(data.samples, data.y, corpus=data.corpus), len(data.samples)


def _steps(
    method: str, parameters: dict[str, Any], tokens: bool | None, seed: int, source: Source
) -> list[Any]:
    entry = CATALOGUE[method]
    reads_texts = entry.kind() is skiso.IsotropicEncoder
    given = {name: value for name, value in parameters.items() if value is not None}
    if idle := sorted(given.keys() - entry.options.split()):
        raise click.UsageError(f"--{idle[0].removeprefix('n_')} does not apply to {method}.")
    if "model" not in source.encoder and (tokens or reads_texts):
        raise click.UsageError(f"{'--tokens' if tokens else method} needs --model.")
    if reads_texts:
        if tokens is not None or "prompt" in source.encoder:
            raise click.UsageError("isotropic is a fixed recipe, without --prompt or --tokens.")
        return [skiso.IsotropicEncoder(**source.encoder)]
    correction = entry.build(seed, **given)
    if "model" not in source.encoder:
        return [correction]
    if tokens and needs_of(correction) != "nothing":
        raise click.UsageError(f"{method} corrects sentence vectors, not --tokens.")
    if tokens or (tokens is None and method == "cluster-nullifier"):
        pooler = skiso.TokenPooler(correction, max_tokens=500_000, random_state=seed)
        return [source.text_encoder(output="tokens"), pooler]
    return [source.text_encoder(), correction]
