"""The subsets of one size that a criterion likes best, with no model trained."""

from collections.abc import Iterable
from dataclasses import replace
from inspect import unwrap
from itertools import combinations
from math import comb

import numpy as np

from metaxfam_core.analysis.advice.question import Question
from metaxfam_core.analysis.cost_table import COSTS_VERSION
from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.errors import UserError
from metaxfam_core.storage.cache import stored
from metaxfam_core.storage.digest import digest
from metaxfam_core.study.subsets import Subset

# In subsets × families scored, since that is what a criterion's time grows with.
WORK = 200_000
REDRAWS = 5
_REDRAW_WORK = 8_000
# The probe and LEEP train classifiers for each subset, which is slow however few the families are.
_CLASSIFIER_WORK, _FEWEST_CLASSIFIERS = 600, 120
_MOST_CHANGES = 400


def possible(question: Question, budget: int) -> int:
    return comb(len(question.free), budget - len(question.required))


def is_exhaustive(question: Question, budget: int, work: int = WORK) -> bool:
    return possible(question, budget) <= _allowance(question, work)


def cheapest(
    question: Question, budget: int, top: int = 10, work: int = WORK
) -> list[tuple[Subset, float]]:
    """The best subsets that the search found, each with its cost."""
    least = max(1, len(question.required))
    most = min(len(question.allowed), question.plan.scope.largest_budget)
    if not least <= budget <= most:
        raise UserError(
            f"A budget of {budget} is impossible with {len(question.required)} required and "
            f"{len(question.allowed)} allowed families. Allowed: {least} to {most}."
        )
    # A user's criterion may have changed in ways that no key can see.
    search = unwrap(_cheapest) if question.criterion.group == "own" else _cheapest
    best = search(question, budget, work, max(top, 10))[:top]
    if not len(best):
        name = question.criterion.name
        raise UserError(f"{name} gives no cost for any of these subsets of {budget}.")
    return [(tuple(row[1:].astype(int).tolist()), float(row[0])) for row in best]


def staying_shares(question: Question, budget: int) -> np.ndarray | None:
    """For each family, the share of redrawn pilots whose first choice holds it.

    None for a criterion that no pilot sways, or that is not ours and may be slow.
    """
    if question.criterion.sees != "pilot" or question.criterion.group == "own":
        return None
    winners = _redrawn_winners(question, budget)
    return np.bincount(winners.ravel(), minlength=len(question.plan.labelled.families)) / REDRAWS


def single_changes(question: Question, subset: Subset) -> tuple[list[Subset], list[Subset]]:
    """Cheapest first: the subsets with one family added, and this one and those with one swapped.

    All of them hold the required families.
    """
    outside = [family for family in question.allowed if family not in subset]
    search, required = _Search(question, ()), set(question.required)
    kept = [
        each for each in combinations(subset, len(subset) - 1) if required & {*subset} <= {*each}
    ]
    if len(kept) * len(outside) > _MOST_CHANGES and len(subset) > 1:
        kept = search.ranked(kept)[:1]  # Too many to try, so only the least useful one is replaced.
    grown = [(*subset, new) for new in outside if len(subset) < question.plan.scope.largest_budget]
    swapped = [subset, *((*rest, new) for rest in kept for new in outside)]
    added, others = (
        search.ranked(s for s in each if required <= {*s}) for each in (grown, swapped)
    )
    return added, others


def _allowance(question: Question, work: int) -> int:
    """How many subsets that much work can try."""
    count = work // len(question.plan.labelled.families)
    if question.criterion.sees_target and question.score.kind.is_classes:
        return min(count, max(work // _CLASSIFIER_WORK, _FEWEST_CLASSIFIERS))
    return count


@stored(COSTS_VERSION)
def _cheapest(question: Question, budget: int, work: int, top: int) -> np.ndarray:
    """A row for each of the best subsets: its cost, then its members."""
    return _Search(question, question.required).best(budget, work, top)


@stored(COSTS_VERSION)
def _redrawn_winners(question: Question, budget: int) -> np.ndarray:
    """Each search is short, and starts afresh, so that it does not favour the first answer."""
    winners = []
    for seed in range(1, REDRAWS + 1):
        plan = replace(question.plan, labelled=_with_new_pilot(question.plan.labelled, seed))
        search = _Search(replace(question, plan=plan), question.required)
        winners += [row[1:] for row in search.best(budget, _REDRAW_WORK, 1)]
    return np.array(winners, int)


def _with_new_pilot(labelled: LabelledPool, seed: int) -> LabelledPool:
    """As many pilot rows of each family, drawn again."""
    pool = labelled.pool
    luck = np.random.RandomState(seed).permutation(len(pool.family_index))
    rows = np.sort(np.lexsort((luck, pool.family_index))[pool.pilot_rows])
    labels = {name: values[rows] for name, values in labelled.labels.items()}
    name = digest(labelled.id, "redrawn", seed)
    pool = replace(pool, id=name, pilot_rows=rows, pilot_labels=labels, memo={})
    return replace(labelled, id=name, pool=pool)


class _Search:
    """Costs of the required families plus some added ones, each worked out once."""

    def __init__(self, question: Question, required: Subset) -> None:
        self.costs: dict[Subset, float] = {}
        self._question, self._required = question, required

    def best(self, budget: int, work: int, top: int) -> np.ndarray:
        question, size = self._question, budget - len(self._required)
        if is_exhaustive(question, budget, work):
            self.ranked(combinations(question.free, size))
        else:  # Larger subsets cost more each, so fewer are tried.
            allowance = _allowance(question, work)
            self.improve(question.free, size, allowance // budget * min(budget, 4))
        best = self.ranked(key for key in list(self.costs) if len(key) == size)[:top]
        known = (key for key in best if not np.isnan(self.costs[key]))
        return np.array([(self.costs[key], *sorted(self._required + key)) for key in known])

    def ranked(self, additions: Iterable[Iterable[int]]) -> list[Subset]:
        keys = sorted({tuple(sorted(added)) for added in additions})
        if new := [key for key in keys if key not in self.costs]:
            subsets = [tuple(sorted(self._required + key)) for key in new]
            self.costs.update(zip(new, self._question.costs(subsets), strict=True))
        return sorted(keys, key=lambda key: (np.isnan(self.costs[key]), self.costs[key]))

    def improve(self, free: list[int], size: int, allowance: int) -> None:
        """Grow a subset greedily, then keep trying the swaps of the best one not yet explored."""
        random = np.random.RandomState(0)

        def at_most(count: int, options: list[Subset]) -> list[Subset]:
            return [options[i] for i in random.permutation(len(options))[: max(count, 2)]]

        grown: Subset = ()
        for _ in range(size):
            options = [(*grown, new) for new in free if new not in grown]
            grown = self.ranked(at_most(allowance // (2 * size), options))[0]
        frontier, explored = [grown], set()
        while frontier and len(self.costs) < allowance:
            leader = frontier[0]
            explored.add(leader)
            outside = [family for family in free if family not in leader]
            swaps = [(*kept, new) for kept in combinations(leader, size - 1) for new in outside]
            found = self.ranked([*frontier, *at_most(allowance // 4, swaps)])
            frontier = [each for each in found if each not in explored]
