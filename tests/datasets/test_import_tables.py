import io
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.arrays import dataset_from_arrays
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.datasets.importing.tables.columns import table_of
from metaxfam_core.datasets.importing.tables.formats import read_table
from metaxfam_core.datasets.importing.tables.roles import dataset_from_table
from metaxfam_core.datasets.importing.tables.suggestions import suggest_columns
from metaxfam_core.datasets.parts import encoded
from metaxfam_core.errors import UserError

FAMILIES = ("1.1", "1.10", "NA", "Zürich")


def sample():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "site": np.repeat(FAMILIES, 9),
            "day": pd.date_range("2024-01-05", periods=36, freq="5D"),
            "width": random.normal(0, 2000, 36).round(2),
            "kind": random.choice(["oak wood", "steel", "glass, thin"], 36),
            "y": random.normal(5, 2, 36).round(4),
        }
    )
    frame.loc[3, "width"] = np.nan
    return frame


def csv(frame=None, **options):
    return (sample() if frame is None else frame).to_csv(index=False, **options)


def table(text, **options):
    return read_table(
        ("t.csv", text if isinstance(text, bytes) else text.encode()), ReadOptions(**options)
    )


def build(source, **options):
    return dataset_from_table(
        table_of(source) if isinstance(source, pd.DataFrame) else source,
        **{"family": "site", "targets": "y"} | options,
    )


def workbook():
    book = Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    frame = sample().astype(object).where(sample().notna(), None)
    for row in [["A title"], [], [None, *frame], *([None, *row] for row in frame.to_numpy())]:
        sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def with_widths(spell):
    return sample().assign(width=sample()["width"].map(spell, na_action="ignore"))


