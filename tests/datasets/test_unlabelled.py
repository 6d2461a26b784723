"""Rows that wait for labels are kept, and change nothing that a study sees."""

import numpy as np
import pandas as pd
import pytest

import metaxfam_core as mx
from metaxfam_core.api import browsing
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.parts import studied
from metaxfam_core.study.plan import pool_of

CELLS = (np.random.default_rng(0).random((4, 10, 6, 6)) < 0.8).astype(np.uint8)


def measured():
    """Families take turns, so that a row's origin is not its place in the dataset."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(100, 3)), columns=["x", "y", "z"])
    return frame.assign(site=list("abcde") * 20, kind=random.choice(["oak", "ash"], 100))


def partly_measured():
    frame = measured()
    frame.loc[frame.site == "a", ["y", "z", "kind"]] = [np.nan, np.nan, "elm"]
    frame.loc[(frame.site == "c") & (frame.index > 12), "y"] = np.nan
    frame.loc[[1, 6], "z"] = np.nan
    return frame


def add(frame, name="d", **options):
    return mx.import_data(frame, name, "site", ["y", "z"], **options)


def test_every_row_is_kept_with_its_origin_and_its_known_labels(tmp_path):
    frame = partly_measured()
    (tmp_path / "t.csv").write_text(f"Title\n\n{frame.to_csv(index=False)},,,See the notes,\n")
    audit = add(tmp_path / "t.csv")
    assert audit.rows.tolist() == [0, 18, 3, 20, 20]
    assert audit.unlabelled.tolist() == [20, 2, 17, 0, 0]
    dataset = load_dataset("d")
    assert studied(dataset, ["y"]).families == ("b", "d", "e")
    assert studied(dataset, ["z"]).families == ("b", "c", "d", "e")
    assert studied(dataset, ["y", "z"]).is_labelled.all()
    for part in (dataset, studied(dataset, ["z"])):
        source = frame.iloc[part.origins]
        assert list(np.array(part.families)[part.family_index]) == list(source.site)
        np.testing.assert_array_equal(part.inputs[:, 0], source.x)
        np.testing.assert_array_equal(part.targets["z"], source.z)


def test_a_study_sees_the_same_pool_with_or_without_them():
    add(partly_measured(), "with")
    assert not add(partly_measured().dropna(), "without").unlabelled.any()
    assert len({pool_of(mx.Study(name, ("y", "z"))).id for name in ("with", "without")}) == 1


def test_a_table_with_no_label_imports_and_is_filled_in_later(tmp_path):
    measured().assign(y=None, z=None).to_csv(tmp_path / "t.csv", index=False)
    assert add(tmp_path / "t.csv").unlabelled.sum() == 100
    whole = load_dataset("d")
    assert set(browsing.distributions(whole, "y", "x").measure) == {"x"}
    assert len(browsing.family_map(whole).family.unique()) == 5
    with pytest.raises(mx.UserError, match="too few labels to study"):
        mx.run(mx.Study("d"))
    assert len(mx.storage())
    assert add(measured(), replace=True).rows.sum() == 100
    assert len(pool_of(mx.Study("d")).pool.family_index) == 100


def test_arrays_keep_their_unlabelled_rows():
    frame = partly_measured()
    audit = mx.import_arrays(frame[["x"]], frame.y, frame.site, "d")
    assert audit.unlabelled.tolist() == [20, 0, 17, 0, 0]
    whole = load_dataset("d")
    np.testing.assert_array_equal(whole.inputs[:, 0], frame.x[whole.origins])


@pytest.fixture
def stacks(tmp_path):
    (folder := tmp_path / "cells").mkdir()
    for family, cells in zip("abcd", CELLS, strict=True):
        np.save(folder / f"{family}.npy", cells)
    return folder


def test_cells_wait_unsolved_for_a_named_target(stacks):
    assert mx.import_data(stacks, "d", targets="mass").unlabelled.tolist() == [10] * 4
    whole = load_dataset("d")
    assert list(whole.targets) == ["mass"]
    assert "material" not in whole.about
    assert whole.origins[13] == "b.npy[3]"

    rows = np.arange(3, 40)
    families = np.array(whole.families)[whole.family_index]
    labels = pd.DataFrame({"family": families[rows], "row": whole.origins[rows], "Mass": rows / 2})
    labels.to_csv(stacks / "labels.csv", index=False)
    with pytest.raises(mx.UserError, match="Did you mean 'Mass'"):
        mx.import_data(stacks, "d", targets="mas", replace=True)
    assert mx.import_data(stacks, "d", targets="mass", replace=True).rows.tolist() == [
        7,
        10,
        10,
        10,
    ]
    np.testing.assert_array_equal(load_dataset("d").targets["Mass"][3:], rows / 2)
    np.testing.assert_array_equal(load_dataset("d").inputs, CELLS.reshape(40, 6, 6))


@pytest.mark.parametrize("suffix", ["zip", "parquet"])
def test_an_export_brings_them_back(suffix, stacks, tmp_path):
    if suffix == "zip":
        mx.import_data(stacks, "d", targets="mass")
    else:
        add(partly_measured())
    mx.import_data(mx.export_dataset("d", tmp_path / f"d.{suffix}"), "copy")
    first, second = load_dataset("d"), load_dataset("copy")
    for part in ("families", "family_index", "targets", "origins", "about"):
        np.testing.assert_equal(getattr(first, part), getattr(second, part))
    np.testing.assert_array_equal(first.inputs, second.inputs)
