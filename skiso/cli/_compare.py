"""``skiso compare``."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import skiso
from skiso._core.atomic import replacing
from skiso._core.extras import require
from skiso.cli._console import json_option, note, report, write_page
from skiso.cli._options import (
    FILE,
    FILE_OR_FOLDER,
    OUTPUT,
    Name,
    check_output,
    check_page,
    check_suffix,
    page_option,
    search_options,
    source_options,
)
from skiso.selection.tasks import NAMES, task_class

if TYPE_CHECKING:
    from skiso.cli._inputs import Source


@click.command()
@click.argument("file", type=FILE_OR_FOLDER)
@click.argument("second", type=FILE, required=False)
@click.option("--task", required=True, type=Name(NAMES))
@click.option("--save", type=OUTPUT, help="Save the winner, fitted, for transform and export.")
@search_options
@click.option("--metric", help="ndcg, recall, mrr, map or top1; auc or average_precision.")
@click.option("--k", type=click.IntRange(1), help="How many results of a search count: usually 10.")
@click.option("--precision", type=float, help="For duplicates: the threshold's aim, such as 0.9.")
@click.option("--clusterer", type=Name(["kmeans", "spherical", "hdbscan"]), help="For clustering.")
@click.option("--unlabeled", metavar="LABEL", help="What marks a row without a label, such as -1.")
@click.option("--exclude", multiple=True, metavar="NAME", help="Leave a candidate out.")
@click.option("--fit-on", metavar="FILE", help="Fit on this corpus, or on one language of FILE.")
@click.option("--labels", "--scores", "targets", type=FILE, help="One per row, if FILE has none.")
@click.option("--transductive", is_flag=True, help="Fit on the scored rows, as papers do.")
@click.option("--max-width", type=click.IntRange(1), help="Find the best vectors up to this width.")
@click.option(
    "--max-bytes",
    "budgets",
    type=click.IntRange(1),
    multiple=True,
    help="Find the best vectors stored in this many bytes. Further ones are only plotted.",
)
@click.option("--hamming", is_flag=True, help="Queries must be bits too.")
@click.option("--rescore", type=click.IntRange(1), help="Also rank this many results in floats.")
@click.option("--plot", type=OUTPUT, help="Draw the gains or, with --max-bytes, quality by bytes.")
@page_option
@click.option("--folds", "cv", type=click.IntRange(2), default=5, show_default=True)
@click.option("--jobs", "n_jobs", type=int, help="How many fits run at a time; -1 is one per core.")
@click.option("--seed", "random_state", type=click.IntRange(0), default=0, show_default=True)
@json_option
@source_options
def compare(
    file: Path,
    second: Path | None,
    task: str,
    save: Path | None,
    plot: Path | None,
    page: Path | None,
    budgets: tuple[int, ...],
    fit_on: str | None,
    targets: Path | None,
    as_json: bool,
    source: "Source",
    **settings: Any,
) -> None:
    """Find out which correction helps on a task, if any.

    For search, FILE is a folder or zip in BEIR's layout, or a file of judgements. For duplicates
    it holds pairs with a yes or no, for sts scored pairs, and for retrieval queries with a
    relevant document each; their second sides may be the rows of a SECOND file. For clustering
    and classification it holds samples with labels.

    \b
    skiso compare my-beir-folder --task search --model MODEL --save best.skiso
    skiso compare questions.csv --task duplicates --model MODEL --precision 0.9
    skiso compare pairs.csv --task sts --model google-bert/bert-base-cased --save best.skiso
    skiso compare queries.npy documents.npy --task retrieval --max-width 128
    skiso compare vectors.npy --labels topics.txt --task clustering
    """
    from skiso.cli._shipping import shipping_steps
    from skiso.cli._task_files import read_fit_on, read_rows

    files = {name: settings.pop(name) for name in ("split", "queries", "corpus")}
    inputs = [file, second, targets, files["queries"], files["corpus"]]
    inputs.append(Path(fit_on) if fit_on else None)
    check_output(save, *inputs)
    check_page(page, save, *inputs)
    check_suffix(save, ".skiso")
    if plot is not None:
        check_output(plot, file)
        require("matplotlib", extra="plot", needed_by="--plot")
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise click.UsageError("--plot takes a name that ends in .png, .svg or .pdf.")
    elif len(budgets) > 1 and page is None:
        raise click.UsageError("More than one --max-bytes needs --plot or --html.")
    data = read_rows(source, task, file, second, targets, **files)
    if save is not None and not (
        data.is_labelled or task_class(task).advises_from <= len(data.samples)
    ):
        raise ValueError(f"--save needs labels to choose by, and {file} has none. {data.listing}")
    options = {
        "task": task,
        "encoder": source.text_encoder(),
        "protocol": "transductive" if settings.pop("transductive") else "held-out",
        "exclude": list(settings.pop("exclude")) or None,
        "max_bytes": budgets[0] if budgets else None,
        **settings,
        **read_fit_on(source, data, fit_on),
    }
    rows = {"language": data.language, "groups": data.groups, "corpus": data.corpus}
    if save is None:
        result = skiso.compare(data.samples, data.y, **rows, **options)
    else:
        corrector = skiso.AutoCorrector(**options, savable=True).fit(data.samples, data.y, **rows)
        result = corrector.comparison_
        # Before printing, which a closed pipe ends. The user's data is no part of the correction.
        skiso.save(corrector.set_params(fit_on=None, fit_on_language=None), save)
        note(f"Saved {result.best_name!r} to {save}.")
    steps = shipping_steps(result, file, save, files | {"second": second})
    # The line of Python that builds the winner is of no use beside a file that holds it.
    shown = dataclasses.replace(result, code=None) if save else result
    report(as_json, _as_data(result), shown)
    for what, command in steps if save and not as_json else ():
        note(f"\n{what}:\n    {command}")
    sizes = [budgets[0] // 2, 2 * budgets[0]] if plot and len(budgets) == 1 else budgets[1:]
    others: list[dict[str, Any]] = [options | {"max_bytes": size} for size in sizes if size]
    results = [result, *(skiso.compare(data.samples, data.y, **rows, **own) for own in others)]
    if plot is not None:
        _draw(results, plot)
    if page is not None:
        from skiso.plot._comparison_page import comparison_page

        model = source.encoder.get("model")
        title = f"Corrections for {task} on {file.name}" + (f" under {model}" if model else "")
        write_page(page, comparison_page(results, title, steps))


def _draw(results: "list[skiso.Comparison]", path: Path) -> None:
    if len(results) > 1:
        figure = skiso.plot.BudgetDisplay.from_comparisons(results).figure_
    else:
        figure = skiso.plot.ComparisonDisplay.from_comparison(results[0]).figure_
    with replacing(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower(), dpi=120)
    note(f"Wrote {path}.")


def _as_data(result: "skiso.Comparison") -> dict[str, Any]:
    fields: tuple[str, ...]
    fields = "task", "metric", "protocol", "n_rows", "best_name", "verdict", "code", "notes"
    fields += ("threshold", "precision", "recall") if result.task == "duplicates" else ()
    candidates = json.loads(result.to_frame().reset_index().to_json(orient="records"))
    return {name: getattr(result, name) for name in fields} | {"candidates": candidates}
