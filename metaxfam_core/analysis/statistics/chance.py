"""A mean ρ beside the values that chance gives it, within one dataset or over several."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from metaxfam_core.analysis.statistics.correlation import Correlation
from metaxfam_core.analysis.statistics.jackknife import Estimate, estimate, pooled

ALPHA = 0.05
_ROUND_OFF = 1e-5
_POOLED_DRAWS = 10_000
# Normal quantiles, of which a share of ALPHA lie above 1.
_NORMAL = ndtri(np.arange(0.5, 999) / 999) / ndtri(1 - ALPHA)


@dataclass(frozen=True, eq=False)
class Tested:
    """`draws` has the statistic as it is, and then as chance gives it. It is empty with no test.

    Relabelled draws are of Spearman's ρ, whichever correlation `value` is.
    """

    value: float
    low: float = np.nan
    high: float = np.nan
    draws: np.ndarray = field(default_factory=lambda: np.array([]))
    is_spearman: bool = False

    def p(self, sign: int = 1) -> float:
        """How often chance gives as high a value, or with a sign of −1 as low a one."""
        if not len(self.draws):
            return np.nan
        as_far = np.count_nonzero(sign * self.draws >= sign * self.draws[0] - _ROUND_OFF)
        return float(as_far / len(self.draws))

    def is_clear(self, sign: int, alpha: float = ALPHA) -> bool:
        return sign * self.value > 0 and self.p(sign) <= alpha

    def ends(self, sign: int, alpha: float = ALPHA) -> list[float]:
        """Of the interval at that level, times the sign, and the lower first."""
        widening = ndtri(alpha / 2) / ndtri(ALPHA / 2)
        ends = (self.value + widening * (end - self.value) for end in (self.low, self.high))
        return sorted(sign * end for end in ends)

    def is_firm(self, sign: int, alpha: float = ALPHA) -> bool:
        """Whether its interval lies on that side of 0. With none, whether it is beyond chance."""
        lowest = self.ends(sign, alpha)[0]
        return self.is_clear(sign, alpha) if np.isnan(lowest) else lowest > 0

    def is_useful(self, sign: int, useful: float, alpha: float = ALPHA) -> bool:
        low, high = self.ends(sign, alpha)
        return sign * self.value >= useful or (low > 0 and high >= useful)

    @cached_property
    def chance(self) -> tuple[float, float]:
        """The range outside which p is ALPHA or less."""
        if not len(self.draws):
            return np.nan, np.nan
        ordered, beyond = np.sort(self.draws), int(ALPHA * len(self.draws))
        return float(ordered[beyond]), float(ordered[-1 - beyond])

    @property
    def error(self) -> float:
        """The standard error: the interval's if it has one, and otherwise that of chance."""
        reach = (self.high - self.low) / 2 / ndtri(1 - ALPHA / 2)
        return float(self.draws.std() if np.isnan(reach) and len(self.draws) else reach)


def tested(found: Sequence[Correlation]) -> Tested:
    """The mean of one dataset's correlations. Each draw relabels all of them alike.

    If one cannot be relabelled, chance is taken to reach as far from 0 as the interval does from ρ.
    """
    mean = Estimate(float(np.mean([each.rhos[0] for each in found])))
    if not any(each.cause for each in found):
        mean = estimate(pooled(each.rhos for each in found))
    if all(len(each.relabelled) for each in found):
        return Tested(*mean[:3], pooled(each.relabelled for each in found), True)
    if np.isnan(mean.low):
        return Tested(mean.value)
    low, high = np.arctanh(np.clip([mean.low, mean.high], -0.9999, 0.9999))
    return Tested(*mean[:3], np.append(mean.value, np.tanh((high - low) / 2 * _NORMAL)))


def over_datasets(parts: Sequence[Tested], origins: Sequence[Hashable]) -> Tested:
    """Their mean, with chance drawn for each origin on its own.

    Parts of one origin share its weight, and are taken to be lucky together, as is cautious.
    """
    if len(parts) == 1:
        return parts[0]
    counts = Counter(origins)
    weights = np.array([1 / (len(counts) * counts[each]) for each in origins])
    value = float(weights @ [each.value for each in parts])
    place = np.array([list(counts).index(each) for each in origins])
    reaches = np.array([(each.value - each.low, each.high - each.value) for each in parts]).T
    below, above = (np.linalg.norm(np.bincount(place, weights * each)) for each in reaches)
    if not all(len(each.draws) for each in parts):
        return Tested(value, value - below, value + above)
    # Sorting the origins by their values keeps the order in which they were named from counting.
    turn = np.bincount(place, [each.value for each in parts]).argsort(kind="stable").argsort()
    luck = np.random.default_rng(0).random((len(counts), _POOLED_DRAWS), np.float32)
    draws = np.zeros(_POOLED_DRAWS)
    for part, weight, lots in zip(parts, weights, luck[turn[place]], strict=True):
        own = np.sort(part.draws).take((lots * len(part.draws)).astype(int), mode="clip")
        own[0] = part.draws[0]
        draws += weight * own
    is_spearman = any(each.is_spearman for each in parts)
    return Tested(value, float(value - below), float(value + above), draws, is_spearman)


def relabelled_difference(first: np.ndarray, second: np.ndarray) -> float:
    """The two-sided p-value of a difference between two ρ."""
    return Tested(0, draws=np.abs(first - second)).p()
