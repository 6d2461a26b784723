"""The cell families by name, and the rule that says which draws are kept."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from metaxfam_core.cells import lattices, plates
from metaxfam_core.cells.grid import Grid
from metaxfam_core.cells.homogenize import STIFFNESS_NAMES
from metaxfam_core.errors import unknown_name

SOLID_FRACTION_RANGE = (0.45, 0.75)
LEAST_STIFFNESS = 1e-3
_DIAGONAL = [STIFFNESS_NAMES.index(name) for name in ("C11", "C22", "C33")]

FAMILIES = {
    draw.__name__: draw
    for draw in (
        plates.circle,
        plates.square,
        plates.cross,
        plates.star_hole,
        plates.ellipse,
        plates.rect_hole,
        plates.slot_pair,
        plates.tri_hole,
        plates.hex_hole,
        plates.diamond_hole,
        plates.star6_hole,
        plates.two_holes,
        plates.cross_aniso,
        lattices.kagome,
        lattices.honeycomb,
        lattices.rand_lattice,
        lattices.square_lattice,
        lattices.diag_lattice,
        lattices.rect_lattice,
        lattices.chevron,
        lattices.reentrant,
        lattices.layered,
        plates.circle_rich,
        plates.square_rich,
        plates.diamond_hole_rich,
        plates.cross_rich,
        lattices.square_lattice_rich,
        lattices.diag_lattice_rich,
    )
}


def draw_cells(family: str, rng: np.random.Generator, size: int = 48) -> Iterator[np.ndarray]:
    """Endless draws, kept or not: uint8 of shape (size, size), 1 = solid, row index y."""
    if family not in FAMILIES:
        raise unknown_name("family", family, FAMILIES)
    grid = Grid(size)
    while True:
        yield FAMILIES[family](grid, rng).view(np.uint8)


def has_usable_shape(cell: np.ndarray) -> bool:
    """The half of the keep rule that needs no solve: density, and solid that spans both ways."""
    lowest, highest = SOLID_FRACTION_RANGE
    if not lowest <= np.count_nonzero(cell) / cell.size <= highest:
        return False
    pieces, _ = ndimage.label(np.tile(cell, (3, 3)))
    return _share_a_piece(pieces[:, 0], pieces[:, -1]) and _share_a_piece(pieces[0], pieces[-1])


def is_stiff(stiffness: np.ndarray) -> bool:
    """The other half: the cell resists both stretches and shear."""
    return bool(stiffness[_DIAGONAL].min() > LEAST_STIFFNESS)


def _share_a_piece(edge: np.ndarray, opposite: np.ndarray) -> bool:
    return bool(set(edge.tolist()).intersection(opposite.tolist()) - {0})
