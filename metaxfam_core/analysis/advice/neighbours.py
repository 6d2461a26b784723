"""What the nearest training rows tell: the cost of keeping to some families."""

import numpy as np

from metaxfam_core.analysis.picks import unseen_rows
from metaxfam_core.criteria.pairwise import squared_distances
from metaxfam_core.datasets.features import components
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.rows import Rows

NEIGHBOURS = 5
_MOST_ROWS = 4_000


def expected_errors(plan: Plan, target: str, pick: Rows, spread: Rows) -> list[float]:
    """Of the pick and the spread, if each row were predicted from its nearest five, and of a guess.

    Where labels are missing, the first two are mean distances to the nearest training row.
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

    if not len(scored):
        return [np.nan] * 3
    guessed = np.nan if np.isnan(labels).any() else measure.baseline(labels[scored])
    return [error(pick), error(spread), guessed]


def _thinned(rows: np.ndarray) -> np.ndarray:
    return rows[:: max(1, -(-len(rows) // _MOST_ROWS))]
