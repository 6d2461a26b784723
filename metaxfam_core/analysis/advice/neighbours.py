"""What the nearest training rows tell: the cost of keeping to some families, and what is far."""

import numpy as np

from metaxfam_core.analysis.picks import unseen_rows
from metaxfam_core.criteria.pairwise import BLOCK_ROWS, squared_distances
from metaxfam_core.datasets.features import components, flat_inputs
from metaxfam_core.datasets.pool import Pool
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.rows import Rows

NEIGHBOURS = 5
FAR_PERCENTILE = 95
_MOST_ROWS = 4_000
_MOST_TRAINING_VALUES = 20_000_000


def expected_ratio(plan: Plan, target: str, pick: Rows, spread: Rows) -> float:
    """The pick's error over the spread's, if each row were predicted from its nearest five.

    Where labels are missing, it is the ratio of the mean distances to the nearest training row.
    """
    pool, labels = plan.labelled.pool, plan.labelled.labels[target]
    scored = _thinned(unseen_rows(plan, target, pick, pick.families))
    points, measure = components(pool), pool.kind_of(target).error

    def error(way: Rows) -> float:
        rows = _thinned(way.training(pool))
        squared = squared_distances(*(points[pool.input_index[each]] for each in (scored, rows)))
        if np.isnan(labels).any():
            return float(np.sqrt(squared.min(axis=1)).mean())
        count = min(NEIGHBOURS, len(rows))
        nearest = rows[np.argpartition(squared, count - 1, axis=1)[:, :count]]
        return measure.error(measure.guess(labels[nearest]), labels[scored])

    least = error(spread) if len(scored) else 0
    return error(pick) / least if least else np.nan


def remoteness(pool: Pool, training: np.ndarray) -> np.ndarray:
    """Each distinct input's distance to the nearest training row. Above 1 is *far*.

    The unit is the distance within which 95% of the training rows have another.
    """
    inputs, seen = flat_inputs(pool), np.unique(pool.input_index[training])
    kept = _thinned(seen, _MOST_TRAINING_VALUES // inputs.shape[1])
    points, scale = inputs[kept].astype(float), np.ones(1)
    if not pool.kind.is_picture:
        # In the training rows' own spread, which a remote family cannot inflate.
        spread = points.std(axis=0)
        scale = np.where(spread > 1e-6, spread, 1)
    points /= scale
    nearest = np.empty(len(inputs))
    step = max(1, min(BLOCK_ROWS, _MOST_TRAINING_VALUES // len(kept)))
    for start in range(0, len(inputs), step):
        squared = squared_distances(inputs[start : start + step] / scale, points)
        own = np.flatnonzero((kept >= start) & (kept < start + step))
        squared[kept[own] - start, own] = np.inf if len(kept) > 1 else 0
        nearest[start : start + step] = np.sqrt(squared.min(axis=1))
    unit = np.percentile(nearest[kept], FAR_PERCENTILE)
    nearest[seen] = 0
    return np.asarray(nearest / max(unit, 1e-9))


def _thinned(rows: np.ndarray, most: int = _MOST_ROWS) -> np.ndarray:
    return rows[:: max(1, -(-len(rows) // most))]
