"""Plates with a void. Each function draws its parameters and returns the solid."""

import numpy as np
from numpy.random import Generator

from metaxfam_core.cells.grid import Grid


def circle(grid: Grid, rng: Generator) -> np.ndarray:
    return grid.radius > rng.uniform(0.25, 0.45)


def square(grid: Grid, rng: Generator) -> np.ndarray:
    side = rng.uniform(0.45, 0.80)
    return ~grid.box(side, side)


def cross(grid: Grid, rng: Generator) -> np.ndarray:
    width, length = rng.uniform(0.15, 0.50), 2 * rng.uniform(0.35, 0.50)
    return ~(grid.box(length, width) | grid.box(width, length))


def star_hole(grid: Grid, rng: Generator) -> np.ndarray:
    return ~grid.flower(rng.uniform(0.25, 0.52), lobes=4, depth=rng.uniform(0.15, 0.35))


def ellipse(grid: Grid, rng: Generator) -> np.ndarray:
    semi_x, semi_y = rng.uniform(0.15, 0.49, 2)
    return ~grid.ellipse(semi_x, semi_y, turn=rng.uniform(0, np.pi))


def rect_hole(grid: Grid, rng: Generator) -> np.ndarray:
    area, ratio = rng.uniform(0.25, 0.55), rng.uniform(1.8, 4)
    width = min(np.sqrt(area * ratio), 0.94)
    return ~grid.box(width, area / width)


def slot_pair(grid: Grid, rng: Generator) -> np.ndarray:
    area, length = rng.uniform(0.25, 0.55), rng.uniform(0.55, 0.94)
    height = min(area / (2 * length), 0.30)
    spacing = rng.uniform(height + 0.12, 0.48)
    return (abs(grid.x) > length / 2) | (abs(abs(grid.y) - spacing / 2) > height / 2)


def tri_hole(grid: Grid, rng: Generator) -> np.ndarray:
    return ~grid.flower(rng.uniform(0.30, 0.62) / 1.3, lobes=3, depth=0.3)


def hex_hole(grid: Grid, rng: Generator) -> np.ndarray:
    return ~grid.flower(rng.uniform(0.28, 0.55), lobes=6, depth=0.12)


def diamond_hole(grid: Grid, rng: Generator) -> np.ndarray:
    diagonal = rng.uniform(0.62, 1.04)
    return ~grid.rhombus(diagonal, diagonal)


def star6_hole(grid: Grid, rng: Generator) -> np.ndarray:
    return ~grid.flower(rng.uniform(0.28, 0.58), lobes=6, depth=rng.uniform(0.20, 0.40))


def two_holes(grid: Grid, rng: Generator) -> np.ndarray:
    radius, spacing = rng.uniform(0.16, 0.35), rng.uniform(0.30, 0.50)
    # By symmetry no periodic image is nearer to a pixel than the disc on its own side.
    return np.hypot(abs(grid.x) - spacing / 2, grid.y) > radius


def cross_aniso(grid: Grid, rng: Generator) -> np.ndarray:
    width_x, width_y = rng.uniform(0.12, 0.42, 2)
    length = rng.uniform(0.55, 0.95)
    return ~(grid.box(length, width_x) | grid.box(width_y, length))


def circle_rich(grid: Grid, rng: Generator) -> np.ndarray:
    semi_axes = _factors(rng.uniform(0.16, 0.55) / np.pi, ratio=rng.uniform(1, 2.6))
    return ~grid.ellipse(*semi_axes, turn=rng.uniform(0, np.pi))


def square_rich(grid: Grid, rng: Generator) -> np.ndarray:
    sides = _factors(rng.uniform(0.16, 0.55), ratio=rng.uniform(1, 3))
    return ~grid.box(*sides, turn=rng.uniform(0, np.pi / 2))


def diamond_hole_rich(grid: Grid, rng: Generator) -> np.ndarray:
    diagonals = _factors(2 * rng.uniform(0.16, 0.55), ratio=rng.uniform(1, 2.6))
    return ~grid.rhombus(*diagonals, turn=rng.uniform(0, np.pi / 2))


def cross_rich(grid: Grid, rng: Generator) -> np.ndarray:
    width_x, width_y = rng.uniform(0.10, 0.34, 2)
    length_x, length_y = 2 * rng.uniform(0.22, 0.50, 2)
    turn = rng.uniform(0, np.pi / 2)
    return ~(grid.box(length_x, width_x, turn) | grid.box(width_y, length_y, turn))


def _factors(product: float, ratio: float) -> tuple[float, float]:
    return np.sqrt(product * ratio), np.sqrt(product / ratio)
