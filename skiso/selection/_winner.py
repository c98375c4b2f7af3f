"""Turn the winning candidate into estimators for the user's own input, and into code."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import FunctionTransformer, Normalizer

from skiso._core.compose import Sides, Step, chain, own_steps
from skiso._core.training import fit_sides
from skiso.evaluation import PairSimilarity
from skiso.selection._candidates import Candidate
from skiso.selection._code import as_code
from skiso.selection._run import Run
from skiso.selection._splits import Split
from skiso.selection._views import Embedder, View
from skiso.transforms._quantizer import last_quantizer
from skiso.transforms._unit_length import UnitLength


def ship(winner: Candidate, view: View, run: Run, split: Split) -> tuple[Sides, str]:
    """The winner, fitted on ``split``, and a line that builds it unfitted."""
    fitted = fit_sides(winner.estimator, split.training(run.data, view.samples))
    sides = view.steps.then(fitted)
    steps = own_steps(winner.estimator)
    if view.steps.differ:
        steps.insert(0, PairSimilarity(view.steps.document, query_transformer=view.steps.query))
    else:
        steps[:0] = own_steps(view.steps.document)

    # A dot product and a distance rank as the cosines did only between vectors of length 1.
    task, is_changed = run.task, winner.estimator is not None
    is_final = _ends_in_unit(steps) or last_quantizer(fitted.document) is not None
    if (task.always_normalizes or (task.by_cosine and is_changed)) and not is_final:
        sides = sides.then(
            Sides.of(
                UnitLength().fit(Embedder(fitted, view.samples, run.data).of_rows(np.arange(1)))
            )
        )
        steps.append(Normalizer())
    if sides.document is None or sides.query is None:
        identity = FunctionTransformer(feature_names_out="one-to-one").fit(view.samples[:1])
        sides = Sides(*(identity if own is None else own for own in sides))
        steps = steps or [identity]

    whole: Step = chain(steps)
    if (sides.differ or winner.needs == "pairs") and not isinstance(whole, PairSimilarity):
        whole = PairSimilarity(whole)  # Unlike a pipeline, it can fit steps that read pairs.
    return sides, as_code(whole)


def _ends_in_unit(steps: list[BaseEstimator]) -> bool:
    return bool(steps) and type(steps[-1]) is Normalizer and steps[-1].norm == "l2"
