"""Intervals and tests that respect shared families.

Subsets that share a family are not independent, so the unit that is left out is the family. Every
array here has an entry for the full data, then one for each family left out.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

# Of families, and of subsets.
FEWEST_FOR_INTERVAL = 8
_PERFECT, _NEAR_PERFECT = 1 - 1e-12, 0.99


class Estimate(NamedTuple):
    """A correlation, or a difference of two: its 95% interval, and the two-sided p-value of 0."""

    value: float
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan


def pooled(replicates: Iterable[np.ndarray]) -> np.ndarray:
    """The mean over settings. Each entry leaves the same family out of all of them."""
    return np.asarray(np.mean(list(replicates), axis=0))


def estimate(rhos: np.ndarray) -> Estimate:
    """The interval is found on Fisher's z."""
    z = _fisher(rhos)
    reach, p = _test(z)
    low, high = np.tanh([z[0] - reach, z[0] + reach]).tolist()
    return Estimate(rho := float(rhos[0]), min(low, rho), max(high, rho), p)


def paired_difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The same family is left out of both, so what the two share cancels."""
    a, b = _fisher(first), _fisher(second)
    reach, p = _test(a - b)
    # Back on the scale of ρ, about the two values' midpoint. It excludes 0 just when p < 0.05.
    middle, half = (a[0] + b[0]) / 2, (a[0] - b[0] + np.array([-reach, reach])) / 2
    low, high = (np.tanh(middle + half) - np.tanh(middle - half)).tolist()
    return Estimate(float(first[0] - second[0]), low, high, p)


def holm(p_values: Iterable[float]) -> np.ndarray:
    """Holm's step-down adjustment. NaN stands for no test, and stays."""
    adjusted = np.array(list(p_values), float)
    order = adjusted.argsort()[: np.count_nonzero(~np.isnan(adjusted))]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def _fisher(rhos: np.ndarray) -> np.ndarray:
    """A perfect ρ has no z, so it counts as 0.99, or as the largest imperfect one above that."""
    sizes = np.abs(rhos)
    if sizes.max() >= _PERFECT:
        largest = sizes.max(where=sizes < _PERFECT, initial=_NEAR_PERFECT)
        rhos = rhos.clip(-largest, largest)
    return np.asarray(np.arctanh(rhos))


def _test(values: np.ndarray) -> tuple[float, float]:
    """Half the interval's width, and the p-value, by Student's t."""
    count = len(values) - 1
    deviations = values[1:] - values[1:].sum() / count
    error = np.sqrt(deviations @ deviations * (1 - 1 / count))
    p = 2 * stdtr(count - 1, -abs(values[0]) / max(error, 1e-12))
    return float(stdtrit(count - 1, 0.975) * error), float(p)
