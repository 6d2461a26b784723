"""Label-free views of pictures: smaller copies, and what untrained networks see in them."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from metaxfam_core.datasets.features import unit_pixels
from metaxfam_core.datasets.pool import Pool

_CELL_SIDE, _IMAGE_SIDE = 64, 32
_NETWORKS = 4
_CHANNELS = (8, 16, 32)
_BLOCK_CELLS = 16


def small_pictures(pool: Pool, inputs: np.ndarray) -> np.ndarray:
    """Some distinct inputs, from 0 to 1, with evenly spaced pixels where they have too many."""
    side = _CELL_SIDE if pool.kind.is_unit_cell else _IMAGE_SIDE
    stride = -(-max(pool.distinct_inputs.shape[1:3]) // side)
    return unit_pixels(pool, pool.distinct_inputs[inputs, ::stride, ::stride])[:]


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
