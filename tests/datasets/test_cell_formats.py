"""Cells as people save them: any two levels, any common format, and any order of axes."""

import io
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from sklearn.datasets import load_digits, load_sample_image

import metaxfam_core as mx
from metaxfam_core.datasets.importing.images.reading import holds_cells, read_cell_file, read_cells
from metaxfam_core.datasets.importing.options import ReadOptions

Y, X = np.mgrid[:16, :16]
# Twelve plates, each with a hole that is neither centred nor round.
STACK = np.array([np.hypot(X - 6, (Y - 9) * 1.5) > 3 + r / 4 for r in range(12)], np.uint8)
CELL = STACK[5]
SEEN = CELL[::-1].astype(bool)


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def picture(pixels, form="PNG", **options):
    return written(lambda file: Image.fromarray(pixels).save(file, form, **options))


def two(solid, void, dtype=np.uint8):
    return np.array([void, solid], dtype)[SEEN.astype(int)]


def npy(array):
    return written(lambda file: np.save(file, array))


def npz(**arrays):
    return written(lambda file: np.savez(file, **arrays))


def mat(**arrays):
    return written(lambda file: savemat(file, arrays))


def zipped(files):
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return "cells.zip", buffer.getvalue()


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6  # Viewers turn it a quarter clockwise.
    return picture(np.rot90(two(0, 255)), exif=exif)


PICTURES = {
    "light greys.png": picture(two(150, 210)),
    "dark greys.png": picture(two(30, 100)),
    "mask.png": picture(two(1, 0)),
    "one bit.png": picture(~SEEN),
    "orange.png": picture(two((255, 127, 14), (255, 255, 255))),
    "16 bits of 0 and 255.png": picture(two(0, 255, np.uint16)),
    "16 bits on transparent.png": picture(two(40000, 0, np.uint16), transparency=0),
    "turned.png": turned(),
    "a.jpg": picture(two(0, 255), "JPEG", quality=60),
    "a.bmp": picture(two(0, 255), "BMP"),
    "a.tif": picture(two(0.25, 0.75, np.float32), "TIFF"),
}


@pytest.mark.parametrize("name", PICTURES)
def test_two_levels_are_two_phases(name):
    np.testing.assert_array_equal(read_cell_file((name, PICTURES[name])), [CELL])


def test_smoothed_edges_are_still_two_phases():
    large = (
        Image.fromarray(two(0, 255))
        .resize((100, 100), Image.Resampling.BOX)
        .rotate(0.5, 2, fillcolor=0)
    )
    assert len(np.unique(large)) > 10
    found = read_cell_file(("a.png", picture(np.asarray(large))), ReadOptions(size=16))
    np.testing.assert_array_equal(found, [CELL])


def test_each_page_of_a_tiff_is_a_cell():
    first, *rest = (Image.fromarray(255 - 255 * cell[::-1]) for cell in STACK)
    content = written(lambda file: first.save(file, "TIFF", save_all=True, append_images=rest))
    np.testing.assert_array_equal(read_cell_file(("a.tiff", content)), STACK)


@pytest.mark.parametrize(("solid", "void"), [(150, 210), (30, 100), (1, 0)])
def test_a_picture_of_one_level_takes_its_phase_from_the_others(solid, void):
    levels = {"a/1.png": (solid, solid), "a/2.png": (void, void), "b/1.png": (solid, void)}
    found = read_cells(zipped({name: picture(two(*own)) for name, own in levels.items()}))
    np.testing.assert_array_equal(found.cells, [CELL | 1, CELL & 0, CELL])


def test_photographs_and_digits_are_cells_only_on_request():
    digit = (load_digits().images[0] * 15).astype(np.uint8)
    for pixels in (load_sample_image("china.jpg")[::4, ::4], digit):
        with pytest.raises(mx.UserError, match=r"not a picture of two phases.*--threshold"):
            read_cell_file(("a.png", picture(pixels)))
    found = read_cell_file(("a.png", picture(digit)), ReadOptions(threshold=100))
    np.testing.assert_array_equal(found[0], digit[::-1] < 100)
    found = read_cell_file(("a.npy", npy(0.1 + 0.8 * STACK)), ReadOptions(threshold=0.5))
    np.testing.assert_array_equal(found, STACK)


