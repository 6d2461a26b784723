"""Several criteria under several settings, and how well each ranks the subsets in each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.analysis.statistics.chance import Tested, tested
from metaxfam_core.analysis.statistics.correlation import Correlation, correlate
from metaxfam_core.analysis.statistics.ranks import METHODS
from metaxfam_core.analysis.statistics.relabelling import Roles, can_relabel, relabelled_rhos
from metaxfam_core.analysis.statistics.tables import CostTable, ErrorTable
from metaxfam_core.study.setting import Setting

TEST_COLUMNS = ("rho", "low", "high", "p", "chance_low", "chance_high")
_PICKING = ("regret", "percentile", "hit_rate")


@dataclass(frozen=True)
class Evidence:
    """`costs(criterion, setting)` gives a table. `known` has the correlations found so far."""

    criteria: Sequence[str]
    costs: Callable[[str, Setting], CostTable]
    errors: Mapping[Setting, ErrorTable]
    families: Sequence[str]
    roles: Roles
    method: str = "spearman"
    known: dict[tuple[str, Setting], Correlation] = field(default_factory=dict)

    def correlation(self, criterion: str, setting: Setting) -> Correlation:
        if (criterion, setting) not in self.known:
            costs = [self.costs(name, setting) for name in self.criteria]
            found = [correlate(each, self.errors[setting], self.method) for each in costs]
            found = with_relabellings(found, costs, self.errors[setting], self.roles)
            self.known.update(zip(((c, setting) for c in self.criteria), found, strict=True))
        return self.known[criterion, setting]

    def correlation_on(self, criterion: str, setting: Setting, errors: ErrorTable) -> Correlation:
        """On some of the setting's subsets. It is relabelled only if it has no interval."""
        costs = self.costs(criterion, setting)
        found = correlate(costs, errors, self.method)
        return with_relabellings([found], [costs], errors, self.roles)[0] if found.cause else found


def with_relabellings(
    found: Sequence[Correlation], costs: Iterable[CostTable], errors: ErrorTable, roles: Roles
) -> list[Correlation]:
    if not found or not can_relabel(errors, roles):
        return list(found)
    return [
        each if isnan(each.rhos[0]) else replace(each, relabelled=rhos)
        for each, rhos in zip(found, relabelled_rhos(list(costs), errors, roles), strict=True)
    ]


def rank_criteria(evidence: Evidence) -> pd.DataFrame:
    """One record a setting and criterion, best first. NaN is undefined, and `cause` says why."""
    records: list[tuple[Any, ...]] = []
    for setting, errors in evidence.errors.items():
        found = {name: evidence.correlation(name, setting) for name in evidence.criteria}
        for name, each in sorted(found.items(), key=lambda item: best_first(item[1].rhos[0])):
            n, test = int(each.used.sum()), test_fields(tested([each]), evidence.method)
            missing = errors.missing + len(errors) - n
            records.append((*setting, name, n, *test, *each.picking, missing, each.cause))
    columns = [*Setting._fields, "criterion", "n", *TEST_COLUMNS, *_PICKING, "missing", "cause"]
    return pd.DataFrame(records, columns=columns)


def test_fields(test: Tested, method: str) -> tuple[float, ...]:
    """Those of `TEST_COLUMNS`."""
    chance = METHODS[method].like(test.chance) if test.is_spearman else test.chance
    return test.value, test.low, test.high, test.p(), *chance


def by_family(evidence: Evidence) -> pd.DataFrame:
    """The correlations that `each_family` averages: one a setting, criterion and unseen family."""
    records = [
        (*setting, name, evidence.families[family], rho)
        for setting in sorted(evidence.errors, key=lambda each: (each.budget, each.target))
        for scored in [np.count_nonzero(evidence.errors[setting].counted, axis=0)]
        for name in evidence.criteria
        for family, rho in enumerate(evidence.correlation(name, setting).by_family)
        if scored[family]
    ]
    return pd.DataFrame(records, columns=[*Setting._fields, "criterion", "unseen", "rho"])


def best_first(rho: float) -> float:
    """A sort key that puts an undefined ρ last."""
    return 2 if isnan(rho) else -rho
