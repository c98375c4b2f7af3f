"""Turn the winning candidate into an estimator for the user's own input."""

from typing import Any

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skiso._core.delegate import is_identity
from skiso.evaluation._pair_similarity import PairSimilarity
from skiso.evaluation._selection.candidates import Candidate
from skiso.evaluation._selection.code import as_code
from skiso.evaluation._selection.fitting import Fitter
from skiso.evaluation._selection.splits import Rows
from skiso.evaluation._selection.table import Table
from skiso.evaluation._selection.views import View


def build_winner(
    winner: Candidate, views: dict[str, View], table: Table, fit: Rows
) -> tuple[tuple[Any, Any], str]:
    """The winner fitted for queries and for all else, from the user's input on, and its code."""
    view = views[winner.view]

    def whole(transformer: Any) -> Any:
        own = [step for _, step in getattr(transformer, "steps", [(None, transformer)])]
        steps = [step for step in (*view.steps, *own) if not is_identity(step)]
        if not steps:
            return FunctionTransformer(feature_names_out="one-to-one").fit(view.samples[:1])
        return make_pipeline(*steps) if len(steps) > 1 else steps[0]

    for_queries, for_others = Fitter(view.samples, table, fit).fit(winner)
    if not winner.by_side:
        fitted = whole(for_others)
        return (fitted, fitted), as_code(whole(winner.estimator))
    sides = winner.estimator
    template = PairSimilarity(
        whole(sides.transformer), query_transformer=whole(sides.query_transformer)
    )
    return (whole(for_queries), whole(for_others)), as_code(template)
