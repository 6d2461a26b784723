"""Images and classes, from arrays and tables to pools and exports."""

import numpy as np
import pandas as pd
import pytest

import metaxfam_core as mx
from metaxfam_core.api.browsing import distributions
from metaxfam_core.datasets.features import components, flat_inputs
from metaxfam_core.datasets.kinds import CLASSES, IMAGES, NUMBERS
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.pool import make_pool
from metaxfam_core.figures.families import histograms
from metaxfam_core.models.preprocessing import model_inputs, prepare
from metaxfam_core.study.plan import pool_of
from tests.support import table_dataset

RANDOM = np.random.default_rng(0)
FAMILIES = np.repeat(list("abc"), 12)
CODES = np.arange(36) % 3
GREY = RANDOM.integers(1, 256, (36, 6, 5), np.uint8)
COLOUR = RANDOM.integers(1, 256, (36, 6, 5, 3), np.uint8)
OPAQUE = np.full((36, 6, 5, 1), 255, np.uint8)


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (GREY, GREY),
        (GREY / 255, GREY),
        (GREY.astype(np.uint16) * 257, GREY),
        (GREY[:, None], GREY),
        (GREY > 99, 255 * (GREY > 99)),
        (COLOUR.astype(float), COLOUR),
        (np.moveaxis(COLOUR, 3, 1) / np.float32(255), COLOUR),
        (np.concatenate([COLOUR, OPAQUE], axis=3), COLOUR),
    ],
)
def test_images_in_any_usual_layout_stay_bytes_and_reach_models_between_0_and_1(given, stored):
    audit = mx.import_arrays(given, CODES, FAMILIES, "d", images=True, classes=True)
    pool = make_pool(load_dataset("d")).pool
    assert pool.kind is IMAGES
    assert audit.distinct.sum() == 36
    assert pool.distinct_inputs.dtype == np.uint8
    assert np.array_equal(pool.distinct_inputs, stored)
    seen = model_inputs(pool, prepare(pool, "raw"), True)[:]
    assert seen.dtype == np.float32
    assert np.allclose(seen, stored / 255)
    assert np.allclose(model_inputs(pool, prepare(pool, "pca"), True), seen, atol=1e-4)


def test_a_float32_table_is_never_widened():
    dataset = table_dataset()
    narrow = type(dataset)(**vars(dataset) | {"inputs": dataset.inputs.astype(np.float32)})
    pool = make_pool(narrow).pool
    assert np.shares_memory(pool.distinct_inputs, narrow.inputs)
    assert flat_inputs(pool)[:].dtype == np.float32
    assert np.allclose(components(pool), components(make_pool(dataset).pool), atol=1e-4)


def test_text_is_classes_and_codes_are_numbers_until_declared():
    names = np.array(["dog", "cat", "none"])[CODES]
    targets = {"animal": names, "code": 5 * CODES, "digit": CODES}
    audit = mx.import_arrays(GREY[:, 0], targets, FAMILIES, "d", classes="code")
    dataset = load_dataset("d")
    assert dataset.classes == {"animal": ("cat", "dog", "none"), "code": ("0", "5", "10")}
    assert list(dataset.labels("animal")) == list(names)
    assert list(map(dataset.kind_of, targets)) == [CLASSES, CLASSES, NUMBERS]
    assert any("'digit' has only 3 whole values" in note for note in audit.attrs["notes"])


def test_classes_and_numbers_never_share_fits():
    mx.import_arrays(GREY[:, 0], CODES, FAMILIES, "numbers")
    mx.import_arrays(GREY[:, 0], CODES, FAMILIES, "classes", classes=True)
    assert make_pool(load_dataset("numbers")).id != make_pool(load_dataset("classes")).id


def test_a_table_of_classes_keeps_gaps_and_exports_back_unchanged(tmp_path):
    frame = pd.DataFrame({"site": FAMILIES, "x": RANDOM.normal(size=36), "grade": CODES + 1.0})
    frame["sign"] = np.array(["+", "-", "=A1"])[CODES]
    frame["copy"] = 7 * CODES % 5
    frame.loc[3, "sign"] = "NA"
    frame.to_csv(tmp_path / "t.csv", index=False)
    audit = mx.import_data(tmp_path / "t.csv", "d", "site", "sign", classes="grade")
    dataset = load_dataset("d")
    assert dataset.classes == {"sign": ("+", "-", "=A1"), "grade": ("1", "2", "3")}
    assert audit.unlabelled.sum() == 1
    assert any("'copy' nearly gives 'grade' away" in note for note in audit.attrs["notes"])
    mx.import_data(mx.export_dataset("d", tmp_path / "d.parquet"), "back")
    assert list(pd.read_parquet(tmp_path / "d.parquet").sign[:3]) == ["+", "-", "=A1"]
    assert load_dataset("back").id == dataset.id
    assert pool_of(mx.Study("back")).id == pool_of(mx.Study("d")).id


def test_a_tables_classes_ignore_letter_case_unless_they_are_letters():
    words, letters = np.array([["cat", "dog", "cat", "Cat"], ["a", "A", "b", "B"]])[
        :, np.arange(36) % 4
    ]
    frame = pd.DataFrame({"site": FAMILIES, "x": GREY[:, 0, 0], "word": words, "letter": letters})
    notes = mx.import_data(frame, "d", "site", ["word", "letter"], features="x").attrs["notes"]
    assert load_dataset("d").classes == {"word": ("cat", "dog"), "letter": ("A", "B", "a", "b")}
    assert "'Cat' into 'cat'" in " ".join(notes)


@pytest.mark.parametrize(
    ("inputs", "labels", "options", "message"),
    [
        (COLOUR, CODES, {}, "images=True"),
        (GREY, CODES, {}, "--images"),
        (COLOUR[..., :2], CODES, {"images": True}, "channels"),
        (GREY * np.nan, CODES, {"images": True}, "NaN"),
        (GREY[:, 0], ["a"] * 36, {}, "only one class"),
        (GREY[:, 0], np.arange(36) / 7, {"classes": True}, "too many to be classes"),
        (GREY[:, 0], CODES, {"classes": "label"}, "Unknown target"),
    ],
)
def test_what_cannot_be_read_is_named(inputs, labels, options, message):
    with pytest.raises(mx.UserError, match=message):
        mx.import_arrays(inputs, labels, FAMILIES, "d", **options)


def test_a_histogram_of_classes_counts_and_names_them():
    mx.import_arrays(GREY[:, 0], np.array(["dog", "cat", "cat"])[CODES], FAMILIES, "d")
    table = distributions(load_dataset("d"), "y")
    assert table.groupby("class").rows.sum().to_dict() == {"cat": 24, "dog": 12}
    assert histograms(table, list("abc"), str).layout.xaxis.ticktext == ("cat", "dog")
