import numpy as np
import pytest
from scipy.stats import spearmanr

from metaxfam_core.analysis import jackknife
from tests.analysis import simulation


@pytest.mark.parametrize("seed", range(10))
def test_rank_products_are_spearman_with_ties_and_left_out_entries(seed):
    random = np.random.default_rng(seed)
    a, b = random.integers(0, 6, (2, 4, 30)).astype(float)
    a[:, 0] = np.inf
    kept = random.random((4, 30)) < 0.8
    found = jackknife.correlations(jackknife.ranks_among(a, kept), jackknife.ranks_among(b, kept))
    expected = [spearmanr(x[k], y[k]).statistic for x, y, k in zip(a, b, kept, strict=True)]
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_constant_or_short_column_is_undefined_and_not_zero():
    assert np.isnan(jackknife.spearman(np.ones(9), np.arange(9.0)))
    assert np.isnan(jackknife.spearman(np.array([1.0, 2, np.nan]), np.array([1.0, 2, 3])))


def test_the_jackknife_of_a_mean_is_its_standard_error():
    sample = np.random.default_rng(0).normal(0.3, 0.2, 12)
    z = np.array([sample.mean(), *((sample.sum() - sample) / 11)])
    reach = 1.959964 * sample.std(ddof=1) / np.sqrt(12)
    np.testing.assert_allclose(
        jackknife.interval(np.tanh(z)), np.tanh([z[0] - reach, z[0] + reach]), atol=1e-6
    )


def test_one_perfect_left_out_value_does_not_empty_the_interval():
    low, high = jackknife.interval(np.array([0.95, 1, *[0.94, 0.95, 0.96] * 3]))
    assert 0.2 < low < 0.95 < high < 1
    assert jackknife.interval(np.ones(11))[1] == 1


def test_holm_matches_a_worked_example():
    adjusted = jackknife.holm(np.array([0.01, 0.04, 0.03, 0.005]))
    np.testing.assert_allclose(adjusted, [0.03, 0.06, 0.06, 0.02])


POPULATIONS = {
    "family effects": lambda random: simulation.two_model_study(random, 0.55, 0.1, 0.65)[0],
    "worst family": simulation.cover_study,
    "two dominant families": lambda random: simulation.cover_study(random, dominant=2),
}


@pytest.mark.parametrize("population", POPULATIONS)
def test_intervals_cover_the_population_value(population):
    random = np.random.default_rng(0)
    studies = [POPULATIONS[population](random) for _ in range(2000)]
    truth = np.mean([rhos[0] for rhos in studies])
    low, high = np.transpose([jackknife.interval(rhos) for rhos in studies])
    assert 0.90 <= np.mean((low < truth) & (truth < high)) <= 0.99


@pytest.mark.parametrize(("second", "least", "most"), [(0.55, 0, 0.07), (0.1, 0.5, 1)])
def test_model_dependence_is_found_when_real_and_seldom_otherwise(second, least, most):
    random = np.random.default_rng(0)
    pairs = (simulation.two_model_study(random, 0.55, second, 0.65) for _ in range(1000))
    found = [jackknife.paired_difference(*pair) for pair in pairs]
    assert least <= np.mean([each.p < 0.05 for each in found]) <= most
    assert all((each.p < 0.05) == (each.low > 0 or each.high < 0) for each in found)
