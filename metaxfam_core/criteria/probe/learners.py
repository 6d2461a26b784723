"""The pilot probe for numbers: a rehearsal of the study on the pilot rows alone.

It is frozen. Any change needs a new version, and a new confirmation on unused dataset seeds.
"""

import numpy as np
from scipy.sparse import csr_array

from metaxfam_core.criteria.definition import Costs, Subsets, built_in, has_numbers
from metaxfam_core.criteria.pairwise import family_inputs, squared_distances
from metaxfam_core.criteria.probe.views import Views, views
from metaxfam_core.datasets.features import flat_inputs, median_positive
from metaxfam_core.datasets.pool import Pool, per_pool

_RIDGE = 0.01
_MOST_TRAINING_ROWS = 400
_STUMP_SHARPNESS = 8
_LEAST_WEIGHT = 1e-3
_SMOOTHING_WIDTH = 4
_STRIP_COLUMNS = 256


@built_in(
    "Pilot probe",
    "pilot",
    "added",
    r"\mathbb{E}_f\big(\tfrac13(\hat y_1 + \hat y_2 + \hat y_3) - y\big)^2 \big/ \hat\sigma_f^2",
    has_numbers,
    variances=lambda pool, target: family_variances(pool, target),
)
def pilot_probe(pool: Pool, train: Subsets) -> Costs:
    """It rehearses the study in miniature: three cheap learners train on the subset's pilot rows,
    and their mean prediction is scored on each other family's pilot.

    The learners extrapolate in different ways (linearly, smoothly, and by splitting), so their
    mean is close to no one model class, and far from none.
    """
    seen = views(pool)
    labels = pool.pilot_labels[pool.target][seen.rows]
    labels = labels - np.median(labels)
    rows = [_training_rows(seen, subset) for subset in train]
    counts = np.array([len(each) for each in rows])
    predictions = np.empty((len(train), len(labels)))
    # Subsets with equally many rows stack into one array, and so train together.
    for count in np.unique(counts):
        stacked = np.array([each for each in rows if len(each) == count])
        predictions[counts == count] = _mean_prediction(seen, stacked, labels[stacked])
    starts = np.flatnonzero(np.diff(seen.family, prepend=-1))
    squares = np.add.reduceat((predictions - labels) ** 2, starts, axis=1)
    return np.asarray(squares / np.bincount(seen.family) / family_variances(pool, pool.target))


def _training_rows(seen: Views, subset: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero((seen.family == subset[:, None]).any(axis=0))
    return rows[:: -(-len(rows) // _MOST_TRAINING_ROWS)]


def _mean_prediction(seen: Views, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[s, i] predicts row i from the training rows `rows[s]`, which have the labels `labels[s]`."""
    points, means = seen.points[rows], labels.mean(axis=1, keepdims=True)
    learnt = [_kernel_ridge(kernel, points, labels - means) for kernel in seen.kernels]
    learnt.append(_stumps(seen.switches, points, labels - means))
    return np.asarray(means + np.mean(learnt, axis=0)[:, seen.points])


def _kernel_ridge(kernel: np.ndarray, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each subset's prediction at every point. The last row and column carry an intercept."""
    subsets, count = points.shape
    systems = np.ones((subsets, count + 1, count + 1))
    systems[:, :-1, :-1] = kernel[points[:, :, None], points[:, None]]
    systems[:, range(count), range(count)] += _RIDGE
    systems[:, -1, -1] = 0
    solutions = np.linalg.solve(systems, np.pad(labels, [(0, 0), (0, 1)])[..., None])[..., 0]
    weights, intercepts = solutions[:, :-1], solutions[:, -1:]
    return np.asarray(_weighted_rows(kernel, points, weights) + intercepts)


def _stumps(switches: np.ndarray, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A forest of single splits, each weighted by a high power of its gain. Labels have mean 0."""
    count = points.shape[1]
    # For each subset and switch, how many training rows have it on, and their labels' total.
    on = _weighted_rows(switches, points, np.ones(points.shape))
    on_total = _weighted_rows(switches, points, labels)
    off = count - on
    # A split predicts step × off where its switch is on, and −step × on elsewhere.
    steps = on_total * (np.minimum(on, off) >= 2) / np.maximum(on * off, 1)
    gains = steps * on_total
    weights = (gains / gains.max(axis=1, keepdims=True).clip(1e-300)) ** _STUMP_SHARPNESS
    weights[weights <= _LEAST_WEIGHT] = 0
    heights = steps * weights / weights.sum(axis=1, keepdims=True).clip(1)
    return np.asarray(count * _product(heights, switches.T) - np.vecdot(heights, on)[:, None])


def _weighted_rows(table: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each subset, the weighted sum of its rows of a table. A row may come more than once."""
    by_row = np.zeros((len(rows), len(table)))
    np.add.at(by_row, (np.arange(len(rows))[:, None], rows), weights)
    return _product(by_row, table)


def _product(weights: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`weights @ table`, for weights that are mostly 0.

    A product first copies the table into float64, so it gets only the used rows, a strip at a time.
    """
    used = weights.any(axis=0)
    sparse = csr_array(weights[:, used])
    starts = range(0, table.shape[1], _STRIP_COLUMNS)
    return np.hstack([sparse @ table[used, at : at + _STRIP_COLUMNS] for at in starts])


@per_pool
def family_variances(pool: Pool, _target: str) -> np.ndarray:
    """Steadier than a pilot's own variance, because the unlabelled rows take part.

    A smoother fitted to the pilot predicts all the family's rows. Its predictions' variance is what
    the inputs explain, and its leave-one-out error over the pilot is the rest.
    """
    seen = views(pool)
    labels = pool.pilot_labels[pool.target][seen.rows]
    variances = []
    for family, (to_rows, inverse) in enumerate(_smoothers(pool)):
        own = labels[seen.family == family]
        weights = inverse @ (own - own.mean())
        variances.append((to_rows @ weights).var() + np.mean((weights / inverse.diagonal()) ** 2))
    # A pilot of equal labels would otherwise divide by zero.
    return np.maximum(variances, 1e-6 * max(variances) or 1)


@per_pool
def _smoothers(pool: Pool) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each family, the kernel from its rows to its pilot, and the pilot's inverted kernel."""
    seen, inputs, smoothers = views(pool), flat_inputs(pool), []
    for family, rows in enumerate(family_inputs(pool)):
        pilot_rows = pool.pilot_rows[seen.rows[seen.family == family]]
        pilot = inputs[pool.input_index[pilot_rows]].astype(float)
        to_rows = squared_distances(inputs[rows].astype(float), pilot)
        width = _SMOOTHING_WIDTH * median_positive(to_rows)
        within = np.exp(-squared_distances(pilot, pilot) / width) + _RIDGE * np.eye(len(pilot))
        smoothers.append((np.exp(-to_rows / width), np.linalg.inv(within)))
    return smoothers
