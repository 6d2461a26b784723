"""The rule that turns a criterion's correlations into a verdict.

Its thresholds were fixed on simulated studies; tests/analysis/test_calibration.py repeats them.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from metaxfam_core.analysis.statistics.chance import ALPHA, Tested, over_datasets, tested
from metaxfam_core.analysis.statistics.comparisons import FACTORS, Pairs, difference, effects
from metaxfam_core.analysis.statistics.correlation import Correlation
from metaxfam_core.analysis.statistics.jackknife import holm
from metaxfam_core.study.setting import Setting

# Below this, a criterion's first pick among some hundred subsets is hardly better than a guess.
USEFUL_RHO = 0.2
# The chance of a false `depends` is split between factors as a whole and single pairs of settings.
_SHARE_OF_FACTORS, _SHARE_OF_PAIRS = 0.8, 0.2

NOTHING_LEARNED = "nothing learned"
VERDICTS = {
    NOTHING_LEARNED: "No model beats a constant guess, so the scores say nothing of any criterion.",
    "holds": "It is strong enough to be useful, it is above chance under at least two model "
    "classes, and no setting is clearly against it.",
    "depends": "It works for some models, preprocessing, targets, budgets or datasets, and clearly "
    "less for others.",
    "unproven": "The evidence is too thin to say.",
    "no signal": "It is shown to be too weak to be useful.",
    "misleads": "It is below chance: it prefers the worse subsets.",
}


class Support(NamedTuple):
    """All that a verdict rests on. `moved` has, for each factor, the p-value that it changes ρ,
    and `parts` the ρ under each of its values.
    """

    overall: Tested
    by_model: dict[str, Tested]
    singles: list[Tested]
    moved: dict[str, float]
    parts: dict[str, list[Tested]]

    def changes(self, alpha: float = ALPHA) -> list[str]:
        return [factor for factor, p in self.moved.items() if p < alpha]


def support(found: dict[Setting, Correlation], pairs: Pairs) -> Support:
    """Of one dataset, from the settings that take part."""

    def by(factor: str) -> dict[str, Tested]:
        groups = defaultdict(list)
        for setting, each in found.items():
            groups[getattr(setting, factor)].append(each)
        return {value: tested(each) for value, each in groups.items()}

    singles = {key: difference([both]) for key, both in pairs.items()}
    moved = dict.fromkeys(FACTORS, 1.0)
    for tests, share in ((effects(pairs), _SHARE_OF_FACTORS), (singles, _SHARE_OF_PAIRS)):
        for key, p in zip(tests, holm(each.p for each in tests.values()), strict=True):
            moved[key[0]] = min(moved[key[0]], p / share)
    parts = {factor: list(by(factor).values()) for factor in FACTORS if moved[factor] < 1}
    alone = [tested([each]) for each in found.values()]
    return Support(tested(list(found.values())), by("model"), alone, moved, parts)


def pooled_support(
    each: Sequence[Support], origins: Sequence[Hashable], useful: float = USEFUL_RHO
) -> Support:
    """Of several datasets, with the dataset as one more factor.

    It changes the answer if two datasets' ρ clearly differ, or their own verdicts are opposed.
    """
    if len(each) == 1:
        return each[0]
    models = defaultdict(list)
    for own, origin in zip(each, origins, strict=True):
        for model, test in own.by_model.items():
            models[model].append((test, origin))
    by_model = {name: over_datasets(*zip(*own, strict=True)) for name, own in models.items()}
    wholes = [own.overall for own in each]
    moved = {f: len(each) * min(own.moved[f] for own in each) for f in FACTORS}
    parts = {f: [test for own in each for test in own.parts.get(f, ())] for f in FACTORS}
    alone = {decide(own, useful) for own in each}
    are_opposed = "holds" in alone and bool(alone & {"no signal", "misleads"})
    # Among many datasets some setting is against it by chance, so only a whole one can object.
    return Support(
        over_datasets(wholes, origins),
        by_model,
        wholes,
        moved | {"dataset": 0 if are_opposed else _p_of_spread(wholes)},
        parts | {"dataset": wholes},
    )


def decide(found: Support, useful: float = USEFUL_RHO, alpha: float = ALPHA) -> str:
    overall, models, changes = found.overall, found.by_model.values(), found.changes(alpha)
    high = overall.ends(1, alpha)[1]
    is_ruled_out = high < useful and not any(each.low >= useful for each in found.singles)

    def is_shown(sign: int, fewest_models: int, level: float) -> bool:
        """No setting is clearly on the other side, and each part that differs is on this one."""
        return (
            overall.is_clear(sign, level)
            and overall.is_useful(sign, useful, alpha)
            and sum(each.is_clear(sign, alpha) for each in models) >= fewest_models
            and all(each.is_firm(sign, alpha) for name in changes for each in found.parts[name])
            and not any(each.is_firm(-sign, alpha) for each in found.singles)
        )

    if is_shown(1, 2, alpha):
        return "holds"
    # Nobody proposed that it is backwards, so that test has two sides.
    if is_shown(-1, min(2, len(models)), alpha / 2):
        return "misleads"
    if changes and max(abs(each.value) for each in found.singles) >= useful:
        return "depends"
    return "no signal" if is_ruled_out else "unproven"


def _p_of_spread(tests: Sequence[Tested]) -> float:
    """Of the two that differ most, adjusted for the number of pairs."""
    values, errors = np.transpose([(each.value, each.error) for each in tests])
    z = np.abs(values - values[:, None]) / np.hypot(errors, errors[:, None]).clip(1e-9)
    return float(len(tests) * (len(tests) - 1) * ndtr(-np.nan_to_num(z).max()))
