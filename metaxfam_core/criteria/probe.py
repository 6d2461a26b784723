"""The pilot probe: a rehearsal of the study on the pilot rows alone."""

import numpy as np

from metaxfam_core.criteria.definition import CostPerFamily, FamilyIndex, built_in
from metaxfam_core.criteria.pair_tables import median_positive, squared_distances
from metaxfam_core.datasets.features import flat_inputs
from metaxfam_core.datasets.pool import Pool, per_pool


@built_in("Pilot probe", "pilot", "added", r"\mathrm{MSE}_f / \sigma_f^2", revision=0)
def pilot_probe(pool: Pool, train: FamilyIndex) -> CostPerFamily:
    """The error of kernel ridge trained on the training families' pilot rows."""
    family, labels = pool.family_index[pool.pilot_rows], pool.pilot_labels[pool.target]
    rows = np.flatnonzero(np.isin(family, train))
    kernel, mean = _kernel(pool)[rows], labels[rows].mean()
    weights = np.linalg.solve(kernel[:, rows] + 0.01 * np.eye(len(rows)), labels[rows] - mean)
    errors = np.bincount(family, (weights @ kernel + mean - labels) ** 2) / np.bincount(family)
    return np.asarray(errors / (np.array([y.var() for y in pool.pilot_targets]) + 1e-12))


@per_pool
def _kernel(pool: Pool) -> np.ndarray:
    points = flat_inputs(pool)[pool.input_index[pool.pilot_rows]].astype(float)
    squared = squared_distances(points, points)
    return np.asarray(np.exp(-squared / median_positive(squared)))
