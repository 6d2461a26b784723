"""Family-by-family summaries of the inputs, from which any subset's distances follow."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist

from metaxfam_core.datasets.features import components, median_positive
from metaxfam_core.datasets.pool import Pool, per_pool

# Comparing all rows with all rows is quadratic, so larger pools are thinned to about this many.
MOST_ROWS = 12_000
_FEWEST_ROWS_A_FAMILY = 30
_BANDWIDTH_SAMPLE = 600
BLOCK_ROWS = 64


@per_pool
def family_inputs(pool: Pool) -> list[np.ndarray]:
    """For each family, its rows' positions among the distinct inputs."""
    share = min(1.0, MOST_ROWS / len(pool.input_index))
    random = np.random.RandomState(0)
    return [
        random.permutation(rows)[: max(round(share * len(rows)), _FEWEST_ROWS_A_FAMILY)]
        for rows in pool.by_family(np.arange(len(pool.distinct_inputs)))
    ]


@per_pool
def family_components(pool: Pool) -> list[np.ndarray]:
    return [components(pool)[rows] for rows in family_inputs(pool)]


@per_pool
def family_sizes(pool: Pool) -> np.ndarray:
    return np.bincount(pool.family_index)


def pooled_weights(pool: Pool, train: np.ndarray) -> np.ndarray:
    """Each training family's share of its subset's pooled rows."""
    sizes = family_sizes(pool)[train]
    return np.asarray(sizes / sizes.sum(axis=1, keepdims=True))


def pooled_mean(pool: Pool, train: np.ndarray, means: np.ndarray) -> np.ndarray:
    """For each subset, the mean over its pooled rows, from each family's own mean."""
    starts = np.arange(0, train.size + 1, train.shape[1])
    entries = pooled_weights(pool, train).ravel(), train.ravel(), starts
    pooled = csr_array(entries, shape=(len(train), len(means))) @ means.reshape(len(means), -1)
    return np.asarray(pooled.reshape(len(train), *means.shape[1:]))


def pooled_moments(
    pool: Pool, train: np.ndarray, means: np.ndarray, covariances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each subset, the mean and covariance of its pooled rows, from each family's own."""
    mean = pooled_mean(pool, train, means)
    offsets = means[train] - mean[:, None]
    covariance = (offsets.mT * pooled_weights(pool, train)[:, None]) @ offsets
    covariance += pooled_mean(pool, train, covariances)
    return mean, covariance


def least(table: np.ndarray, train: np.ndarray) -> np.ndarray:
    """For each subset, the smallest of its families' entries in a table."""
    smallest = table[train[:, 0]]
    for families in train.T[1:]:
        np.minimum(smallest, table[families], out=smallest)
    return np.asarray(smallest)


@per_pool
def bandwidth(pool: Pool) -> float:
    sample = np.random.RandomState(0).permutation(pool.input_index)[:_BANDWIDTH_SAMPLE]
    return median_positive(pdist(components(pool)[sample], "sqeuclidean"))


def squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return from_products(left @ right.T, np.vecdot(left, left), np.vecdot(right, right))


def from_products(products: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Turns dot products into squared distances, in place, given each side's squared lengths."""
    norms = left[:, None] + right
    products *= -2
    products += norms
    norms *= 1e-12
    products[products < norms] = 0  # Equal rows are exactly 0 apart.
    return products


@per_pool
def mean_kernel(pool: Pool) -> np.ndarray:
    """[f, g] is the mean of exp(−d²/m) between the rows of families f and g."""
    return _pair_means(pool, lambda squared: np.exp(squared * (-1 / bandwidth(pool))))


@per_pool
def mean_distance(pool: Pool) -> np.ndarray:
    """[f, g] is the mean distance between the rows of families f and g."""
    return _pair_means(pool, np.sqrt)


@per_pool
def weighted_points(pool: Pool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every family's distinct inputs, each one's share of its family, and where families start."""
    distinct = [np.unique(rows, return_counts=True) for rows in family_inputs(pool)]
    points = np.concatenate([rows for rows, _ in distinct])
    shares = np.concatenate([counts / counts.sum() for _, counts in distinct])
    return points, shares, np.cumsum([0] + [len(rows) for rows, _ in distinct[:-1]])


@per_pool
def nearest_distance(pool: Pool) -> np.ndarray:
    """[g, i] is the distance from weighted point i to the nearest row of family g."""
    points, _, starts = weighted_points(pool)
    nearest = np.full((len(starts), len(points)), np.inf)
    for family, rows, block in _distance_blocks(pool):
        later = nearest[family, starts[family] :]
        np.minimum(later, block.min(axis=0), out=later)
        nearest[family:, rows] = np.minimum.reduceat(block, starts[family:] - starts[family], 1).T
    return np.asarray(np.sqrt(nearest), np.float32)


def _pair_means(pool: Pool, transform: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    _, shares, starts = weighted_points(pool)
    means = np.zeros((len(starts),) * 2)
    for family, rows, block in _distance_blocks(pool):
        to_points = shares[rows] @ transform(block) * shares[starts[family] :]
        means[family, family:] += np.add.reduceat(to_points, starts[family:] - starts[family])
    return np.asarray(means + np.triu(means, 1).T)


def _distance_blocks(pool: Pool) -> Iterator[tuple[int, slice, np.ndarray]]:
    """Squared distances from a few of a family's points to those of it and of later families."""
    inputs, _, starts = weighted_points(pool)
    points = components(pool)[inputs]
    norms = np.vecdot(points, points)
    for family, (start, end) in enumerate(pairwise([*starts, len(points)])):
        for at in range(start, end, BLOCK_ROWS):
            rows = slice(at, min(at + BLOCK_ROWS, end))
            products = points[rows] @ points[start:].T
            yield family, rows, from_products(products, norms[rows], norms[start:])


@per_pool
def thinned_pilot(pool: Pool, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Up to `most` pilot rows a family: their places in the pilot, families and components."""
    pilots = pool.split_pilot(np.arange(len(pool.pilot_rows)))
    places = np.concatenate([pilot[:: -(-len(pilot) // most)] for pilot in pilots])
    rows = pool.pilot_rows[places]
    return places, pool.family_index[rows], components(pool)[pool.input_index[rows]]
