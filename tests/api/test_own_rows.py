"""The user's table comes back whole: in the rows to label, in predictions and in an export."""

import io

import numpy as np
import pandas as pd
import pytest

import metaxfam_core as mx
from metaxfam_core.cli import main
from metaxfam_core.datasets.export import table_bytes
from metaxfam_core.datasets.library import dataset_path, load_dataset
from tests.support import cell_dataset, plant_table

pytestmark = pytest.mark.usefixtures("quick")


@pytest.fixture
def plants(tmp_path):
    """Imported with no labels, and returned with the true ones."""
    table = plant_table()
    table.assign(wear=None).to_csv(tmp_path / "plants.csv", index=False)
    mx.import_data(tmp_path / "plants.csv", "plants", "site", "wear")
    return table


def filled(plants, count=30):
    todo = mx.recommend("plants", "wear", labels=count)
    return todo.assign(wear=plants.set_index("sample_id").wear[todo.sample_id].to_numpy())


def stored_labels(name="plants"):
    return pd.read_parquet(mx.export_dataset(name, dataset_path(name).with_suffix(".parquet")))


def test_the_list_and_the_predictions_carry_the_users_columns(plants):
    todo = filled(plants)
    assert list(todo) == ["family", "row", "line", *plants]
    assert (todo.line == todo.row + 2).all()
    pd.testing.assert_frame_equal(todo[list(plants)], plants.iloc[todo.row].reset_index(drop=True))
    assert mx.add_labels("plants", todo) == 30
    found = mx.predict("plants", "wear", model="ridge")
    assert list(found) == ["family", "row", "predicted", "distance", "far", "line", *plants]
    assert {*found.sample_id} == {*plants.sample_id} - {*todo.sample_id}
    assert np.corrcoef(found.predicted, plants.wear[found.row])[0, 1] > 0.95


def test_line_is_the_one_that_a_spreadsheet_shows(tmp_path):
    table = plant_table().assign(wear=None, remark=["two, ¶lines", *[""] * 119])
    header, *rows = table.to_csv(index=False, lineterminator="|").split("|")[:-1]
    shown = ["Wear trial", "", header, *rows[:40], "", ",,,,,,", *rows[40:]]
    (tmp_path / "t.csv").write_text("\n".join(["sep=,", *shown]).replace("¶", "\n"))
    mx.import_data(tmp_path / "t.csv", "t", "site", "wear", ignore="remark")
    for row in mx.recommend("t", "wear", labels=120).itertuples():
        assert shown[row.line - 1].startswith(f"{row.sample_id},")
        assert table.sample_id[row.row] == row.sample_id


@pytest.mark.parametrize("index", [None, "sample_id"])
def test_a_dataframes_rows_go_by_its_own_index(index):
    table = plant_table().query("heat > -0.5").sample(frac=1, random_state=0)
    table = table.set_index(index) if index else table
    blank = table.assign(wear=np.nan)
    mx.import_data(blank, "t", "site", "wear")
    todo = mx.recommend("t", "wear", labels=20)
    assert table.loc[todo.row, "heat"].tolist() == todo.heat.tolist()
    assert mx.add_labels("t", todo[["row"]].assign(wear=table.wear[todo.row].array)) == 20
    found = mx.predict("t", "wear", model="ridge")
    assert table.loc[found.row, "load"].tolist() == found.load.tolist()


def test_an_export_has_every_row_and_column_and_imports_back(tmp_path):
    table = plant_table().assign(
        code=[f"{n:04}" for n in range(120)],
        made="31/01/2024",
        mass=[f"{n}.5 kg" for n in range(120)],
    )
    table = table.rename(columns={"load": "line"}).assign(distance=np.arange(120) % 7)
    table.loc[120] = {"site": "Total", "heat": 9.5, "wear": 99.0, "alloy": "mixed"}
    table.loc[121] = {"sample_id": "Measured in May"}
    table.to_csv(tmp_path / "t.csv", index=False)
    mx.import_data(tmp_path / "t.csv", "t", "site", "wear")
    exported = pd.read_parquet(path := mx.export_dataset("t", tmp_path / "t.parquet"))
    assert exported.family.isna().tolist() == [False] * 120 + [True] * 2
    own = exported.drop(columns=["family", "row", "line"]).rename(columns={"line (2)": "line"})
    pd.testing.assert_frame_equal(own.astype(table.dtypes), table)
    mx.import_data(path, "back")
    assert load_dataset("back").id == load_dataset("t").id
    pd.testing.assert_frame_equal(stored_labels("back"), exported)


