from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from metaxfam_core import Study, UserError, criterion, import_arrays, recommend, results, run
from metaxfam_core.analysis.advice.question import Question
from metaxfam_core.analysis.advice.search import cheapest, is_exhaustive
from metaxfam_core.analysis.scores import SCORES
from metaxfam_core.criteria.registry import built_in_criteria
from metaxfam_core.study.plan import make_plan
from tests.support import saved, table_dataset

PLACES = np.random.default_rng(0).normal(size=(12, 2))


@pytest.fixture
def dataset():
    criterion(sees="inputs")(nearest)
    return saved(table_dataset(families=12))


def nearest(pool, train):
    return np.linalg.norm(PLACES[:, None] - PLACES[train], axis=2).min(axis=1)


def test_it_finds_the_cheapest_subset_and_trains_nothing(dataset, home):
    table = recommend(dataset, "y", 3, criterion="nearest")
    best = min(nearest(None, list(each)).max() for each in combinations(range(12), 3))
    assert table.cost[0] == pytest.approx(best)
    assert table.cost.is_monotonic_increasing
    assert table["rank"].tolist() == list(range(1, 11))
    assert not (home / "fits").exists()


def test_required_excluded_and_deployment_families(dataset):
    table = recommend(dataset, "y", 3, ["f1"], ["f2"], ["f3", "f4"], top=500, criterion="nearest")
    assert len(table) == 28
    assert all("f1" in names and not {"f2", "f3", "f4"} & set(names) for names in table.families)
    first = [int(name[1:]) for name in table.families[0]]
    assert table.cost[0] == pytest.approx(nearest(None, first)[[3, 4]].max())


def test_a_lone_name_is_not_taken_letter_by_letter(dataset):
    table = recommend(dataset, "y", 2, require="f10", exclude="f11", top=50, criterion="nearest")
    assert len(table) == 10


def test_a_subset_with_no_cost_is_never_recommended(dataset):
    criterion(sees="inputs")(only_with_the_first)
    assert len(recommend(dataset, "y", 2, top=50, criterion="only_with_the_first")) == 11
    with pytest.raises(UserError, match="gives no cost"):
        recommend(dataset, "y", 2, exclude=["f0"], criterion="only_with_the_first")


def only_with_the_first(pool, train):
    return train.sum() if 0 in train else np.nan


@pytest.mark.parametrize("budget", [3, 4, 6])
def test_the_search_comes_close_to_trying_everything(dataset, budget):
    plan, probe = make_plan(Study(dataset)), built_in_criteria()["pilot_probe"]
    question = Question(plan, SCORES["worst_r2"], probe)
    everything = [cost for _, cost in cheapest(question, budget, top=1000)]
    assert is_exhaustive(question, budget)
    assert not is_exhaustive(question, budget, work=1_800)
    assert cheapest(question, budget, work=1_800)[0][1] <= np.quantile(everything, 0.05)


def test_a_partial_search_says_so():
    criterion(sees="inputs")(only_with_the_first)
    name = saved(table_dataset(families=60, rows=9))
    table = recommend(name, "y", 3, criterion="only_with_the_first")
    assert not table.attrs["exhaustive"]
    assert "only some of the 34,220 subsets" in " ".join(table.attrs["notes"])


def test_real_scores_outrank_the_estimate_unless_a_criterion_is_named(dataset, inline):
    before = recommend(dataset, "y", 2, criterion="pilot_probe")
    run(study := Study(dataset, ["y"], ["ridge"]), progress=False)
    real = results(study, "scores", "mean_r2").sort_values("score", ascending=False)
    table = recommend(dataset, "y", 2, score="mean_r2", models="ridge")
    assert set(table.basis) == {"real scores"}
    assert table.families.tolist() == real.families[:10].tolist()
    assert table.percentile[0] == 100
    barred = table.families[0][0]
    others = recommend(dataset, "y", 2, exclude=barred, models="ridge")
    assert all(barred not in each for each in others.families)
    assert recommend(dataset, "y", 2, criterion="pilot_probe", models="ridge").families.equals(
        before.families
    )
    assert "percentile" not in recommend(dataset, ["y", "z"], 2, models="ridge")


def test_redrawn_pilots_swap_alike_families_and_never_take_useless_ones():
    """The test family is one of five alike. The two ends lie far from them."""
    random, family = np.random.default_rng(0), np.repeat(np.arange(7), 90)
    x = np.array([-6, 6, 0, 0, 0, 0, 0])[family] + random.normal(size=630)
    inputs = np.column_stack([x, random.normal(size=630)])
    import_arrays(inputs, {"y": x**2 + random.normal(size=630)}, [f"f{i}" for i in family], "ends")
    table = recommend("ends", "y", 2, test_families=["f6"], top=15, criterion="pilot_probe")
    stays = {
        f: s for row in table.itertuples() for f, s in zip(row.families, row.stays, strict=True)
    }
    assert sum(stays.values()) == pytest.approx(2)
    assert stays["f0"] == stays["f1"] == 0
    assert min(stays[name] for name in ("f2", "f3", "f4", "f5")) < 1


@pytest.mark.parametrize("name", ["pilot_probe", "rehearsal"])
def test_several_targets_count_alike_in_any_unit(name, inline):
    data = table_dataset()
    saved(data)
    saved(replace(data, name="big", targets={"y": data.targets["y"] * 1e6, "z": data.targets["z"]}))
    asked = {"budget": 2, "score": "worst_rmse", "criterion": name, "models": "ridge"}
    small, big = (recommend(each, ["y", "z"], **asked) for each in ("toy", "big"))
    assert small.families.equals(big.families)
    assert not small.families.equals(recommend("toy", "y", **asked).families)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budget": 12}, "Allowed: 1 to 11"),
        ({"budget": 1, "require": ["f1", "f2"]}, "Allowed: 2 to 11"),
        ({"budget": 2, "require": ["f1"], "exclude": ["f1"]}, "both required and"),
        ({"budget": 2, "require": ["f99"]}, "Did you mean"),
    ],
)
def test_impossible_requests_say_what_is_allowed(dataset, arguments, message):
    with pytest.raises(UserError, match=message):
        recommend(dataset, "y", **arguments)
