"""The stiffness of one cell, beside SuperLU in symmetric mode with MMD_AT_PLUS_A ordering."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.sparse.linalg import splu

from benchmarks.timing import HEADER, Comparison, seconds
from metaxfam_core.cells.families import draw_cells, has_usable_shape
from metaxfam_core.cells.homogenize import DEFAULT_MATERIAL, homogenize, pixel_matrix
from metaxfam_core.cells.resample import resample
from metaxfam_core.datasets.library import BUILT_IN_CELLS, load_dataset
from metaxfam_core.study.stand_ins.sources import COARSENING


class SuperLUSolver:
    """Assembly is a sparse map of the pixel moduli, built beforehand and left out of the timing."""

    def __init__(self, size: int) -> None:
        element = pixel_matrix(DEFAULT_MATERIAL.poisson, DEFAULT_MATERIAL.plane)
        self.law = element[8:, 8:]

        y, x = np.indices((size, size)).reshape(2, -1, 1)
        nodes = (y + np.array([0, 0, 1, 1])) % size * size + (x + np.array([0, 1, 0, 1])) % size
        dofs = (2 * nodes[:, :, None] + np.arange(2)).reshape(-1, 8) - 2  # node 0 is held still
        self.unknowns = 2 * size**2 - 2

        pixel, a, b = np.nonzero((dofs[:, :, None] >= 0) & (dofs[:, None, :] >= 0))
        flat = dofs[pixel, b] * self.unknowns + dofs[pixel, a]
        entries, entry = np.unique(flat, return_inverse=True)
        self.to_matrix = csr_array((element[a, b], (entry, pixel)))
        self.rows = (entries % self.unknowns).astype(np.int32)
        starts = np.searchsorted(entries, np.arange(self.unknowns + 1) * self.unknowns)
        self.starts = starts.astype(np.int32)

        pixel, a, load = np.nonzero((dofs[:, :, None] >= 0).repeat(3, axis=2))
        self.to_loads = csr_array((element[a, 8 + load], (3 * dofs[pixel, a] + load, pixel)))

    def __call__(self, cell: np.ndarray) -> np.ndarray:
        moduli = np.where(cell.ravel(), DEFAULT_MATERIAL.young, DEFAULT_MATERIAL.phases[0][0])
        matrix = csc_array((self.to_matrix @ moduli, self.rows, self.starts))
        loads = (self.to_loads @ moduli).reshape(-1, 3)
        factor = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        stiffness = moduli.mean() * self.law - loads.T @ factor.solve(loads) / cell.size
        return stiffness[np.triu_indices(3)]


def comparisons() -> Iterator[Comparison]:
    for name in BUILT_IN_CELLS:
        dataset = load_dataset(name)
        firsts = np.unique(dataset.family_index, return_index=True)[1]
        yield _compare(f"{name}, a cell of each family", list(dataset.inputs[firsts]))
    rng = np.random.default_rng(0)
    for size, each in ((50, 3), (96, 1)):
        cells = [
            cell
            for family in ("ellipse", "honeycomb", "rand_lattice", "cross_rich")
            for cell in islice(filter(has_usable_shape, draw_cells(family, rng, size)), each)
        ]
        yield _compare(f"{size}×{size}, four families", cells)
    for size, count in ((48, 12), (96, 3)):
        yield _compare(f"{size}×{size}, random pixels", list(rng.random((count, size, size)) < 0.6))
    for name in BUILT_IN_CELLS:
        cells = load_dataset(name).inputs[::37]
        full = seconds(lambda cells=cells: list(map(homogenize, cells)))
        coarse = seconds(
            lambda cells=cells: list(map(homogenize, resample(cells, 48 // COARSENING)))
        )
        yield Comparison(
            "A coarse solve", name, "a full solve", full / len(cells), coarse / len(cells)
        )


def _compare(case: str, cells: list[np.ndarray]) -> Comparison:
    peer = SuperLUSolver(len(cells[0]))
    np.testing.assert_allclose(homogenize(cells[0]), peer(cells[0]), rtol=0, atol=1e-9)
    return Comparison(
        work="Stiffness of one cell",
        case=case,
        peer="SuperLU",
        peer_seconds=seconds(lambda: list(map(peer, cells)), warm_up=False) / len(cells),
        our_seconds=seconds(lambda: list(map(homogenize, cells))) / len(cells),
    )


if __name__ == "__main__":
    print(HEADER)
    for comparison in comparisons():
        print(comparison.row(), flush=True)
