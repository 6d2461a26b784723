"""Paired differences in ρ: one criterion between settings, and criterion against criterion."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from metaxfam_core.analysis.statistics.chance import ALPHA, relabelled_difference
from metaxfam_core.analysis.statistics.correlation import Correlation, correlate
from metaxfam_core.analysis.statistics.evidence import Evidence
from metaxfam_core.analysis.statistics.jackknife import Estimate, holm, paired_difference, pooled
from metaxfam_core.analysis.statistics.tables import CostTable, ErrorTable
from metaxfam_core.errors import unknown_name
from metaxfam_core.study.setting import Setting

FACTORS = ("model", "preprocessing", "target", "budget")
_ESTIMATE = ["difference", "low", "high", "p"]

# Two correlations, on the subsets that both cover.
Pair = tuple[Correlation, Correlation]
# One criterion's, for each two settings that differ in one factor.
Pairs = Mapping[tuple[str, Setting, Setting], Pair]


def neighbours(settings: Iterable[Setting]) -> Iterator[tuple[str, Setting, Setting]]:
    """Each pair of settings that differ in exactly one factor, with that factor."""
    for first, second in combinations(settings, 2):
        changed = [name for name in FACTORS if getattr(first, name) != getattr(second, name)]
        if len(changed) == 1:
            yield changed[0], first, second


def difference(pairs: Iterable[Pair]) -> Estimate:
    """The mean one, over the pairs that have intervals, or else those that can be relabelled."""
    defined = [(a, b) for a, b in pairs if not np.isnan(a.rhos[0] + b.rhos[0])]
    if own := [np.array([a.rhos, b.rhos]) for a, b in defined if not a.cause and not b.cause]:
        return paired_difference(*pooled(own))
    relabelled = [(a, b) for a, b in defined if len(a.relabelled) and len(b.relabelled)]
    gaps = [a.rhos[0] - b.rhos[0] for a, b in relabelled or defined]
    value = float(np.mean(gaps)) if gaps else np.nan
    if not relabelled:
        return Estimate(value)
    draws = pooled(np.array([a.relabelled, b.relabelled]) for a, b in relabelled)
    return Estimate(value, p=relabelled_difference(*draws))


def effects(pairs: Pairs) -> dict[tuple[str, object, object], Estimate]:
    """For each two values of a factor, the difference in ρ, pooled over all that else is equal."""
    groups = defaultdict(list)
    for (factor, first, second), both in pairs.items():
        groups[factor, getattr(first, factor), getattr(second, factor)].append(both)
    found = {key: difference(each) for key, each in groups.items()}
    return {key: each for key, each in found.items() if not np.isnan(each.p)}


class Pairing:
    """Two correlations at a time, each a (criterion, setting)."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self.neighbours = evidence, list(neighbours(evidence.errors))

    def pair(self, *both: tuple[str, Setting]) -> Pair:
        evidence = self._evidence
        a, b = (evidence.correlation(*each) for each in both)
        first, second = (evidence.errors[setting] for _, setting in both)
        same_budget = first.subsets.shape[1] == second.subsets.shape[1]
        if same_budget and not np.array_equal(first.ids[a.used], second.ids[b.used]):
            first, second = first.only(a.used), second.only(b.used)
            a = evidence.correlation_on(*both[0], first.shared_with(second))
            b = evidence.correlation_on(*both[1], second.shared_with(first))
        return a, b

    def of_settings(self, criterion: str) -> Pairs:
        return {(f, a, b): self.pair((criterion, a), (criterion, b)) for f, a, b in self.neighbours}

    def of_criteria(self, first: str, second: str) -> Estimate:
        """The difference of their mean ρ, over the settings where both have one."""
        return difference(self.pair((first, s), (second, s)) for s in self._evidence.errors)


def between_settings(evidence: Evidence) -> pd.DataFrame:
    """ρ under `a` less ρ under `b`. `p_holm` is adjusted within each criterion and factor."""
    pairing, records = Pairing(evidence), []
    for factor, a, b in pairing.neighbours:
        names = ["/".join(filter(None, map(str, setting))) for setting in (a, b)]
        for name in evidence.criteria:
            found = difference([pairing.pair((name, a), (name, b))])
            records.append((name, factor, *names, *found))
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


def between_criteria(evidence: Evidence, against: str | None = None) -> pd.DataFrame:
    """Every two criteria with the better as `a`, or one as `a` against each of the others.

    `p_holm` is adjusted over the table's rows, and `outcome` says how `a` fares by it.
    """
    pairs: Sequence[tuple[str, str]] = list(combinations(evidence.criteria, 2))
    if against is not None:
        if against not in evidence.criteria:
            raise unknown_name("criterion", against, evidence.criteria)
        pairs = [(against, name) for name in evidence.criteria if name != against]
    pairing, records = Pairing(evidence), []
    for a, b in pairs:
        value, low, high, p = pairing.of_criteria(a, b)
        is_turned = value < 0 and against is None
        records.append((b, a, -value, -high, -low, p) if is_turned else (a, b, value, low, high, p))
    table = pd.DataFrame(records, columns=["a", "b", *_ESTIMATE])
    adjusted = holm(table.p)
    clear = np.where(table.difference > 0, "beats", "loses")
    outcome = np.where(np.isnan(adjusted), "untested", np.where(adjusted < ALPHA, clear, "ties"))
    return table.assign(p_holm=adjusted, outcome=outcome)


def agreement(first: ErrorTable, second: ErrorTable, method: str = "spearman") -> Estimate:
    """Of one budget. One table's errors are judged as if they were a criterion's costs."""
    rows = first.to_rank().T
    as_costs = np.full(
        (1 + max(each.ids.max(initial=0) for each in (first, second)), rows.shape[1]), np.nan
    )
    as_costs[first.ids] = rows
    return correlate(CostTable(as_costs), second.shared_with(first), method).estimate


def between_models(errors: Mapping[Setting, ErrorTable]) -> pd.DataFrame:
    """ρ between the subset rankings of each two model/preprocessing columns."""
    records = []
    for (first, left), (second, right) in combinations(errors.items(), 2):
        if (first.target, first.budget) == (second.target, second.budget):
            a, b = ("/".join(filter(None, each[1:3])) for each in (first, second))
            found = len(left.shared_with(right)), *agreement(left, right)[:3]
            records.append((first.target, first.budget, a, b, *found))
    return pd.DataFrame(records, columns=["target", "budget", "a", "b", "n", "rho", "low", "high"])
