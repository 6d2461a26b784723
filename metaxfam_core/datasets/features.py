"""Label-free views of a pool's inputs, shared by preprocessing and criteria."""

from collections.abc import Callable

import numpy as np

from metaxfam_core.datasets.pool import Pool, per_pool
from metaxfam_core.storage.cache import stored

PCA_SIZE = 48
# A difference below this share of a value is round-off.
FLOAT_NOISE = 1e-14
_MOST_PCA_VALUES = 40_000_000
_BLOCK_VALUES = 1_000_000


class Converted:
    """Rows that are converted as they are read, so that no converted copy of them all exists."""

    def __init__(self, stored: np.ndarray, convert: Callable[[np.ndarray], np.ndarray]) -> None:
        self._stored, self._convert = stored, convert
        self.shape, self.dtype = stored.shape, convert(stored[:1]).dtype

    def __len__(self) -> int:
        return len(self._stored)

    def __getitem__(self, rows: int | slice | np.ndarray) -> np.ndarray:
        return self._convert(self._stored[rows])


Rows = np.ndarray | Converted


def in_blocks(function: Callable[[np.ndarray], np.ndarray], rows: Rows) -> np.ndarray:
    """`function(rows)`, a block at a time, so that its temporaries stay small."""
    step = max(1, _BLOCK_VALUES // rows[0].size)
    return np.concatenate([function(rows[at : at + step]) for at in range(0, len(rows), step)])


def unit_pixels(pool: Pool, pixels: np.ndarray) -> Rows:
    """Some of a pool's pixels, from 0 to 1. A table's values pass through."""
    scale = np.float32(pool.kind.full_scale)
    return pixels if scale == 1 else Converted(pixels, lambda rows: rows / scale)


@per_pool
def flat_inputs(pool: Pool) -> Rows:
    """Each distinct input as a vector: pixels, or standardised columns with gaps at the mean."""
    inputs = pool.distinct_inputs
    if pool.kind.is_picture:
        return unit_pixels(pool, inputs.reshape(len(inputs), -1))

    def moments(columns: np.ndarray) -> np.ndarray:
        known = np.ma.masked_invalid(columns.T[pool.input_index].astype(float, order="C"))
        return np.column_stack([known.mean(axis=0).filled(0), known.std(axis=0).filled(0)])

    mean, spread = in_blocks(moments, inputs.T).T
    spread = np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)

    def standardised(rows: np.ndarray) -> np.ndarray:
        values = rows - mean.astype(rows.dtype)
        values /= spread
        return np.asarray(np.nan_to_num(values, copy=False))

    return Converted(inputs, standardised)


@stored(version=1)
def pca_basis(pool: Pool, size: int) -> np.ndarray:
    """The mean (row 0) and up to `size` principal axes of all families' rows."""
    from sklearn.decomposition import PCA
    from threadpoolctl import threadpool_limits

    inputs = flat_inputs(pool)
    stride = -(-len(pool.input_index) * inputs.shape[1] // _MOST_PCA_VALUES)
    rows = inputs[pool.input_index[::stride]].astype(np.float32, copy=False)
    pca = PCA(min(size, *rows.shape), svd_solver="randomized", copy=False, random_state=0)
    # One thread, so that the basis does not depend on the number of cores.
    with threadpool_limits(1):
        pca.fit(rows)
    return np.vstack([pca.mean_, pca.components_])


def project(pool: Pool, basis: np.ndarray) -> np.ndarray:
    """The coordinates of each distinct input in a `pca_basis`."""
    mean, axes = basis[0].astype(float), basis[1:].astype(float)
    coordinates = in_blocks(lambda rows: (rows - mean) @ axes.T, flat_inputs(pool))
    # Beyond the inputs' rank, as with one-hot columns, a component is the basis's round-off.
    spreads = coordinates.std(axis=0)
    coordinates[:, spreads <= 1e-5 * spreads.max()] = 0
    return coordinates


@per_pool
def components(pool: Pool) -> np.ndarray:
    """The 48 principal components of each distinct input."""
    return project(pool, pca_basis(pool.aimed_at(""), PCA_SIZE))


def median_positive(squared_distances: np.ndarray) -> float:
    """Duplicates would pull a plain median to 0, so zeros are left out."""
    positive = squared_distances[squared_distances > 1e-12 * squared_distances.max(initial=0)]
    return float(np.median(positive)) if positive.size else 1.0


def two_point(cells: np.ndarray) -> np.ndarray:
    """The periodic autocorrelation S(r) = mean over x of cell(x)·cell(x + r), zero lag centred."""
    from scipy.fft import fftshift, irfft2, rfft2

    def correlate(block: np.ndarray) -> np.ndarray:
        power = np.abs(rfft2(block.astype(np.float32))) ** 2
        # The sums are whole numbers, so rounding removes the transform's noise.
        overlaps = np.rint(irfft2(power, s=block.shape[1:]))
        return np.asarray(fftshift(overlaps, axes=(1, 2)) / np.float32(block[0].size))

    return in_blocks(correlate, cells)
