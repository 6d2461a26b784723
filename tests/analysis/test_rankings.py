from dataclasses import replace

import numpy as np
import pytest
from cachetools import LRUCache
from scipy.sparse import csc_array
from scipy.stats import spearmanr
from sklearn.metrics import r2_score, root_mean_squared_error

from metaxfam_core import Study, criterion, results
from metaxfam_core.analysis import picks
from metaxfam_core.analysis.advice.question import Aim
from metaxfam_core.analysis.fit_table import error_table
from metaxfam_core.analysis.scores import scores_of
from metaxfam_core.analysis.statistics.correlation import correlate
from metaxfam_core.analysis.statistics.first_picks import regrets, usefulness
from metaxfam_core.analysis.statistics.ranks import ranked
from metaxfam_core.api.results import read as read_study
from metaxfam_core.criteria.registry import built_in_criteria
from metaxfam_core.datasets.kinds import NUMBERS
from metaxfam_core.storage import cache, fit_store
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.rows import Rows
from tests.analysis.planted import noise, plant
from tests.support import saved, table_dataset

SCORES = scores_of(NUMBERS)


@pytest.fixture
def study():
    return Study(saved(table_dataset()), targets=["y"], models=["ridge"], budgets=[2])


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("test_families", [(), ("f4", "f7")])
def test_scores_match_scikit_learn(study, score, test_families):
    plan = make_plan(replace(study, test_families=test_families))
    labelled, setting, subset = plan.labelled, plan.settings[0], (1, 5)
    predicted = np.random.default_rng(0).normal(size=len(labelled.pool.distinct_inputs))
    rows = labelled.scored_rows
    family, truth = labelled.pool.family_index[rows], labelled.labels["y"][rows]
    guess = predicted[labelled.pool.input_index[rows]]
    totals = NUMBERS.totals(guess, truth, family, 9)
    fit_store.put(plan.fits[0].series.prefix(), {Rows(subset).key: totals})
    unseen = [f for f in plan.scope.scored if f not in subset]
    each = [(truth[family == f], guess[family == f]) for f in unseen]
    expected = {
        "worst_r2": min(r2_score(*pair) for pair in each),
        "mean_r2": np.mean([r2_score(*pair) for pair in each]),
        "each_family": np.mean([r2_score(*pair) for pair in each]),
        "pooled_r2": r2_score(*np.concatenate(each, axis=1)),
        "worst_rmse": max(root_mean_squared_error(*pair) for pair in each),
    }
    found = picks.real_scores(read_study(plan, score), setting, [subset])[subset][0]
    assert found == pytest.approx(expected[score])


@pytest.mark.parametrize("score", SCORES)
def test_fragility_is_rho_in_a_study_without_the_deciding_family(study, score):
    plant(make_plan(study), noise(0, 9))
    for row in results(
        replace(study, criteria=["mmd", "dpp_diversity"]), "fragility", score
    ).itertuples():
        others = [f"f{i}" for i in range(9) if f"f{i}" != row.family]
        table = results(replace(study, families=others, criteria=[row.criterion]), score=score)
        assert row.rho_without == pytest.approx(table.rho[0]) != row.rho


@pytest.mark.parametrize("score", ["worst_r2", "each_family"])
def test_an_interval_drops_a_family_from_the_score_only_under_each_family(study, score):
    plant(plan := make_plan(study), noise(0, 9))
    read, setting = read_study(plan, score), plan.settings[0]
    costs, fits = read.costs("mmd", setting), read.fits[setting]
    kept = fits.without(6) if score == "each_family" else fits.only(~fits.members[:, 6])
    replicate = correlate(costs, error_table(fits, read.score), "kendall").rhos[1 + 6]
    assert replicate == pytest.approx(
        correlate(costs, error_table(kept, read.score), "kendall").rhos[0]
    )


def test_each_family_averages_the_families_own_correlations(study):
    errors = {}

    def error_of(series, subset):
        return errors.setdefault(subset, np.random.default_rng(subset).lognormal(size=9))

    plant(make_plan(study), error_of)
    costs = results(study, "costs", "each_family").query("criterion == 'mmd'")
    expected = {
        name: spearmanr(
            rows.cost,
            [errors[tuple(int(f[1]) for f in each)][int(name[1])] for each in rows.families],
        ).statistic
        for name, rows in costs.groupby("unseen")
    }
    found = results(study, "each_family").query("criterion == 'mmd'").set_index("unseen").rho
    assert found.to_dict() == pytest.approx(expected)
    assert results(study, score="each_family").set_index("criterion").rho["mmd"] == pytest.approx(
        found.mean()
    )


