"""The layouts in which the field publishes its data, and tables that have no families."""

import bz2
import gzip
import io
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import adjusted_rand_score

import metaxfam_core as mx
from metaxfam_core.cli import main
from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.images.reading import looks_like_images
from metaxfam_core.datasets.importing.tables.formats import read_table
from metaxfam_core.datasets.importing.tables.suggestions import suggest_columns
from metaxfam_core.datasets.library import dataset_names, load_dataset
from tests.support import plant_table

FAMILIES = ("east", "north", "west")
RANDOM = np.random.default_rng(0)
INPUTS = RANDOM.normal(size=(3, 10, 4)).round(3) * (RANDOM.random((3, 10, 4)) < 0.7) + 0.0
INPUTS[0, :, -1] = 0
LABELS = RANDOM.integers(3, size=(3, 10))


def imported(source, **options):
    mx.import_data(source, "d", replace=True, progress=False, **options)
    return load_dataset("d")


def as_frame(inputs, labels):
    return pd.DataFrame(inputs, columns=["x1", "x2", "x3", "x4"]).assign(label=labels)


def untidy(path, inputs, labels):
    """Each family's file in a way of its own."""
    frame = as_frame(inputs, labels)
    text = {
        "east": frame.to_csv(index=False),
        "north": "Trial 2\n\n"
        + frame.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False),
        "west": frame.iloc[:, ::-1].to_csv(sep="\t", index=False).replace("\n", "\r\n\r\n"),
    }
    path.write_bytes(text[path.stem].encode())


def libsvm(path, inputs, labels):
    dump_svmlight_file(inputs, labels, content := io.BytesIO(), zero_based=False)
    path.write_bytes(b"Gas sensors\n\n" + content.getvalue().replace(b"\n", b" \r\n"))


WRITERS = {
    "csv": untidy,
    "dat": libsvm,
    "mat": lambda path, x, y: savemat(path, {"x": x, "label": y[:, None]}),
    "npz": lambda path, x, y: np.savez(path, x=x, label=y),
    "xlsx": lambda path, x, y: as_frame(x, y).to_excel(path, index=False),
    "parquet": lambda path, x, y: as_frame(x, y).to_parquet(path),
    "jsonl": lambda path, x, y: as_frame(x, y).to_json(path, orient="records", lines=True),
    "csv.gz": lambda path, x, y: as_frame(x, y).to_csv(path, index=False),
}


def folder_of(tmp_path, suffix):
    (folder := tmp_path / "benchmark").mkdir()
    for family, inputs, labels in zip(FAMILIES, INPUTS, LABELS, strict=True):
        WRITERS[suffix](folder / f"{family}.{suffix}", inputs, labels)
    return folder


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_file_is_a_family_in_a_folder_a_zip_or_a_list(tmp_path, suffix):
    files = sorted((folder := folder_of(tmp_path, suffix)).iterdir())
    (folder / "README.md").write_text("About this benchmark")
    zipped = shutil.make_archive(tmp_path / "all", "zip", tmp_path, "benchmark")
    for source in (folder, zipped, files):
        dataset = imported(source, classes="label")
        assert dataset.families == FAMILIES
        np.testing.assert_allclose(dataset.inputs, INPUTS.reshape(30, 4), rtol=1e-15)
        assert np.array_equal(dataset.targets["label"], LABELS.ravel())


def test_rows_of_several_files_name_their_file_and_line(tmp_path, capsys):
    files = sorted(folder_of(tmp_path, "csv").iterdir())
    main(["import", *map(str, files), "--name", "d", "--classes", "label"])
    for row in mx.recommend("d", "label", labels=30).itertuples():
        line = (files[0].parent / row.file).read_text().splitlines()[row.line - 1]
        assert row.file == f"{row.family}.csv"
        assert str(row.x2) in line.replace(",", ".")
    files[1].write_text(files[1].read_text() + "1;broken;3;4;0\n")
    with pytest.raises(mx.UserError, match=r"north\.csv, line 14: 'broken'"):
        imported(files, classes="label")


def test_a_family_may_lack_its_labels_but_not_be_another_table(tmp_path):
    folder = folder_of(tmp_path, "npz")
    np.savez(folder / "south.npz", x=INPUTS[1])
    assert np.isnan(imported(folder, classes="label").targets["label"]).sum() == 10
    np.savez(folder / "south.npz", x=INPUTS[1, :, :3], label=LABELS[1])
    with pytest.raises(mx.UserError, match=r"south\.npz lacks 'x4'"):
        imported(folder, classes="label")


