import threading
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.linalg import splu

from metaxfam_core.cells import homogenize as solver
from metaxfam_core.cells.grid import Grid
from metaxfam_core.cells.homogenize import Material, homogenize, homogenize_all
from metaxfam_core.errors import UserError

UPPER = np.triu_indices(3)


def elasticity(material):
    nu = material.poisson
    if material.plane == "stress":
        return np.array([[1, nu, 0], [nu, 1, 0], [0, 0, (1 - nu) / 2]]) / (1 - nu**2)
    matrix = np.array([[1 - nu, nu, 0], [nu, 1 - nu, 0], [0, 0, 0.5 - nu]])
    return matrix / ((1 + nu) * (1 - 2 * nu))


def textbook_stiffness(cell, material):
    """Assemble, solve three load cases, and average the stress: no step shared with the solver."""
    height, width = cell.shape
    signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    strains = np.zeros((4, 3, 8))
    for point, (xi, eta) in enumerate(signs / np.sqrt(3)):
        by_x = signs[:, 0] * (1 + signs[:, 1] * eta) / 2
        by_y = signs[:, 1] * (1 + signs[:, 0] * xi) / 2
        strains[point, 0, ::2] = strains[point, 2, 1::2] = by_x
        strains[point, 1, 1::2] = strains[point, 2, ::2] = by_y
    law = elasticity(material)
    element = np.einsum("pia,ij,pjb->ab", strains, law, strains) / 4
    stress = law @ strains.mean(axis=0)

    y, x = np.indices(cell.shape).reshape(2, -1, 1)
    nodes = (y + (signs[:, 1] > 0)) % height * width + (x + (signs[:, 0] > 0)) % width
    dofs = (2 * nodes[:, :, None] + [0, 1]).reshape(-1, 8)
    moduli = np.where(cell.ravel(), material.young, material.void)[:, None, None]
    where = dofs.repeat(8, axis=1).ravel(), np.tile(dofs, 8).ravel()
    matrix = coo_array(((moduli * element).ravel(), where)).tocsc()
    loads = np.zeros((2 * cell.size, 3))
    np.add.at(loads, dofs, -moduli * stress.T)
    displacement = np.zeros_like(loads)
    displacement[2:] = splu(matrix[2:, 2:]).solve(loads[2:])
    return (moduli * (law + stress @ displacement[dofs])).mean(axis=0)[UPPER]


def random_cell(shape, seed=0):
    return np.random.default_rng([seed, *shape]).random(shape) < 0.65


