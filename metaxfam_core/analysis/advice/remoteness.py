"""How far rows lie from the rows that a model was trained on. Above 1 is *far*."""

import numpy as np

from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.features import flat_inputs, in_blocks
from metaxfam_core.datasets.pool import Pool
from metaxfam_core.models.units import column_scaler

FAR_PERCENTILE = 95
# A column may pass its training range by this share of that range's width.
RANGE_MARGIN = 0.5
_UNSEEN = 2.0
_MOST_COMPARED = 2_000


def nearest_distances(pool: Pool, trained: int) -> np.ndarray:
    """For each row after the first `trained`, the distance to the nearest of those.

    The unit is the distance within which 95% of them have another. A sample stands in for many,
    so that the time grows only with the rows that are asked about.
    """
    from sklearn.neighbors import NearestNeighbors

    seen = np.unique(pool.input_index[:trained])
    sample = seen[:: -(-len(seen) // _MOST_COMPARED)]
    inputs = flat_inputs(pool) if pool.kind.is_picture else pool.distinct_inputs
    scaled = np.asarray if pool.kind.is_picture else column_scaler(pool, inputs[sample])
    index = NearestNeighbors().fit(scaled(inputs[sample]).astype(float))
    unit = np.percentile(index.kneighbors(None, 1)[0], FAR_PERCENTILE) if len(sample) > 1 else 0
    nearest = in_blocks(lambda rows: index.kneighbors(scaled(rows), 1)[0][:, 0], inputs)
    nearest[seen] = 0
    return np.asarray(nearest[pool.input_index[trained:]] / max(unit, 1e-9))


def beyond_training(dataset: Dataset, training: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How far each row passes the training range in any column, in margins. Both are inputs.

    A category that training lacks is far, and so is a change in a column that it holds constant.
    """
    if dataset.kind.is_picture:
        return np.zeros(len(rows))
    low, high = np.fmin.reduce(training).astype(float), np.fmax.reduce(training).astype(float)
    is_text = np.isin(dataset.columns, list(dataset.categories))
    round_off = 1e-6 * np.fmax(np.abs(low), np.abs(high)) + np.finfo(float).tiny
    is_constant = high - low <= 1e-6 * round_off
    margin = np.where(
        is_text, np.inf, np.where(is_constant, round_off, RANGE_MARGIN * (high - low))
    )

    def excess(block: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            over = np.maximum(low - block, block - high) / margin
        over[:, is_constant] = _UNSEEN * (over[:, is_constant] > 1)
        return np.asarray(np.fmax.reduce(over, axis=1, initial=0))

    distance = in_blocks(excess, rows)
    for place in np.flatnonzero(is_text & ~np.isnan(low)):
        is_new = ~np.isnan(rows[:, place]) & ~np.isin(rows[:, place], training[:, place])
        distance = np.maximum(distance, _UNSEEN * is_new)
    return distance
