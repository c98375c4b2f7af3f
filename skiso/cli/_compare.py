"""``skiso compare``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import skiso
from skiso.cli._console import json_option, note, report
from skiso.cli._options import FILE, OUTPUT, Name, check_output, check_suffix, source_options
from skiso.selection.tasks import NAMES

if TYPE_CHECKING:
    from skiso.cli._inputs import Source


@click.command()
@click.argument("file", type=FILE)
@click.argument("second", type=FILE, required=False)
@click.option("--task", required=True, type=Name(NAMES))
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
    source: "Source",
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
    from skiso.cli._task_files import read_fit_on, read_rows

    check_output(save, file, second, targets, Path(fit_on) if fit_on else None)
    check_suffix(save, ".skiso")
    data = read_rows(source, task, file, second, targets)
    y = data.y
    if save is not None and not data.is_labelled:
        raise ValueError(f"--save needs labels to choose by, and {file} has none. {data.listing}")
    options = {
        "task": task,
        "encoder": source.text_encoder(),
        "protocol": "transductive" if settings["transductive"] else "held-out",
        "max_width": settings["max_width"],
        "cv": settings["folds"],
        "n_jobs": settings["jobs"],
        "random_state": settings["seed"],
        **read_fit_on(source, data, fit_on),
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


def _as_data(result: "skiso.Comparison") -> dict[str, Any]:
    fields = "task", "metric", "protocol", "n_rows", "best_name", "verdict", "code", "notes"
    candidates = json.loads(result.to_frame().reset_index().to_json(orient="records"))
    return {name: getattr(result, name) for name in fields} | {"candidates": candidates}