SPELLINGS = {
    "clean": csv(),
    "european": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "tabs and old line ends": csv(sep="\t", lineterminator="\r"),
    "spaces between fields": csv(sep=" ", na_rep="NA"),
    "sep line": "sep=;\n" + csv(sep=";"),
    "title": "Survey, first wave\nRows:,36\n\n" + csv(),
    "comment": "# made by a, b, c, d, e and f, today\n" + csv(),
    "titles with commas": "One, two, three\nFour, five, six\n" + csv(sep=";", decimal=","),
    "padded title": "Survey;;;;\n;;;;\n" + csv(sep=";"),
    "group names": "about,about,size,size,size\n" + csv(),
    "units": csv().replace("\n", "\n,,mm,,kg\n", 1),
    "totals": csv() + "Total,,12.5,,180.1\n",
    "empty rows and columns": "," + csv().replace("\n", ",\n,,,\n  \n,"),
    "stray spaces": csv(sep=";").replace(";", " ;  "),
    "thousands": csv(with_widths("{:,.2f}".format)),
    "accounting": csv(with_widths(lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}")),
    "gap": csv(na_rep="#N/A"),
    "day first": csv(date_format="%d/%m/%Y"),
    "month first": csv(date_format="%m/%d/%Y"),
    "month name": csv(date_format="%d %b %Y"),
    "bom": csv().encode("utf-8-sig"),
    "utf-16": csv(sep="\t").encode("utf-16"),
    "windows": csv().encode("cp1252"),
}
SOURCES = {
    name: ("t.csv", text if isinstance(text, bytes) else text.encode())
    for name, text in SPELLINGS.items()
} | {"xlsx": ("t.XLSX", workbook()), "parquet": ("t.parquet", sample().to_parquet())}


@pytest.mark.parametrize("spelling", SOURCES)
def test_every_spelling_gives_the_values_that_were_saved(spelling):
    dataset, frame = encoded(build(read_table(SOURCES[spelling]))), sample()
    kinds = sorted(set(frame["kind"]))
    expected = [45296 + 5 * np.arange(36), frame["width"], *(frame["kind"] == k for k in kinds)]
    assert dataset.families == FAMILIES
    assert dataset.columns == ("day", "width", *(f"kind = {kind}" for kind in kinds))
    np.testing.assert_array_equal(dataset.inputs, np.column_stack(expected))
    np.testing.assert_array_equal(dataset.targets["y"], frame["y"])


@pytest.mark.parametrize(
    ("name", "encoding"), [("−µ", "utf-8"), ("€°±", "utf-8"), ("€°±", "cp1252"), ("Ж−", "utf-16")]
)
def test_a_file_full_of_symbols_is_read_in_its_own_encoding(name, encoding):
    text = "name,x\n" + "".join(f"{name},{row}\n" for row in range(60))
    assert set(table(text.encode(encoding)).column("name")) == {name}


def test_says_how_it_read_the_file():
    assert table(("Title\n\n" + csv(sep=";", decimal=",")).encode("cp1252")).how_read == {
        "format": "text",
        "encoding": "Windows-1252",
        "separator": "semicolon",
        "decimal mark": "comma",
        "header line": "3",
    }


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_narrow_table_of_costs(separator):
    text = "My costs\n\nFamilies|cost\na + b + c|NA\na + c + d|0.5\nb + c + d|inf\n"
    costs = table(text.replace("|", separator))
    assert costs.column(" families").tolist() == ["a + b + c", "a + c + d", "b + c + d"]
    np.testing.assert_array_equal(costs.numbers("COST"), [np.nan, 0.5, np.inf])


def test_an_ambiguous_mark_needs_the_option_or_another_column():
    text = "name;x\na;1,234\nb;5,678\n"
    with pytest.raises(UserError, match=r"line 2: '1,234'.*--decimal"):
        table(text).numbers("x")
    assert table(text, decimal=",").numbers("x")[0] == 1.234
    assert table(text, decimal=".").numbers("x")[0] == 1234
    assert table("x;z\n1,234;0,5\n5,678;2\n").numbers("x")[0] == 1.234


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("site,y\n", "no rows of data"),
        (csv(header=False), "line 1: .* not a column name"),
        (csv(with_widths(lambda x: "about 5" if x == 251.46 else x)), "line 2: 'about 5'"),
        (csv() + "NA,2024-01-01,1,glass, thin,2\n", "line 38: more fields"),
        (csv() + 'NA,"2024-01-01,1,steel,2\n', "line 38: a quote"),
        (csv() + "NA,soon,1,steel,2\n", "line 38: 'soon' .* not a date"),
        (csv(sample().assign(day=["01/02/2024", "03/04/2024"] * 18)), "day or the month first"),
        (csv(sep=" "), "line 5: fewer fields"),
        (csv().replace("site", "sites"), "Did you mean 'sites'"),
        (csv(sample().head(20)), "at least 3 usable families; this has 2"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(UserError, match=message):
        build(table(text))


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_damaged_file_is_named(name):
    with pytest.raises(UserError, match=f"Cannot read {name}"):
        read_table((name, b"not what its name says"))


def test_what_is_set_aside_is_counted():
    families = ["", "NA"] + ["small"] * 7 + ["flat"] * 8
    extra = pd.DataFrame({"site": families, "y": [1, np.nan, *range(7)] + [3] * 8})
    frame = pd.concat([sample(), extra], ignore_index=True)
    frame = frame.assign(n=range(len(frame)), unit="mm", twin=2 * frame["y"])
    imported = build(frame)
    assert set(imported.families) == {*FAMILIES, "small", "flat"}
    for phrase in [
        "1 row with no family",
        "1 unlabelled row, with no value for 'y'",
        "fewer than 8 labelled rows (7 rows): 'small'",
        "too constant to have an R² in 'flat'",
        "row id: 'n'",
        "no variation: 'unit'",
        "'twin' nearly gives 'y' away",
    ]:
        assert phrase in " ".join(imported.notes)
    assert build(frame, features=["n", "width"], ignore="width").columns == ("n",)
    with pytest.raises(UserError, match="only one of"):
        build(frame, features=["y"])


def test_text_features_have_bounded_width():
    frame = pd.concat([sample()] * 4).assign(town=[f"town {row % 70}" for row in range(144)])
    assert len(encoded(build(frame, features="town")).columns) == 32


def test_suggestions():
    suggested = suggest_columns(table(csv()))
    assert (suggested.families[0], suggested.targets[0]) == ("site", "y")


@pytest.mark.parametrize("spelling", ["clean", "xlsx", "parquet"])
def test_the_row_limit_holds_in_every_format(spelling, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", limits.Limit(30, "rows"))
    with pytest.raises(UserError, match="rows; the limit is 30"):
        read_table(SOURCES[spelling])


def test_a_workbook_is_measured_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(limits, "TABLE_UNPACKED_BYTES", limits.Limit(1000, "bytes"))
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 5000)
    with pytest.raises(UserError, match="5,000 bytes"):
        read_table(("t.xlsx", buffer.getvalue()))


def test_arrays_are_grouped_by_family_and_keep_their_labels():
    inputs = np.random.default_rng(0).normal(size=(30, 2))
    families = np.tile([10, 2, 1], 10)
    dataset = dataset_from_arrays(inputs, inputs[:, 0] + families, families)
    assert dataset.families == ("1", "2", "10")
    offsets = dataset.targets["y"] - dataset.inputs[:, 0]
    np.testing.assert_allclose(offsets, np.repeat([1, 2, 10], 10))
    with pytest.raises(UserError, match=r"shape \(29,\), but inputs has 30 rows"):
        dataset_from_arrays(inputs, {"z": inputs[1:, 0]}, families)
    with pytest.raises(UserError, match="at least one target"):
        dataset_from_arrays(inputs, None, families)
