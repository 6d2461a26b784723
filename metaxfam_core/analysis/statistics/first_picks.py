"""What picking the subset of lowest cost would give.

Costs and errors have a column a subset, and NaN at the same places.
"""

import numpy as np

from metaxfam_core.analysis.statistics.ranks import Ranked, percentile_of

_FIRST_PICKS = 3


def regrets(errors: np.ndarray, is_ratio: bool) -> np.ndarray:
    """Each error's excess over its row's lowest, as a share of the mean excess.

    If errors can be compared as ratios, the excess is that of their logarithms.
    """
    known = ~np.isnan(errors)
    if is_ratio:
        # An error of zero has no logarithm, so it counts as half of the next smallest.
        floor = errors.min(axis=1, where=errors > 0, initial=np.finfo(float).max, keepdims=True) / 2
        errors = np.log(np.maximum(errors, floor))
    excess = errors - np.fmin.reduce(errors, axis=1, initial=np.inf, keepdims=True)
    usual = excess.sum(axis=1, where=known) / known.sum(axis=1).clip(1)
    return np.asarray(excess / np.where(usual > 0, usual, np.inf)[:, None])


def usefulness(costs: np.ndarray, regret: np.ndarray, errors: Ranked) -> tuple[float, float, float]:
    """The first pick's regret and percentile, and the chance that a best subset is among the
    first three. Ties are broken at random, and several rows are averaged.
    """
    rows = errors.size[0] >= _FIRST_PICKS
    costs, regret, ranks = costs[rows], regret[rows], errors.ranks.T[rows]
    lowest = np.sort(np.partition(costs, _FIRST_PICKS - 1)[:, :_FIRST_PICKS])
    first, sure, tied = costs == lowest[:, :1], costs < lowest[:, -1:], costs == lowest[:, -1:]
    best = ranks == ranks.min(axis=1, keepdims=True)
    among, wanted, slots = tied.sum(1), (best & tied).sum(1), _FIRST_PICKS - sure.sum(1)
    misses = [np.where(i < slots, 1 - wanted / (among - i).clip(1), 1) for i in range(_FIRST_PICKS)]
    hit = np.where((best & sure).any(axis=1), 1, 1 - np.clip(misses, 0, 1).prod(axis=0))
    percentile = percentile_of(ranks.mean(1, float, where=first), errors.size[0, rows])
    return regret.mean(axis=1, where=first).mean(), percentile.mean(), hit.mean()
