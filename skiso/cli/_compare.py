"""``skiso compare``."""

import json
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.utils import Bunch

import skiso
from skiso.cli._console import json_option, note, report
from skiso.cli._inputs import FILE, OUTPUT, Source, check_output, check_suffix, source_options
from skiso.datasets._files.cells import language_code

_PAIR_TASKS = ["sts", "retrieval"]


@click.command()
@click.argument("file", type=FILE)
@click.argument("second", type=FILE, required=False)
@click.option(
    "--task",
    required=True,
    type=click.Choice([*_PAIR_TASKS, "clustering", "classification"], case_sensitive=False),
)
@click.option("--save", type=OUTPUT, help="Save the winner, fitted, for transform and export.")
@click.option("--fit-on", metavar="FILE", help="Fit on this corpus, or on one language of FILE.")
@click.option("--labels", "--scores", "targets", type=FILE, help="One per row, if FILE has none.")
@click.option("--transductive", is_flag=True, help="Fit on the scored rows, as papers do.")
@click.option("--max-width", type=click.IntRange(1), help="Find the best vectors up to this width.")
@click.option("--folds", type=click.IntRange(2), default=5, show_default=True)
@click.option("--jobs", type=int, help="The number of fits run at a time; -1 is one per core.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@json_option
@source_options
def compare(
    file: Path,
    second: Path | None,
    task: str,
    save: Path | None,
    fit_on: str | None,
    targets: Path | None,
    as_json: bool,
    source: Source,
    **settings: Any,
) -> None:
    """Find out which correction helps on a task, if any.

    For sts, FILE holds scored pairs, and for retrieval, queries with a relevant document each.
    The pairs' second sides may be the rows of a SECOND file. For clustering and
    classification, FILE holds samples with labels.

    \b
    skiso compare pairs.csv --task sts --model google-bert/bert-base-cased --save best.skiso
    skiso compare queries.npy documents.npy --task retrieval --max-width 128
    skiso compare vectors.npy --labels topics.txt --task clustering
    """
    check_output(save, file, second, targets, Path(fit_on) if fit_on else None)
    check_suffix(save, ".skiso")
    own = {r: name for r, name in source.options.columns.items() if r not in ("label", "score")}
    data = _read(source if targets is None else source.changed(columns=own), file, second, task)
    y = _targets(source, data, file, targets, task)
    is_labelled = y is not None or task == "retrieval"
    if save is not None and not is_labelled:
        raise ValueError(f"--save needs labels to choose by, and {file} has none. {data.listing}")
    options = {
        "task": task,
        "encoder": source.text_encoder(),
        "protocol": "transductive" if settings["transductive"] else "held-out",
        "max_width": settings["max_width"],
        "cv": settings["folds"],
        "n_jobs": settings["jobs"],
        "random_state": settings["seed"],
        **_corpus(source, data, fit_on),
    }
    if save is None:
        result = skiso.compare(
            data.samples, y, language=data.language, groups=data.groups, **options
        )
    else:
        corrector = skiso.AutoCorrector(**options).fit(data.samples, y, data.language, data.groups)
        result = corrector.comparison_
    report(as_json, _as_data(result), result)
    if save is not None:
        # The corpus is the user's data, and no part of the correction.
        skiso.save(corrector.set_params(fit_on=None, fit_on_language=None), save)
        note(f"Saved {result.best_name!r} to {save}.")


def _read(source: Source, file: Path, second: Path | None, task: str) -> Bunch:
    if task not in _PAIR_TASKS:
        if second is not None:
            raise click.UsageError(f"{task} reads one file. Give labels with --labels.")
        return source.read_samples(file, or_pairs=False)
    if second is None:
        return source.read(file, ["pairs"], texts="model" in source.encoder)
    codes: list[Any] = [None] if source.language is None else source.language.split(",", 1)
    languages = codes[0], codes[-1]
    data, other = (
        Source(source.options, language, source.encoder).read_samples(path, or_pairs=False)
        for path, language in zip((file, second), languages, strict=True)
    )
    _check_aligned(data, file, other, second)
    has_ids = data.ids is not None and other.ids is not None
    if has_ids and set(data.ids) == set(other.ids) and (data.ids != other.ids).any():
        raise ValueError(f"{file} and {second} have the same ids in different orders.")
    if data.samples.shape != other.samples.shape:
        raise ValueError(f"The vectors in {file} and {second} differ in width.")
    data.samples = np.stack([data.samples, other.samples], axis=1)
    if (data.language is None) != (other.language is None):
        raise ValueError("Only one of the files has languages. Give both, as in --language es,en.")
    if data.language is not None:
        data.language = np.column_stack([data.language, other.language])
    return data


def _targets(source: Source, data: Bunch, file: Path, targets: Path | None, task: str) -> Any:
    field = "scores" if task in _PAIR_TASKS else "labels"
    y = data[field]
    if targets is not None:
        other = source.for_other_file(field[:-1]).read(targets, [field])
        _check_aligned(data, file, other, targets)
        if data.ids is not None and other.ids is not None and (data.ids != other.ids).any():
            raise ValueError(f"The ids in {file} and {targets} differ, or are in another order.")
        y = other[field]
    if task == "retrieval" and y is not None:
        raise ValueError(
            f"In retrieval every pair is relevant, but those in {file} have scores. Use --task "
            "sts, or ignore the scores with --column score=."
        )
    if task == "sts" and y is None:
        choice = "--column score=NAME or " if data.kind == "pairs" else ""
        raise ValueError(
            f"sts needs scores, and {file} gives none. {data.listing} Use {choice}--scores FILE."
        )
    return y


def _check_aligned(data: Bunch, file: Path, other: Bunch, other_file: Path) -> None:
    if len(data.samples) != len(other.samples):
        raise ValueError(
            f"{file} has {len(data.samples):,} rows and {other_file} {len(other.samples):,}; "
            "they must match row by row."
        )
    if data.numbers is not None and other.numbers is not None:
        gaps = [np.diff(own.numbers) for own in (data, other)]
        is_lines = all(len(own.columns) == 1 for own in (data, other))
        if is_lines and all((own > 1).any() for own in gaps) and (gaps[0] != gaps[1]).any():
            raise ValueError(
                f"{file} and {other_file} have blank lines in different places, so their rows "
                "may not match. Fill or delete those lines."
            )


def _corpus(source: Source, data: Bunch, fit_on: str | None) -> dict[str, Any]:
    if fit_on is None:
        return {}
    if not Path(fit_on).is_file():
        if data.language is None or language_code(fit_on) not in data.language:
            raise click.UsageError(f"--fit-on {fit_on} is neither a file nor a language of FILE.")
        return {"fit_on": language_code(fit_on)}
    corpus = source.for_other_file().without("label", "score").read_samples(Path(fit_on))
    language = None if data.language is None else corpus.language
    return {"fit_on": corpus.samples, "fit_on_language": language}


def _as_data(result: skiso.Comparison) -> dict[str, Any]:
    fields = "task", "metric", "protocol", "n_rows", "best_name", "verdict", "code", "notes"
    candidates = json.loads(result.to_frame().reset_index().to_json(orient="records"))
    return {name: getattr(result, name) for name in fields} | {"candidates": candidates}
