"""Paired differences in ρ: one criterion between settings, and criterion against criterion."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from metaxfam_core.analysis.statistics.correlation import correlate
from metaxfam_core.analysis.statistics.evidence import Evidence
from metaxfam_core.analysis.statistics.jackknife import Estimate, holm, paired_difference, pooled
from metaxfam_core.analysis.statistics.rule import Pairs, effects, neighbours
from metaxfam_core.study.setting import Setting

_ESTIMATE = ["difference", "low", "high", "p"]


class Pairing:
    """Two correlations at a time, each a (criterion, setting), on the subsets that both cover."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._neighbours = evidence, list(neighbours(evidence.errors))

    def rhos(self, *both: tuple[str, Setting]) -> tuple[np.ndarray, np.ndarray]:
        """Their replicates, or ρ alone unless both have an interval."""
        evidence = self._evidence
        a, b = (evidence.correlation(*each) for each in both)
        first, second = (evidence.errors[setting] for _, setting in both)
        same_budget = first.subsets.shape[1] == second.subsets.shape[1]
        if same_budget and not np.array_equal(first.ids[a.used], second.ids[b.used]):
            first, second = first.only(a.used), second.only(b.used)
            a = correlate(evidence.costs(*both[0]), first.shared_with(second), evidence.method)
            b = correlate(evidence.costs(*both[1]), second.shared_with(first), evidence.method)
        return (a.rhos[:1], b.rhos[:1]) if a.cause or b.cause else (a.rhos, b.rhos)

    def difference(self, *both: tuple[str, Setting]) -> Estimate:
        return _difference(*self.rhos(*both))

    def of_settings(self, criterion: str) -> Pairs:
        """Every two settings that differ in one factor and have intervals."""
        pairs = (
            ((factor, a, b), self.rhos((criterion, a), (criterion, b)))
            for factor, a, b in self._neighbours
        )
        return {key: both for key, both in pairs if len(both[0]) > 1}

    def of_criteria(self, first: str, second: str) -> Estimate:
        """The difference of their mean ρ, over the settings where both have one."""
        pairs = (self.rhos((first, each), (second, each)) for each in self._evidence.errors)
        defined = [np.array(both) for both in pairs if not np.isnan(both[0][0] + both[1][0])]
        with_interval = [each for each in defined if each.shape[1] > 1]
        return _difference(*pooled(with_interval or defined)) if defined else Estimate(np.nan)

    def of_factor(self, criteria: Iterable[str], factor: str) -> Estimate:
        """The mean difference of several criteria between the two values of a factor."""
        pairs = (self.of_settings(name).items() for name in criteria)
        return paired_difference(
            *pooled(np.array(both) for each in pairs for key, both in each if key[0] == factor)
        )


def between_settings(evidence: Evidence) -> pd.DataFrame:
    """ρ under `a` less ρ under `b`. `p_holm` is adjusted within each criterion and factor."""
    pairing, records = Pairing(evidence), []
    for factor, a, b in neighbours(evidence.errors):
        names = ["/".join(map(str, setting)) for setting in (a, b)]
        for name in evidence.criteria:
            records.append((name, factor, *names, *pairing.difference((name, a), (name, b))))
    table = pd.DataFrame(records, columns=["criterion", "factor", "a", "b", *_ESTIMATE])
    return table.assign(p_holm=table.groupby(["criterion", "factor"]).p.transform(holm))


def between_values(evidence: Evidence) -> pd.DataFrame:
    """As the differences, pooled over the other factors. `p_holm` is within each criterion."""
    pairing = Pairing(evidence)
    records = [
        (name, factor, str(a), str(b), *found)
        for name in evidence.criteria
        for (factor, a, b), found in effects(pairing.of_settings(name)).items()
    ]
    table = pd.DataFrame(records, columns=["criterion", "factor", "a", "b", *_ESTIMATE])
    return table.assign(p_holm=table.groupby("criterion").p.transform(holm))


def between_criteria(evidence: Evidence) -> pd.DataFrame:
    """Every two criteria, with the better one as `a`. `p_holm` is adjusted over all of them."""
    pairing, records = Pairing(evidence), []
    for a, b in combinations(evidence.criteria, 2):
        value, low, high, p = pairing.of_criteria(a, b)
        records.append((b, a, -value, -high, -low, p) if value < 0 else (a, b, value, low, high, p))
    table = pd.DataFrame(records, columns=["a", "b", *_ESTIMATE])
    return table.assign(p_holm=holm(table.p))


def _difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    return paired_difference(first, second) if len(first) > 1 else Estimate(first[0] - second[0])
