"""What a subset is chosen for, among which families, and what each subset would cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby
from math import fsum
from typing import NamedTuple

import numpy as np

from metaxfam_core.analysis.cost_table import in_score_units
from metaxfam_core.analysis.fit_table import counted_families
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.scores import Score, moments
from metaxfam_core.analysis.statistics.tables import combined
from metaxfam_core.criteria.costs import cost_matrix
from metaxfam_core.criteria.definition import Criterion
from metaxfam_core.criteria.registry import applicable_criteria
from metaxfam_core.datasets.dataset import LEAST_FAMILIES
from metaxfam_core.errors import UserError
from metaxfam_core.storage.cache import cached
from metaxfam_core.study.keys import Series
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.subsets import Subset, first_subsets

PROBE, COVER = "pilot_probe", "nearest_neighbor"
_YARDSTICKS = 32
_FEWEST_TAUGHT = 24


class Aim(NamedTuple):
    """A score on one target, over the families that a plan scores."""

    plan: Plan
    target: str
    score: Score

    def costs(self, criterion: Criterion, subsets: Sequence[Subset]) -> np.ndarray:
        pool = self.plan.labelled.pool.aimed_at(self.target)
        matrix = np.vstack(
            [cost_matrix(criterion, pool, list(run)) for _, run in groupby(subsets, len)]
        )
        return self.combine(in_score_units(criterion, pool, self.score, matrix), as_array(subsets))

    def combine(self, matrix: np.ndarray, subsets: np.ndarray) -> np.ndarray:
        """One cost a subset, combined over its unseen families as the score is."""
        labelled = self.plan.labelled
        scorable = np.ones(len(labelled.families), bool)
        if not np.isnan(labelled.labels[self.target]).any():
            scorable = self.score.scorable(moments(labelled, self.target))
        counted = counted_families(subsets, self.plan.scope, scorable)
        return combined(matrix, counted, self.score.combine)


@dataclass(frozen=True, eq=False)
class Question:
    """Which families to train on, for the plan's targets. Excluded families are still scored.

    The `criterion` makes a shortlist, which the series in `rehearsals` then put in order. With
    money to `spend`, a subset holds the required families and any that have `prices`.
    """

    plan: Plan
    score: Score
    criterion: Criterion
    required: Subset = ()
    excluded: Subset = ()
    rehearsals: tuple[Series, ...] = ()
    prices: tuple[tuple[int, float], ...] = ()
    spend: float | None = None

    @property
    def key(self) -> tuple[object, ...]:
        """Of what the criterion's costs depend on."""
        plan, rules = self.plan, (self.required, self.excluded, self.prices, self.spend)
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

    def by(self, name: str) -> "Question":
        """The same question, put to a built-in criterion."""
        pool = self.plan.labelled.pool.aimed_at(self.targets[0])
        return replace(self, criterion=applicable_criteria(pool)[name])

    def price(self, subset: Subset) -> float:
        return fsum(price for family, price in self.prices if family in subset)

    def costs(self, subsets: Sequence[Subset]) -> np.ndarray:
        """With several targets, the mean of their costs, each as a multiple of its usual size."""

        def of(target: str) -> np.ndarray:
            return Aim(self.plan, target, self.score).costs(self.criterion, subsets)

        if len(self.targets) == 1 or not self.criterion.sees_target:
            return self.for_the_money(subsets, of(self.targets[0]))
        relative = [of(target) / _usual_cost(self, target) for target in self.targets]
        return self.for_the_money(subsets, np.mean(relative, axis=0))

    def for_the_money(self, subsets: Sequence[Subset], costs: np.ndarray) -> np.ndarray:
        """Purchases differ in size, so each family that one buys counts as having no error."""
        if self.spend is None:
            return costs
        wanted = set(self.plan.scope.scored) - (set(self.required) - dict(self.prices).keys())
        left = np.array([len(wanted.difference(subset)) for subset in subsets])
        share = 1 if self.score.combine == "worst" else left / len(wanted)
        return np.where(left, costs * share, 0)

    def ranked(self, subsets: Sequence[Subset], costs: np.ndarray) -> list[tuple[Subset, float]]:
        """Best first, less those with no cost. Ties go to the lower price, and then keep order."""
        known = compress(zip(subsets, costs.tolist(), strict=True), ~np.isnan(costs))
        return sorted(known, key=lambda each: (each[1], self.price(each[0])))


def as_array(subsets: Sequence[Subset]) -> np.ndarray:
    """A row for each. A shorter subset repeats its members."""
    width = max(map(len, subsets))
    return np.array([(each * width)[:width] for each in subsets])


def allowed_families(plan: Plan, required: Subset, excluded: Subset) -> Subset:
    """Those that may be trained on."""
    allowed = tuple(each for each in plan.scope.candidates if each not in excluded)
    if clash := set(required) - set(allowed):
        names = ", ".join(plan.family_names(clash))
        raise UserError(f"{names} cannot be both required and kept out of training.")
    if not allowed:
        raise UserError("Every family is kept out of training. Allow at least one.")
    return allowed


def question_on(
    results: Results, target: str, required: Subset = (), excluded: Subset = ()
) -> Question:
    """For a first estimate, about the pool and score that some results were read for."""
    plan = replace(results.plan, study=replace(results.plan.study, targets=(target,)))
    score = results.score.for_kind(plan.labelled.pool.kind_of(target))
    return Question(plan, score, first_estimator(plan), required, excluded)


def first_estimator(plan: Plan) -> Criterion:
    """The probe needs a pilot in every family, and for classes it is slower than a rehearsal."""
    pool = plan.labelled.pool.aimed_at(plan.study.targets[0])
    return applicable_criteria(pool)[
        COVER if plan.all_rows or pool.target_kind.is_classes else PROBE
    ]


def can_rehearse(plan: Plan) -> bool:
    """A teacher that has met fewer families or labels would only mislead."""
    family, labels = plan.labelled.pool.family_index, plan.labelled.labels
    known = (family[np.isfinite(labels[target])] for target in plan.study.targets)
    enough = (len(set(each)) >= LEAST_FAMILIES and len(each) >= _FEWEST_TAUGHT for each in known)
    return not plan.stand_in.is_taught or all(enough)


def usual_size(costs: np.ndarray) -> float:
    sizes = np.abs(costs)
    return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 1.0


@cached
def _usual_cost(question: Question, target: str) -> float:
    subsets = first_subsets(question.allowed, min(2, len(question.allowed)), _YARDSTICKS)
    return usual_size(Aim(question.plan, target, question.score).costs(question.criterion, subsets))
