"""Which rows and features take part is decided for one target, and from their content alone."""

import numpy as np
import pandas as pd
import pytest

import metaxfam_core as mx
from metaxfam_core.datasets.library import load_dataset
from tests.support import cell_dataset, plant_table

pytestmark = pytest.mark.usefixtures("quick")
HIDDEN = np.arange(120) % 5 == 0


def predicted(table, targets="wear", **options):
    """With every fifth label hidden."""
    blank = table.assign(wear=table.wear.mask(HIDDEN))
    mx.import_data(blank, "t", "site", targets, replace=True)
    return mx.predict("t", "wear", **options).set_index("row").sort_index()


def rmse(found, table):
    return np.sqrt(((found.predicted - table.wear[found.index]) ** 2).mean())


def answers(table, name, targets):
    mx.import_data(table, name, "site", targets)
    study = mx.Study(name, ("wear",), ("forest", "ridge"), ("raw", "pca"))
    mx.run(study, progress=False)
    tables = [mx.results(study, each) for each in ("scores", "costs", "verdicts")]
    for options in ({}, {"model": "ridge", "preprocessing": "pca"}):
        found = mx.predict(name, "wear", **options)
        tables.append(found.set_index("row").sort_index()[["predicted", "distance"]])
    return [*tables, mx.recommend(name, "wear", labels=10)[["family", "heat", "load"]]]


def rough_table(seed):
    """With gaps, inputs that repeat under other labels, and unlabelled rows."""
    random, table = np.random.default_rng(seed), plant_table(200, 5, seed)
    table[["heat", "load"]] = table[["heat", "load"]].round(int(seed % 2))
    table["load"] = table.load.mask(random.random(200) < 0.05)
    return table.assign(wear=table.wear.mask(random.random(200) < 0.2)), random


