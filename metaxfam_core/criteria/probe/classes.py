"""The pilot probe for classes. Like the probe for numbers, it is frozen.

A pilot has about two rows a class, too few to train or score on. So the learners train on the
sample of rows and are scored on it, with the classes that were guessed from the pilot.
"""

import numpy as np

from metaxfam_core.criteria.definition import (
    CostPerFamily,
    FamilyIndex,
    built_in,
    has_classes,
    one_at_a_time,
)
from metaxfam_core.criteria.probe.guesses import guessed_classes, sample
from metaxfam_core.datasets.pool import Pool

_MOST_TRAINING_ROWS = 400
_SMOOTH_RIDGE, _STEPPED_RIDGE = 0.03, 1.0
_NEIGHBOURS = 5
_SHARPNESS = 2


@built_in(
    "Pilot probe",
    "pilot",
    "added",
    r"1 - \tfrac15 \sum_{j=1}^{5} \mathbb{E}_f\, p_j(\tilde y \mid x)",
    has_classes,
    name="pilot_probe",
)
@one_at_a_time
def class_probe(pool: Pool, train: FamilyIndex) -> CostPerFamily:
    """It rehearses the study in miniature. The pilot's labels are spread to the unlabelled rows,
    five cheap learners train on the subset's rows, and their errors on each other family are
    averaged.
    """
    seen, classes = sample(pool), guessed_classes(pool, pool.target)
    rows = np.flatnonzero(np.isin(seen.family, train))
    rows = rows[:: -(-len(rows) // _MOST_TRAINING_ROWS)]
    members = classes[rows] == np.unique(classes[rows])[:, None]
    targets, linear = members.astype(np.float32), seen.linear[rows]
    outputs = [
        _kernel_ridge(linear, rows, targets, _SMOOTH_RIDGE),
        _kernel_ridge(seen.curved[rows], rows, targets, _SMOOTH_RIDGE),
        _kernel_ridge(seen.stepped[rows], rows, targets, _STEPPED_RIDGE),
        _kernel_ridge(_split_kernel(seen.columns, rows, targets), rows, targets, _STEPPED_RIDGE),
        _votes(linear, targets),
    ]
    # A class that the subset lacks has no output, so its rows count as wrong.
    is_right = classes == np.unique(classes[rows])[:, None]
    right = np.mean([(_chances(output) * is_right).sum(axis=0) for output in outputs], axis=0)
    return np.asarray(1 - np.bincount(seen.family, right) / np.bincount(seen.family))


def _kernel_ridge(
    to_all: np.ndarray, rows: np.ndarray, targets: np.ndarray, ridge: float
) -> np.ndarray:
    """One row a class. The system's last row and column carry an intercept."""
    system = np.ones((len(rows) + 1,) * 2)
    system[:-1, :-1] = to_all[:, rows] + ridge * np.eye(len(rows))
    system[-1, -1] = 0
    weights = np.linalg.solve(system, np.pad(targets.T, [(0, 1), (0, 0)])).astype(np.float32)
    return np.asarray(weights[:-1].T @ to_all + weights[-1][:, None])


def _split_kernel(columns: np.ndarray, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Rows are alike when they fall on the same side of the splits that a tree would choose.

    Each column is split at its training mean, and weighted by the square of the share of that
    split's variance that the classes explain.
    """
    sides = (columns > columns[rows].mean(axis=0)).astype(np.float32)
    training, counts = sides[rows], targets.sum(axis=1, keepdims=True)
    share = training.mean(axis=0)
    explained = (counts * (targets @ training / counts - share) ** 2).sum(axis=0) / len(rows)
    weights = (explained / (share * (1 - share) + 0.01)) ** 2
    on = sides @ weights
    distances = on[rows, None] + on - 2 * (training * weights) @ sides.T
    usual = max(np.median(distances[:, rows]), 1e-3 * weights.sum()) or 1
    return np.asarray(np.exp(-distances / usual))


def _votes(closeness: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Equally near neighbours all vote."""
    last = np.sort(closeness.T)[:, -min(_NEIGHBOURS, len(closeness))]
    return np.asarray(targets @ (closeness >= last))


def _chances(outputs: np.ndarray) -> np.ndarray:
    """A softmax of each row's standardised outputs, so that a near miss counts for something."""
    odds = np.exp(_SHARPNESS * (outputs - outputs.max(axis=0)) / (outputs.std(axis=0) + 1e-6))
    return np.asarray(odds / odds.sum(axis=0))
