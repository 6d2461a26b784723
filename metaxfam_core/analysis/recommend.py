"""The subsets to train on, by a criterion's cost, with no surrogate trained."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from metaxfam_core.analysis.context import Analysis
from metaxfam_core.analysis.scores import combined
from metaxfam_core.criteria.costs import cost_matrix
from metaxfam_core.errors import UserError, unknown_name
from metaxfam_core.study.subsets import Subset

# In subsets × families scored, since that is what a criterion's time grows with.
EXHAUSTIVE_WORK = 200_000
_BEAM_WORK = 100_000
_MOST_SWAP_ROUNDS = 8


def subset_costs(
    analysis: Analysis, criterion: str, target: str, subsets: Sequence[Subset]
) -> np.ndarray:
    """One cost a subset, combined over its unseen families as the analysis's score is."""
    if criterion not in analysis.criteria:
        raise unknown_name("criterion for this dataset", criterion, analysis.criteria)
    pool = analysis.plan.labelled.pool.aimed_at(target)
    matrix = cost_matrix(analysis.criteria[criterion], pool, subsets)
    return analysis.combined_costs(matrix, np.array(subsets), target)


def recommend(
    analysis: Analysis,
    target: str,
    budget: int,
    require: Iterable[str] = (),
    exclude: Iterable[str] = (),
    criterion: str = "pilot_probe",
    top: int = 10,
    exhaustive_work: int = EXHAUSTIVE_WORK,
) -> pd.DataFrame:
    """Best first. Excluded families are still scored. `attrs["exhaustive"]` says if all were tried."""
    plan = analysis.plan
    required, excluded = plan.family_indices(require), plan.family_indices(exclude)
    allowed = [family for family in plan.scope.candidates if family not in excluded]
    if clash := set(required) - set(allowed):
        names = ", ".join(plan.family_names(clash))
        raise UserError(f"{names} cannot be both required and kept out of training.")
    if not len(required) <= budget <= len(allowed):
        raise UserError(
            f"A budget of {budget} is impossible with {len(required)} required and {len(allowed)} "
            f"allowed families. Allowed: {max(1, len(required))} to "
            f"{min(len(allowed), plan.scope.largest_budget)}."
        )
    if top < 1:
        raise UserError(f"top cannot be {top}. Allowed: 1 or more.")
    free = [family for family in allowed if family not in required]
    search = _Search(analysis, criterion, target, required)
    scored = len(plan.labelled.families)
    exhaustive = comb(len(free), budget - len(required)) * scored <= exhaustive_work
    if exhaustive:
        search.ranked(combinations(free, budget - len(required)))
    else:
        width = int(np.clip(_BEAM_WORK // (scored * len(free) * budget), 1, 50))
        search.improve(free, budget - len(required), width)
    best = search.ranked(key for key in list(search.costs) if len(key) + len(required) == budget)[
        :top
    ]
    table = pd.DataFrame(
        {
            "rank": range(1, len(best) + 1),
            "families": [plan.family_names(required + added) for added in best],
            "cost": [search.costs[added] for added in best],
        }
    )
    table.attrs["exhaustive"] = exhaustive
    return table


class _Search:
    """Costs of the required families plus some added ones, each worked out once."""

    def __init__(self, analysis: Analysis, criterion: str, target: str, required: Subset) -> None:
        self.costs: dict[Subset, float] = {}
        self._question = analysis, criterion, target
        self._required = required

    def ranked(self, additions: Iterable[Iterable[int]]) -> list[Subset]:
        keys = sorted({tuple(sorted(added)) for added in additions})
        if new := [key for key in keys if key not in self.costs]:
            subsets = [tuple(sorted(self._required + key)) for key in new]
            self.costs.update(zip(new, subset_costs(*self._question, subsets), strict=True))
        return sorted(keys, key=lambda key: (np.isnan(self.costs[key]), self.costs[key]))

    def improve(self, free: list[int], size: int, width: int) -> None:
        """Grow a beam one family at a time, then swap families while that helps the leaders."""
        beam: list[Subset] = [()]
        for _ in range(size):
            beam = self.ranked((*kept, new) for kept in beam for new in free if new not in kept)[
                :width
            ]
        leaders = beam[: max(1, width // size)]
        for _ in range(_MOST_SWAP_ROUNDS):
            swaps = [
                (*kept, new)
                for leader in leaders
                for kept in combinations(leader, size - 1)
                for new in free
                if new not in kept
            ]
            earlier, leaders = leaders, self.ranked(swaps)[: len(leaders)]
            if leaders == earlier:
                return
