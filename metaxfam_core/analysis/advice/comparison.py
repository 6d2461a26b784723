"""A pick beside the other ways to spend its labels, from real fits scored on the same rows."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.analysis.picks import UnseenErrors
from metaxfam_core.analysis.results import Results
from metaxfam_core.errors import UserError
from metaxfam_core.study.keys import Fit, Series
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.subsets import Subset


def barred_families(plan: Plan, excluded: Subset) -> Subset:
    """The families that nothing may train on."""
    allowed = set(plan.scope.candidates) - set(excluded)
    return tuple(f for f in range(len(plan.labelled.families)) if f not in allowed)


def alternatives(plan: Plan, pick: Subset, excluded: Subset = ()) -> dict[str, Rows]:
    """Picks with as many labels share the last two fits."""
    barred = barred_families(plan, excluded)
    if clash := set(pick) & set(barred):
        names = ", ".join(plan.family_names(clash))
        raise UserError(f"{names} cannot be both picked and kept out of training.")
    labels = int(np.isin(plan.labelled.pool.family_index, pick).sum())
    return {
        "pick": Rows(pick, labels, barred),
        "pick_and_pilot": Rows(pick, labels, barred, pilot=True),
        "pilot": Rows((), labels, barred, pilot=True),
        "spread": Rows((), labels, barred, spread=True),
    }


def comparison_table(
    results: Results, series: Iterable[Series], ways: Mapping[str, Rows]
) -> pd.DataFrame:
    """A row for each of the `alternatives` that is stored and has rows left to score it on."""
    records = [
        {"training": name} | found
        for each in series
        for name, rows in ways.items()
        if (found := record(results, Fit(each, rows), ways["pick"].families))
    ]
    return pd.DataFrame(records, columns=None if records else ["training", "model", "labels"])


def record(results: Results, fit: Fit, pick: Subset) -> dict[str, Any]:
    """How a fit does outside the picked families, or nothing."""
    if not (unseen := UnseenErrors.of(results, fit, pick)):
        return {}
    pool = results.plan.labelled.pool
    return {
        "model": fit.series.model,
        "labels": len(fit.rows.training(pool)),
        pool.kind_of(fit.series.target).error.column: unseen.overall,
        "baseline": unseen.overall_baseline,
        "worst_family": pool.families[unseen.families[unseen.errors.argmax()]],
        "scored_rows": int(unseen.rows.sum()),
    }
