"""Several criteria under several settings, and how well each ranks the subsets in each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan
from typing import Any

import pandas as pd

from metaxfam_core.analysis.statistics.correlation import Correlation, correlate
from metaxfam_core.analysis.statistics.tables import CostTable, ErrorTable
from metaxfam_core.study.setting import Setting

_STATISTICS = ("n", "rho", "low", "high", "regret", "percentile", "hit_rate", "missing", "cause")


@dataclass(frozen=True)
class Evidence:
    """`costs(criterion, setting)` gives a table. `known` has the correlations found so far."""

    criteria: Sequence[str]
    costs: Callable[[str, Setting], CostTable]
    errors: Mapping[Setting, ErrorTable]
    method: str = "spearman"
    known: dict[tuple[str, Setting], Correlation] = field(default_factory=dict)

    def correlation(self, criterion: str, setting: Setting) -> Correlation:
        if (criterion, setting) not in self.known:
            found = correlate(self.costs(criterion, setting), self.errors[setting], self.method)
            self.known[criterion, setting] = found
        return self.known[criterion, setting]


def rank_criteria(evidence: Evidence) -> pd.DataFrame:
    """One record a setting and criterion, best first. NaN is undefined, and `cause` says why."""
    records: list[tuple[Any, ...]] = []
    for setting, errors in evidence.errors.items():
        found = {name: evidence.correlation(name, setting) for name in evidence.criteria}
        for name, each in sorted(found.items(), key=lambda item: best_first(item[1].rhos[0])):
            n = int(each.used.sum())
            judged = *each.estimate[:3], *each.picking, errors.missing + len(errors) - n
            records.append((*setting, name, n, *judged, each.cause))
    return pd.DataFrame(records, columns=[*Setting._fields, "criterion", *_STATISTICS])


def best_first(rho: float) -> float:
    """A sort key that puts an undefined ρ last."""
    return 2 if isnan(rho) else -rho
