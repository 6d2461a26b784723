"""Rank correlations with intervals that respect shared families.

Subsets that share a family are not independent, so the unit that is left out is the family. Every
array here has a row for the full data, then one for each family left out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

FEWEST_FAMILIES = 8
FEWEST_SUBSETS = 3
FEWEST_SUBSETS_FOR_INTERVAL = 10
_PERFECT, _NEAR_PERFECT = 1 - 1e-12, 0.99


@dataclass(frozen=True)
class Ranks:
    """Rows of centred ranks, and their lengths; NaN where all tie. ρ is the cosine of two rows.

    Ranks are multiples of a half, so float32 holds them exactly.
    """

    centred: np.ndarray
    lengths: np.ndarray


def ranks_among(values: np.ndarray, kept: np.ndarray) -> Ranks:
    """Each row's ranks among its kept entries."""
    # Left-out entries take the top ranks, which leaves the others' ranks as they should be.
    ranks = rankdata(np.where(kept, np.minimum(values, np.finfo(float).max), np.inf), axis=1)
    centred = np.where(kept, ranks - (kept.sum(axis=1, keepdims=True) + 1) / 2, 0)
    lengths = np.sqrt(np.vecdot(centred, centred))
    return Ranks(centred.astype(np.float32), np.where(lengths > 0, lengths, np.nan))


def correlations(left: Ranks, right: Ranks) -> np.ndarray:
    products = np.einsum("ij,ij->i", left.centred, right.centred, dtype=float)
    return np.asarray((products / (left.lengths * right.lengths)).clip(-1, 1))


def spearman(left: np.ndarray, right: np.ndarray) -> float:
    """ρ over the entries that both define; NaN if they are too few, or one side is constant."""
    kept = ~(np.isnan(left) | np.isnan(right))
    if kept.sum() < FEWEST_SUBSETS:
        return np.nan
    return float(correlations(*(ranks_among(side[None], kept[None]) for side in (left, right)))[0])


def interval(rhos: np.ndarray) -> tuple[float, float]:
    """The 95% interval of rhos[0], found on Fisher's z."""
    z = _fisher(rhos)
    low, high = np.tanh(z[0] + np.array([-1, 1]) * _reach(z))
    return float(min(low, rhos[0])), float(max(high, rhos[0]))


@dataclass(frozen=True)
class Difference:
    """ρ under one setting less ρ under another, its 95% interval, and the two-sided p-value."""

    value: float
    low: float
    high: float
    p: float


def paired_difference(first: np.ndarray, second: np.ndarray) -> Difference:
    """The same family is left out of both, so what the two settings share cancels."""
    gaps = _fisher(first) - _fisher(second)
    error, reach = _standard_error(gaps), _reach(gaps)
    # Back on the scale of ρ, about the two values' midpoint. It excludes 0 just when p < 0.05.
    middle = (_fisher(first)[0] + _fisher(second)[0]) / 2
    half = np.array([gaps[0] - reach, gaps[0] + reach]) / 2
    low, high = np.tanh(middle + half) - np.tanh(middle - half)
    p = 2 * ndtr(-abs(gaps[0]) / max(error, 1e-12))
    return Difference(float(first[0] - second[0]), float(low), float(high), float(p))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def _fisher(rhos: np.ndarray) -> np.ndarray:
    """A perfect ρ has no z, so it counts as 0.99, or as the largest imperfect one above that."""
    largest = np.abs(rhos).max(where=np.abs(rhos) < _PERFECT, initial=_NEAR_PERFECT)
    return np.asarray(np.arctanh(np.clip(rhos, -largest, largest)))


def _standard_error(values: np.ndarray) -> float:
    deviations = values[1:] - values[1:].sum() / (len(values) - 1)
    return float(np.sqrt(deviations @ deviations * (1 - 1 / len(deviations))))


def _reach(values: np.ndarray) -> float:
    # Normal, not Student's t: the jackknife already overstates the variance of a pair statistic.
    return float(ndtri(0.975) * _standard_error(values))
