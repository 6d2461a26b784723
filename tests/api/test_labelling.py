"""From no labels, to a list to label, to predictions for the rest."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import metaxfam_core as mx
from metaxfam_core.analysis.advice.labelling import most_useful_rows
from metaxfam_core.criteria.pairwise import bandwidth
from metaxfam_core.datasets.features import components
from metaxfam_core.datasets.pool import make_pool
from tests.support import cell_dataset, table_dataset

DATA = table_dataset(families=6, rows=30)
# Shuffled, so that a row's place in the user's table differs from its place in the dataset.
TABLE = (
    pd.DataFrame(DATA.inputs, columns=DATA.columns)
    .assign(site=np.array(DATA.families)[DATA.family_index], y=DATA.targets["y"])
    .sample(frac=1, random_state=0, ignore_index=True)
)


def with_labels(is_known, table=TABLE):
    mx.import_data(table.assign(y=table.y.where(is_known)), "sites", "site", "y", replace=True)
    return "sites"


def nothing():
    return with_labels(TABLE.index < 0)


def test_each_later_row_removes_the_most_variance():
    pool, rows = make_pool(DATA).pool, np.arange(180)
    known, wanted = rows[::30], rows[100:]
    chosen = most_useful_rows(pool, 8, np.setdiff1d(rows, known), known, wanted)
    kernel = np.exp(-cdist(components(pool), components(pool)) / np.sqrt(bandwidth(pool)))

    def explained(seen):
        across = kernel[np.ix_(seen, wanted)]
        within = kernel[np.ix_(seen, seen)] + 0.05 * np.eye(len(seen))
        return (across * np.linalg.solve(within, across)).sum()

    assert len(set(DATA.family_index[chosen[:4]])) == 4
    for step in range(4, 8):
        seen = [*known, *chosen[:step]]
        assert chosen[step] == max(
            np.setdiff1d(rows, seen), key=lambda row: explained([*seen, row])
        )


def test_the_list_needs_no_label_and_never_repeats_one():
    first = mx.recommend(nothing(), "y", labels=36)
    assert first.family.tolist() == TABLE.site[first.row].tolist()
    assert first.family.value_counts().reindex(DATA.families).min() >= 3
    second = mx.recommend(with_labels(TABLE.index.isin(first.row)), "y", labels=144)
    assert sorted([*first.row, *second.row]) == list(range(180))
    with pytest.raises(mx.UserError, match="Allowed: 1 to 144"):
        mx.recommend("sites", "y", labels=145)


def test_families_without_labels_catch_up_first():
    name = with_labels(TABLE.site != "f3")
    assert set(mx.recommend(name, "y", labels=5).family) == {"f3"}
    name = with_labels((TABLE.site != "f3") & (TABLE.index < 90))
    assert set(mx.recommend(name, "y", labels=10).family[:5]) == {"f3"}


def test_copies_come_last():
    with_labels(np.zeros(360, bool), pd.concat([TABLE, TABLE], ignore_index=True))
    assert (mx.recommend("sites", "y", labels=180).row % 180).is_unique


def test_it_keeps_to_the_rules_and_the_budget():
    rules = {"require": "f2", "exclude": "f0", "test_families": "f1"}
    assert set(mx.recommend(nothing(), "y", labels=20, **rules).family) == {"f2", "f3", "f4", "f5"}
    assert mx.recommend("sites", "y", labels=1, **rules).family[0] == "f2"
    table = mx.recommend("sites", "y", 2, labels=20, **rules)
    assert sorted(set(table.family)) == mx.recommend("sites", "y", 2, **rules).families[0]
    assert "f2" in set(table.family)
    assert "times as far" in table.attrs["notes"][-1]
    with pytest.raises(mx.UserError, match="--labels N"):
        mx.recommend("sites", "y")


def test_criteria_that_see_inputs_aim_at_a_family_with_no_label(inline):
    aimed = {"budget": 2, "test_families": "f4"}
    expected = mx.recommend(with_labels(TABLE.index >= 0), "y", criterion="mmd", **aimed)
    name = with_labels(TABLE.site != "f4")
    assert mx.recommend(name, "y", criterion="mmd", **aimed).equals(expected)
    assert "rehearsed 10 subsets" in mx.recommend(name, "y", **aimed).attrs["notes"][0]
    assert "leaves out 1 family" in " ".join(mx.recommend(name, "y", 2).attrs["notes"])
    with pytest.raises(mx.UserError, match=r"needs labels.*These criteria need none: mmd"):
        mx.recommend(name, "y", criterion="pilot_probe", **aimed)


@pytest.mark.parametrize("families", [(), ("f0", "f1")])
def test_predictions_equal_scikit_learns_and_flag_what_is_far(families):
    table = TABLE.assign(d=TABLE.d + 50 * (TABLE.site == "f5"))
    is_known = (table.index % 3 > 0) & (table.site != "f5")
    found = mx.predict(with_labels(is_known, table), "y", families, "ridge").set_index("row")
    assert sorted(found.index) == table.index[~is_known].tolist()
    seen, inputs = is_known & table.site.isin(families or DATA.families), table[list("abcd")]
    model = make_pipeline(StandardScaler(), Ridge()).fit(inputs[seen], table.y[seen])
    np.testing.assert_allclose(found.predicted, model.predict(inputs.loc[found.index]), atol=1e-6)
    scaled = model[0].transform(inputs)
    apart = cdist(scaled, scaled[seen])
    usual = np.percentile(np.sort(apart[seen])[:, 1], 95)
    np.testing.assert_allclose(found.distance, apart.min(axis=1)[found.index] / usual, rtol=1e-5)
    assert found.far[found.family == "f5"].all()
    assert found.far[found.family.isin(["f0", "f1"])].mean() < 0.25


def test_predictions_need_some_labels_and_some_gaps():
    with pytest.raises(mx.UserError, match="at least 5 labels"):
        mx.predict(nothing(), "y")
    with pytest.raises(mx.UserError, match="none is left"):
        mx.predict(with_labels(TABLE.index >= 0), "y")


def test_classes_are_predicted_by_name():
    table = TABLE.assign(y=np.where(TABLE.y > 0, "high", "low"))
    found = mx.predict(with_labels(table.index < 120, table), "y", model="ridge")
    assert (found.predicted == table.y[found.row].to_numpy()).mean() > 0.75


def test_a_folder_of_cells_goes_the_same_way(tmp_path):
    cells, folder = cell_dataset(families=3, rows=10), tmp_path / "cells"
    for row, family in enumerate(cells.family_index):
        (folder / cells.families[family]).mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / cells.families[family] / f"{row}.txt", cells.inputs[row], "%d")
    mx.import_data(folder, "cells", targets="mass", progress=False)
    todo = mx.recommend("cells", "mass", labels=12)
    todo["mass"] = [np.loadtxt(folder / file).mean() for file in todo.row]
    todo.to_csv(folder / "labels.csv", index=False)
    mx.import_data(folder, "cells", targets="mass", replace=True, progress=False)
    found = mx.predict("cells", "mass", model="ridge")
    assert len({*found.row, *todo.row}) == 30
    true = np.array([np.loadtxt(folder / file).mean() for file in found.row])
    assert np.abs(found.predicted - true).mean() < np.abs(todo.mass.mean() - true).mean()