def as_excel_saves(todo, **options):
    """Sorted, with ten digits, a title and an empty row."""
    text = todo.sort_values("heat").to_csv(index=False, float_format="%.10g", **options)
    first, rest = text.split("\n", 1)
    return f"To measure\n\n{first.upper()}\n\n{rest}".encode("cp1252")


def as_workbook(todo):
    todo.to_excel(content := io.BytesIO(), index=False)
    return content.getvalue()


SAVINGS = {
    "as downloaded.csv": lambda todo: table_bytes(todo, "csv"),
    "excel.csv": as_excel_saves,
    "german.csv": lambda todo: as_excel_saves(todo, sep=";", decimal=","),
    "tabs.txt": lambda todo: todo.to_csv(sep="\t", index=False).encode("utf-16"),
    "book.xlsx": as_workbook,
    "ids only.csv": lambda todo: todo[["sample_id", "wear"]].to_csv(index=False).encode(),
    "lines only.csv": lambda todo: todo[["line", "wear"]].to_csv(index=False).encode(),
    "twice.csv": lambda todo: pd.concat([todo, todo]).to_csv(index=False).encode(),
}


@pytest.mark.parametrize("name", SAVINGS)
def test_a_list_comes_back_however_it_was_saved_and_in_part(plants, name):
    todo = filled(plants)
    todo.loc[20:, "wear"] = np.nan
    assert mx.add_labels("plants", (name, SAVINGS[name](todo))) == 20
    expected = plants.wear.where(plants.index.isin(todo.row[:20]))
    np.testing.assert_allclose(stored_labels().wear, expected, rtol=1e-9)
    assert mx.add_labels("plants", (name, SAVINGS[name](todo))) == 0
    assert any("Kept 100 unlabelled" in note for note in load_dataset("plants").notes)
    assert not any("Kept 120 unlabelled" in note for note in load_dataset("plants").notes)


def test_what_a_spreadsheet_does_to_ids_and_dates_is_no_mismatch():
    table = plant_table().assign(
        sample_id=[f"{n:05}" for n in range(120)],
        barcode_id=[str(10**17 + 123_456_789 * n) for n in range(120)],
        made=[f"2024-03-{1 + n % 28:02}" for n in range(120)],
    )
    mx.import_data(table.assign(wear=np.nan), "t", "site", "wear")
    todo = mx.recommend("t", "wear", labels=10).assign(wear=1.5)
    saved = todo.assign(
        sample_id=todo.sample_id.astype(int),
        barcode_id=todo.barcode_id.map("{:.5E}".format),
        made=pd.to_datetime(todo.made).dt.strftime("%m/%d/%Y"),
    )
    assert mx.add_labels("t", ("a.csv", saved.to_csv(index=False).encode())) == 10
    assert mx.add_labels("t", saved[["sample_id", "wear"]]) == 0


