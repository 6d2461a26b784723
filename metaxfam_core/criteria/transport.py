"""Sliced Wasserstein-1 distances between the training rows and each family."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metaxfam_core.criteria.definition import Costs, Subsets, built_in, has_unit_cells
from metaxfam_core.criteria.pairwise import family_inputs
from metaxfam_core.datasets.features import components, in_blocks, two_point
from metaxfam_core.datasets.pool import Pool, per_pool

DIRECTIONS = 64
LEVELS = np.linspace(0, 1, 100)
_FORMULA = r"\mathbb{E}_{\theta}\,\mathbb{E}_{q}\,\big|Q_q(\theta^\top s) - Q_q(\theta^\top f)\big|"


@built_in("Wasserstein", "inputs", "published", _FORMULA)
def wasserstein(pool: Pool, train: Subsets) -> Costs:
    """Sliced Wasserstein-1 distance in the 48 components: 64 directions, 100 quantiles."""
    return _component_slices(pool).distances(train)


@built_in("Two-point Wasserstein", "inputs", "added", _FORMULA, has_unit_cells)
def two_point_wasserstein(pool: Pool, train: Subsets) -> Costs:
    """Sliced Wasserstein-1 distance between two-point statistics, which ignore a cell's shift."""
    return _two_point_slices(pool).distances(train)


def directions(dimensions: int) -> np.ndarray:
    """Fixed unit vectors, as columns."""
    vectors = np.random.RandomState(0).standard_normal((DIRECTIONS, dimensions))
    return np.asarray((vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).T)


@dataclass(frozen=True)
class _Slices:
    """Each family is projected and summarised once, so a subset costs one float32 sort."""

    projections: list[np.ndarray]
    quantiles: np.ndarray

    def distances(self, train: Subsets) -> Costs:
        costs = np.empty((len(train), len(self.quantiles)))
        for row, subset in enumerate(train):
            pooled = np.concatenate([self.projections[family] for family in subset], axis=1)
            gaps = self.quantiles - _quantiles(pooled)
            costs[row] = np.abs(gaps, out=gaps).mean(axis=1)
        return costs


def _slices(pool: Pool, project: Callable[[np.ndarray], np.ndarray]) -> _Slices:
    """`project` takes positions among the distinct inputs. A large pool uses only some of them."""
    families = family_inputs(pool)
    used = np.unique(np.concatenate(families))
    projected = project(used)
    centred = (projected - projected.mean(axis=0)).astype(np.float32)
    projections = [np.ascontiguousarray(centred[used.searchsorted(rows)].T) for rows in families]
    return _Slices(projections, np.array([_quantiles(each.copy()) for each in projections]))


@per_pool
def _component_slices(pool: Pool) -> _Slices:
    points = components(pool)
    return _slices(pool, lambda used: points[used] @ directions(points.shape[1]))


@per_pool
def _two_point_slices(pool: Pool) -> _Slices:
    axes = directions(pool.distinct_inputs[0].size)

    def project(cells: np.ndarray) -> np.ndarray:
        return np.asarray(two_point(cells).reshape(len(cells), -1) @ axes)

    return _slices(pool, lambda used: in_blocks(project, pool.distinct_inputs[used]))


def _quantiles(rows: np.ndarray) -> np.ndarray:
    """`np.quantile` of every row, flattened, and many times faster. Sorts `rows` in place."""
    rows.sort(axis=1)
    positions = LEVELS * (rows.shape[1] - 1)
    below = positions.astype(int)
    low, high = rows.take(below, axis=1), rows.take(below + 1, axis=1, mode="clip")
    return np.ravel(low + (positions - below).astype(np.float32) * (high - low))
