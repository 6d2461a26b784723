"""What picking the subset of lowest cost would give.

Costs and errors have a column a subset, and NaN at the same places. Each side is summarised alone,
so that a pair of them is compared only at the first few picks.
"""

from typing import NamedTuple

import numpy as np

from metaxfam_core.analysis.statistics.ranks import Ranked, percentile_of

_FIRST_PICKS = 3


class Picks(NamedTuple):
    """The places that may be among a row's first three: each `is_first`, or `is_sure` to be."""

    row: np.ndarray
    subset: np.ndarray
    is_first: np.ndarray
    is_sure: np.ndarray


class Outcomes(NamedTuple):
    """Each error's log-ratio to its row's lowest, that ratio's mean, and the lowest one's place."""

    logs: np.ndarray
    usual: np.ndarray
    best: np.ndarray


def first_picks(costs: np.ndarray) -> Picks:
    first = np.full((len(costs), _FIRST_PICKS), np.nan, costs.dtype)
    if costs.shape[1] >= _FIRST_PICKS:
        first = np.sort(np.partition(costs, _FIRST_PICKS - 1)[:, :_FIRST_PICKS])
    row, subset = np.divmod(np.flatnonzero(costs <= first[:, -1:]).astype(np.int32), costs.shape[1])
    found = costs[row, subset]
    return Picks(row, subset, found == first[row, 0], found < first[row, -1])


def outcomes(errors: np.ndarray) -> Outcomes:
    known, lowest = ~np.isnan(errors), np.fmin.reduce(errors, axis=1, initial=np.inf)
    # An error of zero has no logarithm, so it counts as half of the next smallest.
    floor = errors.min(axis=1, where=errors > 0, initial=np.finfo(float).max) / 2
    logs = np.maximum(errors, floor[:, None])
    logs /= np.maximum(lowest, floor)[:, None]
    usual = np.log(logs, out=logs).sum(axis=1, where=known) / known.sum(axis=1).clip(1)
    best = (errors == lowest[:, None]).argmax(axis=1) if errors.size else np.zeros(len(errors), int)
    # With a row for each family, the logs would be most of what the cache holds.
    return Outcomes(logs.astype(np.float32) if len(logs) > 1 else logs, usual, best)


def usefulness(picks: Picks, real: Outcomes, ranks: Ranked) -> tuple[float, float, float]:
    """The first pick's regret and percentile, and the chance that a best subset is among the
    first three. Ties are broken at random, and several rows are averaged.
    """
    row, first, sure = picks.row, picks.is_first, picks.is_sure
    edges = row.searchsorted(np.arange(len(real.usual) + 1, dtype=row.dtype))
    rows = np.flatnonzero(np.diff(edges))

    def count(mask: np.ndarray) -> np.ndarray:
        return np.asarray(np.diff(np.flatnonzero(mask).searchsorted(edges))[rows])

    def mean_at_first(values: np.ndarray) -> np.ndarray:
        firsts = count(first)
        totals = np.add.reduceat(values[first].astype(float), np.cumsum(firsts) - firsts)
        return np.asarray(totals / firsts)

    usual, places = real.usual[rows], ranks.ranks[picks.subset, row]
    regret = mean_at_first(real.logs[row, picks.subset]) / np.where(usual > 0, usual, np.inf)
    rank = mean_at_first(places)
    best = places == np.repeat(ranks.ranks[real.best, np.arange(len(real.best))], np.diff(edges))
    among, wanted, slots = count(~sure), count(best & ~sure), _FIRST_PICKS - count(sure)
    misses = [np.where(i < slots, 1 - wanted / (among - i).clip(1), 1) for i in range(_FIRST_PICKS)]
    hit = np.where(count(best & sure), 1, 1 - np.clip(misses, 0, 1).prod(axis=0))
    return regret.mean(), percentile_of(rank, ranks.size[0, rows]).mean(), hit.mean()
