import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csc_array

from metaxfam_core.analysis.statistics import jackknife
from metaxfam_core.analysis.statistics.correlation import correlate
from metaxfam_core.analysis.statistics.ranks import METHODS, percentiles, ranked, spearman
from metaxfam_core.analysis.statistics.tables import CostTable
from tests.analysis import simulation

REFERENCES = {
    "spearman": stats.spearmanr,
    "kendall": stats.kendalltau,
    # SciPy weighs the largest values most, and the best subsets have the smallest.
    "weighted_kendall": lambda a, b: stats.weightedtau(-a, -b),
}


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("seed", range(5))
def test_correlations_match_scipy_with_ties_and_gaps(name, seed):
    random = np.random.default_rng(seed)
    a, b = random.integers(0, 9, (2, 4, 40)).astype(float)
    gaps = random.random(a.shape) < 0.2
    kept = np.array([np.ones(40, bool), random.random(40) < 0.8])
    ranks = (ranked(np.where(gaps, np.nan, side), csc_array(~kept)) for side in (a, b))
    found = METHODS[name].correlate(*ranks)
    for replicate in range(1 if name == "spearman" else 2):
        rows = zip(a, b, ~gaps & kept[replicate], strict=True)
        expected = [REFERENCES[name](x[used], y[used]).statistic for x, y, used in rows]
        np.testing.assert_allclose(found[replicate], expected, atol=1e-9)


def test_keeping_the_full_ranks_gives_nearly_the_interval_of_ranking_afresh():
    world, random, gaps = simulation.World(22, question="worst"), np.random.default_rng(0), []
    trains_on = simulation.membership(world.subsets, 22)
    for _ in range(30):
        drawn = world.draw(random)
        costs = CostTable(simulation.cover(drawn[1], drawn[1], world.subsets))
        errors = world.table(simulation.errors_of(random, drawn, drawn, world.subsets))
        a, b = errors.to_rank(costs)[0], errors.to_rank()[0]
        afresh = [stats.spearmanr(a[k], b[k]).statistic for k in (slice(None), *~trains_on.T)]
        ours = correlate(costs, errors).estimate
        gaps.append(np.subtract(ours, jackknife.estimate(np.array(afresh)))[1:3])
    assert np.abs(gaps).mean() < 0.015


def test_percentiles_count_ties_as_half():
    found = percentiles(np.array([3, 1, np.nan, 1, np.inf, 0]))
    np.testing.assert_allclose(found, [25, 62.5, np.nan, 62.5, 0, 100])


def test_a_constant_or_short_column_is_undefined_and_not_zero():
    assert np.isnan(spearman(np.ones(9), np.arange(9.0)))
    assert np.isnan(spearman(np.array([1.0, 2, np.nan]), np.array([1.0, 2, 3])))


def test_the_jackknife_of_a_mean_is_students_test():
    sample = np.random.default_rng(0).normal(0.1, 0.2, 12)
    found = jackknife.estimate(np.tanh([sample.mean(), *((sample.sum() - sample) / 11)]))
    expected = stats.ttest_1samp(sample, 0)
    np.testing.assert_allclose(
        found[1:], [*np.tanh(expected.confidence_interval()), expected.pvalue]
    )


def test_one_perfect_left_out_value_does_not_empty_the_interval():
    _, low, high, _ = jackknife.estimate(np.array([0.95, 1, *[0.94, 0.95, 0.96] * 3]))
    assert 0 < low < 0.95 < high < 1
    assert jackknife.estimate(np.ones(11))[1:3] == pytest.approx((0.99, 1))


def test_a_difference_excludes_zero_just_when_its_p_is_small():
    for first, second in np.random.default_rng(0).normal(0.4, 0.02, (200, 2, 15)):
        found = jackknife.paired_difference(first + 0.2, second)
        assert (found.p < 0.05) == (found.low > 0 or found.high < 0)


def test_holm_matches_a_worked_example():
    adjusted = jackknife.holm([0.01, 0.04, np.nan, 0.03, 0.005])
    np.testing.assert_allclose(adjusted, [0.03, 0.06, np.nan, 0.06, 0.02])
