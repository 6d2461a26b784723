"""The teacher: from a few labels in each family, a stand-in label for every row.

It is frozen. A change needs a new `TEACHER_VERSION`, and a new test on data that it has not met.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import QuantileTransformer

from metaxfam_core.datasets.features import flat_inputs, two_point
from metaxfam_core.datasets.pictures import random_convolutions, small_pictures
from metaxfam_core.datasets.pool import Pool
from metaxfam_core.models.preprocessing import Preprocessing
from metaxfam_core.models.registry import BUILT_IN
from metaxfam_core.models.training import train_and_predict
from metaxfam_core.study.stand_ins.gaussian_process import (
    Kernels,
    Points,
    Process,
    likeliest_weights,
)

# Fitting takes the cube of the rows, and finding the weights takes many fits.
_MOST_TAUGHT, _MOST_WEIGHED = 2_000, 450
_BLOCK_ROWS, _ROWS_FOR_CENTRE = 512, 128
_QUANTILES, _ROWS_FOR_QUANTILES = 32, 2_000
# On a table, trees find the few columns that matter, which distances over them all do not.
_SHARE_OF_TREES = 1 / 3


class _Scale(NamedTuple):
    """Labels as the process learns them, the way back, and that change's log-Jacobian."""

    values: np.ndarray
    undo: Callable[[np.ndarray], np.ndarray]
    stretch: float


def taught_labels(pool: Pool, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For `pool.target`, given the `labels` of those `rows`, which keep them."""
    taught = _evenly(pool.family_index[rows], _MOST_TAUGHT)
    weighed = _evenly(pool.family_index[rows[taught]], _MOST_WEIGHED)
    view = _viewer(pool)
    known = view(rows[taught])
    kernels = Kernels(known.only(weighed))
    known = kernels.scaled(known)
    terms = np.array(list(Kernels.between(known.only(weighed), known.only(weighed))))

    fits = []
    for scale in _scales(labels[taught], pool.target_kind.is_classes):
        weights, misfit = likeliest_weights(terms, scale.values[weighed])
        fits.append((misfit / len(weighed) - scale.stretch, weights, scale))
    _, weights, scale = min(fits, key=lambda fit: fit[0])

    process, everything = Process(known, scale.values, weights), np.arange(len(pool.family_index))
    blocks = np.split(everything, range(_BLOCK_ROWS, len(everything), _BLOCK_ROWS))
    found = scale.undo(np.concatenate([process.predict(kernels.scaled(view(b))) for b in blocks]))
    if not (pool.kind.is_picture or pool.target_kind.is_classes):
        found += _SHARE_OF_TREES * (_by_trees(pool, rows[taught], labels[taught]) - found)
    found[rows] = labels
    return found


def _evenly(family: np.ndarray, most: int) -> np.ndarray:
    """The places of up to `most` rows, taken from each family in turn."""
    turn = np.arange(len(family)) - np.searchsorted(family, family)
    return np.sort(np.argsort(turn, kind="stable")[:most])


def _scales(labels: np.ndarray, are_classes: bool) -> list[_Scale]:
    """A column for each class. Numbers are tried as they are and, if positive, as logarithms."""
    if are_classes:
        present, codes = np.unique(labels, return_inverse=True)
        return [_standard(np.eye(len(present))[codes], lambda odds: present[odds.argmax(axis=1)])]
    scales = [_standard(labels[:, None], np.ravel)]
    if labels.min() > 0:
        logs = np.log(labels)
        # Far from the labelled rows, a straight line in logarithms would explode.
        ends = logs.min() - logs.std(), logs.max() + logs.std()
        logged = _standard(logs[:, None], lambda values: np.exp(values.clip(*ends)).ravel())
        scales.append(logged._replace(stretch=logged.stretch - logs.mean()))
    return scales


def _standard(values: np.ndarray, undo: Callable[[np.ndarray], np.ndarray]) -> _Scale:
    mean = values.mean(axis=0)
    spread = (values - mean).std() or 1.0
    return _Scale((values - mean) / spread, lambda z: undo(mean + spread * z), -np.log(spread))


def _viewer(pool: Pool) -> Callable[[np.ndarray], Points]:
    """One more view centres and scales the second within each family, which undoes many shifts."""
    views = _picture_views(pool) if pool.kind.is_picture else _table_views(pool)
    inputs = pool.by_family(np.arange(len(pool.distinct_inputs)))
    centres, spreads = [], []
    for own in inputs:
        sample = views(own[:: -(-len(own) // _ROWS_FOR_CENTRE)])[1]
        centres.append(sample.mean(axis=0))
        spreads.append((sample - centres[-1]).std() or 1)
    centre, spread = np.array(centres), np.array(spreads, np.float32)[:, None]

    def view(rows: np.ndarray) -> Points:
        distinct, place = np.unique(pool.input_index[rows], return_inverse=True)
        family, seen = pool.family_index[rows], [each[place] for each in views(distinct)]
        return Points(family, [*seen, (seen[1] - centre[family]) / spread[family]])

    return view


def _picture_views(pool: Pool) -> Callable[[np.ndarray], list[np.ndarray]]:
    """The pixels, what untrained networks see, and for cells the two-point statistics."""

    def views(inputs: np.ndarray) -> list[np.ndarray]:
        pictures = small_pictures(pool, inputs).astype(np.float32)
        seen = [pictures, random_convolutions(pictures)]
        seen += [two_point(pictures)] if pool.kind.is_unit_cell else []
        return [each.reshape(len(inputs), -1) for each in seen]

    return views


def _table_views(pool: Pool) -> Callable[[np.ndarray], list[np.ndarray]]:
    """The standardised columns, and their ranks, which no long tail can dominate."""
    columns = flat_inputs(pool)
    sample = columns[:: -(-len(columns) // _ROWS_FOR_QUANTILES)]
    ranks = QuantileTransformer(n_quantiles=min(_QUANTILES, len(sample))).fit(sample)
    return lambda inputs: [columns[inputs], ranks.transform(columns[inputs])]


def _by_trees(pool: Pool, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    known = np.full(len(pool.family_index), np.nan)
    known[rows] = labels
    found = train_and_predict(BUILT_IN["forest"], 0, pool, Preprocessing("raw"), rows, known)
    return np.asarray(found[pool.input_index])
