"""Proxy A-distance: how well a linear classifier tells the training rows from a family's."""

from typing import NamedTuple

import numpy as np

from metaxfam_core.criteria.definition import Costs, Subsets, built_in
from metaxfam_core.criteria.pairwise import (
    family_components,
    family_inputs,
    pooled_moments,
    pooled_weights,
)
from metaxfam_core.datasets.features import components
from metaxfam_core.datasets.pool import Pool, per_pool

# The penalty on the squared weights, as a share of a component's mean variance.
RIDGE = 1e-3


class Halves(NamedTuple):
    """The moments of the half of each family that is learnt from, and the rows held out.

    A family's held-out rows are its distinct ones, as columns, with how often each occurs.
    """

    means: np.ndarray
    covariances: np.ndarray
    held_out: list[tuple[np.ndarray, np.ndarray]]
    penalty: float


@built_in(
    "Proxy A-distance",
    "inputs",
    "added",
    r"2\,(1 - 2\epsilon),\quad \epsilon = \text{held-out error at telling } S \text{ from } f",
    citation="Ben-David et al. (2006), as given in Ganin et al., Domain-Adversarial Training of "
    "Neural Networks (JMLR, 2016).",
)
def proxy_a_distance(pool: Pool, train: Subsets) -> Costs:
    """How well a linear classifier, trained on half of the rows in the 48 components, tells the
    other half of the training rows from a family's: 0 if not at all, and 2 if perfectly.

    It is a ridge classifier that weights both sides equally. Its direction is
    ((Σ_S + Σ_f)/2 + λ)⁻¹(μ_f − μ_S) and it cuts midway between the means, so the families'
    moments stand in for their rows.
    """
    means, covariances, held_out, penalty = halves(pool)
    mean, pooled = pooled_moments(pool, train, means, covariances)
    pooled += 2 * penalty * np.eye(means.shape[1])
    gaps = means - mean[:, None]
    normals = np.zeros(gaps.shape)
    for family, covariance in enumerate(covariances):
        unseen = (train != family).all(axis=1)
        systems, sides = pooled[unseen] + covariance, gaps[unseen, family, :, None]
        normals[unseen, family] = np.linalg.solve(systems, sides)[..., 0]
    cuts = np.vecdot(normals, mean[:, None] + gaps / 2)
    weights, errors = pooled_weights(pool, train), np.zeros(cuts.shape)
    for family, (rows, counts) in enumerate(held_out):
        errors[:, family] += 1 - _beyond(normals[:, family], cuts[:, family], rows, counts)
        # The family is also on the training side of some subsets, against every other family.
        subsets, places = np.nonzero(train == family)
        if len(subsets):
            beyond = _beyond(normals[subsets], cuts[subsets], rows, counts)
            errors[subsets] += weights[subsets, places, None] * beyond
    # Counts of mistakes often tie, and the order of a sum must not part them.
    distances = (2 * (1 - errors)).round(12)
    np.put_along_axis(distances, train, 0, axis=1)
    return np.asarray(distances)


def _beyond(
    normals: np.ndarray, cuts: np.ndarray, rows: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The share of the rows on the far side of each cut."""
    heights = normals.reshape(-1, len(rows)) @ rows
    np.greater(heights, cuts.reshape(-1, 1), out=heights)
    return np.asarray((heights @ counts).reshape(cuts.shape) / counts.sum())


@per_pool
def halves(pool: Pool) -> Halves:
    """A family's rows come shuffled, so every other one is a random half."""
    families = family_components(pool)
    learnt = [rows[::2] for rows in families]
    others = (rows[1::2] if len(rows) > 1 else rows for rows in family_inputs(pool))
    distinct = (np.unique(rows, return_counts=True) for rows in others)
    return Halves(
        np.array([rows.mean(axis=0) for rows in learnt]),
        np.array([np.atleast_2d(np.cov(rows.T, bias=True)) for rows in learnt]),
        [(components(pool)[rows].T.copy(), counts.astype(float)) for rows, counts in distinct],
        RIDGE * float(np.concatenate(families).var(axis=0).mean() or 1),
    )
