from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import sqrtm
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

from metaxfam_core.criteria.anisotropy import anisotropy
from metaxfam_core.criteria.costs import cost_matrix
from metaxfam_core.criteria.geometry import shape_statistics
from metaxfam_core.criteria.registry import built_in_criteria
from metaxfam_core.criteria.transport import directions
from metaxfam_core.datasets.features import components, two_point
from metaxfam_core.datasets.pool import make_pool
from tests.criteria.direct import Direct
from tests.support import cell_dataset


@pytest.fixture(scope="module")
def pool():
    """Families of unequal size, with duplicate rows."""
    dataset = cell_dataset(rows=60)
    rows = np.sort(np.random.default_rng(0).integers(0, len(dataset.inputs), 500))
    targets = {name: values[rows] for name, values in dataset.targets.items()}
    uneven = replace(
        dataset,
        inputs=dataset.inputs[rows],
        family_index=dataset.family_index[rows],
        targets=targets,
    )
    return make_pool(uneven).pool.aimed_at("C22")


def cost(name, pool, train):
    return cost_matrix(built_in_criteria()[name], pool, [train])[0]


@pytest.mark.parametrize("train", [(3,), (0, 7), (1, 2, 5, 8)])
def test_the_nine_match_their_direct_formulas(pool, train):
    for name, expected in Direct(pool).costs(train).items():
        found = cost(name, pool, train)
        worst = found[0] if len(found) == 1 else np.delete(found, train).max()
        assert worst == pytest.approx(expected, rel=1e-5, abs=1e-7), name


def test_the_added_distances_match_their_direct_formulas(pool):
    train, points = (1, 4, 6), pool.by_family(components(pool))
    pooled, other = np.concatenate([points[f] for f in train]), points[2]
    energy = (
        2 * cdist(pooled, other).mean() - cdist(pooled, pooled).mean() - cdist(other, other).mean()
    )
    a, b = (np.cov(rows[:, :16].T, bias=True) for rows in (pooled, other))
    shift = ((pooled.mean(axis=0) - other.mean(axis=0))[:16] ** 2).sum()
    density, labels = [cells.mean(axis=(1, 2)) for cells in pool.inputs], pool.pilot_targets
    guess = np.average([labels[f].mean() for f in train], weights=[len(points[f]) for f in train])
    expected = {
        "energy": energy,
        "frechet": shift + np.trace(a + b - 2 * sqrtm(a @ b).real),
        "nearest_neighbor": cdist(other, pooled).min(axis=1).mean(),
        "support_coverage": ((other < pooled.min(axis=0)) | (other > pooled.max(axis=0))).mean(),
        "density_gap": abs(density[2].mean() - np.concatenate([density[f] for f in train]).mean()),
        "label_shift": ((labels[2] - guess) ** 2).mean() / labels[2].var(),
    }
    for name, value in expected.items():
        assert cost(name, pool, train)[2] == pytest.approx(value, rel=1e-5), name


def test_sliced_wasserstein_is_near_scipys_exact_distance(pool):
    points = pool.by_family(components(pool) @ directions(48))
    exact = np.mean(
        [wasserstein_distance(a, b) for a, b in zip(points[0].T, points[5].T, strict=True)]
    )
    assert cost("wasserstein", pool, (0,))[5] == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize(
    "name", ["mmd", "energy", "frechet", "wasserstein", "two_point_wasserstein", "nearest_neighbor"]
)
def test_a_family_is_no_distance_from_itself(pool, name):
    found = cost(name, pool, (4,))
    assert abs(found[4]) < 1e-5 * np.delete(found, 4).min()


def test_dpp_of_a_pair_is_the_squared_sine_between_its_embeddings(pool):
    direct = Direct(pool)
    cosine = direct.kernel(direct.points[0], direct.points[1]) / np.sqrt(
        np.prod(direct.own_kernel[:2])
    )
    assert cost("dpp_diversity", pool, (0, 1))[0] == pytest.approx(-np.log(1 - cosine**2), rel=1e-4)


def test_two_point_statistics_count_overlaps_and_ignore_shifts():
    cell = np.random.default_rng(0).integers(0, 2, (6, 9), np.uint8)
    found, shifted = two_point(np.array([cell, np.roll(cell, (2, 5), (0, 1))]))
    assert found[3 + 1, 4 + 2] == pytest.approx((cell * np.roll(cell, (1, 2), (0, 1))).mean())
    np.testing.assert_array_equal(found, shifted)


def test_shape_statistics_of_a_band():
    cell = np.zeros((1, 20, 20), np.uint8)
    cell[:, 5:15] = 1
    np.testing.assert_allclose(shape_statistics(cell)[0, :5], [0.5, 0.25, 0, 1, 1])


def test_solver_noise_is_no_anisotropy():
    assert anisotropy(np.array([0.4 + 1e-14, 0.3]), np.array([0.4, 0.1])).tolist() == [0, 0.5]
