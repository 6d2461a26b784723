from dataclasses import replace

import numpy as np
import pytest

from metaxfam_core import Study, UserError, criterion, import_costs, results
from metaxfam_core.analysis.scores import moments
from metaxfam_core.analysis.statistics.jackknife import holm
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.spec import read_study
from tests.analysis.planted import noise, plant
from tests.support import saved, table_dataset

FAMILIES = 14
SHARED, FOREST_ONLY = np.random.default_rng(0).normal(size=(2, FAMILIES))


@pytest.fixture
def study():
    """Both models' errors follow SHARED. The forest's follow FOREST_ONLY, and ridge's oppose it."""
    random = np.random.default_rng(1)

    def error_of(series, subset):
        sign = 1 if series.model == "forest" else -1
        total = (SHARED + 0.6 * sign * FOREST_ONLY)[list(subset)].sum() + 0.1 * random.normal()
        return np.exp(total) * np.r_[3, np.ones(FAMILIES - 1)] ** 0.01

    for name, effects in {"right": SHARED, "wrong": -SHARED, "fickle": FOREST_ONLY}.items():

        def cost(pool, train, effects=effects):
            return effects[train].sum()

        cost.__name__ = name
        criterion()(cost)
    dataset = saved(table_dataset(families=FAMILIES))
    study = Study(dataset, ["y"], ["forest", "ridge"], budgets=[2, 3], max_subsets=91, seeds=[0, 1])
    plant(make_plan(study), error_of)
    return replace(study, criteria=["right", "wrong", "fickle", "random"])


def test_each_verdict_is_reached(study):
    table = results(study, "verdicts").set_index("criterion")
    expected = {"right": "holds", "fickle": "depends", "random": "no signal", "wrong": "misleads"}
    assert table.verdict.to_dict() == expected
    assert table.reason["fickle"].startswith("It changes with the model.")
    assert table.beats_control.dropna().to_dict() == {
        "right": True,
        "fickle": False,
        "wrong": False,
    }
    assert list(table.index[table.tied_with_leader]) == ["right"]
    assert table.rho.to_dict() == pytest.approx(
        results(study).groupby("criterion").rho.mean().to_dict()
    )
    gaps = results(study, "comparisons").set_index(["a", "b"])
    assert len(gaps) == 6 and (gaps.difference >= 0).all()
    assert gaps.difference["right", "wrong"] == pytest.approx(2 * table.rho["right"])


@pytest.mark.parametrize("score", ["worst_r2", "each_family"])
@pytest.mark.parametrize("blur", [0, 0.31])
def test_a_perfect_or_nearly_perfect_criterion_holds(score, blur):
    """One family dominates. The plug-in and the upload both know the errors, but for some noise."""

    def logs(subset, noise=0):
        own = np.random.default_rng(subset).normal(size=(2, FAMILIES))
        return 9 * (np.arange(FAMILIES) == 0) + own[0] + noise * own[1]

    @criterion()
    def oracle(pool, train):
        return logs(tuple(train), blur)

    study = Study(saved(table_dataset(families=FAMILIES)), ["y"], ["forest", "ridge"])
    plant(make_plan(study), lambda series, subset: np.exp(logs(subset)))
    costs = results(study, "costs", score).query("criterion == 'oracle'")
    import_costs("toy", costs, "uploaded")
    found = results(study, "verdicts", score).set_index("criterion").loc[["oracle", "uploaded"]]
    assert found.verdict.tolist() == ["holds"] * 2
    assert found.rho.tolist() == pytest.approx(
        [0.95 if blur else 1] * 2, abs=0.025 if blur else 1e-9
    )


def test_a_criterion_that_sees_the_pilot_cannot_hold_on_its_copies():
    dataset = table_dataset(families=FAMILIES)
    rows = np.arange(len(dataset.inputs)) // 3 * 3
    dataset = replace(
        dataset, inputs=dataset.inputs[rows], targets={"y": dataset.targets["y"][rows]}
    )
    for sees in ("pilot", "inputs"):

        def cost(pool, train):
            return SHARED[train].sum()

        cost.__name__ = sees
        criterion(sees=sees)(cost)
    study = Study(saved(dataset), models=["forest", "ridge"], criteria=["pilot", "inputs"])
    for deduplicate, verdict in ((False, "unproven"), (True, "holds"), ("control", "unproven")):
        plan = make_plan(replace(study, deduplicate=deduplicate))
        plant(plan, lambda series, subset: np.exp(SHARED[list(subset)].sum()) * np.ones(FAMILIES))
        table = results(plan.study, "verdicts").set_index("criterion")
        assert table.verdict.to_dict() == {"pilot": verdict, "inputs": "holds"}
        assert ("deduplicate = true" in table.reason["pilot"]) == (verdict == "unproven")


def test_the_deduplicated_study_and_its_control_differ_only_in_duplicates():
    clean, control = (
        make_plan(Study("metaxfam22", deduplicate=each)).labelled.pool for each in (True, "control")
    )
    assert set(load_dataset("metaxfam22").families) - set(clean.families) == {
        "square",
        "diamond_hole",
        "square_lattice",
        "diag_lattice",
    }
    assert clean.families == control.families
    np.testing.assert_array_equal(clean.family_index, control.family_index)
    assert len(control.distinct_inputs) < len(clean.distinct_inputs) == len(clean.input_index)


def test_a_family_whose_target_barely_varies_is_named_beside_the_verdicts():
    dataset = table_dataset()
    dataset.targets["y"][dataset.family_index == 4] *= 1e-4
    plan = make_plan(Study(saved(dataset), ["y"], ["ridge"]))
    squares = moments(plan.labelled, "y").squares
    plant(plan, lambda series, subset: np.random.default_rng(subset).lognormal(size=9) / squares)
    assert results(plan.study, "verdicts").reason.str.contains("barely varies in f4").all()
    assert not results(plan.study, "verdicts", "worst_rmse").reason.str.contains("barely").any()


