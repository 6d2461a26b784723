"""The error to expect on a family that has no labels, from leaving out each one that has."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from metaxfam_core.analysis.advice.question import COVER
from metaxfam_core.analysis.statistics.tables import membership
from metaxfam_core.criteria.costs import cost_matrix
from metaxfam_core.criteria.registry import applicable_criteria
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.subsets import Subset, first_subsets

COVERAGE = 0.8
NEW_FAMILY = "(a new family)"
_MOST_LEFT_OUT = 24
# A family's error grows with about this power of its distance from the training rows.
_POWER = 0.5
# Logarithms need a floor: these shares of the constant guess's error, and of the usual distance.
_LEAST_ERROR, _LEAST_DISTANCE = 0.01, 0.05


class Folds(NamedTuple):
    """Each fit trains on the owned families but one, and is scored on the one that is `left`."""

    owned: Subset
    left: Subset

    @classmethod
    def of(cls, owned: Subset) -> "Folds":
        return cls(owned, tuple(sorted(f for (f,) in first_subsets(owned, 1, _MOST_LEFT_OUT))))

    @property
    def subsets(self) -> list[Subset]:
        return [tuple(f for f in self.owned if f != left) for left in self.left]


def forecast_table(plan: Plan, folds: Folds, totals: np.ndarray, whole: Plan) -> pd.DataFrame:
    """From the folds' `totals`: a record for each of the `whole` dataset's families that is not
    owned, and one for a new family.
    """
    labelled, [target] = plan.labelled, plan.study.targets
    kind, family = labelled.pool.kind_of(target), labelled.pool.family_index
    members = membership(np.array(folds.subsets), len(labelled.families))
    guessed = kind.constant_totals(members, labelled.labels[target], family, labelled.scored_rows)
    own, rows = (np.arange(len(folds.left)), folds.left), np.bincount(family[labelled.scored_rows])
    errors, baselines = (kind.error.of_mean(t[own] / rows[own[1],]) for t in (totals, guessed))
    least = _LEAST_ERROR * baselines.mean() or np.finfo(float).tiny
    logs, baseline = np.log(errors.clip(least)), np.exp(np.log(baselines.clip(least)).mean())

    records, names = [], whole.labelled.families
    place = {f: names.index(labelled.families[f]) for f in folds.owned}
    if others := sorted(set(range(len(names))) - set(place.values())):
        apart = _distances(whole, [[place[f] for f in each] for each in folds.subsets])
        known = apart[own[0], [place[f] for f in folds.left]]
        wanted = _distances(whole, [list(place.values())])[0, others]
        floor = _LEAST_DISTANCE * max(known.mean(), wanted.mean()) or 1
        before, after = (_POWER * np.log(each.clip(floor)) for each in (known, wanted))
        ranges = prediction_range(logs - before) + after[:, None]
        worst_first = np.argsort(-after, kind="stable")
        records = [(names[others[at]], *np.exp(ranges[at])) for at in worst_first]
    records.append((NEW_FAMILY, *np.exp(prediction_range(logs))))
    table = pd.DataFrame(records, columns=["family", "error", "low", "high"])
    if kind.is_classes:
        table[["error", "low", "high"]] = table[["error", "low", "high"]].clip(upper=1)
    return table.assign(baseline=baseline)


def prediction_range(sample: np.ndarray) -> np.ndarray:
    """The mean, and the ends of Student's interval for one more value like these."""
    count = len(sample)
    reach = stdtrit(count - 1, (1 + COVERAGE) / 2) * sample.std(ddof=1) * np.sqrt(1 + 1 / count)
    return np.asarray(sample.mean() + np.array([0, -reach, reach]))


def _distances(whole: Plan, subsets: list[list[int]]) -> np.ndarray:
    pool = whole.labelled.pool
    return cost_matrix(applicable_criteria(pool)[COVER], pool, subsets).astype(float)
