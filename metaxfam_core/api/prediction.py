"""Predictions for the rows that still have no label."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from metaxfam_core.analysis.advice.neighbours import remoteness
from metaxfam_core.api.labelling import named_rows
from metaxfam_core.errors import UserError, counted
from metaxfam_core.execution.backends import fit_once
from metaxfam_core.storage.fit_store import Failure
from metaxfam_core.study.keys import Fit
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.spec import Study, as_names

_FEWEST_LABELS = 5


def predict(
    dataset: str,
    target: str,
    families: Sequence[str] = (),
    model: str | None = None,
    preprocessing: str = "raw",
    plugins: Sequence[str] = (),
) -> pd.DataFrame:
    """Train on every label, or on those of `families`, and predict the rows that have none.

    A row is `far` when its `distance` from the training rows is above 1.
    """
    names = as_names(model or ()), (preprocessing,)
    study = Study(dataset, (target,), *names, budgets=(1,), plugins=as_names(plugins))
    plan = make_plan(study, all_rows=True)
    pool, chosen = plan.labelled.pool, plan.models[plan.study.models[0]]
    is_known = np.isfinite(plan.labelled.labels[target])
    subset = plan.family_indices(as_names(families)) or plan.scope.families
    training = np.flatnonzero(is_known & np.isin(pool.family_index, subset))
    if is_known.all():
        raise UserError(
            f"Every row of {dataset} has a label for {target}: none is left to predict."
        )
    if len(training) < _FEWEST_LABELS:
        raise UserError(
            f"Training takes at least {_FEWEST_LABELS} labels for {target}, and there are "
            f"{len(training)}. Label more rows, and import the data again under the same name."
        )
    if chosen.build is None:
        raise UserError(f"{chosen.name} was trained elsewhere, so it cannot predict here.")
    series = plan.series(target, chosen.name, plan.study.preprocessing[0], 0)
    fitted = fit_once(plan, Fit(series, Rows(subset)))
    if isinstance(fitted, Failure):
        raise UserError(f"The model {chosen.name} failed. {fitted.reason}")
    rows = np.flatnonzero(~is_known)
    values, distance = (
        each[pool.input_index[rows]] for each in (fitted.predictions, remoteness(pool, training))
    )
    predicted = np.asarray(pool.kind_of(target).readable(values))
    table = named_rows(plan, rows).assign(predicted=predicted, distance=distance, far=distance > 1)
    table.attrs["notes"] = [
        f"{chosen.label} trained on {counted(len(training), 'label')}. {table.far.sum():,} of the "
        f"{len(rows):,} predictions are for rows far from those, so trust them least."
    ]
    return table
