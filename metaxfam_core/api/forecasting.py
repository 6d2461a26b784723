"""What error to expect on families that have no labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from metaxfam_core.analysis.advice.forecast import COVERAGE, Folds, forecast_table
from metaxfam_core.api import studies
from metaxfam_core.api.progress import Missing, missing_fits
from metaxfam_core.datasets.dataset import LEAST_FAMILIES
from metaxfam_core.errors import UserError, counted
from metaxfam_core.storage import fit_store
from metaxfam_core.study.plan import Plan, make_plan
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.spec import Study, as_names


def forecast(
    dataset: str,
    target: str,
    families: Sequence[str] = (),
    model: str | None = None,
    preprocessing: str = "raw",
    plugins: Sequence[str] = (),
    progress: bool = True,
) -> pd.DataFrame:
    """The error to expect after training on the labelled families, or on `families`.

    Each other family, and one that has not been seen at all, gets an `error` and an 80% range from
    `low` to `high`. `baseline` is a constant guess's error on the families that were left out.
    """
    names = as_names(model or "forest"), (preprocessing,)
    plan = studies.plan(Study(dataset, (target,), *names, (1,), plugins=as_names(plugins)))
    table, missing = forecast_so_far(plan, as_names(families))
    if table is None:
        studies.fit_now(plan, missing, "Leaving out each family" if progress else "")
        table, _ = forecast_so_far(plan, as_names(families))
    assert table is not None
    return table


def forecast_so_far(
    plan: Plan, families: Sequence[str] = ()
) -> tuple[pd.DataFrame | None, Missing]:
    """For the plan's first setting. There is no table until the missing fits are stored."""
    target, model, preprocessing, _ = plan.settings[0]
    plan = replace(plan, study=replace(plan.study, targets=(target,)))
    owned = plan.family_indices(families or plan.labelled.families)
    if len(owned) < LEAST_FAMILIES:
        raise UserError(f"A forecast takes {LEAST_FAMILIES} or more families, not {len(owned)}.")
    plan.models[model].check_trainable()
    folds, series = Folds.of(owned), plan.series(target, model, preprocessing, 0)
    rows = list(map(Rows, folds.subsets))
    missing = missing_fits(plan, {series: rows})
    if any(missing):
        return None, missing
    totals = np.array(fit_store.results_of(series.prefix(), [each.key for each in rows]))
    whole = make_plan(replace(plan.study, families=(), test_families=()), all_rows=True)
    with threadpool_limits(1):
        table = forecast_table(plan, folds, totals, whole)
    measure = plan.labelled.pool.kind_of(target).error
    table.attrs["notes"] = [
        f"{plan.models[model].label} trains on {counted(len(owned), 'family', 'families')}. Each "
        f"range should hold that family's {measure.label} {COVERAGE:.0%} of the time, going by "
        f"{len(rows)} fits that each left one family out. The baseline is the typical "
        f"{measure.label} of {measure.guessing} in those fits."
    ]
    return table, missing
