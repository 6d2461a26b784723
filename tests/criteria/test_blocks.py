"""Costs that are worked out for a block of subsets at once, against one subset at a time."""

from dataclasses import replace

import numpy as np
import pytest

from metaxfam_core.criteria import distribution
from metaxfam_core.criteria.costs import cost_matrix
from metaxfam_core.criteria.discrimination import halves
from metaxfam_core.criteria.pairwise import family_components
from metaxfam_core.criteria.probe import learners
from metaxfam_core.criteria.registry import applicable_criteria
from metaxfam_core.criteria.transport import LEVELS, directions
from metaxfam_core.datasets.features import components, two_point
from metaxfam_core.datasets.pool import make_pool
from metaxfam_core.study.subsets import first_subsets
from tests.criteria.direct import direct_probe
from tests.support import cell_dataset, table_dataset

# So few that budget 8 thins the probe's rows.
PROBE_ROWS = 60


@pytest.fixture(scope="module", params=[(cell_dataset, "C22"), (table_dataset, "y")])
def pool(request):
    """Families of unequal size, with duplicate rows, and one that is a single row many times."""
    make, target = request.param
    dataset = make()
    rows = np.sort(np.random.default_rng(0).integers(0, len(dataset.inputs), 400))
    inputs, family = dataset.inputs[rows], dataset.family_index[rows]
    inputs[family == 3] = inputs[family == 3][0]
    targets = {name: values[rows] for name, values in dataset.targets.items()}
    changed = replace(dataset, inputs=inputs, family_index=family, targets=targets)
    return make_pool(changed).pool.aimed_at(target)


@pytest.fixture(params=[1, 3, 8])
def subsets(request, monkeypatch):
    monkeypatch.setattr(learners, "_MOST_TRAINING_ROWS", PROBE_ROWS)
    return first_subsets(tuple(range(9)), request.param, 70)


def check(name, pool, subsets, one_subset):
    block = cost_matrix(applicable_criteria(pool)[name], pool, subsets)[::4]
    expected = [one_subset(list(subset)) for subset in subsets[::4]]
    np.testing.assert_allclose(block, expected, 2e-6, 1e-7 * abs(block).max(), err_msg=name)


def test_costs_are_the_same_alone_and_in_a_block(pool, subsets):
    for name, each in applicable_criteria(pool).items():
        check(name, pool, subsets, lambda train, each=each: cost_matrix(each, pool, [train])[0])


def test_the_probe_is_its_three_learners(pool, subsets):
    check("pilot_probe", pool, subsets, lambda train: direct_probe(pool, train, PROBE_ROWS))


def test_sliced_wasserstein_is_the_mean_gap_between_quantiles(pool, subsets):
    spaces = {"wasserstein": components(pool)}
    if pool.kind.is_unit_cell:
        cells = pool.distinct_inputs
        spaces["two_point_wasserstein"] = two_point(cells).reshape(len(cells), -1)
    for name, points in spaces.items():
        families = pool.by_family(points @ directions(points.shape[1]))
        own = np.array([np.quantile(rows, LEVELS, axis=0) for rows in families])

        def gaps(train, families=families, own=own):
            pooled = np.quantile(np.concatenate([families[f] for f in train]), LEVELS, axis=0)
            return abs(own - pooled).mean(axis=(1, 2))

        check(name, pool, subsets, gaps)


def test_proxy_a_distance_is_that_of_each_pair_of_sides(pool, subsets):
    families, sizes = family_components(pool), np.bincount(pool.family_index)

    def distance(train, family):
        shares, learnt = sizes[train] / sizes[train].sum(), [families[f][::2] for f in train]
        counts = np.array([len(rows) for rows in learnt])
        rows, weights, own = np.vstack(learnt), (shares / counts).repeat(counts), families[family]
        spread = (np.cov(rows.T, aweights=weights, bias=True) + np.cov(own[::2].T, bias=True)) / 2
        near, far = weights @ rows, own[::2].mean(axis=0)
        normal = np.linalg.solve(spread + halves(pool).penalty * np.eye(len(near)), far - near)
        beyond = np.array([np.mean((x[1::2] - (near + far) / 2) @ normal > 0) for x in families])
        return 2 * (beyond[family] - shares @ beyond[train])

    def distances(train):
        return [0 if family in train else distance(train, family) for family in range(9)]

    check("proxy_a_distance", pool, subsets, distances)


@pytest.mark.parametrize("size", [1, 2, 5, 16])
def test_root_traces_of_graded_singular_and_repeated_spectra(size):
    random = np.random.default_rng(size)
    factors = [random.normal(size=(size, rank)) for rank in (1, 2, size, 40, 40)]
    factors += [factors[3] * 0.1 ** np.arange(size)[:, None], factors[4] * 1e20, factors[0] * 0]
    factors += [np.eye(size), np.diag(np.arange(size) % 3.0), np.kron([[1.0, 1]], np.eye(size))]
    covariances = np.array([each @ each.T for each in factors])
    values, vectors = np.linalg.eigh(covariances)
    roots = vectors * np.sqrt(values.clip(0))[:, None] @ vectors.mT
    # The singular values of a product of roots are the square roots that are wanted.
    expected = np.linalg.svdvals(roots[:, None] @ roots).sum(axis=2)
    norms = np.linalg.matrix_norm(roots)
    errors = abs(distribution._root_traces(roots, covariances) - expected)
    assert (errors <= 2e-7 * np.outer(norms, norms)).all()
    assert errors[3, 4] < 1e-13 * expected[3, 4]


@pytest.mark.parametrize("kind", [bool, np.float32])
@pytest.mark.parametrize("count", [0, 1, 35])
def test_weighted_rows_with_repeats_and_over_several_strips(kind, count):
    random = np.random.default_rng(0)
    table = random.integers(2, size=(20, 600)).astype(kind)
    rows, weights = random.integers(20, size=(8, count)), random.normal(size=(8, count))
    expected = (weights[..., None] * table[rows]).sum(axis=1)
    np.testing.assert_allclose(learners._weighted_rows(table, rows, weights), expected, atol=1e-12)
