"""A rehearsal's costs: the errors of fits on stand-in labels, against those labels."""

from dataclasses import replace

import numpy as np

from metaxfam_core.analysis.fit_table import FitTable
from metaxfam_core.analysis.scores import Score, moments
from metaxfam_core.analysis.statistics.tables import CostTable
from metaxfam_core.criteria.definition import Criterion
from metaxfam_core.criteria.rehearsal import REHEARSAL
from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.study.plan import Plan

# R² divides by a family's variance, which a crude stand-in can lose. This share of the median's
# is the least that is believed.
_LEAST_VARIANCE = 0.01


def described(plan: Plan) -> Criterion:
    """The criterion, with what this plan's stand-in labels see and where they come from."""
    stand_in = plan.stand_in
    summary = f"{REHEARSAL.summary} The stand-in labels come from {stand_in.origin}."
    sees = "pilot" if stand_in.is_taught else "inputs"
    return replace(REHEARSAL, summary=summary, sees=sees, version=stand_in.key)


def family_costs(plan: Plan, target: str, totals: np.ndarray, score: Score) -> np.ndarray:
    """From the totals of rehearsals, one a row. They are in the units of the score."""
    labelled, stand_in = plan.labelled, plan.stand_in
    name, labels = f"{labelled.id} {stand_in.key}", {target: stand_in.labels(target)}
    known = moments(LabelledPool(name, labelled.pool, labels, labelled.places), target)
    losses = score.metric.losses(totals) / known.count
    if not score.is_relative:
        return np.asarray(np.sqrt(losses) if score.metric.is_root else losses)
    variances = known.spreads**2
    least = _LEAST_VARIANCE * (np.median(variances) or variances.max() or 1)
    return np.asarray(losses / np.maximum(variances, least))


def rehearsal_costs(plan: Plan, rehearsed: FitTable, draws: int, score: Score) -> CostTable:
    """For the first `draws` subsets of the order, with NaN for one that is not rehearsed."""
    values = np.full((max(draws, rehearsed.draws), len(plan.labelled.families)), np.nan)
    if len(rehearsed):
        target = rehearsed.series.target
        values[rehearsed.positions] = family_costs(plan, target, rehearsed.totals, score)
    can_train = plan.models[rehearsed.series.model].build
    note = "It has not been rehearsed yet." if can_train else "This model cannot be trained here."
    return CostTable(score.kind.tied(values), note)
