"""Stores made-up error sums, so that an analysis can be checked against known answers."""

import numpy as np

from metaxfam_core.analysis.scores import moments
from metaxfam_core.storage import fit_store


def plant(plan, error_of, count=None):
    """`error_of(series, subset)` gives each family's 1 − R²."""
    for planned in plan.fits:
        squares = moments(plan.labelled, planned.series.target).squares
        sums = {
            rows.key: np.asarray(error_of(planned.series, rows.families) * squares)
            for rows in planned.rows[:count]
        }
        fit_store.put(planned.series.prefix(), sums)
        fit_store.record(
            fit_store.index_entry(planned.series, planned.budget, plan.study.dataset, None)
        )


def noise(seed, families):
    random = np.random.default_rng(seed)
    return lambda series, subset: random.lognormal(size=families)