MATLAB = STACK.transpose(1, 2, 0)
FLAT = STACK.reshape(12, -1)
ARRAYS = {
    "a.npz": (npz(cells=STACK, mass=np.arange(12)), None),
    "channel first.npy": (npy(STACK[:, None]), None),
    "channel last.npy": (npy(STACK[..., None]), None),
    "matlab.mat": (mat(cells=MATLAB), None),
    "numpy.mat": (mat(cells=STACK), None),
    "matlab.npy": (npy(MATLAB), "last"),
    "flat.npy": (npy(FLAT), "flat"),
    "flat.csv": (written(lambda file: np.savetxt(file, FLAT, "%d", ",")), "flat"),
    "flat.mat": (mat(cells=MATLAB.reshape(-1, 12, order="F")), "flat-matlab"),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_a_stack_is_read_in_any_layout_and_a_doubt_is_named(name):
    content, layout = ARRAYS[name]
    found = read_cell_file((name, content), ReadOptions(layout=layout))
    np.testing.assert_array_equal(found, STACK)
    if layout:
        with pytest.raises(mx.UserError, match=f"12 .*cells of 16 × 16.*--layout.*'{layout}'"):
            read_cell_file((name, content))


def test_an_oblong_cell_is_one_cell_and_keeps_its_shape(tmp_path):
    oblong = CELL.repeat(2, axis=0).repeat(4, axis=1)
    np.save(path := tmp_path / "a.npy", oblong)
    np.testing.assert_array_equal(read_cell_file(path, ReadOptions(size=32)), [oblong[::2, ::2]])
    table = mx.homogenize(path, size=32)
    assert table.solid_fraction.tolist() == [CELL.mean()]


@pytest.mark.parametrize(("suffix", "save"), [("npz", npz), ("mat", mat)])
def test_named_arrays_give_families_and_labels(suffix, save):
    names, mass = np.repeat(["a", "b", "c"], 4), np.arange(12.0)
    parts = {name: names == name for name in "abc"}
    labelled = [
        (f"all.{suffix}", save(X=STACK, family=names, mass=mass)),
        zipped(
            {f"{n}.{suffix}": save(X=STACK[rows], mass=mass[rows]) for n, rows in parts.items()}
        ),
    ]
    for source in [*labelled, (f"by.{suffix}", save(**{n: STACK[r] for n, r in parts.items()}))]:
        assert holds_cells(source)
        found = read_cells(source)
        np.testing.assert_array_equal(found.cells, STACK)
        np.testing.assert_array_equal(found.families, names)
        np.testing.assert_equal(found.labels, {"mass": mass} if source in labelled else {})
    with pytest.raises(mx.UserError, match="12 cells but no families"):
        read_cells((f"bare.{suffix}", save(X=STACK)))


def test_names_in_a_zip_from_macos():
    name, content = zipped({"cercle_XX/1.npy": npy(CELL), "b/1.npy": npy(CELL)})
    found = read_cells((name, content.replace(b"_XX/", "_é/".encode())))
    assert list(found.families) == ["b", "cercle_é"]


def test_an_archive_with_the_same_families_twice_asks_which():
    source = zipped(
        {
            f"top/{folder}/clean48_{family}__{part}.npy": npy(array)
            for folder, cells in (("data_clean", STACK[:5]), ("metaxfam_d", STACK[5:]))
            for family in "ab"
            for part, array in (("X", cells), ("frac", cells.mean(axis=(1, 2))))
        }
    )
    with pytest.raises(mx.UserError, match=r"'top/data_clean', 'top/metaxfam_d'.*--folder"):
        read_cells(source)
    found = read_cells(source, ReadOptions(folder="metaxfam_d"))
    np.testing.assert_array_equal(found.cells, [*STACK[5:], *STACK[5:]])
    assert not found.notes
    assert len(read_cells(source, ReadOptions(folder=".")).cells) == 24


@pytest.mark.parametrize("plane", ["strain", "stress"])
def test_a_laminate_of_two_real_phases(plane):
    """Layers across x share their stress along x, and their strain along y."""
    young, nu = np.array([10, 1]), np.array([0.1, 0.3])
    shear = young / (2 + 2 * nu)
    lame = 2 * shear * nu / (1 - 2 * nu if plane == "strain" else 1 - nu)
    axial = lame + 2 * shear
    c11 = 1 / np.mean(1 / axial)
    c12 = c11 * np.mean(lame / axial)
    c22 = np.mean(axial - lame**2 / axial) + c12**2 / c11
    found = mx.homogenize(X < 8, plane=plane, young=10, poisson=0.1, void=1, void_poisson=0.3)
    expected = [c11, c12, 0, c22, 0, 1 / np.mean(1 / shear)]
    np.testing.assert_allclose(found.iloc[0], expected, atol=1e-10)


@pytest.mark.parametrize("young", [1e-9, 200e9])
def test_the_default_void_follows_the_solid(young):
    scaled = mx.homogenize(X < 8, young=young) / young
    np.testing.assert_allclose(scaled, mx.homogenize(X < 8), rtol=1e-8, atol=1e-14)
