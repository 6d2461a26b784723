"""Criteria straight from their formulas, one subset at a time."""

import numpy as np
from scipy.spatial.distance import cdist

from metaxfam_core.criteria.anisotropy import anisotropy
from metaxfam_core.criteria.geometry import shape_statistics
from metaxfam_core.criteria.pairwise import bandwidth
from metaxfam_core.criteria.probe.learners import family_variances
from metaxfam_core.criteria.probe.views import views
from metaxfam_core.criteria.transport import directions
from metaxfam_core.datasets.features import components


class Direct:
    """The published nine. What belongs to one family alone is worked out once."""

    def __init__(self, pool):
        self.points = pool.by_family(components(pool))
        self.scale = bandwidth(pool)
        self.axes = directions(self.points[0].shape[1])
        self.own_kernel = [self.kernel(rows, rows) for rows in self.points]
        self.own_quantiles = [self.quantiles(rows) for rows in self.points]
        self.shapes = np.array([shape_statistics(cells).mean(axis=0) for cells in pool.inputs])
        self.response = np.array([(y.mean(), y.std()) for y in pool.pilot_targets])
        values = anisotropy(pool.pilot_labels["C11"], pool.pilot_labels["C22"])
        self.a = np.array([np.median(each) for each in pool.split_pilot(values)])

    def kernel(self, left, right):
        squared = (left**2).sum(1)[:, None] + (right**2).sum(1) - 2 * left @ right.T
        return np.exp(-squared / self.scale).mean()

    def quantiles(self, rows):
        return np.quantile(rows @ self.axes, np.linspace(0, 1, 100), axis=0)

    def costs(self, train):
        """Each criterion's cost for the subset: the largest over the unseen families."""
        train = list(train)
        unseen = [family for family in range(len(self.points)) if family not in train]
        pooled = np.concatenate([self.points[family] for family in train])
        within, quantiles = self.kernel(pooled, pooled), self.quantiles(pooled)
        mean, sd = self.response.T
        low, high = min((mean - sd)[train]), max((mean + sd)[train])

        def cover(profile):
            spread = profile.std(axis=0)
            standard = profile[:, spread > 1e-9] / spread[spread > 1e-9]
            return cdist(standard[unseen], standard[train]).min(axis=1).max()

        return {
            "mmd": max(
                within + self.own_kernel[f] - 2 * self.kernel(pooled, self.points[f])
                for f in unseen
            ),
            "wasserstein": max(np.abs(quantiles - self.own_quantiles[f]).mean() for f in unseen),
            "geometry_cover": cover(self.shapes),
            "response_cover": cover(self.response),
            "response_span": max(max(low - mean[f], mean[f] - high, 0) for f in unseen),
            "anisotropy_cover": max(np.abs(self.a[f] - self.a[train]).min() for f in unseen),
            "anisotropy_sum": -self.a[train].sum(),
            "anisotropy_max": -self.a[train].max(),
            "anisotropy_range": -np.ptp(self.a[train]),
        }


def direct_probe(pool, train, most_rows):
    """The pilot probe for numbers, with a loop over the splits."""
    seen = views(pool)
    labels = pool.pilot_labels[pool.target][seen.rows]
    rows = np.flatnonzero(np.isin(seen.family, train))
    rows = rows[:: -(-len(rows) // most_rows)]
    own, ones, predictions = labels[rows], np.ones((len(rows), 1)), []
    for kernel in seen.kernels:
        to_all = kernel[seen.points[rows]][:, seen.points]
        system = np.block([[to_all[:, rows] + 0.01 * np.eye(len(rows)), ones], [ones.T, 0]])
        *weights, intercept = np.linalg.solve(system, [*own, 0])
        predictions.append(np.array(weights) @ to_all + intercept)
    stumps, gains = [], []
    for switch in seen.switches[seen.points].T:
        if 2 <= switch[rows].sum() <= len(rows) - 2:
            stumps.append(np.where(switch, own[switch[rows]].mean(), own[~switch[rows]].mean()))
            gains.append(stumps[-1][rows].var())
    if any(gains):
        weights = (np.array(gains) / max(gains)) ** 8
        predictions.append(np.average(stumps, axis=0, weights=weights * (weights > 1e-3)))
    else:
        predictions.append(np.full(len(labels), own.mean()))
    squares = (np.mean(predictions, axis=0) - labels) ** 2
    errors = [squares[seen.family == family].mean() for family in range(len(pool.families))]
    return errors / family_variances(pool, pool.target)
