from dataclasses import replace

import numpy as np
import pytest

from metaxfam_core import Study, criterion, results
from metaxfam_core.study.plan import make_plan
from tests.analysis.planted import plant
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
    expected = {"right": "holds", "fickle": "depends", "random": "unproven", "wrong": "misleads"}
    assert table.verdict.to_dict() == expected
    assert table.reason["fickle"].startswith("It changes with the model; ρ runs from")
    assert "wide" in table.reason["random"]


def test_one_model_class_or_few_families_prove_nothing(study):
    def verdict(**changes):
        table = results(replace(study, budgets=[2], **changes), "verdicts")
        return table.set_index("criterion").loc["right"]

    alone, few = verdict(models=["forest"]), verdict(families=[f"f{i}" for i in range(7)])
    assert alone.verdict == few.verdict == "unproven"
    assert "one model class" in alone.reason
    assert "fewer than eight families" in few.reason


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
