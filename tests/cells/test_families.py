from itertools import islice, product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from metaxfam_core.cells.families import FAMILIES, draw_cells, has_usable_shape, is_stiff
from metaxfam_core.cells.grid import Grid
from metaxfam_core.cells.homogenize import homogenize
from metaxfam_core.errors import UserError


def draws(family, count=10, size=48):
    return np.array(list(islice(draw_cells(family, np.random.default_rng(0), size), count)))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_draws_the_same_shapes_on_any_grid(family):
    coarse, fine = draws(family, 20, size=25), draws(family, 20, size=75)
    assert coarse.shape == (20, 25, 25)
    assert coarse.dtype == np.uint8
    assert_array_equal(fine[:, 1::3, 1::3], coarse)
    assert any(map(has_usable_shape, draws(family, 200, size=32)))


@pytest.mark.parametrize(
    "family",
    ["circle", "square", "cross", "star_hole", "diamond_hole", "square_lattice", "diag_lattice"],
)
def test_square_symmetry(family):
    cells = draws(family)
    assert_array_equal(cells, np.rot90(cells, axes=(1, 2)))
    assert_array_equal(cells, cells[:, ::-1])


@pytest.mark.parametrize(
    ("family", "least", "most"),
    [("rect_hole", 0.25, 0.55), ("circle", np.pi * 0.25**2, np.pi * 0.45**2)],
)
def test_void_areas_fill_their_range(family, least, most):
    areas = 1 - draws(family, 300, size=120).mean(axis=(1, 2))
    assert (areas.min(), areas.max()) == pytest.approx((least, most), abs=0.02)


def test_shapes_have_their_areas_and_turn_anticlockwise():
    grid = Grid(400)
    assert grid.ellipse(0.4, 0.2, 1.0).mean() == pytest.approx(np.pi * 0.08, abs=1e-3)
    assert grid.rhombus(0.9, 0.4, 1.0).mean() == pytest.approx(0.18, abs=1e-3)
    assert grid.flower(0.3, 6, 0.2).mean() == pytest.approx(np.pi * 0.09 * 1.02, abs=1e-3)
    rising = grid.box(0.8, 0.1, np.pi / 4)
    assert rising[280, 280]
    assert not rising[280, 120]


def test_struts_match_the_distance_to_every_periodic_image():
    rng, grid = np.random.default_rng(0), Grid(31)
    pixels = (grid.x + 0.5) + 1j * (grid.y + 0.5)
    for _ in range(40):
        path, thickness = rng.uniform(-0.75, 1.75, (2, 2)), rng.uniform(0.04, 0.4)
        start, end = path @ [1, 1j]
        shifts = [complex(*shift) for shift in product((-1, 0, 1), repeat=2)]
        relative = (pixels[..., None] - start - shifts) / (end - start)
        distance = abs(relative - relative.real.clip(0, 1)).min(axis=2) * abs(end - start)
        assert_array_equal(grid.struts([path], thickness), distance <= thickness / 2)


def test_the_keep_rule():
    grid = Grid(20)
    plate = grid.radius > 0.35
    band = abs(grid.y) < 0.3
    assert has_usable_shape(plate)
    assert not has_usable_shape(grid.radius > 0.2), "too dense"
    assert not has_usable_shape(grid.radius > 0.46), "too light"
    assert not has_usable_shape(grid.radius < 0.45), "islands"
    assert not has_usable_shape(band), "spans x alone"
    assert not has_usable_shape(band.T), "spans y alone"
    assert not has_usable_shape(np.indices((20, 20)).sum(axis=0) % 2), "joined at corners alone"
    assert has_usable_shape(~grid.box(0.5, 0.5)), "the limit of 0.75 is inclusive"
    assert is_stiff(homogenize(plate))
    assert not is_stiff(homogenize(band))


def test_an_unknown_family_is_refused():
    with pytest.raises(UserError, match="Did you mean 'kagome'"):
        draws("kagom")
