"""The files of ``skiso compare``, as the arguments of the function."""

from pathlib import Path
from typing import Any

import click
from sklearn.utils import Bunch

from skiso._io.cells import language_code
from skiso._io.joining import join_field, join_sides
from skiso.cli._console import note
from skiso.cli._inputs import Source
from skiso.datasets import read_search
from skiso.selection.tasks import task_class


def read_rows(
    source: Source,
    task: str | None,
    file: Path,
    second: Path | None,
    targets: Path | None,
    **files: Any,
) -> Bunch:
    """The task's samples, with ``y`` and ``corpus``. No task is for pairs, scored or not."""
    kind = task_class(task or "retrieval")
    if kind.rows == "queries":
        if second or targets:
            raise click.UsageError(
                f"{task} reads a folder, or judgements with --queries and --corpus."
            )
        return _read_search(source, file, **files)
    if idle := [name for name, own in files.items() if own and name not in kind.options]:
        raise click.UsageError(f"--{idle[0]} does not apply to the task {task!r}.")
    if file.is_dir():
        raise click.UsageError(f"{file} is a folder, which only the task 'search' reads.")
    field = "scores" if kind.rows == "pairs" else "labels"
    own = {r: name for r, name in source.options.columns.items() if r not in ("label", "score")}
    main = source if targets is None else source.changed(columns=own)
    if kind.rows == "pairs":
        data = _read_pairs(main, file, second)
    elif second is None:
        data = main.read_samples(file, or_pairs=False)
    else:
        raise click.UsageError(f"{task} reads one file. Give labels with --labels.")
    if targets is not None:
        data = join_field(data, source.for_other_file(field[:-1]).read(targets, [field]), field)
    data.y = data[field]
    if task and kind.targets is None and data.y is not None:
        raise ValueError(
            f"In {task} every pair is relevant, but those in {file} have scores. Use --task "
            "duplicates or sts, or ignore the scores with --column score=."
        )
    if kind.targets == "scores" and data.y is None:
        choice = "--column score=NAME or " if data.kind == "pairs" else ""
        raise ValueError(
            f"{task} needs scores, and {file} gives none. {data.listing} Use {choice}--scores FILE."
        )
    data.is_labelled = data.y is not None or kind.targets is None
    data.corpus = None
    if files["corpus"]:
        other = source.for_other_file().without("label", "score")
        data.corpus = other.read_samples(files["corpus"], or_pairs=False).samples
    return data


def _read_search(source: Source, file: Path, **files: Any) -> Bunch:
    options = source.options
    if (options.header, options.separator, options.sheet) != (None, None, None) or options.packed:
        raise click.UsageError(
            "--header, --separator, --sheet and --packed do not apply to search."
        )
    texts = True if "model" in source.encoder else None
    data = read_search(
        file, **files, texts=texts, columns=options.columns, encoding=options.encoding
    )
    note(
        f"Read {len(data.queries):,} queries, {len(data.corpus):,} documents and "
        f"{data.relevance.nnz:,} relevant pairs from {file}"
        + f" (split: {data.split})" * bool(data.split)
        + "."
    )
    if isinstance(data.queries, list) and not texts:
        raise ValueError(f"{file} holds texts, but no model was given. Add --model.")
    codes = tuple(map(language_code, source.language.split(",", 1))) if source.language else (None,)
    language = codes if len(codes) == 2 else codes[0]
    return Bunch(
        samples=data.queries,
        y=data.relevance,
        corpus=data.corpus,
        language=language,
        groups=None,
        is_labelled=True,
    )


def _read_pairs(source: Source, file: Path, second: Path | None) -> Bunch:
    if second is None:
        return source.read(file, ["pairs"], texts="model" in source.encoder)
    codes: list[Any] = [None] if source.language is None else source.language.split(",", 1)
    sides = (
        Source(source.options, language, source.encoder).read_samples(path, or_pairs=False)
        for path, language in ((file, codes[0]), (second, codes[-1]))
    )
    return join_sides(*sides)


def read_fit_on(source: Source, data: Bunch, fit_on: str | None) -> dict[str, Any]:
    if fit_on is None:
        return {}
    if not Path(fit_on).is_file():
        if data.language is None or language_code(fit_on) not in data.language:
            raise click.UsageError(f"--fit-on {fit_on} is neither a file nor a language of FILE.")
        return {"fit_on": language_code(fit_on)}
    corpus = source.for_other_file().without("label", "score").read_samples(Path(fit_on))
    language = None if data.language is None else corpus.language
    return {"fit_on": corpus.samples, "fit_on_language": language}
