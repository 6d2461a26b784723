"""The subsets to train on, by a criterion's cost, with no surrogate trained."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from inspect import unwrap
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from metaxfam_core.analysis.cost_table import COSTS_VERSION, in_score_units
from metaxfam_core.analysis.fit_table import counted_families
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.scores import Score, moments
from metaxfam_core.analysis.statistics.tables import combined
from metaxfam_core.criteria.costs import cost_matrix
from metaxfam_core.criteria.definition import Criterion
from metaxfam_core.criteria.registry import applicable_criteria
from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.errors import UserError
from metaxfam_core.storage.cache import cached, stored
from metaxfam_core.storage.digest import digest
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.subsets import Scope, Subset, first_subsets

ADVISER = "pilot_probe"
# In subsets × families scored, since that is what a criterion's time grows with.
WORK = 200_000
REDRAWS = 5
_REDRAW_WORK = 8_000
# The probe and LEEP train classifiers for each subset, which is slow however few the families are.
_CLASSIFIER_WORK, _FEWEST_CLASSIFIERS = 600, 120
_MOST_CHANGES = 400
_YARDSTICKS = 32


class Aim(NamedTuple):
    """What a subset is chosen for: a score on some families of a pool."""

    labelled: LabelledPool
    scope: Scope
    target: str
    score: Score

    def costs(self, criterion: Criterion, subsets: Sequence[Subset]) -> np.ndarray:
        pool = self.labelled.pool.aimed_at(self.target)
        matrix = in_score_units(criterion, pool, self.score, cost_matrix(criterion, pool, subsets))
        return self.combine(matrix, np.array(subsets))

    def combine(self, matrix: np.ndarray, subsets: np.ndarray) -> np.ndarray:
        """One cost a subset, combined over its unseen families as the score is."""
        scorable = np.ones(len(self.labelled.families), bool)
        if not np.isnan(self.labelled.labels[self.target]).any():
            scorable = self.score.scorable(moments(self.labelled, self.target))
        return combined(matrix, counted_families(subsets, self.scope, scorable), self.score.combine)


@dataclass(frozen=True, eq=False)
class Question:
    """Which families to train on, for the plan's targets. Excluded families are still scored."""

    plan: Plan
    score: Score
    criterion: Criterion
    required: Subset = ()
    excluded: Subset = ()

    @property
    def key(self) -> tuple[object, ...]:
        plan, rules = self.plan, (self.required, self.excluded)
        return plan.labelled.id, plan.scope, self.targets, self.score.key, self.criterion.key, rules

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(sorted(self.plan.study.targets))

    @property
    def allowed(self) -> Subset:
        return allowed_families(self.plan, self.required, self.excluded)

    @property
    def free(self) -> list[int]:
        return [each for each in self.allowed if each not in self.required]

    def aim(self, target: str) -> Aim:
        return Aim(self.plan.labelled, self.plan.scope, target, self.score)

    def costs(self, subsets: Sequence[Subset]) -> np.ndarray:
        """With several targets, the mean of their costs, each as a multiple of its usual size."""
        if len(self.targets) == 1 or not self.criterion.sees_target:
            return self.aim(self.targets[0]).costs(self.criterion, subsets)
        return np.asarray(
            np.mean(
                [
                    self.aim(each).costs(self.criterion, subsets) / _usual_cost(self, each)
                    for each in self.targets
                ],
                axis=0,
            )
        )

    def check(self, budget: int) -> None:
        most = min(len(self.allowed), self.plan.scope.largest_budget)
        if not max(1, len(self.required)) <= budget <= most:
            raise UserError(
                f"A budget of {budget} is impossible with {len(self.required)} required and "
                f"{len(self.allowed)} allowed families. Allowed: {max(1, len(self.required))} to "
                f"{most}."
            )

    def possible(self, budget: int) -> int:
        return comb(len(self.free), budget - len(self.required))

    def is_exhaustive(self, budget: int, work: int = WORK) -> bool:
        return self.possible(budget) <= self.allowance(work)

    def allowance(self, work: int) -> int:
        """How many subsets that much work can try."""
        count = work // len(self.plan.labelled.families)
        if self.criterion.sees_target and self.score.kind.is_classes:
            return min(count, max(work // _CLASSIFIER_WORK, _FEWEST_CLASSIFIERS))
        return count


def allowed_families(plan: Plan, required: Subset, excluded: Subset) -> Subset:
    """Those that may be trained on."""
    allowed = tuple(each for each in plan.scope.candidates if each not in excluded)
    if clash := set(required) - set(allowed):
        names = ", ".join(plan.family_names(clash))
        raise UserError(f"{names} cannot be both required and kept out of training.")
    if not allowed:
        raise UserError("Every family is kept out of training. Allow at least one.")
    return allowed


def question_on(results: Results, target: str, excluded: Subset = ()) -> Question:
    """The default question, about the pool and score that some results were read for."""
    plan = replace(results.plan, study=replace(results.plan.study, targets=(target,)))
    pool = plan.labelled.pool.aimed_at(target)
    score, adviser = results.score.for_kind(pool.target_kind), applicable_criteria(pool)[ADVISER]
    return Question(plan, score, adviser, (), excluded)


def cheapest(
    question: Question, budget: int, top: int = 10, work: int = WORK
) -> list[tuple[Subset, float]]:
    """The best subsets that the search found, each with its cost."""
    question.check(budget)
    if top < 1:
        raise UserError(f"top cannot be {top}. Allowed: 1 or more.")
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


def best_changes(question: Question, subset: Subset) -> tuple[Subset, Subset]:
    """The cheapest subset with one family added, and with one swapped. Empty if there is none."""
    outside = [family for family in question.allowed if family not in subset]
    search, fixed = _Search(question, ()), set(question.required) & set(subset)
    kept = [each for each in combinations(subset, len(subset) - 1) if fixed <= set(each)]
    if len(kept) * len(outside) > _MOST_CHANGES and len(subset) > 1:
        kept = search.ranked(kept)[:1]  # Too many to try, so only the least useful one is replaced.
    grown = search.ranked(
        (*subset, new) for new in outside if len(subset) < question.plan.scope.largest_budget
    )
    better = search.ranked([subset, *((*rest, new) for rest in kept for new in outside)])[0]
    return next(iter(grown), ()), better if search.costs[better] < search.costs[subset] else ()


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


@cached
def _usual_cost(question: Question, target: str) -> float:
    subsets = first_subsets(question.allowed, min(2, len(question.allowed)), _YARDSTICKS)
    sizes = np.abs(question.aim(target).costs(question.criterion, subsets))
    return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 1.0


class _Search:
    """Costs of the required families plus some added ones, each worked out once."""

    def __init__(self, question: Question, required: Subset) -> None:
        self.costs: dict[Subset, float] = {}
        self._question, self._required = question, required

    def best(self, budget: int, work: int, top: int) -> np.ndarray:
        question, size = self._question, budget - len(self._required)
        if question.is_exhaustive(budget, work):
            self.ranked(combinations(question.free, size))
        else:  # Larger subsets cost more each, so fewer are tried.
            allowance = question.allowance(work)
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
