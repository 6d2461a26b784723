"""Lattices of struts and bars. Each function draws its parameters and returns the solid."""

import numpy as np
from numpy.random import Generator

from metaxfam_core.cells.grid import Grid, Point


def kagome(grid: Grid, rng: Generator) -> np.ndarray:
    paths = _unit_struts(np.array([(0, 0), (0.5, 0.5)]), degrees=(0, 60, 120))
    return grid.struts(paths, rng.uniform(0.05, 0.20))


def honeycomb(grid: Grid, rng: Generator) -> np.ndarray:
    slope, wall = np.sin(np.radians(rng.uniform(-40, -10))), rng.uniform(1.6, 2.6)
    a, b, c = np.array([wall, wall + slope, 2 * wall + slope]) / (2 * (wall + slope))
    paths = [[(0, 0), (0, a), (0.5, b), (1, a)], [(0.5, b), (0.5, c)], [(0, 1), (0.5, c), (1, 1)]]
    return grid.struts(paths, rng.uniform(0.10, 0.42))


def rand_lattice(grid: Grid, rng: Generator) -> np.ndarray:
    nodes = rng.random((rng.integers(8, 17), 2))
    gaps = abs(nodes[:, None] - nodes)
    nearest = np.linalg.norm(np.minimum(gaps, 1 - gaps), axis=2).argsort(axis=1)[:, 1:3]
    paths = [[nodes[a], node, nodes[b]] for node, (a, b) in zip(nodes, nearest, strict=True)]
    return grid.struts(paths, rng.uniform(0.04, 0.18))


def square_lattice(grid: Grid, rng: Generator) -> np.ndarray:
    thickness = rng.uniform(0.24, 0.54)
    return _bars(grid, thickness, thickness)


def diag_lattice(grid: Grid, rng: Generator) -> np.ndarray:
    paths = [[(c - 0.75, -y), (c + 0.75, y)] for c in (0, 0.5, 1) for y in (0.75, -0.75)]
    return grid.struts(paths, rng.uniform(0.09, 0.30))


def rect_lattice(grid: Grid, rng: Generator) -> np.ndarray:
    return _bars(grid, rng.uniform(0.10, 0.52), rng.uniform(0.10, 0.52))


def chevron(grid: Grid, rng: Generator) -> np.ndarray:
    a = rng.uniform(0.12, 0.30)
    zigzags = [[(0, c - a), (0.5, c + a), (1, c - a)] for c in (0.25, 0.75)]
    uprights = [[(x, 0), (x, 1)] for x in (0, 0.5)]
    return grid.struts([*zigzags, *uprights], rng.uniform(0.07, 0.26))


def reentrant(grid: Grid, rng: Generator) -> np.ndarray:
    a = rng.uniform(0.15, 0.35)
    stems = [[(c, 0), (c, 0.5)] for c in (0.25, 0.75)]
    arms = [[(c, 0.5), (c + side, 0.75), (c, 1)] for c in (0.25, 0.75) for side in (a, -a)]
    return grid.struts([*stems, *arms], rng.uniform(0.06, 0.30))


def layered(grid: Grid, rng: Generator) -> np.ndarray:
    return _bars(grid, rng.uniform(0.30, 0.70), rng.uniform(0.04, 0.12))


def square_lattice_rich(grid: Grid, rng: Generator) -> np.ndarray:
    return _jittered_crosses(grid, rng, rng.uniform(-18, 18))


def diag_lattice_rich(grid: Grid, rng: Generator) -> np.ndarray:
    return _jittered_crosses(grid, rng, rng.uniform(25, 65))


def _bars(grid: Grid, horizontal: float, vertical: float) -> np.ndarray:
    return (abs(grid.y) <= horizontal / 2) | (abs(grid.x) <= vertical / 2)


def _jittered_crosses(grid: Grid, rng: Generator, degrees: float) -> np.ndarray:
    jitter = rng.uniform(0, 0.09)
    centres = np.array([(0, 0), (1, 0), (0, 1), (1, 1), (0.5, 0.5)])
    centres += rng.uniform(-jitter, jitter, centres.shape)
    return grid.struts(_unit_struts(centres, (degrees, degrees + 90)), rng.uniform(0.04, 0.19))


def _unit_struts(centres: np.ndarray, degrees: tuple[float, ...]) -> list[list[Point]]:
    angles = np.radians(degrees)
    halves = np.column_stack([np.cos(angles), np.sin(angles)]) / 2
    return [[centre - half, centre + half] for centre in centres for half in halves]