MISTAKES = {
    "line 2: plants has no row with '999'": lambda todo: todo.assign(row=[999, *todo.row[1:]]),
    "line 2: column '.*' holds": lambda todo: todo.assign(row=np.roll(todo.row, 1)),
    "line 2: column 'heat' holds": lambda todo: todo.assign(heat=todo.heat + 0.01),
    "line 32: an earlier line gives": lambda todo: pd.concat([todo, todo[:1].assign(wear=7)]),
    "line 4: 'broke' in column 'wear'": lambda todo: todo.assign(wear=[1, 2, "broke"] * 10),
    "line 4: -9999 .* --gap -9999": lambda todo: todo.assign(wear=[1, 2, -9999] * 10),
    "no column that tells the rows": lambda todo: todo[["site", "heat", "wear"]],
    "no column of labels": lambda todo: todo.drop(columns="wear"),
    "no label filled in": lambda todo: todo.assign(wear=None),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_list_that_does_not_match_is_refused_and_changes_nothing(plants, message):
    before, wrong = dataset_path("plants").read_bytes(), MISTAKES[message](filled(plants))
    with pytest.raises(mx.UserError, match=message):
        mx.add_labels("plants", ("todo.csv", wrong.to_csv(index=False).encode()))
    assert dataset_path("plants").read_bytes() == before


def test_an_existing_label_changes_only_when_asked(plants, tmp_path, capsys):
    todo, path = filled(plants), str(tmp_path / "todo.csv")
    mx.add_labels("plants", todo[:10])
    todo.assign(wear=[50, *todo.wear[1:]]).to_csv(path, index=False)
    with pytest.raises(SystemExit, match="2"):
        main(["add-labels", "plants", path])
    assert "line 2: this row's wear is" in capsys.readouterr().err
    assert stored_labels().wear.count() == 10
    main(["add-labels", "plants", path, "--replace"])
    assert "Added or changed 21 labels" in capsys.readouterr().err
    assert stored_labels().wear[todo.row[0]] == 50


def test_adding_labels_gives_the_dataset_that_importing_them_would(plants):
    todo = filled(plants, 60)
    mx.add_labels("plants", todo[:25])
    mx.add_labels("plants", todo[25:])
    mx.import_data(plants.assign(wear=plants.wear[todo.row]), "whole", "site", "wear")
    assert load_dataset("plants").id == load_dataset("whole").id


def test_words_make_an_empty_target_classes_and_later_lists_add_more(plants):
    todo = filled(plants, 40).assign(wear=["worn", "new"] * 15 + ["Worn", "broken"] * 5)
    mx.add_labels("plants", todo[:30])
    mx.add_labels("plants", todo[30:])
    assert load_dataset("plants").classes == {"wear": ("broken", "new", "worn")}
    assert stored_labels().wear[todo.row].tolist() == todo.wear.str.lower().tolist()
    assert {*mx.predict("plants", "wear").predicted} <= {"broken", "new", "worn"}


def test_pictures_take_labels_by_their_files_and_keep_their_other_columns(tmp_path):
    cells = cell_dataset(families=3, rows=10).inputs
    for family in range(3):
        np.save(tmp_path / f"kind{family}.npy", cells[10 * family : 10 * family + 10])
    files = [f"kind{row // 10}.npy[{row % 10}]" for row in range(30)]
    table = pd.DataFrame({"file": files, "specimen": [f"P{row}" for row in range(30)]})
    sources = sorted(tmp_path.glob("*.npy"))
    mx.import_data(sources, "c", targets="strength", labels=table)
    mx.import_data(mx.export_dataset("c", tmp_path / "c.zip"), "back")
    todo = mx.recommend("back", "strength", labels=12)
    assert todo.specimen.tolist() == table.set_index("file").specimen[todo.row].tolist()
    todo["strength"] = np.arange(12.0)
    assert mx.add_labels("back", todo[:6]) == 6
    assert mx.add_labels("back", todo[6:].rename(columns={"row": "file"})) == 6
    found = mx.predict("back", "strength", model="ridge")
    assert {*found.specimen} == {*table.specimen} - {*todo.specimen}


@pytest.mark.parametrize(
    "command",
    [
        "recommend plants --target wear --labels 5 -o FILE.csv",
        "predict plants --target wear --model ridge -o FILE.csv",
        "export plants -o FILE.parquet",
        "results ten-families --table scores -o FILE.csv",
        "subsets ten-families -o FILE.csv",
    ],
)
def test_no_output_overwrites_a_file_unasked(plants, tmp_path, capsys, command):
    mx.add_labels("plants", filled(plants))
    *words, name = command.split()
    (path := tmp_path / name).write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        main([*words, str(path)])
    assert "--replace" in capsys.readouterr().err
    assert path.read_text() == "mine"
    main([*words, str(path), "--replace"])
    assert path.read_bytes() != b"mine"


def test_an_export_under_its_own_name_spares_the_source(plants, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plants.to_parquet("plants.parquet")
    with pytest.raises(mx.UserError, match=r"plants\.parquet exists"):
        mx.export_dataset("plants")
    pd.testing.assert_frame_equal(pd.read_parquet("plants.parquet"), plants)
