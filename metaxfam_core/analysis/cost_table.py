"""A criterion's costs for the first subsets of the seeded order."""

from itertools import pairwise

import numpy as np

from metaxfam_core.analysis.scores import Score
from metaxfam_core.analysis.statistics.tables import CostTable
from metaxfam_core.criteria.costs import CriterionError, cost_matrix, with_noise_tied
from metaxfam_core.criteria.definition import Criterion
from metaxfam_core.datasets.pool import Pool
from metaxfam_core.storage.cache import cached, stored
from metaxfam_core.study.subsets import Subset, first_subsets

# Raise it when any built-in criterion's values change. Searches rest on them too.
COSTS_VERSION = 1
# Costs are stored for this many subsets of the order at a time. After the first block, runs of
# several share one file.
FIRST_BLOCK = 256
_LONG_BLOCK = 8 * FIRST_BLOCK


def cost_table(
    criterion: Criterion, pool: Pool, families: Subset, budget: int, count: int, score: Score
) -> CostTable:
    """At least `count` rows, in the units of the score. A criterion that fails leaves a note."""
    pool = pool if criterion.sees_target else pool.aimed_at("")
    order = _order(families, budget, -(-count // FIRST_BLOCK) * FIRST_BLOCK)
    try:
        if criterion.group != "own":
            return CostTable(
                in_score_units(criterion, pool, score, _stored(criterion, pool, order))
            )
        if criterion.declared_version is not None:
            return CostTable(with_noise_tied(_stored(criterion, pool, order)))
        return _asked_afresh(criterion, pool, order)
    except CriterionError as error:
        return CostTable(np.full((len(order), 1), np.nan), str(error))


def in_score_units(criterion: Criterion, pool: Pool, score: Score, costs: np.ndarray) -> np.ndarray:
    if criterion.variances is None or not score.is_in_units:
        return costs
    return np.asarray(costs * criterion.variances(pool, pool.target))


@cached
def _order(families: Subset, budget: int, count: int) -> np.ndarray:
    return np.array(first_subsets(families, budget, count), "<i8")


def _stored(criterion: Criterion, pool: Pool, order: np.ndarray) -> np.ndarray:
    """Short blocks come last, so that a study that is growing redoes few of its costs."""
    long = range(FIRST_BLOCK, max(len(order), FIRST_BLOCK) + 1, _LONG_BLOCK)
    ends = pairwise([0, *long[:-1], *range(long[-1], len(order), FIRST_BLOCK), len(order)])
    return np.concatenate([_costs(criterion, pool, order[start:end]) for start, end in ends])


@stored(COSTS_VERSION)
def _costs(criterion: Criterion, pool: Pool, subsets: np.ndarray) -> np.ndarray:
    return cost_matrix(criterion, pool, subsets)


def _asked_afresh(criterion: Criterion, pool: Pool, order: np.ndarray) -> CostTable:
    """Users' code may read files or settings that no key can see, so nothing of it is stored."""
    costs, again = cost_matrix(criterion, pool, order), cost_matrix(criterion, pool, order[:1])
    note = f"The criterion {criterion.name} gives other costs each time. Give it `version=`."
    repeats = again.shape[1] == costs.shape[1] and np.allclose(again, costs[:1], 1e-12, 0, True)
    return CostTable(with_noise_tied(costs), "" if repeats else note)
