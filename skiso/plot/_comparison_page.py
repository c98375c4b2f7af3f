"""A comparison as one HTML page, for a reader who did not run it."""

from collections.abc import Sequence

from skiso.plot._budgets import BudgetDisplay
from skiso.plot._comparison import ComparisonDisplay
from skiso.plot._matches import MatchDisplay
from skiso.plot._page import Plot, element, figures, page
from skiso.selection import Comparison
from skiso.selection._candidates import NO_CHANGE

Step = tuple[str, str]  # What to do, and the command that does it.

_COLUMNS = {
    "change": "points gained over no change",
    "95% interval": "where that gain probably lies on more data like this",
    "kept": "the share of the uncompressed score",
    "bytes": "the stored size of a vector",
    "neighbours kept": "the share of each row's ten nearest that stay so",
    "isotropy": "how evenly the vectors spread, which does not predict the score",
    "width": "the number of dimensions",
    "seconds": "the time of one fit",
}
_SCORES = {
    "ndcg": "nDCG is 100 when a query's first results are the best ones, in the best order.",
    "map": "MAP is 100 when a query's relevant documents all come before the others.",
    "mrr": "MRR is 100 when the first result is relevant, and 50 when only the second is.",
    "auc": "AUC is how often a matching pair has a higher cosine than one that does not match.",
    "spearman": "Spearman's correlation is 100 when cosines order the pairs as their scores do.",
    "ami": "Adjusted mutual information is 100 when the clusters are the labels, and 0 by chance.",
}
_WINNERS = {
    "pair whitening": "Pair whitening damps the directions in which matching texts differ.",
    "contrastive": "A contrastive map is trained to bring matching texts together.",
    "class whitening": "Class whitening damps what differs between rows with the same label.",
    "neighbour whitening": "Neighbour whitening damps what differs between near neighbours.",
    "ZCA": "ZCA evens out how much the vectors vary in each direction.",
    "+ documents": "Documents are also moved towards their queries, and hubs are marked down.",
}


def comparison_page(results: Sequence[Comparison], title: str, steps: list[Step]) -> str:
    """The page of the first result. Others are of other budgets, and add a plot."""
    result, table = results[0], results[0]._table()
    legend = "; ".join(f"{name}: {own}" for name, own in _COLUMNS.items() if name in table)
    shipping = [element("p", f"{what}:") + element("pre", command) for what, command in steps]
    return page(
        title,
        element("p", result.verdict, "verdict"),
        *(
            element("p", note)
            for note in [_terms(result), result._heading(), *result.notes]
            if note
        ),
        *(["<h2>Ship it</h2>", *shipping] if steps else []),
        "<h2>Plots</h2>",
        figures(_plots(results)),
        "<h2>Every candidate</h2>",
        f'<div class="table">{table.to_html(index_names=False, border=0)}</div>',
        element("p", f"Columns. {legend[0].upper()}{legend[1:]}."),
        *(element("p", note) for note in result._notes() if note not in result.notes),
    )


def _terms(result: Comparison) -> str:
    """What the winner's name and the score mean, where the name does not say."""
    terms = [own for name, own in _WINNERS.items() if name in (result.best_name or "")]
    return " ".join([*terms, _SCORES.get((result.metric or "").partition("@")[0], "")]).strip()


def python_steps(result: Comparison) -> list[Step]:
    if result.best_name in (None, NO_CHANGE):
        return []
    sides = {"best": "best_estimator"}
    if result.best_query_estimator is not result.best_estimator:
        sides["queries"] = "best_query_estimator"
    saving = (f'skiso.save(result.{side}, "{name}.skiso")' for name, side in sides.items())
    return [("Save the winner, which is fitted", "\n".join(saving))]


def _plots(results: Sequence[Comparison]) -> list[Plot]:
    result, gains = results[0], ComparisonDisplay(results[0])
    caption = "Each candidate's gain. A line that crosses 0 may be no gain at all."
    if result.metric is None:
        caption = "How little each candidate changes. Without labels, that is no sign of quality."
    longest = max(len(str(name)) for name in result.to_frame().index)
    size = max(6.4, 4 + 0.075 * longest), max(gains._size[1], 4)
    plots = [Plot(caption, lambda ax: gains.plot(ax).ax_.set_title(""), size)]
    if result._pairs is not None:
        caption = "Cosines before and after. The less the colours overlap, the better."
        plots.append(Plot(caption, MatchDisplay(result).plot))
    if len(results) > 1:
        caption = "Quality against size. The dashed line is the uncompressed score."
        plots.append(Plot(caption, BudgetDisplay(results).plot))
    return plots
