"""The rule that turns a criterion's correlations into a verdict.

Its thresholds were fixed on simulated studies; tests/analysis/test_calibration.py repeats them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from metaxfam_core.analysis.statistics.jackknife import (
    Estimate,
    estimate,
    holm,
    paired_difference,
    pooled,
)
from metaxfam_core.study.setting import Setting

FACTORS = ("model", "preprocessing", "target", "budget")
# Below this, a criterion's first pick among some hundred subsets is hardly better than a guess.
USEFUL_RHO = 0.2
# The 5% for a false `depends` is split between factors as a whole and single pairs of settings.
_ALPHA_OF_FACTORS, _ALPHA_OF_PAIRS = 0.04, 0.01

VERDICTS = {
    "holds": "Its ρ lies above zero under at least two model classes, each on its own, and no "
    "setting is clearly against it.",
    "depends": "It works for some models, preprocessing, targets or budgets, and clearly less for "
    "others.",
    "unproven": "The evidence is too thin to say.",
    "no signal": f"A useful ρ, of {USEFUL_RHO} or more, is ruled out.",
    "misleads": "Its ρ lies below zero: it prefers the worse subsets.",
}

# For two settings that differ in one factor: their replicates on the subsets that both have.
Pairs = Mapping[tuple[str, Setting, Setting], tuple[np.ndarray, np.ndarray]]


class Judgement(NamedTuple):
    """`changes` names the factors that move ρ beyond chance."""

    verdict: str
    overall: Estimate
    by_model: dict[str, Estimate]
    changes: list[str]


def neighbours(settings: Iterable[Setting]) -> Iterator[tuple[str, Setting, Setting]]:
    """Each pair of settings that differ in exactly one factor, with that factor."""
    for first, second in combinations(settings, 2):
        changed = [name for name in FACTORS if getattr(first, name) != getattr(second, name)]
        if len(changed) == 1:
            yield changed[0], first, second


def effects(pairs: Pairs) -> dict[tuple[str, object, object], Estimate]:
    """For each two values of a factor, the difference in ρ, pooled over all that else is equal."""
    groups = defaultdict(list)
    for (factor, first, second), both in pairs.items():
        groups[factor, getattr(first, factor), getattr(second, factor)].append(both)
    return {key: paired_difference(*pooled(map(np.array, each))) for key, each in groups.items()}


def decide(rhos: Mapping[Setting, np.ndarray], pairs: Pairs) -> Judgement:
    """`rhos` holds the replicates of every setting that has an interval."""

    def by(factor: str) -> dict[str, Estimate]:
        values = dict.fromkeys(getattr(setting, factor) for setting in rhos)
        groups = ([rhos[s] for s in rhos if getattr(s, factor) == value] for value in values)
        return {value: estimate(pooled(each)) for value, each in zip(values, groups, strict=True)}

    overall, models = estimate(pooled(rhos.values())), by("model")
    singles, changes = list(map(estimate, rhos.values())), _changes(pairs)
    parts = [each for factor in changes for each in by(factor).values()]
    positive = sum(each.low > 0 for each in models.values()) >= 2
    negative = sum(each.high < 0 for each in models.values()) >= min(2, len(models))
    is_slight = max(abs(each.value) for each in singles) < USEFUL_RHO
    is_ruled_out = overall.high < USEFUL_RHO and all(each.low < USEFUL_RHO for each in singles)

    def none_opposes(sign: int) -> bool:
        """No setting is clearly on the other side, and each part that differs is on this one."""
        settings = all(max(sign * each.low, sign * each.high) >= 0 for each in singles)
        return settings and all(min(sign * each.low, sign * each.high) > 0 for each in parts)

    if positive and overall.low > 0 and not is_ruled_out and none_opposes(1):
        verdict = "holds"
    elif negative and overall.high < 0 and overall.low < -USEFUL_RHO and none_opposes(-1):
        verdict = "misleads"
    elif changes and not is_slight:
        verdict = "depends"
    else:
        verdict = "no signal" if is_ruled_out else "unproven"
    return Judgement(verdict, overall, models, changes)


def _changes(pairs: Pairs) -> list[str]:
    singles = {key: paired_difference(*both) for key, both in pairs.items()}
    moved = {
        key[0]
        for tests, alpha in ((effects(pairs), _ALPHA_OF_FACTORS), (singles, _ALPHA_OF_PAIRS))
        for key, p in zip(tests, holm(each.p for each in tests.values()), strict=True)
        if p < alpha
    }
    return [factor for factor in FACTORS if factor in moved]
