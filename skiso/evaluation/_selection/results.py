"""Gather the trials into one table."""

import numpy as np
import pandas as pd

from skiso.evaluation._selection.inference import Chance, paired_differences
from skiso.evaluation._selection.splits import Rows
from skiso.evaluation._selection.tasks import Setting
from skiso.evaluation._selection.trial import Trial


def measures_table(trials: dict[str, Trial]) -> pd.DataFrame:
    frame = pd.DataFrame([trial.measures for trial in trials.values()], index=list(trials))
    common = ["isotropy", "width", "seconds"]
    particular = sorted(
        frame.columns.difference(common), key=lambda name: (not name.startswith("score_"), name)
    )
    frame = frame.reindex(columns=particular + common).astype({"width": "Int64"})
    return frame.assign(note=[trial.note for trial in trials.values()]).rename_axis("candidate")


def with_scores(
    measures: pd.DataFrame,
    trials: dict[str, Trial],
    setting: Setting,
    units: Rows,
    seed: int,
) -> pd.DataFrame:
    chance = _chance(setting)
    succeeded = {name: trial for name, trial in trials.items() if not trial.failed}
    scores = paired_differences(succeeded, units[setting.scored], chance, seed).reindex(
        measures.index
    )
    results = scores.assign(clear=scores["clear"].eq(True)).join(measures)
    return results.sort_values("score", ascending=False, kind="stable")


def _chance(setting: Setting) -> Chance | None:
    if setting.table.y is None:  # Retrieval, where it depends on each part's documents.
        return None
    if setting.task != "classification":
        return Chance(0.0)
    # A probe that learns only noise errs alike in all folds, since each row trains the probe
    # that scores the others. That nearly doubles the variance.
    return Chance(1 / len(np.unique(setting.table.y[setting.scored])), inflation=2.0)
