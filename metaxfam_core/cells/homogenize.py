"""Effective stiffness by periodic finite elements: one bilinear quadrilateral a pixel.

The stiffness C is defined by ε·Cε = the least mean of (ε + Bu)·D(ε + Bu) over periodic
displacements u. With the three components of ε as extra unknowns, that is the Schur complement of
the assembled matrix onto them. Shear is engineering shear.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
from joblib import cpu_count

from metaxfam_core.cells.condensation import condense
from metaxfam_core.cells.dissection import LOADS, dissect
from metaxfam_core.cells.material import DEFAULT_MATERIAL, STIFFNESS_NAMES, Material
from metaxfam_core.errors import UserError
from metaxfam_core.storage.cache import cached


def homogenize(cell: np.ndarray, material: Material = DEFAULT_MATERIAL) -> np.ndarray:
    """The six `STIFFNESS_NAMES` of a rectangle of square pixels: 1 = solid, row index y."""
    return _solve(_as_solid(cell), material)


def homogenize_all(
    cells: np.ndarray | Sequence[np.ndarray],
    material: Material = DEFAULT_MATERIAL,
    progress: Callable[[int, int], None] | None = None,
) -> np.ndarray:
    """One row a cell, solving each distinct cell once, on every core. Shapes may differ.

    `progress(done, total)` counts distinct cells, and is called from the calling thread.
    """
    solids = [_as_solid(cell) for cell in cells]
    keys = [(solid.shape, np.packbits(solid).tobytes()) for solid in solids]
    distinct = dict(zip(keys, solids, strict=True))
    stiffness = {}
    pool = ThreadPoolExecutor(cpu_count())
    try:
        solved = pool.map(lambda solid: _solve(solid, material), distinct.values())
        for key, row in zip(distinct, solved, strict=True):
            stiffness[key] = row
            if progress:
                progress(len(stiffness), len(distinct))
    finally:
        pool.shutdown(cancel_futures=True)  # so that an interrupt does not wait for the rest
    return np.array([stiffness[key] for key in keys]).reshape(-1, len(STIFFNESS_NAMES))


def _as_solid(cell: np.ndarray) -> np.ndarray:
    cell = np.asarray(cell)
    if cell.ndim != 2 or cell.size == 0:
        raise UserError(f"A cell must have rows and columns of pixels, not shape {cell.shape}.")
    solid = cell == 1
    if not (solid | (cell == 0)).all():
        raise UserError("A cell's pixels must all be 0 (void) or 1 (solid).")
    return solid


def _solve(solid: np.ndarray, material: Material) -> np.ndarray:
    energy = condense(solid, _phase_triangles(solid.shape, material), dissect(solid.shape))
    return energy / solid.size * material.young


@cached
def _phase_triangles(grid: tuple[int, int], material: Material) -> np.ndarray:
    """The upper triangles of a void pixel's matrix and a solid one's, for a unit solid modulus."""
    places = dissect(grid).corner_places
    fold = np.eye(places.max() + 1)[places]
    upper = np.triu_indices(fold.shape[1])
    return np.array(
        [
            modulus / material.young * (fold.T @ pixel_matrix(ratio, material.plane) @ fold)[upper]
            for modulus, ratio in material.phases
        ]
    )


def pixel_matrix(poisson: float, plane: str) -> np.ndarray:
    """For a unit modulus. Rows are x and y at each corner, in (y, x) order, then the loads."""
    gauss_points = product(0.5 + np.array([-0.5, 0.5]) / np.sqrt(3), repeat=2)
    strains = [_strain_matrix(x, y) for x, y in gauss_points]
    law = _elasticity(poisson, plane)
    return np.mean([strain.T @ law @ strain for strain in strains], axis=0)


def _strain_matrix(x: float, y: float) -> np.ndarray:
    """Strain at a point of the unit pixel, from its corners' displacements and the mean strain."""
    by_x, by_y = [y - 1, 1 - y, -y, y], [x - 1, -x, 1 - x, x]
    local = np.zeros((LOADS, 4, 2))
    local[0, :, 0] = local[2, :, 1] = by_x
    local[1, :, 1] = local[2, :, 0] = by_y
    return np.hstack([local.reshape(LOADS, -1), np.eye(LOADS)])


def _elasticity(nu: float, plane: str) -> np.ndarray:
    shear = 1 / (2 * (1 + nu))
    lame = 2 * shear * nu / (1 - 2 * nu if plane == "strain" else 1 - nu)
    return np.array([[lame + 2 * shear, lame, 0], [lame, lame + 2 * shear, 0], [0, 0, shear]])
