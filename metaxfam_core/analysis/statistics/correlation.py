"""How well a table of costs ranks a table of errors."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from metaxfam_core.analysis.statistics.first_picks import regrets, usefulness
from metaxfam_core.analysis.statistics.jackknife import FEWEST_FOR_INTERVAL, Estimate, estimate
from metaxfam_core.analysis.statistics.ranks import (
    FEWEST_SUBSETS,
    METHODS,
    Ranked,
    mean_of_defined,
    ranked,
)
from metaxfam_core.analysis.statistics.tables import CostTable, ErrorTable

CONSTANT = "Every subset has the same cost."
_TOO_FEW_FOR_EACH = (
    f"No family is left out by {FEWEST_SUBSETS} or more subsets, so there is no ranking for any "
    "one family. Use more families, a smaller budget, or a score of whole subsets."
)


@dataclass(frozen=True)
class Correlation:
    """ρ on all families, then with each left out, over the `used` rows of the error table.

    `cause` says why ρ or its interval is undefined. Under `each_family`, ρ is the mean of
    `by_family`. `picking` is the regret, percentile and hit rate of the criterion's first picks.
    `relabelled` is from `relabelling.py`, and empty where that does not apply.
    """

    rhos: np.ndarray
    used: np.ndarray
    cause: str
    by_family: np.ndarray = field(default_factory=lambda: np.array([]))
    picking: tuple[float, float, float] = (np.nan, np.nan, np.nan)
    relabelled: np.ndarray = field(default_factory=lambda: np.array([]))

    @cached_property
    def estimate(self) -> Estimate:
        return Estimate(float(self.rhos[0])) if self.cause else estimate(self.rhos)


def correlate(costs: CostTable, errors: ErrorTable, method: str = "spearman") -> Correlation:
    """A left-out family is not trained on. Under `each_family` it is not scored either."""
    (right, regret), values = errors.ranking, errors.to_rank(costs)
    scored = np.asarray(right.known.any(axis=1))
    if len(errors) < FEWEST_SUBSETS:
        return _undefined(scored, f"Fewer than {FEWEST_SUBSETS} subsets have been fitted.")
    if 0 < right.size[0].max() < FEWEST_SUBSETS:
        return _undefined(scored & False, _TOO_FEW_FOR_EACH)
    if scored.sum() < FEWEST_SUBSETS:
        return _undefined(scored, errors.note)
    known = right.known & ~np.isnan(values.T)
    if (used := np.asarray(known.any(axis=1))).sum() < FEWEST_SUBSETS:
        too_few = f"The criterion gave a cost for fewer than {FEWEST_SUBSETS} subsets."
        return _undefined(used, costs.note or too_few)
    if errors.combine != "each" and _ignores_the_subset(costs, errors):
        return _undefined(used, CONSTANT)
    if not np.array_equal(known, right.known):
        covered = np.where(known.T, errors.to_rank(), np.nan)
        right, regret = ranked(covered, right.left_out), regrets(covered, errors.is_ratio)
    values[~known.T] = np.nan
    left = ranked(values, right.left_out)
    rhos, by_family = replicates(left, right, errors.sources, method)
    trained = np.bincount(errors.subsets[used].ravel()).max()
    cause = _cause(rhos, used.sum(), trained, not left.squares[0].any())
    if np.isnan(rhos[0]):
        return Correlation(rhos, used, cause, by_family)
    return Correlation(rhos, used, cause, by_family, usefulness(values, regret, right))


def replicates(
    left: Ranked, right: Ranked, dropped: tuple[int, ...], method: str
) -> tuple[np.ndarray, np.ndarray]:
    """The rows' mean correlation on all subsets and without each family; and each row's own."""
    table = METHODS[method].correlate(left, right)
    if table.shape[1] > 1:
        table[1:][np.array(dropped)[:, None] == np.arange(table.shape[1])] = np.nan
    return mean_of_defined(table), table[0].copy()


def _ignores_the_subset(costs: CostTable, errors: ErrorTable) -> bool:
    """Its largest or mean cost would still vary, with the families that a subset leaves out."""
    values = np.where(errors.counted, costs.values[errors.ids], np.nan)
    can_vary = np.count_nonzero(~np.isnan(values), axis=0).max() > 1
    return bool(can_vary and not (np.fmax.reduce(values) > np.fmin.reduce(values)).any())


def _undefined(used: np.ndarray, cause: str) -> Correlation:
    return Correlation(np.array([np.nan]), used, cause)


def _cause(rhos: np.ndarray, subsets: int, most_trained: int, costs_tie: bool) -> str:
    if np.isnan(rhos[0]):
        return CONSTANT if costs_tie else "Every subset has the same score."
    if len(rhos) - 1 < FEWEST_FOR_INTERVAL:
        return "No interval: there are fewer than eight families to train on."
    if subsets - most_trained < FEWEST_SUBSETS:
        return "No interval: at this budget, too few subsets remain once a family is left out."
    if subsets < FEWEST_FOR_INTERVAL:
        return "No interval: there are fewer than eight subsets."
    if np.isnan(rhos).any():
        return "No interval: ρ is undefined when one of the families is left out."
    return ""
