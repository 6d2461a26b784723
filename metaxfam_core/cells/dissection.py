"""The nested dissection of a periodic grid: which patches are merged, and what each merge keeps.

The grid is halved again and again, down to pixels. A patch's matrix has two rows for each node on
its border, then one for each of the three loads. A merge adds two halves' matrices into a *front*
whose leading rows, the nodes that are no longer on a border, are then eliminated. Nodes are counted
modulo the grid, so a patch that reaches all the way round closes on itself with no special case.
All of this depends on a patch's shape alone, so it is worked out once for each shape.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from metaxfam_core.storage.cache import cached

LOADS = 3
PIXEL = 0
Pair = tuple[int, int]


class Dissection(NamedTuple):
    """Shapes are numbered from `PIXEL` upward."""

    steps: np.ndarray  # every patch's shape, each after its two halves
    pixels: np.ndarray  # the flat index of the pixel in each PIXEL step
    eliminated: np.ndarray  # by shape: the rows of its front that are eliminated
    kept: np.ndarray  # by shape: the rows that remain
    places: np.ndarray  # by shape and half: where each of the half's rows goes in the front
    corner_places: np.ndarray  # the same for a pixel's four corners, which coincide on a thin grid


@cached
def dissect(grid: Pair) -> Dissection:
    corners = [(0, 0), (0, 1), (1, 0), (1, 1)]
    pixel_border = _border((1, 1), grid)
    eliminated, kept = [0], [2 * len(pixel_border) + LOADS]
    places = [[_places(_moved(corners, (0, 0), grid), pixel_border)]]

    @cache
    def steps_and_pixels(shape: Pair) -> tuple[np.ndarray, np.ndarray]:
        if shape == (1, 1):
            return np.array([PIXEL]), np.array([0])
        steps, pixels, half_borders = [], [], []
        for half, origin in _halves(shape):
            half_steps, half_pixels = steps_and_pixels(half)
            steps.append(half_steps)
            pixels.append(half_pixels + origin[0] * grid[1] + origin[1])
            half_borders.append(_moved(_border(half, grid), origin, grid))
        border = _border(shape, grid)
        inner = sorted(set().union(*half_borders) - set(border))
        eliminated.append(2 * len(inner))
        kept.append(2 * len(border) + LOADS)
        places.append([_places(nodes, inner + border) for nodes in half_borders])
        return np.concatenate([*steps, [len(kept) - 1]]), np.concatenate(pixels)

    steps, pixels = steps_and_pixels(grid)
    padded = np.zeros((len(kept), 2, max(kept)), np.intp)
    for shape, halves in enumerate(places[1:], start=1):
        for half, rows in enumerate(halves):
            padded[shape, half, : len(rows)] = rows
    return Dissection(steps, pixels, np.array(eliminated), np.array(kept), padded, places[0][0])


def _halves(shape: Pair) -> list[tuple[Pair, Pair]]:
    """The shape and origin of each half, cutting across the longer side."""
    height, width = shape
    cut = max(shape) // 2
    if height >= width:
        return [((cut, width), (0, 0)), ((height - cut, width), (cut, 0))]
    return [((height, cut), (0, 0)), ((height, width - cut), (0, cut))]


def _border(shape: Pair, grid: Pair) -> list[Pair]:
    """The (y, x) nodes that a patch shares with the rest of the grid."""
    if shape == grid:
        return [(0, 0)]  # Never eliminating one node holds it still, which stops translation.
    height, width = shape
    nodes: list[Pair] = []
    if height < grid[0]:
        nodes += [(y, x) for y in (0, height) for x in range(width + 1)]
    if width < grid[1]:
        nodes += [(y, x) for x in (0, width) for y in range(height + 1)]
    return sorted(set(_moved(nodes, (0, 0), grid)))


def _moved(nodes: list[Pair], origin: Pair, grid: Pair) -> list[Pair]:
    return [((y + origin[0]) % grid[0], (x + origin[1]) % grid[1]) for y, x in nodes]


def _places(nodes: list[Pair], front: list[Pair]) -> np.ndarray:
    first_row = {node: 2 * position for position, node in enumerate(front)}
    rows = [first_row[node] + axis for node in nodes for axis in (0, 1)]
    return np.array(rows + [2 * len(front) + load for load in range(LOADS)])
