"""A sample of rows for the probe to rehearse on, with classes guessed from the pilot's."""

from dataclasses import dataclass

import numpy as np

from metaxfam_core.criteria.probe.views import linear_kernel, pixel_switches
from metaxfam_core.datasets.features import flat_inputs
from metaxfam_core.datasets.pictures import random_convolutions, small_pictures
from metaxfam_core.datasets.pool import Pool, per_pool

# A kernel is quadratic in the rows, so the sample has about this many.
_MOST_ROWS = 2_000
_FEWEST_ROWS_A_FAMILY = 4
_MOST_SPLIT_COLUMNS = 600
_QUANTILES = (0.2, 0.4, 0.6, 0.8)
_PILOT_RIDGE, _SPREADING_RIDGE, _ROUNDS = 0.01, 0.3, 3


@dataclass(frozen=True)
class Sample:
    """`pilot` has the places in the pilot of the rows where `is_pilot`.

    `features` are what a network might see, and the three kernels are linear in the inputs,
    smooth, and made of yes-or-no questions. `columns` are those that a split may use.
    """

    family: np.ndarray
    is_pilot: np.ndarray
    pilot: np.ndarray
    features: np.ndarray
    columns: np.ndarray
    linear: np.ndarray
    curved: np.ndarray
    stepped: np.ndarray


@per_pool
def sample(pool: Pool) -> Sample:
    """Each family's pilot rows, then others at random."""
    each = max(_FEWEST_ROWS_A_FAMILY, _MOST_ROWS // len(pool.families))
    random = np.random.RandomState(0)
    is_pilot = np.isin(np.arange(len(pool.family_index)), pool.pilot_rows)
    order = np.lexsort((random.rand(len(is_pilot)), ~is_pilot, pool.family_index))
    starts = np.searchsorted(pool.family_index, pool.family_index)
    rows = np.sort(order[np.arange(len(order)) - starts < each])
    if pool.kind.is_picture:
        pictures = small_pictures(pool, pool.input_index[rows])
        columns, features = pictures.reshape(len(rows), -1), random_convolutions(pictures)
        switches = pixel_switches(pictures)
        linear, curved = linear_kernel(columns), linear_kernel(features)
    else:
        columns = features = flat_inputs(pool)[pool.input_index[rows]]
        switches = np.hstack([columns > cut for cut in np.quantile(columns, _QUANTILES, axis=0)])
        linear = linear_kernel(columns)
        curved = np.exp(2 * linear)
    split = np.sort(random.permutation(columns.shape[1])[:_MOST_SPLIT_COLUMNS])
    return Sample(
        pool.family_index[rows],
        is_pilot[rows],
        np.searchsorted(pool.pilot_rows, rows[is_pilot[rows]]),
        features,
        np.ascontiguousarray(columns[:, split], np.float32),
        linear,
        curved,
        np.exp(2 * linear_kernel(switches)),
    )


@per_pool
def guessed_classes(pool: Pool, target: str) -> np.ndarray:
    """A class for each sampled row, numbered by first appearance. Pilot rows keep their own.

    Kernel ridge on all families' pilots makes a first guess. Each row is then guessed again from
    all the other rows' guesses. Centring and scaling each family brings shifted families
    together, but misleads where their classes differ, so the pilot decides whether it is done.
    """
    seen = sample(pool)
    labels = pool.pilot_labels[target][seen.pilot]
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    known = np.eye(len(first))[np.argsort(np.argsort(first))[codes]]
    pilot = np.flatnonzero(seen.is_pilot)

    def pilot_error(kernel: np.ndarray) -> float:
        held_out = _held_out(_inverse(kernel[np.ix_(pilot, pilot)], _PILOT_RIDGE), known)
        return float(np.mean(held_out.argmax(axis=1) != known.argmax(axis=1)))

    views = seen.features, _aligned(seen.features, seen.family)
    kernel = min((np.exp(4 * linear_kernel(view)) for view in views), key=pilot_error)
    shares = known.mean(axis=0)
    weights = _inverse(kernel[np.ix_(pilot, pilot)], _PILOT_RIDGE) @ (known - shares)
    outputs, inverse = shares + kernel[:, pilot] @ weights, _inverse(kernel, _SPREADING_RIDGE)
    for _ in range(_ROUNDS):
        outputs[pilot] = known
        outputs = _held_out(inverse, np.eye(len(first))[outputs.argmax(axis=1)])
    outputs[pilot] = known
    return np.asarray(outputs.argmax(axis=1))


def _aligned(features: np.ndarray, family: np.ndarray) -> np.ndarray:
    parts = np.split(features, np.flatnonzero(np.diff(family)) + 1)
    centred = [part - part.mean(axis=0) for part in parts]
    return np.concatenate([part / (part.std() or 1) for part in centred])


def _inverse(kernel: np.ndarray, ridge: float) -> np.ndarray:
    return np.linalg.inv(kernel + ridge * np.eye(len(kernel)))


def _held_out(inverse: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each row's kernel ridge prediction from all the other rows."""
    return np.asarray(
        targets - inverse @ (targets - targets.mean(axis=0)) / inverse.diagonal()[:, None]
    )
