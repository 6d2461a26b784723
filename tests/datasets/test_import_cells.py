import io
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image

from metaxfam_core.cells.homogenize import STIFFNESS_NAMES, Material, homogenize_all
from metaxfam_core.cells.resample import resample
from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.arrays import dataset_from_arrays
from metaxfam_core.datasets.importing.images.cells import (
    dataset_from_cells,
)
from metaxfam_core.datasets.importing.images.reading import holds_cells, read_cell_file, read_cells
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.errors import UserError

CELLS = (np.random.default_rng(0).random((24, 6, 6)) < 0.8).astype(np.uint8)
NAMES = [f"{family}/cell_{number}" for family in "abc" for number in range(5, 13)]
TOP_FIRST = CELLS[0, ::-1]


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def png(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()


def text(rows, separator=",", form="{}"):
    return "\n".join(separator.join(map(form.format, row)) for row in rows).encode()


def zipped(files):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return "cells.zip", buffer.getvalue()


def folders(prefix=""):
    return {f"{prefix}{n}.txt": text(cell[::-1]) for n, cell in zip(NAMES, CELLS, strict=True)}


def on_transparent(grey):
    return png(np.dstack([np.full_like(TOP_FIRST, grey)] * 3 + [255 * TOP_FIRST]))


FORMS = {
    "a.npy": npy(CELLS[0]),
    "fortran.NPY": npy(np.asfortranarray(CELLS[0], float)),
    "a.PNG": png(255 - 255 * TOP_FIRST),
    "deep.png": png(np.where(TOP_FIRST, 9000, 60000).astype(np.uint16)),
    "black on transparent.png": on_transparent(0),
    "white on transparent.png": on_transparent(255),
    "a.csv": text(TOP_FIRST),
    "european.csv": b"My cell\n\n" + text(TOP_FIRST, ";", "{},0"),
    "savetxt.txt": text(TOP_FIRST, " ", "{:.3e}"),
    "packed.txt": text(TOP_FIRST, ""),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_cell_with_y_up(name):
    np.testing.assert_array_equal(read_cell_file((name, FORMS[name])), CELLS[:1])
    np.testing.assert_array_equal(
        read_cell_file((name, FORMS[name]), ReadOptions(invert=True)), 1 - CELLS[:1]
    )


def test_a_rendering_resamples_to_its_cell():
    picture = Image.fromarray(255 - 255 * TOP_FIRST).resize((44, 43), Image.Resampling.NEAREST)
    found = read_cell_file(("a.png", png(np.asarray(picture))), ReadOptions(size=6))
    np.testing.assert_array_equal(found, CELLS[:1])


@pytest.mark.parametrize("size", [2, 4, 5, 9])
def test_resampling_keeps_the_shape_and_takes_the_majority_by_area(size):
    high = round(size * 4 / 6)
    fine = CELLS[:, :4].repeat(high, axis=1).repeat(size, axis=2)
    expected = fine.reshape(-1, high, 4, size, 6).mean(axis=(2, 4)) >= 0.5
    np.testing.assert_array_equal(resample(CELLS[:, :4], size), expected)


def test_a_folder_and_a_cluttered_zip_agree(tmp_path, home):
    for name, content in folders().items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    clutter = ["__MACOSX/w/a/x.png", "w/a/.hidden.txt", "w/cover.png", "../../outside.txt"]
    for source in (tmp_path, zipped(folders("w/") | dict.fromkeys(clutter, b"?"))):
        assert holds_cells(source)
        found = read_cells(source)
        np.testing.assert_array_equal(found.cells, CELLS)
        assert found.families.tolist() == [name[0] for name in NAMES]
    assert "w/cover.png" in found.notes[0]
    assert not holds_cells(("table.csv", b"a,b"))
    assert not home.exists()


def test_only_missing_labels_are_solved():
    given = np.random.default_rng(1).random((8, 6))
    files = {
        f"clean48_{f}_x__X.npy": npy(c) for f, c in zip("abc", np.split(CELLS, 3), strict=True)
    }
    found = read_cells(zipped(files | {"clean48_a_x__y.npy": npy(given)}))
    material, steps = Material(plane="stress"), []
    dataset = dataset_from_cells(found, material, lambda *step: steps.append(step))
    assert dataset.families == ("a_x", "b_x", "c_x")
    assert tuple(dataset.targets) == STIFFNESS_NAMES
    expected = np.vstack([given, homogenize_all(CELLS[8:], material)])
    np.testing.assert_array_equal(np.column_stack(list(dataset.targets.values())), expected)
    assert steps[-1] == (16, 16)


@pytest.mark.parametrize(
    ("header", "key"),
    [("file", "{}/{}.txt"), ("File", "{}\\{}"), ("family;name", "{};{}"), ("id", "w/{}/{}")],
)
def test_labels_find_their_cells(header, key):
    lines = [f"{key.format(*name.split('/'))};{row},5" for row, name in enumerate(NAMES)]
    labels = "\n".join([f"{header};mass", *reversed(lines)])
    found = read_cells(zipped(folders("w/") | {"w/labels.csv": labels}))
    targets = dataset_from_cells(found).targets
    assert list(targets) == [*STIFFNESS_NAMES, "mass"]
    np.testing.assert_array_equal(targets["mass"], np.arange(24) + 0.5)


def test_symmetric_families_stay_and_slack_cells_are_reported():
    cells = CELLS | CELLS[:, ::-1]
    cells[3, :, 2] = 0
    imported = dataset_from_arrays(cells, None, [name[0] for name in NAMES])
    assert imported.family_sizes.tolist() == [8, 8, 8]
    assert np.abs(imported.targets["C13"]).max() < 1e-9
    assert "1 cell carrying no load along x or y: '3'" in " ".join(imported.notes)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a/z.txt", b"0,1\n1,2", "line 2, holds 2"),
        ("a/z.txt", b"0,1\n1,x", "line 2, holds 'x'"),
        ("a/z.txt", b"0,1,1\n1,1", "2 pixels, not 3"),
        ("a/z.txt", b"0,1\n1,1", "--size"),
        ("a/z.png", b"no picture", "Cannot read a/z.png"),
        ("a/z.npy", npy(np.array([{}])), "holds object values"),
        ("a/z.npy", npy(np.ones((500, 6, 6)))[:300], "cut short"),
        ("labels.csv", b"file,m\ncell_5,1\n", "Add a family column"),
        ("labels.csv", b"file,m\nother,1\n", "names none of the cells"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named(name, content, message):
    with pytest.raises(UserError, match=message):
        read_cells(zipped(folders() | {name: content}))


@pytest.mark.parametrize("limit", ["FILES", "UNPACKED_BYTES", "FAMILIES", "ROWS", "PIXELS"])
def test_limits_hold(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, limits.Limit(2, limit))
    with pytest.raises(UserError, match=f"{limit}; the limit is 2"):
        read_cells(zipped(folders()))


def test_a_picture_is_refused_on_its_header():
    header_only = png(np.zeros((5000, 5000), bool))[:60]
    with pytest.raises(UserError, match="25,000,000 pixels"):
        read_cell_file(("a.png", header_only), ReadOptions(size=48))
