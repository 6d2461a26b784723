"""The optimal transport dataset distance between the training pilots and each family's."""

import numpy as np

from metaxfam_core.criteria.definition import (
    CostPerFamily,
    FamilyIndex,
    built_in,
    has_classes,
    one_at_a_time,
)
from metaxfam_core.criteria.pairwise import squared_distances, thinned_pilot
from metaxfam_core.datasets.pool import Pool, per_pool

_MOST_ROWS_A_FAMILY = 100
# POT gives up after 100,000 by default, and the transport must be exact at any size.
_MOST_PIVOTS = 10**9


@built_in(
    "OT dataset distance",
    "pilot",
    "added",
    r"\Big(\min_{\pi} \mathbb{E}_{\pi}\big[\|x-x'\|^2 + W_2^2(\alpha_y, \alpha'_{y'})\big]"
    r"\Big)^{1/2}",
    has_classes,
    citation="Alvarez-Melis and Fusi, Geometric Dataset Distances via Optimal Transport "
    "(NeurIPS, 2020).",
)
@one_at_a_time
def otdd(pool: Pool, train: FamilyIndex) -> CostPerFamily:
    """The least cost of moving the training pilots onto a family's pilot, where a move pays for
    the distance between two rows and for the distance between their classes.

    A class α is a Gaussian fitted to its rows on that side. A pilot has few rows a class, so the
    covariance is diagonal, and W₂² = ‖μ − μ'‖² + ‖σ − σ'‖². A move's cost is then the squared
    distance between two rows that carry their class's μ and σ. The transport is solved exactly.
    """
    places, family, points = thinned_pilot(pool, _MOST_ROWS_A_FAMILY)
    is_training = np.isin(family, train)
    labels = pool.pilot_labels[pool.target][places]
    source = _with_class_moments(points[is_training], labels[is_training])
    rows, starts = _family_rows(pool, pool.target)
    costs, distances = squared_distances(rows, source), np.zeros(len(pool.families))
    for unseen in np.delete(np.arange(len(distances)), train):
        distances[unseen] = least_mean_cost(costs[starts[unseen] : starts[unseen + 1]])
    return np.sqrt(distances)


def least_mean_cost(costs: np.ndarray) -> float:
    """Exact optimal transport between equally weighted rows and equally weighted columns."""
    # Imported here, because POT also loads PyTorch, JAX and TensorFlow where they are installed.
    from ot import emd2

    return float(emd2([], [], costs, numItermax=_MOST_PIVOTS))


def _with_class_moments(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    classes, codes = np.unique(labels, return_inverse=True)
    members = codes == np.arange(len(classes))[:, None]
    averaging = members / members.sum(axis=1, keepdims=True)
    means = (averaging @ points)[codes]
    return np.hstack([points, means, np.sqrt(averaging @ (points - means) ** 2)[codes]])


@per_pool
def _family_rows(pool: Pool, target: str) -> tuple[np.ndarray, np.ndarray]:
    """Every pilot row with the moments of its class in its own family, and where families start."""
    places, family, points = thinned_pilot(pool, _MOST_ROWS_A_FAMILY)
    labels = pool.pilot_labels[target][places]
    masks = (family == each for each in range(len(pool.families)))
    rows = np.concatenate([_with_class_moments(points[own], labels[own]) for own in masks])
    return rows, np.cumsum([0, *np.bincount(family)])
