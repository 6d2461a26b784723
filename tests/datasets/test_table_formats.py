"""Tables as people save them: workbooks, arrays, units, times and other code pages."""

import io
from datetime import time, timedelta
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from scipy.io import savemat

import metaxfam_core as mx
from metaxfam_core.api import browsing
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.parts import encoded
from tests import support

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {"site": np.repeat(["a", "b", "c"], 14), "x": RANDOM.normal(300, 20, 42).round(2)}
).assign(y=RANDOM.normal(size=42).round(3))


@pytest.fixture
def imported(tmp_path):
    def add(content, name="t.csv", **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False).encode()
        (tmp_path / name).write_bytes(content)
        mx.import_data(tmp_path / name, "d", "site", "y", replace=True, **options)
        return encoded(load_dataset("d"))

    return add


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def xlsx(frame, merged=()):
    book = Workbook()
    for row in [list(frame), *frame.astype(object).to_numpy().tolist()]:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return written(book.save)


def ods(frame, first_cell=""):
    def cell(value):
        if isinstance(value, str):
            text = f"<text:p>{value}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = [list(frame), *frame.to_numpy().tolist()]
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    body = body.replace("<table:table-cell ", f"<table:table-cell {first_cell} ", 1)
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Data">{body}</table:table>')
    return buffer.getvalue()


COLUMNS = {name: np.array(column.tolist()) for name, column in FRAME.items()}
ARFF = "% Note\n@relation r\n@attribute site {a,b,c}\n@attribute x real\n@attribute y real\n@data\n"
FORMS = {
    "t.ods": ods(FRAME),
    "merged.xlsx": xlsx(FRAME, ["A2:A15", "A16:A29", "A30:A43"]),
    "t.arff": (ARFF + FRAME.to_csv(index=False, header=False)).encode(),
    "t.npz": written(lambda file: np.savez(file, **COLUMNS)),
    "t.mat": written(lambda file: savemat(file, COLUMNS | {"version": 2})),
    "struct.mat": written(lambda file: savemat(file, {"data": COLUMNS})),
    "units.csv": FRAME.assign(x=FRAME.x.map("{} kg".format), y=FRAME.y.map("{}°C".format)),
    "case.csv": FRAME.assign(site=["A", *FRAME.site[1:]]),
    "nearly constant.csv": FRAME.assign(near=[0.3, 0.1 + 0.2] * 21),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_dataset(name, imported):
    dataset = imported(FORMS[name], name)
    assert (dataset.families, dataset.columns) == (("a", "b", "c"), ("x",))
    np.testing.assert_array_equal(dataset.inputs[:, 0], FRAME.x)
    np.testing.assert_array_equal(dataset.targets["y"], FRAME.y)


def test_categories_that_differ_in_case_are_one_with_a_note(imported):
    dataset = imported(
        FRAME.assign(
            site=FRAME.site.mask(FRAME.index == 0, "A"),
            wood=["oak", "Oak", "oak", "ash", "elm", "elm"] * 7,
        )
    )
    assert dataset.columns == ("x", "wood = ash", "wood = elm", "wood = oak")
    assert dataset.inputs[:, 3].sum() == 21
    assert sum("differ only in" in note for note in dataset.notes) == 2


def test_an_infinite_value_is_a_gap_and_its_column_stays(imported):
    dataset = imported(FRAME.assign(x=[np.inf, *FRAME.x[1:]]))
    np.testing.assert_array_equal(dataset.inputs[:, 0], [np.nan, *FRAME.x[1:]])


def test_words_that_start_with_a_number_stay_categories(imported):
    dataset = imported(FRAME.assign(style=["1Story", "2Story", "1.5Fin"] * 14))
    assert len(dataset.columns) == 4


def test_durations_and_times_of_day_are_seconds(imported):
    seconds = 1860 * np.arange(1, 43)
    spans = [timedelta(seconds=2 * int(each)) for each in seconds]
    clock = [time(each // 3600, each // 60 % 60) for each in seconds]
    frame = FRAME.assign(span=spans, clock=clock, spoken=[f"{t:%I:%M %p}" for t in clock])
    for dataset in (imported(frame), imported(xlsx(frame), "t.xlsx")):
        np.testing.assert_array_equal(dataset.inputs[:, 1:].T, [2 * seconds, seconds, seconds])
    mx.import_data(frame, "frame", "site", "y")
    np.testing.assert_array_equal(load_dataset("frame").inputs, dataset.inputs)


def test_an_encoding_can_be_named(imported):
    content = FRAME.replace("a", "Łódź").to_csv(index=False).encode("cp1250")
    assert "--encoding" in " ".join(imported(content).notes)
    assert "Łódź" in imported(content, encoding="cp1250").families
    for encoding, message in (("utf-8", "is not utf-8 text"), ("klingon", "Unknown encoding")):
        with pytest.raises(mx.UserError, match=message):
            imported(content, encoding=encoding)


FORMULAS = xlsx(FRAME.assign(ratio=[f"=B{line}/2" for line in range(2, 44)]))
MISTAKES = {
    "formulas.xlsx": (FORMULAS, "line 2: column 'ratio' holds formulas with no saved value"),
    "book.csv": (FORMULAS, "is a workbook"),
    "paper.csv": (b"%PDF-1.7\n\xe2\xe3", "is a PDF"),
    "merged.ods": (ods(FRAME, 'table:number-rows-spanned="2"'), "merged across rows"),
    "ragged.npz": (written(lambda file: np.savez(file, x=[1, 2], y=[1, 2, 3])), "one entry a row"),
    "units.csv": (
        FRAME.assign(x=["0.3 t", *FRAME.x[1:].map("{} kg".format)]),
        "line 2: '0.3 t' in column 'x' is not a number of kg",
    ),
    "bare.csv": (FRAME.assign(x=["1.2k", *FRAME.x[1:]]), "line 2: '1.2k'"),
    "times.csv": (FRAME.assign(x=["9:30", "1:02:03"] * 21), "Write them all as h:mm:ss"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_the_cause_is_named(name, imported):
    content, message = MISTAKES[name]
    with pytest.raises(mx.UserError, match=message):
        imported(content, name)


def test_unsaved_formulas_can_be_left_out(imported):
    assert imported(FORMULAS, "t.xlsx", ignore=["ratio"]).columns == ("x",)


def test_a_family_with_a_tiny_spread_is_named_at_import(imported):
    assert "spread" not in " ".join(imported(FRAME).notes)
    narrow = FRAME.assign(y=FRAME.y * np.where(FRAME.site == "b", 1e-4, 1))
    assert "The spread of 'y' in 'b' is as little as" in " ".join(imported(narrow).notes)


def test_a_stored_column_that_differs_by_round_off_is_drawn_as_constant():
    dataset = support.table_dataset()
    dataset.inputs[:, 0] = [0.3, 0.1 + 0.2] * 135
    table = browsing.distributions(dataset, "y", "a")
    assert table[table.measure == "a"].rows.tolist() == [30] * 9
