"""One hand-picked subset: what the criteria say of it, and how it really does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metaxfam_core.analysis.fit_table import FitTable, counted_families, errors
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.scores import Score
from metaxfam_core.analysis.statistics.ranks import percentiles
from metaxfam_core.storage import fit_store
from metaxfam_core.study.keys import Fit
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.subsets import Subset

FEWEST_FOR_PERCENTILE = 10


class UnseenErrors(NamedTuple):
    """A fit's error in the target's units on each unseen family, and on them all.

    A baseline is the error of one constant guess for all the unseen rows.
    """

    families: np.ndarray
    rows: np.ndarray
    errors: np.ndarray
    baselines: np.ndarray
    overall: float
    overall_baseline: float

    @classmethod
    def of(cls, results: Results, fit: Fit, pick: Subset) -> "UnseenErrors | None":
        """None if it has no totals, or no row is left to score it on."""
        labelled, target, totals = results.plan.labelled, fit.series.target, results.stored(fit)
        scored = unseen_rows(results.plan, target, fit.rows, pick)
        if not (isinstance(totals, np.ndarray) and len(totals) and len(scored)):
            return None
        measure, labels = labelled.pool.kind_of(target).error, labelled.labels[target][scored]
        families, place = np.unique(labelled.pool.family_index[scored], return_inverse=True)
        rows, guessed = np.bincount(place), measure.losses(measure.guess(labels), labels)
        losses = np.array([totals[families], np.bincount(place, guessed)])
        overall = measure.of_mean(losses.sum(axis=1) / len(scored)).tolist()
        return cls(families, rows, *measure.of_mean(losses / rows), *overall)


def unseen_rows(plan: Plan, target: str, rows: Rows, pick: Subset) -> np.ndarray:
    scored, unseen = rows.scored(plan.labelled, target), set(plan.scope.scored) - set(pick)
    return scored[np.isin(plan.labelled.pool.family_index[scored], list(unseen))]


def picked_error(fits: FitTable, subset: Subset, totals: object, score: Score) -> float:
    """The error of one more fit like these. NaN unless it has totals."""
    if not (isinstance(totals, np.ndarray) and len(totals)):
        return np.nan
    counted = counted_families(np.array([subset]), fits.scope, score.scorable(fits.labels))
    return float(score.subset_errors(totals[None], fits.labels, counted)[0])


def standing(value: float, subset: Subset, values: np.ndarray, subsets: np.ndarray) -> float:
    """The subset's percentile among these subsets, which it joins if it is not one of them."""
    is_it = (subsets == subset).all(axis=1)
    if is_it.any():
        return float(percentiles(values)[is_it][0])
    return float(percentiles(np.append(values, value))[-1]) if len(values) else np.nan


def real_scores(
    results: Results, setting: Setting, subsets: Sequence[Subset]
) -> dict[Subset, tuple[float, float]]:
    """Of those that are fitted: the score, and its percentile if the study's fits are enough."""
    fits, score, found = results.fits[setting], results.score, {}
    stored = fit_store.results_of(fits.series.prefix(), [Rows(each).key for each in subsets])
    for subset, totals in zip(subsets, stored, strict=True):
        if totals is not None:
            error = picked_error(fits, subset, totals, score)
            place = standing(error, subset, errors(fits, score), fits.subsets)
            is_ranked = len(fits) >= FEWEST_FOR_PERCENTILE
            found[subset] = float(score.value(np.array(error))), place if is_ranked else np.nan
    return found
