"""A Gaussian process whose kernel is a weighted sum of several, with the likeliest weights."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from sklearn.metrics.pairwise import euclidean_distances

from metaxfam_core.datasets.features import median_positive

# Each kernel gets some noise of its own, which outweighs the round-off of float32 views.
_JITTER, _ROUND_OFF = 1e-4, 1e-5
_LOG_WEIGHTS, _FIRST_LOG_WEIGHT, _STEPS = (-12.0, 4.0), -2.0, 25


class Points(NamedTuple):
    """Some rows: each one's family, and a matrix of features for each way of viewing it."""

    family: np.ndarray
    views: Sequence[np.ndarray]

    def only(self, rows: np.ndarray | slice) -> "Points":
        return Points(self.family[rows], [view[rows] for view in self.views])


class Kernels:
    """For each view, a linear, a smooth and a rough kernel. Two more act within a family alone."""

    def __init__(self, sample: Points) -> None:
        self._centres = [view.mean(axis=0) for view in sample.views]
        squared = (euclidean_distances(view.astype(float), squared=True) for view in sample.views)
        self._units = [np.float32(np.sqrt(median_positive(each))) for each in squared]

    def scaled(self, points: Points) -> Points:
        """Centred, and in units of the sample's median distance."""
        parts = zip(points.views, self._centres, self._units, strict=True)
        return Points(points.family, [(view - centre) / unit for view, centre, unit in parts])

    @staticmethod
    def between(left: Points, right: Points) -> Iterator[np.ndarray]:
        is_kin, smooth = left.family[:, None] == right.family, 0.0
        for own, other in zip(left.views, right.views, strict=True):
            products = (own @ other.T).astype(float)
            norms = np.vecdot(own, own)[:, None] + np.vecdot(other, other)
            squared = norms - 2 * products
            squared[squared < _ROUND_OFF * norms] = 0
            smooth += (bell := np.exp(-squared))
            yield from (products, bell, np.exp(-np.sqrt(squared)))
        yield from (is_kin, is_kin * smooth / len(left.views))


def likeliest_weights(kernels: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """A weight for each kernel and then the noise's, and minus their log-likelihood a column.

    `kernels` is [kernel, row, row], and `labels` is [row, column], with mean 0 and variance 1.
    """
    identity, columns = np.eye(len(labels)), labels.shape[1]
    terms = np.array([*kernels, identity]) + _JITTER * identity

    def misfit(logs: np.ndarray) -> tuple[float, np.ndarray]:
        factor = cho_factor(np.tensordot(np.exp(logs), terms, 1) + 1 + _JITTER * identity)
        inverse = cho_solve(factor, identity)
        duals = inverse @ labels
        value = np.vdot(labels, duals) / (2 * columns) + np.log(factor[0].diagonal()).sum()
        return value, np.exp(logs) * np.tensordot(terms, inverse - duals @ duals.T / columns) / 2

    first, bounds = np.full(len(terms), _FIRST_LOG_WEIGHT), [_LOG_WEIGHTS] * len(terms)
    found = minimize(misfit, first, jac=True, bounds=bounds, options={"maxiter": _STEPS})
    return np.exp(found.x), float(found.fun)


class Process:
    """The posterior mean, given scaled points, their labels, and the `likeliest_weights`."""

    def __init__(self, points: Points, labels: np.ndarray, weights: np.ndarray) -> None:
        self._points, self._weights = points, weights
        noise = (weights[-1] + _JITTER * (1 + weights.sum())) * np.eye(len(labels))
        self._duals = np.linalg.solve(self._kernel(points) + noise, labels)

    def predict(self, points: Points) -> np.ndarray:
        return np.asarray(self._kernel(points) @ self._duals)

    def _kernel(self, points: Points) -> np.ndarray:
        terms = zip(self._weights, Kernels.between(points, self._points), strict=False)
        return np.asarray(1 + sum(weight * kernel for weight, kernel in terms))