def test_any_one_family_separates_the_built_in_criteria():
    study = Study("metaxfam-d", ["C11", "C22", "C33"], ["forest", "cnn"], ["raw", "pca"])
    table = results(study, "verdicts", "each_family").set_index("criterion")
    assert (table.verdict == "unproven").sum() <= 5
    assert (table.verdict["random"], table.verdict["pilot_probe"]) == ("no signal", "holds")


def test_one_model_class_or_few_families_prove_nothing(study):
    def verdict(**changes):
        table = results(replace(study, budgets=[2], **changes), "verdicts")
        return table.set_index("criterion").loc["right"]

    alone, few = verdict(models=["forest"]), verdict(families=["f0", "f1", "f2"])
    assert alone.verdict == few.verdict == "unproven"
    assert "A second would settle it" in alone.reason
    assert "A test takes 4 families" in few.reason and np.isnan(few.p)


def test_eight_single_families_have_an_interval_and_a_test():
    study = Study(saved(table_dataset(families=8)), ["y"], ["forest", "ridge"], budgets=[1, 2])
    plant(make_plan(study), noise(0, 8))
    table = results(study, "criteria", "each_family").query("criterion == 'mmd'")
    assert table[["low", "p", "chance_high"]].notna().all(axis=None)


def test_a_verdicts_figures_all_cover_the_same_settings():
    """Seven families have no interval, and 15 of their 35 sets of three cannot be relabelled."""
    dataset = saved(table_dataset(families=7))
    study = Study(dataset, ["y"], ["forest", "ridge"], budgets=[1, 3], max_subsets=15)
    plant(make_plan(study), noise(0, 7))
    own = results(study).query("criterion == 'mmd' and budget == 1")
    found = results(study, "verdicts").set_index("criterion").loc["mmd"]
    assert "This covers 2 of the 4 settings" in found.reason
    expected = own.rho.mean(), own.rho.median(), own.hit_rate.mean()
    assert (found.rho, found.median_rho, found.hit_rate) == pytest.approx(expected)


def test_one_criterion_against_each_is_corrected_over_those_comparisons_alone(study):
    every, own = results(study, "comparisons"), results(study, "comparisons", against="fickle")
    assert set(own.a) == {"fickle"}
    assert own.set_index("b").outcome.to_dict() == {
        "right": "loses",
        "wrong": "beats",
        "random": "ties",
    }
    assert own.p_holm.tolist() == pytest.approx(holm(own.p)) and set(own.p) <= set(every.p)
    with pytest.raises(UserError, match="Did you mean 'fickle'"):
        results(study, against="fikle")


def test_kendalls_tau_is_named_and_has_its_own_threshold():
    study = replace(read_study("metaxfam22-pairs"), criteria=["mmd", "random"])
    found = results(study, "verdicts", "mean_r2", "kendall")
    assert found.verdict.tolist() == results(study, "verdicts", "mean_r2").verdict.tolist()
    assert found.verdict[0] == "holds" and "A τ of 0.13 or more" in found.reason[1]
    assert "Kendall's τ" in found.attrs["notes"][-1]


def test_a_second_study_of_one_dataset_adds_no_certainty(study):
    alone, twice = (results(each, "overall") for each in ([study], [study, study]))
    assert twice[["rho", "low"]].to_numpy() == pytest.approx(alone[["rho", "low"]].to_numpy())
    assert twice.p.tolist() == pytest.approx(alone.p.tolist(), abs=0.02)


def test_a_cost_that_ignores_the_subset_is_constant_and_missing_costs_are_counted(study):
    @criterion()
    def fixed(pool, train):
        return SHARED

    costs = results(study, "costs").query("criterion == 'right' and budget == 2")
    import_costs("toy", costs[:25], "few")
    study = replace(study, budgets=[2], criteria=["fixed", "few"])
    for score in ("worst_r2", "mean_r2", "each_family"):
        found = results(study, "verdicts", score).set_index("criterion")
        assert np.isnan(found.rho.fixed) and "the same cost" in found.reason.fixed
        assert found.reason.few.startswith("It has no cost for 66 of 91 subsets.")
        assert "families" not in found.reason.few
    with pytest.raises(UserError, match="no column 'families', which names"):
        import_costs("toy", costs[["cost"]], "none")


def test_settings_are_compared_on_their_common_subsets(study):
    longer = replace(study, budgets=[3], max_subsets=200, seeds=[0])
    plan = make_plan(replace(longer, models=["ridge"]))
    plant(plan, lambda series, subset: np.exp(SHARED[list(subset)].sum()) * np.ones(FAMILIES))
    assert results(longer, "agreement").n.tolist() == [91]
    common = results(replace(longer, max_subsets=91)).set_index(["criterion", "model"]).rho
    found = results(longer, "differences").set_index("criterion").difference["right"]
    assert found == pytest.approx(common["right", "forest"] - common["right", "ridge"])


def test_factors_ceilings_and_family_worth(study):
    factors = results(study, "factors").set_index("factor")
    assert factors.subset_agreement["model"] < factors.subset_agreement["budget"]
    assert factors.subset_agreement["budget"] > 0.9
    ceilings = results(study, "ceilings")
    np.testing.assert_allclose(ceilings.ceiling**2, ceilings.seed_agreement)
    assert ceilings.ceiling.between(0.98, 1, inclusive="left").all()
    families = results(study, "families")
    assert families.family[0] == "f0"
    assert families.decides.sum() == pytest.approx(1)
    assert families.family[families.worth.idxmax()] == f"f{SHARED.argmin()}"
