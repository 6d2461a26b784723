"""Label-free views of the pilot rows, from which the probe's learners predict."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from metaxfam_core.criteria.pairwise import BLOCK_ROWS, from_products, median_positive
from metaxfam_core.datasets.features import flat_inputs, unit_pixels
from metaxfam_core.datasets.pool import Pool, per_pool

# A kernel is quadratic in the rows, so a larger pilot is thinned to about this many.
_MOST_ROWS = 4_000
_LONGEST_SIDE = 64
IMAGE_SIDE = 32
_PIXEL_LEVELS = (0.05, 0.2, 0.4, 0.6, 0.8)
_DENSITY_WEIGHT = 0.3
_NETWORKS = 4
_CHANNELS = (8, 16, 32)
_BLOCK_CELLS = 16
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
        cells = small_pictures(pool, distinct, _LONGEST_SIDE)
        switches = cells.reshape(len(cells), -1)
        curved = linear_kernel(random_convolutions(cells), points)
        linear = linear_kernel(switches, points)
        linear += _DENSITY_WEIGHT * linear_kernel(switches.mean(axis=1, keepdims=True), points)
    elif pool.kind.is_picture:
        images = small_pictures(pool, inputs, IMAGE_SIDE)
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


def small_pictures(pool: Pool, inputs: np.ndarray, side: int) -> np.ndarray:
    """Some distinct inputs, from 0 to 1, with evenly spaced pixels, at most `side` each way."""
    stride = -(-max(pool.distinct_inputs.shape[1:3]) // side)
    return unit_pixels(pool, pool.distinct_inputs[inputs, ::stride, ::stride])[:]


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


def random_convolutions(cells: np.ndarray) -> np.ndarray:
    """What a few untrained networks of the CNN's shape see: edges, corners and thin parts."""
    margins = [(0, -side % 2 ** len(_CHANNELS)) for side in cells.shape[1:3]]
    channelled = cells.reshape(*cells.shape[:3], -1)
    padded = np.pad(channelled, [(0, 0), *margins, (0, 0)])
    networks = [_filters(padded.shape[3], seed) for seed in range(_NETWORKS)]

    def features(images: np.ndarray) -> np.ndarray:
        first = _patches(images.transpose(3, 1, 2, 0))
        seen = np.array([_network(first, layers) for layers in networks])
        return seen.transpose(4, 0, 2, 3, 1).reshape(len(images), -1)

    blocks = np.array_split(padded, -(-len(cells) // _BLOCK_CELLS))
    return np.concatenate([features(block) for block in blocks])


def _filters(channels: int, seed: int) -> list[np.ndarray]:
    random, layers = np.random.RandomState(seed), []
    for before, after in pairwise((channels, *_CHANNELS)):
        layers.append((random.randn(9 * before, after) * np.sqrt(2 / (9 * before))).astype("f4"))
    return layers


def _network(patches: np.ndarray, layers: list[np.ndarray]) -> np.ndarray:
    """Images are [channel, y, x, image] here, so that patches are copied in long runs."""
    weights, *rest = layers
    responses = weights.T @ patches.reshape(len(weights), -1)
    images = responses.reshape(len(responses), 4, *patches.shape[-3:]).max(axis=1, initial=0)
    return _network(_patches(images), rest) if rest else images


def _patches(images: np.ndarray) -> np.ndarray:
    """The 3×3 patches, grouped by their place in a 2×2 pool, so that pooling is a plain maximum."""
    channels, height, width, count = images.shape
    framed = np.zeros((channels, height + 2, width + 2, count), np.float32)
    framed[:, 1:-1, 1:-1] = images
    windows = sliding_window_view(framed, (3, 3), axis=(1, 2))
    pools = windows.reshape(channels, height // 2, 2, width // 2, 2, count, 3, 3)
    return np.ascontiguousarray(pools.transpose(0, 6, 7, 2, 4, 1, 3, 5))
