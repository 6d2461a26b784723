"""Rehearsal as a criterion: ordinary fits on stand-in labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import metaxfam_core as mx
from metaxfam_core.api import views
from metaxfam_core.api.results import read
from metaxfam_core.cells.homogenize import homogenize
from metaxfam_core.datasets.pool import make_pool
from metaxfam_core.study.plan import make_plan
from tests.support import cell_dataset, class_dataset, plant_table, saved, table_dataset

pytestmark = pytest.mark.usefixtures("quick")
REHEARSED = {"models": ["ridge", "knn"], "criteria": ["rehearsal", "mmd"]}


def ran(dataset, **options):
    study = mx.Study(dataset, **REHEARSED | options)
    assert not mx.run(study, progress=False)["failed"]
    return study


def costs(study, score="each_family"):
    table = mx.results(study, "costs", score)
    return table[table.criterion == "rehearsal"].reset_index(drop=True)


def with_estimate(noise=0.0, **options):
    table = plant_table(sites=5)
    table["rough"] = table.wear + np.random.default_rng(1).normal(0, noise, len(table))
    mx.import_data(table, "plants", "site", "wear", **options)
    return table


def test_its_costs_are_the_models_errors_on_stand_in_labels():
    plan = make_plan(study := ran(saved(table_dataset()), models=["ridge"]))
    pool, labels = plan.labelled.pool, plan.stand_in.labels("y")
    inputs, scored = pool.distinct_inputs[pool.input_index], plan.labelled.scored_rows
    for row in costs(study)[::40].itertuples():
        trained = np.isin(pool.family_index, plan.family_indices(row.families))
        unseen = scored[pool.family_index[scored] == pool.families.index(row.unseen)]
        peer = make_pipeline(StandardScaler(), Ridge()).fit(inputs[trained], labels[trained])
        assert row.cost == pytest.approx(1 - peer.score(inputs[unseen], labels[unseen]))


@pytest.mark.parametrize("dataset", [table_dataset(), class_dataset()], ids=["numbers", "classes"])
def test_scrambling_the_scored_labels_changes_no_cost(dataset):
    dataset = replace(dataset, fixed=dataset.families)
    hidden, targets = make_pool(dataset).scored_rows, {}
    for name, labels in dataset.targets.items():
        targets[name] = labels.copy()
        targets[name][hidden] = np.random.default_rng(0).permutation(labels[hidden])
    usual, scrambled = (
        ran(saved(each)) for each in (dataset, replace(dataset, name="other", targets=targets))
    )
    pd.testing.assert_frame_equal(costs(usual), costs(scrambled))
    assert not mx.results(usual, "scores").score.equals(mx.results(scrambled, "scores").score)


def test_it_ranks_better_than_mmd_under_each_model_and_holds():
    study = ran(saved(table_dataset(rows=60)))
    rho = mx.results(study, score="each_family").pivot_table("rho", "model", "criterion")
    assert (rho.rehearsal > np.maximum(rho.mmd, 0.8)).all()
    verdicts = mx.results(study, "verdicts", "each_family").set_index("criterion").verdict
    assert verdicts["rehearsal"] == "holds"


def test_a_users_model_rehearses_under_another_seed():
    class Lucky:
        def __init__(self, seed):
            self.random = np.random.default_rng(seed)

        def fit(self, inputs, labels):
            self.guess = (
                100 * np.random.default_rng([self.random.integers(99), len(inputs)]).random()
            )

        def predict(self, inputs):
            return np.full(len(inputs), self.guess)

    @mx.model()
    def lucky(seed):
        return Lucky(seed)

    study = ran(saved(table_dataset(families=4)), models=["lucky"])
    found = read(study)
    [real], [rehearsed] = found.fits.values(), found.rehearsals.values()
    assert len(real) == len(rehearsed) == 6
    assert abs(np.log(real.totals.sum() / rehearsed.totals.sum())) > 0.2
    assert mx.run(study, progress=False)["fitted"] == 0


def test_a_study_gets_it_only_by_name_or_once_every_setting_has_it():
    study = mx.Study(saved(table_dataset()), models=["ridge", "knn"])
    assert mx.run(study, progress=False)["planned"] == 72
    first, second = views.unrehearsed_studies(read(study))
    assert mx.run(first, progress=False)["fitted"] == 36
    assert "rehearsal" not in read(study).criteria
    mx.run(second, progress=False)
    assert {"rehearsal", "mmd"} <= set(mx.results(study).criterion)
    assert not views.unrehearsed_studies(read(study))
    with pytest.warns(UserWarning, match="Kept 36 fits"):
        assert mx.clear_study(second) == 36
    assert set(mx.results(study).n) == {36}


def test_a_refit_stands_beside_each_rho_where_it_is_known():
    study = ran(saved(table_dataset()), models=["forest"], seeds=[0, 1])
    scores = mx.results(study, "scores").groupby("seed").score.agg(list)
    expected = pd.Series(scores[0]).corr(pd.Series(scores[1]), "spearman")
    assert mx.results(study).refit.tolist() == pytest.approx([expected] * 2)
    assert mx.results(replace(study, seeds=[0])).refit.isna().all()


@pytest.mark.parametrize("role", [{}, {"ignore": "rough"}], ids=["a feature", "ignored"])
def test_a_perfect_column_ranks_perfectly_and_no_model_sees_it(role):
    with_estimate(**role)
    study = ran("plants", stand_in="rough", criteria=[])
    table = mx.results(study, score="each_family")
    assert table.rho[table.criterion == "rehearsal"].tolist() == pytest.approx([1, 1])
    assert make_plan(study).labelled.pool.distinct_inputs.shape[1] == 3
    assert read(study).criteria["rehearsal"].sees == "inputs"


def test_a_column_is_read_as_its_file_wrote_it_and_followed_when_it_changes(tmp_path):
    table = with_estimate(0.5, ignore="rough")
    expected = costs(ran("plants", stand_in="rough"))
    table[::-1].to_csv(tmp_path / "saved.csv", sep=";", decimal=",", index=False)
    mx.import_data(tmp_path / "saved.csv", "saved", "site", "wear", ignore="rough")
    assert costs(ran("saved", stand_in="rough")).cost.tolist() == pytest.approx(list(expected.cost))
    with pytest.warns(UserWarning, match="Replacing"):
        with_estimate(2, ignore="rough", replace=True)
    assert not costs(ran("plants", stand_in="rough")).equals(expected)


def test_a_column_stands_in_for_classes_by_their_names():
    table = plant_table(sites=5).assign(wear=lambda t: np.where(t.wear > 2, "worn", "sound"))
    mx.import_data(table.assign(old=table.wear.str.upper()), "plants", "site", "wear", ignore="old")
    plan = make_plan(mx.Study("plants", stand_in="old"))
    assert (plan.stand_in.labels("wear") == plan.labelled.labels["wear"]).all()
    with pytest.raises(mx.UserError, match=r"row \d+: Unknown class '(brass|steel)'"):
        make_plan(mx.Study("plants", stand_in="alloy"))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rouhg", "Did you mean 'rough'"),
        ("wear", "is the target itself"),
        ("rough", "row 8: the stand-in 'rough' is blank"),
        ("alloy", "a number"),
        ("coarse", "Unknown stand-in column"),
    ],
)
def test_a_bad_stand_in_is_refused_before_any_fit(name, message, home):
    table = plant_table(sites=5)
    mx.import_data(table.assign(rough=table.load.drop(7)), "plants", "site", "wear")
    with pytest.raises(mx.UserError, match=message):
        mx.run(mx.Study("plants", stand_in=name))
    assert not (home / "fits").exists()


def test_a_coarse_solve_is_that_of_the_cell_at_half_its_size():
    cells = cell_dataset(families=4, rows=9)
    doubled = replace(cells, inputs=cells.inputs.repeat(2, axis=1).repeat(2, axis=2))
    plan = make_plan(mx.Study(saved(doubled), ["C22"], stand_in="coarse"))
    expected = [homogenize(cell)[3] for cell in cells.inputs[plan.labelled.places]]
    assert plan.stand_in.labels("C22") == pytest.approx(expected)
