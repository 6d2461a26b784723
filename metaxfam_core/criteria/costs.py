"""A criterion's costs over many subsets."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from metaxfam_core.criteria.definition import Criterion
from metaxfam_core.datasets.features import FLOAT_NOISE
from metaxfam_core.datasets.pool import Pool
from metaxfam_core.errors import UserError
from metaxfam_core.storage.plugins import describe

# Enough to keep NumPy busy between Python's steps, and few enough for small temporary arrays.
_BLOCK_SUBSETS, _BLOCK_COSTS = 64, 6_400


class CriterionError(UserError):
    """One criterion failed. The others are still judged."""


def cost_matrix(
    criterion: Criterion, pool: Pool, subsets: Sequence[Sequence[int]] | np.ndarray
) -> np.ndarray:
    """One row a subset: a cost for each family, or a single one for the subset.

    Ours are float32 where they fit, so that costs which differ only by rounding noise tie. A user's
    may have any offset, and so keep their precision.
    """
    seen = _visible_to(pool, criterion)
    try:
        if criterion.group == "own":
            matrix = _one_by_one(criterion, seen, subsets)
        else:
            matrix = _by_block(criterion, seen, np.asarray(subsets))
    except (Exception, SystemExit) as error:
        raise CriterionError(f"The criterion {criterion.name} failed. {describe(error)}") from error
    if matrix.shape[1:] not in ((1,), (len(pool.families),)):
        raise CriterionError(
            f"The criterion {criterion.name} must return one cost, or one for each of the "
            f"{len(pool.families)} families, but returned the shape {matrix.shape[1:]}."
        )
    fits = 1e-30 < np.abs(matrix[np.isfinite(matrix)]).max(initial=0) < 1e30
    return matrix.astype(np.float32) if fits and criterion.group != "own" else matrix


def with_noise_tied(costs: np.ndarray) -> np.ndarray:
    """Costs that differ only by rounding noise, made equal to the lowest of them."""
    finite, tied = np.isfinite(costs), costs.copy()
    values, places = np.unique(costs[finite], return_inverse=True)
    if len(values):
        sizes = np.abs(values)
        noise = FLOAT_NOISE * sizes + 1e-9 * np.minimum(sizes, np.ptp(values))
        starts = np.diff(values, prepend=-np.inf) > noise
        tied[finite] = values[starts][np.cumsum(starts) - 1][places]
    return tied


def _one_by_one(
    criterion: Criterion, pool: Pool, subsets: Sequence[Sequence[int]] | np.ndarray
) -> np.ndarray:
    return np.array(
        [np.atleast_1d(criterion.cost(pool, np.array(each))) for each in subsets], float
    )


def _by_block(criterion: Criterion, pool: Pool, subsets: np.ndarray) -> np.ndarray:
    step = int(np.clip(_BLOCK_COSTS // len(pool.families), 16, _BLOCK_SUBSETS))
    blocks = np.split(subsets, range(step, len(subsets), step))
    costs = np.concatenate([criterion.cost(pool, block) for block in blocks], dtype=float)
    return costs.reshape(len(subsets), -1)


def _visible_to(pool: Pool, criterion: Criterion) -> Pool:
    if criterion.group == "own" and criterion.sees != "unknown":
        # A user's code may write to its arrays; that must not reach any other result.
        if pool.id not in criterion.copies:
            inputs = pool.distinct_inputs.view()
            inputs.flags.writeable = False
            rest = deepcopy(replace(pool, distinct_inputs=inputs[:0]))
            criterion.copies[pool.id] = replace(rest, distinct_inputs=inputs)
        pool = criterion.copies[pool.id].aimed_at(pool.target)
    # What a criterion declares is all that it gets.
    return replace(pool, pilot_labels={}, target="") if criterion.sees == "inputs" else pool
