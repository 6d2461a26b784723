"""Which axes of an array are a cell's, and which counts the cells."""

import math

import numpy as np

from metaxfam_core.errors import UserError, counted

_LEAST_FLAT_SIDE = 4
_MOST_OBLONG = 4


def as_pixels(numbers: np.ndarray, subject: str, threshold: float | None = None) -> np.ndarray:
    solid = numbers == 1 if threshold is None else numbers >= threshold
    is_known = solid | (numbers == 0) if threshold is None else np.isfinite(numbers)
    if not is_known.all():
        raise UserError(
            f"{subject} holds {numbers[~is_known][0]:g}. Pixels must be 0 (void) or 1 (solid), "
            "unless --threshold gives the value from which they are solid. "
            "Grey or colour pictures need --images."
        )
    return solid.view(np.uint8)


def without_channel(array: np.ndarray) -> np.ndarray:
    """A stack with one channel, on whichever axis, as a plain stack."""
    ones = [axis for axis in (1, 3, 2, 0) if array.ndim == 4 and array.shape[axis] == 1]
    return array.squeeze(ones[0]) if ones else array


def as_stack(array: np.ndarray, layout: str, subject: str) -> np.ndarray:
    """(cells, height, width), from an array in one of `options.LAYOUTS`."""
    array = without_channel(array)
    if layout.startswith("flat"):
        rows = np.atleast_2d(array)
        if layout == "flat-matlab" and _side(len(rows)) > _side(rows.shape[1]):
            rows = rows.T
        if rows.ndim != 2 or not (side := _side(rows.shape[1])):
            raise UserError(f"{subject} has shape {array.shape}, which no flattened squares have.")
        stack = rows.reshape(-1, side, side)
        return stack if layout == "flat" else stack.transpose(0, 2, 1)
    if array.ndim not in (2, 3) or not array.size:
        raise UserError(
            f"{subject} has shape {array.shape}. Cells need (n, n) or (count, n, n). "
            "Colour pictures need --images."
        )
    return array[None] if array.ndim == 2 else np.moveaxis(array, -1 if layout == "last" else 0, 0)


def evident_layout(pixels: np.ndarray, subject: str, is_matlab: bool = False) -> str:
    """The layout that leaves little doubt. Where two fit, the user is asked."""
    shape = without_channel(pixels).shape
    if len(shape) == 2 and (side := _flattened_side(pixels)):
        raise UserError(
            f"{subject} may be one cell of {shape[1]} × {shape[0]} pixels, or "
            f"{counted(pixels.size // side**2, 'flattened cell')} of {side} × {side}. Set "
            "--layout to 'first' for one cell, to 'flat' for one cell a row, or to "
            "'flat-matlab' if MATLAB flattened them."
        )
    if len(shape) != 3:
        return "first"
    first, middle, last = shape
    if first == middle != last and last > 1 and not is_matlab:
        raise UserError(
            f"{subject} may hold {last} cells of {first} × {first} pixels in MATLAB's order, or "
            f"{first} cells of {last} × {first}. Set --layout to 'last' or 'first', "
            "for the axis that counts the cells."
        )
    return "last" if last == 1 or (is_matlab and not first != middle == last) else "first"


def _flattened_side(grid: np.ndarray) -> int:
    """The side of the square cells that a grid's rows or columns look like, or 0."""
    rows = grid if grid.shape[1] >= len(grid) or _side(grid.shape[1]) else grid.T
    count, length = rows.shape
    if (side := _side(length)) < _LEAST_FLAT_SIDE or count == length:
        return 0
    # Along a flattened cell, a pixel resembles the one a whole side away: its neighbour below.
    near, below = ((rows[:, lag:] != rows[:, :-lag]).mean() for lag in (side // 2, side))
    is_slender = max(count, length) > _MOST_OBLONG * min(count, length)
    return side if is_slender or below < 0.8 * near else 0


def _side(length: int) -> int:
    return math.isqrt(length) if math.isqrt(length) ** 2 == length else 0
