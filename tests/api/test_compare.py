"""A pick against its alternatives, checked against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import metaxfam_core as mx
from metaxfam_core.analysis.advice.comparison import alternatives
from metaxfam_core.analysis.results import Source
from metaxfam_core.api import picks
from metaxfam_core.api.results import read as read_study
from metaxfam_core.datasets.pool import make_pool
from metaxfam_core.execution.attended import run_to_end
from metaxfam_core.figures.advice import verdict
from metaxfam_core.figures.labels import Names
from metaxfam_core.study.plan import make_plan
from tests.support import as_studied, saved, table_dataset

pytestmark = pytest.mark.usefixtures("inline")
DATA = as_studied(table_dataset(families=6, rows=30))


def ridge_error(rows, scored):
    model = make_pipeline(StandardScaler(), Ridge()).fit(DATA.inputs[rows], DATA.targets["y"][rows])
    return root_mean_squared_error(DATA.targets["y"][scored], model.predict(DATA.inputs[scored]))


@pytest.mark.parametrize(("tested", "excluded"), [((), ()), ((5,), ()), ((), (4,))])
def test_it_agrees_with_scikit_learn_on_rows_that_none_trained_on(tested, excluded):
    aimed = {"test_families": [f"f{i}" for i in tested], "exclude": [f"f{i}" for i in excluded]}
    table = mx.compare(saved(DATA), "y", ["f0", "f1", "f2"], ["ridge"], **aimed)
    plan = make_plan(mx.Study("toy", test_families=aimed["test_families"]))
    family, pool = DATA.family_index, plan.labelled.pool
    allowed = np.setdiff1d(range(6), tested + excluded)
    pick, pilot = np.arange(90), pool.pilot_rows[np.isin(family[pool.pilot_rows], allowed)]
    spread = alternatives(plan, (0, 1, 2), excluded)["spread"].training(pool)
    assert np.bincount(family[spread], minlength=6)[allowed].tolist() == [90 // len(allowed)] * len(
        allowed
    )
    unseen = np.flatnonzero(np.isin(family, tested or (3, 4, 5)))
    scored = np.setdiff1d(unseen, [*pool.pilot_rows, *spread])
    rows = {
        "pick": pick,
        "pick_and_pilot": np.union1d(pick, pilot),
        "pilot": pilot,
        "spread": spread,
    }
    assert table.training.tolist() == list(rows)
    assert table.labels.tolist() == list(map(len, rows.values()))
    assert table.rmse.tolist() == pytest.approx(
        [ridge_error(each, scored) for each in rows.values()]
    )
    assert table.baseline.tolist() == pytest.approx([DATA.targets["y"][scored].std()] * 4)
    assert set(table.scored_rows) == {len(scored)}


def test_a_copy_of_a_training_row_is_not_scored():
    source = np.r_[np.arange(150), np.full(30, 150)]
    copied = replace(DATA, inputs=DATA.inputs[source], targets={"y": DATA.targets["y"][source]})
    table = mx.compare(saved(copied), "y", "f0", "ridge")
    assert set(table.scored_rows) == {4 * 20}


def test_a_large_pick_leaves_small_families_rows_to_score():
    sizes = [120, 9, 9, 42]
    family = np.repeat(np.arange(4), sizes)
    saved(replace(DATA, families=DATA.families[:4], family_index=family))
    plan = make_plan(mx.Study("toy"))
    spread = alternatives(plan, (0,))["spread"].training(plan.labelled.pool)
    assert np.bincount(family[spread]).tolist() == [80, 6, 6, 28]


def test_classes_are_compared_by_their_error_rate():
    classes = np.where(DATA.targets["y"] > np.quantile(DATA.targets["y"], 0.6), "high", "low")
    mx.import_arrays(DATA.inputs, {"kind": classes}, DATA.family_index, "kinds")
    table = mx.compare("kinds", "kind", ["0", "1"], "knn")
    mistakes = table.error_rate * table.scored_rows
    assert mistakes.tolist() == pytest.approx(mistakes.round().tolist())
    assert table.error_rate.iloc[-1] < table.baseline.iloc[-1] <= 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"families": ["f0"], "test_families": ["f0"]}, "both picked and kept out"),
        ({"families": DATA.families}, "Pick 1 to 5"),
        ({"families": []}, "Pick 1 to 5"),
        ({"families": ["f0"], "models": ["broken"]}, "broken failed"),
    ],
)
def test_mistakes_are_named(arguments, message):
    @mx.model(version=1)
    def broken(seed):
        raise ValueError("no")

    with pytest.raises(mx.UserError, match=message):
        mx.compare(saved(DATA), "y", **arguments)


def test_the_curve_agrees_with_compare_and_the_verdict_with_its_numbers():
    plan = make_plan(mx.Study(saved(DATA), ["y"], ["ridge"]))
    read = read_study(plan, source=Source.POOL)
    asked = read, read.settings[0], (), (), picks.curve_search(read, "y", (), ()).result()
    curve, ([request], _) = picks.budget_curve(*asked)
    assert curve.empty
    run_to_end(plan, request)
    curve, missing = picks.budget_curve(*asked)
    assert not any(missing)
    curve = curve.set_index(["choice", "budget"])
    chosen = curve.loc["recommended", 2]
    first = mx.recommend("toy", "y", 2, criterion="pilot_probe", models="ridge")
    assert chosen.families == first.families[0]
    table = mx.compare("toy", "y", chosen.families, "ridge")
    assert chosen.rmse == table.rmse[0]
    again = mx.recommend("toy", "y", 2, criterion="pilot_probe", models="ridge")
    assert "in real fits" in again.attrs["notes"][-1]
    singles = [mx.compare("toy", "y", name, "ridge").rmse[0] for name in DATA.families]
    assert curve.rmse["best", 1] == min(singles)
    assert curve.rmse["typical", 1] == sorted(singles)[3]
    best = mx.compare("toy", "y", curve.families["best", 2], "ridge").set_index("training").rmse
    assert [curve.rmse["best", 2], curve.rmse["spread", 2]] == best[["pick", "spread"]].tolist()
    assert curve.labels["spread"].tolist() == [8, 15, 30, 60, 120]

    measure = plan.labelled.pool.kind_of("y").error
    for errors, words in ((2, "Spread your labels"), (1.05, "about as well"), (0.5, "pick beats")):
        assert words in verdict(table.assign(rmse=[errors, 9, 9, 1]), measure, Names.of(read))


def test_each_familys_error_is_in_the_targets_units():
    study = mx.Study(saved(DATA), ["y"], ["ridge"])
    mx.run(study, progress=False)
    table, (overall, _) = (
        f(read_study(study), (0, 1)) for f in (picks.family_errors, picks.scores)
    )
    scored = make_pool(DATA).scored_rows
    each = [scored[DATA.family_index[scored] == family] for family in range(2, 6)]
    assert table.error.tolist() == pytest.approx(
        [ridge_error(np.arange(60), rows) for rows in each]
    )
    assert overall.error.ridge == pytest.approx(ridge_error(np.arange(60), np.concatenate(each)))
    assert overall.baseline.ridge == pytest.approx(DATA.targets["y"][np.concatenate(each)].std())


def test_a_pick_has_costs_where_no_drawn_subset_is_left_to_rank_it_among():
    plan = make_plan(mx.Study(saved(DATA), ["y"], ["ridge"], budgets=[1], max_subsets=1))
    [one], [three] = (plan.scope.subsets(budget, 1).values() for budget in (1, 3))
    aimed = plan.scoring(plan.family_names({*three} - {*one})[:1])
    table = picks.opinions(read_study(aimed), "y", aimed.scope.candidates[:3])
    assert len(table) > 5
    assert table.cost.notna().all()
    assert table.percentile.isna().all()
