"""Which fits of release 0.1.0 depended on a unit or on round-off."""

import numpy as np

from metaxfam_core.datasets.features import FLOAT_NOISE
from metaxfam_core.datasets.pool import LabelledPool, Pool, per_pool
from metaxfam_core.models.registry import BUILT_IN
from metaxfam_core.models.units import round_off, working_unit
from metaxfam_core.study.keys import Series

# Beside the square of a larger difference, distances between neighbours lose their precision.
_LARGEST_UNSCALED = 1e6


def is_outdated(labelled: LabelledPool, series: Series) -> bool:
    origin, scale = working_unit(labelled.labels[series.target])
    is_users = series.model not in BUILT_IN
    # Of our own models, only the forest has a threshold in the target's unit.
    if (is_users and scale != 1) or (series.model == "forest" and scale < 1):
        return True
    if origin and (is_users or series.model == "forest"):
        return True
    if labelled.pool.kind.is_picture or series.preprocessing != "raw":
        return False
    has_round_off, unscaled = _flat_columns(labelled.pool)
    limit = 0 if is_users else {"mlp": 0, "knn": _LARGEST_UNSCALED}.get(series.model, np.inf)
    return has_round_off or unscaled > limit


@per_pool
def _flat_columns(pool: Pool) -> tuple[bool, float]:
    """Of the columns that are constant or blank in some family: whether round-off in one would be
    standardised like information, and the largest difference that a model would see unscaled.
    """
    families = pool.by_family(np.arange(len(pool.distinct_inputs)))
    lows, highs = (
        np.array([extreme.reduce(pool.distinct_inputs[rows]) for rows in families], float)
        for extreme in (np.fmin, np.fmax)
    )
    noise = round_off(pool)
    flat = highs - lows <= noise
    ends = np.sort(np.where([flat, flat], [lows, highs], np.nan).reshape(-1, len(noise)), axis=0)
    steps = np.diff(ends, axis=0)
    has_round_off = ((steps <= noise) & (steps > FLOAT_NOISE * np.abs(ends[1:]))).any()

    unscaled = 0.0
    for column in np.flatnonzero((flat | np.isnan(lows)).any(axis=0)):
        values = pool.distinct_inputs[:, column]
        values = np.unique(values[~np.isnan(values)])
        if np.isnan(lows[:, column]).any():
            unscaled = max(unscaled, np.abs(values).max(initial=0))
        # A yes-or-no column's differences are −1, 0 and 1 either way.
        elif np.ptp(values) > noise[column] and np.diff(values).tolist() != [1]:
            unscaled = max(unscaled, np.ptp(values))
    return bool(has_round_off), float(unscaled)