def test_rho_is_spearman_of_the_worst_cost_with_minus_the_score(study):
    @criterion(sees="inputs")
    def distance(pool, train):
        return np.abs(np.arange(9) ** 1.5 - train.sum())

    plant(make_plan(study), noise(1, 9))
    scores = results(study, "scores")
    subsets = [np.array([int(name[1]) for name in names]) for names in scores.families]
    costs = [np.delete(distance(None, each), each).astype(np.float32).max() for each in subsets]
    found = results(study).set_index("criterion").loc["distance"]
    assert found.rho == pytest.approx(spearmanr(costs, -scores.score).statistic)
    assert found.n == 36


def test_only_the_completed_prefix_is_read_and_failures_are_counted(study):
    plan = make_plan(study)
    plant(plan, noise(2, 9), count=15)
    planned = plan.fits[0]
    hand_picked = {planned.rows[30].key: np.ones(9)}
    fit_store.put(
        planned.series.prefix(),
        hand_picked | {planned.rows[3].key: fit_store.Failure("no")},
    )
    first = results(study).iloc[0]
    assert (first.n, first.missing) == (14, 1)


def test_regret_percentile_and_hit_rate_by_hand():
    errors = np.exp([[0.0, 1, 2, 5]])

    def picking(costs):
        return usefulness(costs, regrets(errors, True), ranked(errors, csc_array((1, 4))))

    assert picking(np.array([[0.0, 1, 2, 3]])) == pytest.approx((0, 100, 1))
    assert picking(np.array([[3.0, 1, 1, 3]])) == pytest.approx((0.75, 50, 0.5))
    assert picking(np.array([[3.0, 2, 1, 0]])) == pytest.approx((2.5, 0, 0))
    assert picking(np.zeros((1, 4))) == pytest.approx((1, 50, 0.75))


def test_an_undefined_statistic_has_a_cause(study):
    @criterion()
    def indifferent(pool, train):
        return 1 + 1e-15 * train.sum()

    plant(make_plan(study), noise(3, 9))
    row = results(study).set_index("criterion").loc["indifferent"]
    assert np.isnan([row.rho, row.low, row.regret]).all()
    assert row.cause == "Every subset has the same cost."


def test_a_family_with_a_constant_target_has_no_say_in_r2():
    dataset = table_dataset()
    dataset.targets["y"][dataset.family_index == 0] = 2.5
    plan = make_plan(Study(saved(dataset), targets=["y"], models=["ridge"]))
    for rows in plan.fits[0].rows:
        fit_store.put(plan.fits[0].series.prefix(), {rows.key: np.ones(9)})
    assert results(plan.study, "scores").score.between(-100, 1).all()


def test_a_failing_criterion_is_named_and_the_rest_go_on(study):
    @criterion()
    def broken(pool, train):
        raise KeyError("oops")

    plant(make_plan(study), noise(4, 9))
    with pytest.warns(UserWarning, match="broken failed. KeyError"):
        table = results(study).set_index("criterion")
    assert np.isnan(table.rho["broken"])
    assert table.rho.drop("broken").notna().all()


def test_a_criterion_that_estimates_r2_is_put_in_the_units_of_rmse(study):
    plan = make_plan(study)
    labels = plan.labelled.pool.aimed_at("y").pilot_targets
    expected = max(np.mean((other - labels[0].mean()) ** 2) for other in labels[1:])
    found = Aim(plan, "y", SCORES["worst_rmse"]).costs(built_in_criteria()["label_shift"], [(0,)])
    assert found == pytest.approx([expected], rel=1e-5)


def test_results_are_the_same_when_nothing_stays_in_memory(study, monkeypatch):
    plant(make_plan(study), noise(5, 9))
    expected = results(study)
    monkeypatch.setattr(cache, "memory", LRUCache(1))
    assert results(study).equals(expected)