@pytest.mark.parametrize("seed", range(2))
def test_shuffling_rows_changes_no_score_or_prediction(seed):
    table, random = rough_table(seed)
    shuffled = table.sample(frac=1, random_state=random)
    for one, other in zip(
        *(answers(t, n, "wear") for t, n in ((table, "a"), (shuffled, "b"))), strict=True
    ):
        pd.testing.assert_frame_equal(one, other, rtol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_an_unrelated_target_changes_no_score_or_prediction(seed):
    table, random = rough_table(seed)
    known = [table.wear.notna(), table.alloy == "steel", table.wear.isna()][seed]
    wider = table.assign(cost=pd.Series(random.normal(size=200)).where(known))
    both = answers(table, "a", "wear"), answers(wider, "b", ["cost", "wear"])
    for one, other in zip(*both, strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


def test_shuffling_pictures_changes_no_score():
    cells, scores = cell_dataset(families=4), []
    for name, rows in {"a": np.arange(96), "b": np.random.default_rng(0).permutation(96)}.items():
        labels, families = cells.targets["C22"][rows], cells.family_index[rows]
        mx.import_arrays(cells.inputs[rows], labels, families, name)
        mx.run(study := mx.Study(name, models=("forest",)), progress=False)
        scores.append(mx.results(study, "scores"))
    pd.testing.assert_frame_equal(*scores, check_exact=True)


def test_targets_known_on_different_rows_each_use_their_own():
    table, is_odd = plant_table(), np.arange(120) // 4 % 2 == 1
    apart = table.assign(wear=table.wear.where(is_odd), cost=table.heat.mask(is_odd))
    mx.import_data(apart, "t", "site", ["wear", "cost"])
    for target in ("wear", "cost"):
        assert mx.run(mx.Study("t", (target,), ("ridge",)), progress=False)["fitted"] == 6
    with pytest.raises(mx.UserError, match="Study each target alone"):
        mx.run(mx.Study("t", ("wear", "cost")))


def test_a_column_that_is_constant_where_another_target_is_known_is_still_used():
    table = plant_table()
    table["wear"] += 50 * (table.alloy == "brass")
    found = predicted(
        table.assign(cost=table.heat.where(table.alloy == "steel")), ["wear", "cost"], model="ridge"
    )
    assert rmse(found, table) < 0.5


def test_a_swept_setting_is_a_feature_and_a_count_of_rows_is_not():
    setting = np.random.default_rng(0).permutation(120) + 300
    table = plant_table().assign(temperature=setting, wear=setting / 10, run=np.arange(120))
    table.insert(0, "n", np.arange(1, 121))
    assert rmse(predicted(table, model="ridge"), table) < 0.5
    assert load_dataset("t").columns == ("heat", "load", "alloy", "temperature")


def test_categories_that_differ_in_case_alone_are_kept_apart():
    genotype = np.random.default_rng(0).choice(["AA", "Aa", "aa"], 120)
    table = plant_table().assign(genotype=genotype)
    table["wear"] += table.genotype.map({"AA": 0, "Aa": 5, "aa": 10})
    assert rmse(predicted(table, model="ridge"), table) < 0.5


def test_a_family_whose_target_is_always_zero_is_trained_on():
    table = plant_table()
    table.loc[table.site == "site D", ["heat", "wear"]] = 30, 0
    found = predicted(table, model="knn")
    assert "trained on 96 labels" in found.attrs["notes"][0]
    assert found.predicted[found.family == "site D"].abs().max() < 0.2


def test_a_column_that_is_known_only_with_the_label_is_not_used():
    table = plant_table()
    plain, found = predicted(table), predicted(table.assign(loss=2 * table.wear.mask(HIDDEN)))
    assert found.predicted.equals(plain.predicted)
    assert "Left out 'loss'" in found.attrs["notes"][1]
    assert (
        mx.predict("t", "wear", rows=table[HIDDEN]).predicted.corr(
            table.wear[HIDDEN].reset_index(drop=True)
        )
        > 0.9
    )


def test_a_column_that_is_constant_among_the_labels_makes_other_values_far():
    table = plant_table()
    is_hot = table.site == "site D"
    mx.import_data(
        table.assign(temp=np.where(is_hot, 900, 20), wear=table.wear.mask(is_hot)),
        "t",
        "site",
        "wear",
    )
    assert mx.predict("t", "wear").far.tolist() == [True] * 30


def test_new_rows_get_the_predictions_that_the_same_unlabelled_rows_get(tmp_path):
    table = plant_table().assign(made=[f"2024-03-{1 + n % 28:02}" for n in range(120)])
    own = predicted(table)
    new = table[HIDDEN].drop(columns=["wear", "site"]).iloc[::-1, ::-1]
    new = new.assign(
        alloy=new.alloy.str.upper(), made=pd.to_datetime(new.made).dt.strftime("%d.%m.%Y")
    )
    text = new.rename(columns=str.title).to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "new.csv").write_text(f"New parts\n\n{text}")
    found = mx.predict("t", "wear", rows=tmp_path / "new.csv")
    assert found.line.tolist() == list(range(4, 28))
    assert found.Sample_Id.tolist() == new.sample_id.tolist()
    assert found.Heat.tolist() == new.heat.tolist()
    np.testing.assert_allclose(
        found[["predicted", "distance"]], own[["predicted", "distance"]][::-1]
    )
    one = mx.predict("t", "wear", rows=table.iloc[[5]])
    assert (one.row[0], one.family[0], one.predicted[0]) == (5, "site B", own.predicted[5])


def test_an_unseen_category_or_range_is_far_even_among_many_features():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 60))).add_prefix("x")
    table = pd.concat([plant_table(), noise], axis=1).assign(pressure=1.0)
    mx.import_data(table, "t", "site", "wear")
    changes = [{}, {"alloy": "tin"}, {"heat": 9}, {"pressure": 2.0}]
    new = pd.concat([table[:1].assign(**each) for each in changes], ignore_index=True)
    found = mx.predict("t", "wear", model="ridge", rows=new)
    assert found.far.tolist() == [False, True, True, True]
    assert found.far.equals(found.distance > 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda new: new.drop(columns="load"), "lacks 'load'"),
        (lambda new: new.assign(heat="hot"), "row 1: 'hot' in column 'heat' is not a number"),
        (lambda new: new.assign(mass="3.5 g"), "gives 'mass' in g, and the dataset in kg"),
    ],
)
def test_new_rows_that_cannot_be_read_alike_are_refused(change, message):
    table = plant_table().assign(mass=[f"{n % 9}.5 kg" for n in range(120)])
    mx.import_data(table, "t", "site", "wear")
    with pytest.raises(mx.UserError, match=message):
        mx.predict("t", "wear", rows=change(table[:3]))
