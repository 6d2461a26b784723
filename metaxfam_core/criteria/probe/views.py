"""Label-free views of the pilot rows, from which the probe's learners predict."""

from dataclasses import dataclass

import numpy as np

from metaxfam_core.criteria.pairwise import BLOCK_ROWS, from_products
from metaxfam_core.datasets.features import flat_inputs, median_positive
from metaxfam_core.datasets.pictures import random_convolutions, small_pictures
from metaxfam_core.datasets.pool import Pool, per_pool

# A kernel is quadratic in the rows, so a larger pilot is thinned to about this many.
_MOST_ROWS = 4_000
_PIXEL_LEVELS = (0.05, 0.2, 0.4, 0.6, 0.8)
_DENSITY_WEIGHT = 0.3
_THRESHOLDS = np.linspace(0, 1, 10)[1:-1]


@dataclass(frozen=True)
class Views:
    """`rows` index the pilot. Copies of a cell share one of the `points` that kernels compare.

    `switches[i, j]` answers yes-or-no question j about point i.
    """

    rows: np.ndarray
    family: np.ndarray
    points: np.ndarray
    kernels: tuple[np.ndarray, np.ndarray]
    switches: np.ndarray


@per_pool
def views(pool: Pool) -> Views:
    each = max(3, _MOST_ROWS // len(pool.families))
    pilots = pool.split_pilot(np.arange(len(pool.pilot_rows)))
    rows = np.concatenate([pilot[:: -(-len(pilot) // each)] for pilot in pilots])
    inputs = pool.input_index[pool.pilot_rows[rows]]
    points = np.arange(len(rows))
    if pool.kind.is_unit_cell:
        distinct, points = np.unique(inputs, return_inverse=True)
        cells = small_pictures(pool, distinct)
        switches = cells.reshape(len(cells), -1)
        curved = linear_kernel(random_convolutions(cells), points)
        linear = linear_kernel(switches, points)
        linear += _DENSITY_WEIGHT * linear_kernel(switches.mean(axis=1, keepdims=True), points)
    elif pool.kind.is_picture:
        images = small_pictures(pool, inputs)
        switches = pixel_switches(images)
        linear = linear_kernel(images.reshape(len(images), -1))
        curved = linear_kernel(random_convolutions(images))
    else:
        columns = flat_inputs(pool)[inputs]
        rounded = np.round(columns, 11)  # So that no cut parts values that differ by round-off.
        cuts = np.quantile(rounded, _THRESHOLDS, axis=0).T
        switches = np.hstack(
            [x[:, None] > np.unique(at) for x, at in zip(rounded.T, cuts, strict=True)]
        )
        linear = linear_kernel(columns)
        curved = np.exp(2 * linear)
    family = pool.family_index[pool.pilot_rows[rows]]
    return Views(rows, family, points, (linear, curved), switches.astype(bool))


def pixel_switches(images: np.ndarray) -> np.ndarray:
    """Whether each pixel is above each of a few levels."""
    return np.hstack([images.reshape(len(images), -1) > level for level in _PIXEL_LEVELS])


def linear_kernel(points: np.ndarray, copies: np.ndarray | None = None) -> np.ndarray:
    """−d²/2m, with m the median d². With an intercept, it predicts just as the dot product does.

    With `copies`, the median is that of `points[copies]`.
    """
    copies = np.arange(len(points)) if copies is None else copies
    # float32 counts the pixels that two binary rows share exactly, in half the time.
    is_binary = points.dtype.kind in "bu" and points.max(initial=0) <= 1
    points = points.astype(np.float32 if is_binary else float)
    squared = (points @ points.T).astype(float, copy=False)
    del points
    norms = squared.diagonal().copy()
    for start in range(0, len(squared), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        from_products(squared[block], norms[block], norms)
    squared /= -2 * median_positive(squared[copies[:: -(-len(copies) // 1_000)]].take(copies, 1))
    return squared.astype(np.float32)