def test_circular_void_reference():
    c11, c12, c33 = 0.471567919, 0.117255745, 0.07875431
    stiffness = homogenize(Grid(48).radius > 0.35)
    assert_allclose(stiffness, [c11, c12, 0, c11, 0, c33], rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("side", "c11", "c12", "c33"),
    [(100, 0.560355421, 0.108744544, 0.100569175), (160, 0.207121196, 0.015411523, 0.004892938)],
)
def test_northwestern_lattice_table(side, c11, c12, c33):
    cell = np.pad(np.zeros((side, side)), (200 - side) // 2, constant_values=1)
    stiffness = homogenize(cell, Material(void=1e-9, plane="stress"))
    assert_allclose(stiffness, [c11, c12, 0, c11, 0, c33], rtol=0, atol=1e-8)


@pytest.mark.parametrize("plane", ["strain", "stress"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (2, 2), (13, 5), (48, 48)])
def test_a_uniform_cell_is_its_material(shape, plane):
    material = Material(young=210.0, poisson=0.25, void=0.5, plane=plane)
    law = elasticity(material)[UPPER]
    assert_allclose(homogenize(np.ones(shape), material), 210 * law, atol=1e-10)
    assert_allclose(homogenize(np.zeros(shape), material), 0.5 * law, atol=1e-10)


@pytest.mark.parametrize("void", [1e-6, 0.1])
@pytest.mark.parametrize("width", [1, 6])
def test_laminate_formula(void, width):
    layers = np.array([1, 1, 0, 1, 0, 0, 1, 1, 1, 0, 1])
    material = Material(void=void)
    moduli = np.where(layers, 1, void)
    parallel, series = moduli.mean(), 1 / (1 / moduli).mean()
    axial, lateral, _, _, _, shear = elasticity(material)[UPPER]
    along = parallel * axial - (parallel - series) * lateral**2 / axial
    expected = [along, series * lateral, 0, series * axial, 0, series * shear]
    stiffness = homogenize(layers[:, None].repeat(width, axis=1), material)
    assert_allclose(stiffness, expected, rtol=1e-8, atol=1e-14)


def test_shifts_tilings_turns_and_mirrors():
    cell = random_cell((17, 22))
    c11, c12, c13, c22, c23, c33 = stiffness = homogenize(cell)
    assert_allclose(homogenize(np.roll(cell, (5, 9), (0, 1))), stiffness, atol=1e-12)
    assert_allclose(homogenize(np.tile(cell, (2, 3))), stiffness, atol=1e-12)
    assert_allclose(homogenize(np.rot90(cell)), [c22, c12, -c23, c11, -c13, c33], atol=1e-12)
    assert_allclose(homogenize(cell[::-1]), [c11, c12, -c13, c22, -c23, c33], atol=1e-12)


def test_matches_a_sparse_assembly_on_random_grids():
    rng = np.random.default_rng(0)
    small = list(product(range(1, 6), repeat=2))[1:]
    for shape in [*small, (1, 37), (41, 1), (2, 64), (31, 29), *rng.integers(6, 40, (12, 2))]:
        young = 10 ** rng.uniform(-2, 9)
        void, plane = young * 10 ** rng.uniform(-9, 0), rng.choice(["strain", "stress"])
        material = Material(young, rng.uniform(-0.5, 0.45), void, plane)
        cell = random_cell(shape)
        expected = textbook_stiffness(cell, material)
        assert_allclose(homogenize(cell, material), expected, rtol=0, atol=1e-11 * young)


def test_loose_pieces_in_the_softest_void_carry_nothing():
    dust = np.random.default_rng(0).random((150, 150)) < 0.1
    assert_allclose(homogenize(dust, Material(void=1e-12)), 0, atol=1e-10)
    assert np.isfinite(homogenize(dust, Material(void=1e-12, poisson=0.499))).all()


def test_a_batch_solves_each_distinct_cell_once_and_reports_from_the_calling_thread(monkeypatch):
    first, second = random_cell((6, 8)), random_cell((6, 8), seed=1)
    cells = [first, second, first.astype(float), first.reshape(8, 6), second]
    expected = [homogenize(cell) for cell in cells]
    solved, reports, condense = [], [], solver.condense
    monkeypatch.setattr(solver, "condense", lambda *args: solved.append(1) or condense(*args))
    stiffness = homogenize_all(
        cells, progress=lambda *counts: reports.append((*counts, threading.get_ident()))
    )
    assert_array_equal(stiffness, expected)
    assert len(solved) == 3
    assert reports == [(done, 3, threading.get_ident()) for done in (1, 2, 3)]
    assert homogenize_all([]).shape == (0, 6)


@pytest.mark.parametrize("cores", [1, 5])
def test_a_batch_does_not_depend_on_the_core_count(monkeypatch, cores):
    cells = np.array([random_cell((24, 24), seed) for seed in range(30)])
    monkeypatch.setattr(solver, "cpu_count", lambda: cores)
    assert_array_equal(homogenize_all(cells), [homogenize(cell) for cell in cells])


@pytest.mark.parametrize(
    ("field", "values", "message"),
    [
        ("young", [0, -1, np.inf, np.nan], "Young's modulus"),
        ("poisson", [0.5, -1, np.nan], "Poisson's ratio"),
        ("void", [0, -1e-6, 1e-13, 2, np.nan], "void's modulus"),
        ("plane", ["strian"], "Allowed: strain, stress"),
    ],
)
def test_an_impossible_material_is_refused(field, values, message):
    for value in values:
        with pytest.raises(UserError, match=message):
            Material(**{field: value})


@pytest.mark.parametrize("cell", [[1, 0], [[]], [[[1]]], [[0, 255]], [[0.5, 1]], [[np.nan, 1]]])
def test_a_malformed_cell_is_refused(cell):
    with pytest.raises(UserError, match="A cell"):
        homogenize(cell)