@pytest.mark.parametrize("names", [None, FAMILIES])
def test_each_cell_of_a_matlab_cell_array_is_a_family(tmp_path, names):
    arrays = {key: np.empty((1, 3), object) for key in ("feature", "label")}
    for at in range(3):
        arrays["feature"][0, at], arrays["label"][0, at] = INPUTS[at, at:], LABELS[at, at:, None]
    savemat(tmp_path / "a.mat", arrays | ({"domain": np.array(names, object)} if names else {}))
    dataset = imported(tmp_path / "a.mat", classes="label")
    assert dataset.families == (names or ("cell 1", "cell 2", "cell 3"))
    assert np.array_equal(dataset.inputs, np.concatenate(arrays["feature"][0]))


def test_json_lines_and_packed_files_equal_the_plain_table(tmp_path, monkeypatch):
    table, roles = plant_table().round(6), {"family": "site", "targets": "wear"}
    text, lines = table.to_csv(index=False).encode(), table.to_json(orient="records", lines=True)
    files = {
        "t.csv.gz": gzip.compress(text),
        "t.CSV.BZ2": bz2.compress(text),
        "t.jsonl": ("Export of May\n\n" + lines.replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
        "t.ndjson.gz": gzip.compress(lines.encode()),
    }
    assert {imported(each, **roles).id for each in files.items()} == {imported(table, **roles).id}
    for name, content, message in [
        ("t.jsonl", lines.encode()[:-9], "line 120: give one JSON object"),
        ("t.csv.gz", gzip.compress(text)[:99], r"Cannot read t\.csv\.gz"),
        ("t.dat", b"1 1:2 99999999:3", "the limit is 5,000"),
    ]:
        with pytest.raises(mx.UserError, match=message):
            imported((name, content), **roles)
    monkeypatch.setattr(limits, "TEXT_BYTES", limits.Limit(1_000, "bytes"))
    with pytest.raises(mx.UserError, match="the limit is 1,000"):
        imported(("t.csv.gz", gzip.compress(b"0" * 9_000)), **roles)


def pictures(folder, paths, channels=3):
    pixels = np.random.default_rng(0).integers(256, size=(30, 6, 6, channels), dtype=np.uint8)
    for path, each in zip(paths, pixels, strict=True):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(each).save(folder / path)
    return pixels


@pytest.mark.parametrize("is_inside", [False, True])
def test_a_flat_folder_takes_its_families_from_a_table(tmp_path, is_inside):
    files = [f"img_{row:02}.png" for row in range(30)]
    pixels = pictures(folder := tmp_path / "all", [f"pictures/{each}" for each in files])
    table = pd.DataFrame({"File": files, "location": np.repeat(FAMILIES, 10), "y": LABELS.ravel()})
    path = (folder if is_inside else tmp_path) / "metadata.csv"
    path.write_text("Camera traps\n" + table[::-1].to_csv(sep=";", index=False))
    labels = None if is_inside else path
    dataset = imported(folder, images=True, labels=labels, family="location", classes="y")
    assert dataset.families == FAMILIES
    assert np.array_equal(dataset.inputs, pixels)
    assert np.array_equal(dataset.targets["y"], LABELS.ravel())
    assert looks_like_images(folder)
    with pytest.raises(mx.UserError, match=r"--family.*'location'"):
        imported(folder, images=True, labels=labels)


def test_a_list_of_paths_and_labels_may_start_above_the_folder(tmp_path):
    paths = [f"{FAMILIES[row // 10]}/real world/{row % 10}.png" for row in range(30)]
    pictures(tmp_path / "all", paths)
    lines = [f"./data/shop/{p} {y}" for p, y in zip(paths, LABELS.flat, strict=True)]
    labels = ("list.txt", "\r\n\r\n".join(lines[::-1]).encode())
    dataset = imported(tmp_path / "all", images=True, labels=labels, classes="label")
    assert dataset.families == FAMILIES
    assert np.array_equal(dataset.targets["label"], LABELS.ravel())


def test_clusters_find_planted_groups_in_any_order_and_say_what_sets_them_apart():
    random, group = np.random.default_rng(0), np.repeat([0, 1, 2], [60, 40, 20])
    table = pd.DataFrame(random.normal(size=(120, 2)), columns=["heat", "load"])
    table += 20 * np.array([[0, 0], [1, 0], [0, 1]])[group]
    table = table.assign(maker=["rare", *["usual"] * 119], y=random.normal(size=120))
    found = []
    for frame in (table, table.sample(frac=1, random_state=0).assign(y=np.nan)):
        dataset = imported(frame, clusters=3, targets="y")
        found.append(dataset.family_index[np.argsort(dataset.origins)])
    assert adjusted_rand_score(group, found[0]) == 1
    assert np.array_equal(*found)
    assert any(note.startswith("Cluster 3 has 20 rows, with high load") for note in dataset.notes)
    for options, message in [
        ({"clusters": 2}, "at least 3"),
        ({"clusters": 16}, "at most 15"),
        ({"clusters": 3, "family": "maker"}, "Use one of them"),
        ({}, "--clusters"),
    ]:
        with pytest.raises(mx.UserError, match=message):
            imported(table, targets="y", **options)


def test_a_code_far_from_all_else_stops_the_import_until_it_is_named():
    table, roles = plant_table(), {"family": "site", "targets": "wear"}
    for column in ("wear", "heat"):
        coded = table.assign(**{column: table[column].mask(table.index % 9 == 2, -9999)})
        file = ("t.csv", coded.to_csv(index=False).encode())
        with pytest.raises(mx.UserError, match=f"line 4: -9999 in column '{column}'.*--gap -9999"):
            mx.import_data(file, column, **roles)
        assert column not in dataset_names()
        blank = imported(coded.replace(-9999, np.nan), **roles).id
        for gap in (-9999, "-9999.0", f"{column}=-9999"):
            assert imported(file, gap=gap, **roles).id == blank
        assert imported(file, gap="NA", **roles).is_labelled.all()
    assert imported(table.assign(wear=np.linspace(100, 999, 120)), **roles).is_labelled.all()


def test_minus_one_is_a_class_with_a_note_until_it_is_named_a_gap():
    table = plant_table().assign(wear=np.arange(120) // 4 % 4 - 1)
    assert any("--gap -1" in n for n in imported(table, family="site", classes="wear").notes)
    assert imported(table, family="site", classes="wear", gap=-1).classes["wear"] == ("0", "1", "2")


@pytest.mark.parametrize(
    ("written", "classes", "note"),
    [
        (["CO", "Co", "Ni"] * 40, ("CO", "Co", "Ni"), "Kept classes apart"),
        (["CO"] * 59 + ["co"] + ["Ni"] * 60, ("CO", "Ni"), "'co' into 'CO'"),
        (["worn", "Worn", "worn", "new"] * 30, ("new", "worn"), "'Worn' into 'worn'"),
        (["missing", "Na", "none", "NA"] * 30, ("Na", "missing", "none"), "Took 'NA'"),
    ],
)
def test_only_slips_are_merged_and_only_programs_words_are_gaps(written, classes, note):
    dataset = imported(plant_table().assign(wear=written), family="site", targets="wear")
    assert dataset.classes["wear"] == classes
    assert any(note in each for each in dataset.notes)


@pytest.mark.parametrize("target", ["alloy", "wear"])
def test_a_repeated_header_is_passed_over_with_its_title(target):
    table = plant_table()
    parts = (part.to_csv(index=False) for part in (table[:50], table[50:]))
    text = "Upper valley\n{}\nLower valley\nMay 2024\n{}".format(*parts)
    roles = {"family": "site", "targets": target}
    assert imported(("t.csv", text.encode()), **roles).id == imported(table, **roles).id


def test_the_evident_roles_are_offered_and_any_other_is_left_open():
    def evident(frame):
        return suggest_columns(read_table(frame)).evident

    plants = plant_table(630, 9)
    blank = plants.assign(wear=None)[["wear", "site", "heat", "alloy", "load"]]
    assert evident(blank) == {"family": "site", "targets": ["wear"], "classes": []}
    clinic = plants.drop(columns="wear").rename(columns={"site": "hospital"})
    clinic.insert(0, "age", 40 + np.arange(630) % 20)
    assert evident(clinic) == {"family": "hospital", "targets": [], "classes": []}
    coded = clinic.drop(columns="hospital").assign(labels=np.arange(630) % 10)
    assert evident(coded) == {"family": None, "targets": ["labels"], "classes": ["labels"]}
