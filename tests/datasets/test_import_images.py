"""Grey and colour images, from class folders, labels files and stacks."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import metaxfam_core as mx
from metaxfam_core.cli.commands import main
from metaxfam_core.datasets.library import load_dataset

IMAGES = np.random.default_rng(0).integers(256, size=(24, 6, 8, 3), dtype=np.uint8)
FAMILIES = np.repeat(["art", "photo", "sketch"], 8)
CLASSES = np.tile(np.repeat(["cat", "dog"], 4), 3)
PATHS = [f"{FAMILIES[row]}/{CLASSES[row]}/{row % 4}.png" for row in range(24)]


def picture(pixels, kind="PNG", **options):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def folders(path=str, images=IMAGES):
    return {path(name): picture(image) for name, image in zip(PATHS, images, strict=True)}


def zipped(tmp_path, files):
    with zipfile.ZipFile(path := tmp_path / "pictures.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def imported(source, **options):
    mx.import_data(source, "d", replace=True, **{"images": True} | options)
    return load_dataset("d")


def from_arrays(images=IMAGES, target="class"):
    mx.import_arrays(images, {target: CLASSES}, FAMILIES, "arrays", replace=True, images=True)
    return load_dataset("arrays")


@pytest.mark.parametrize(
    "path",
    [
        str,
        "PACS/kfold/{}".format,
        lambda name: name.replace("/", "/images/", 1),
        lambda name: name.replace("/", "/test/" if "cat" in name else "/train/", 1),
        lambda name: name.replace("sketch/dog", "sketch/Dog"),
    ],
)
def test_class_folders_give_the_pixels_as_they_are(path, tmp_path):
    extras = {"cover.png": picture(IMAGES[0]), "__MACOSX/._a.png": b"", "art/cat/Thumbs.db": b"x"}
    dataset = imported(zipped(tmp_path, folders(path) | extras))
    assert dataset.id == from_arrays().id
    assert np.array_equal(dataset.inputs, IMAGES)
    assert "Skipped 2 files" in " ".join(dataset.notes)


def test_mixed_pictures_are_read_as_a_viewer_shows_them_and_resized(tmp_path):
    upright = np.zeros((200, 120, 3), np.uint8)
    upright[:100, :, 0] = 255
    (exif := Image.Exif())[0x0112] = 6
    clear = np.zeros((9, 9, 4), np.uint8)
    odd = [
        picture(np.rot90(upright), "JPEG", exif=exif, quality=95),
        picture(np.full((40, 50), 77, np.uint8)),
        picture(clear),
        picture(np.full((7, 7), 65535, np.uint16)),
    ]
    source = zipped(tmp_path, folders() | dict(zip(PATHS, odd, strict=False)))
    images = imported(source).inputs
    assert images.shape == (24, 32, 32, 3)
    np.testing.assert_allclose(images[0, [2, -2], 16], [[255, 0, 0], [0, 0, 0]], atol=4)
    assert [set(image.flat) for image in images[1:4]] == [{77}, {255}, {255}]
    assert np.array_equal(images[9], Image.fromarray(IMAGES[9]).resize((32, 32), Image.BILINEAR))
    assert imported(source, size=10).inputs.shape == (24, 10, 10, 3)
    assert imported(zipped(tmp_path, folders()), size=4).inputs.shape == (24, 3, 4, 3)


def test_a_labels_file_gives_classes_and_numbers(tmp_path):
    names = [f"{family}/{row}.png" for row, family in enumerate(FAMILIES)]
    files = {name: picture(image) for name, image in zip(names, IMAGES, strict=True)}
    table = pd.DataFrame({"file": names, "class": CLASSES, "domain": FAMILIES})[::-1]
    labelled = files | {"labels.csv": table.to_csv(index=False)}
    assert imported(zipped(tmp_path, labelled)).id == from_arrays().id
    coded = table.assign(**{"class": table.index % 2, "age": table.index / 2})
    dataset = imported(zipped(tmp_path, files), labels=coded, classes="class")
    assert dataset.classes == {"class": ("0", "1")}
    assert dataset.targets["age"].tolist() == [row / 2 for row in range(24)]
    with pytest.raises(mx.UserError, match="no labels"):
        imported(zipped(tmp_path, files))


def test_stacks_in_every_layout_give_one_dataset(tmp_path):
    expected = from_arrays().id
    table = pd.DataFrame({"site": FAMILIES, "class": CLASSES})
    table.to_csv(tmp_path / "rows.csv", index=False)
    np.save(tmp_path / "x.npy", np.moveaxis(IMAGES, 3, 1) / np.float32(255))
    options = ["--images", "--labels", str(tmp_path / "rows.csv"), "--family", "site"]
    main(["import", str(tmp_path / "x.npy"), "--name", "d", *options])
    assert load_dataset("d").id == expected
    np.savez(tmp_path / "x.npz", x=np.moveaxis(IMAGES, 0, 3), domain=FAMILIES, **{"class": CLASSES})
    assert imported(tmp_path / "x.npz").id == expected
    (tmp_path / "each").mkdir()
    for family in set(FAMILIES):
        own = family == FAMILIES
        np.savez(tmp_path / "each" / family, x=IMAGES[own], **{"class": CLASSES[own]})
    assert imported(tmp_path / "each").id == expected


def test_stacks_share_one_scale(tmp_path):
    tops = {"a": 1000, "b": 2000, "c": 4000}
    files = {f"{name}.npy": npy(np.full((8, 5, 5), top, np.uint16)) for name, top in tops.items()}
    whole = imported(zipped(tmp_path, files), targets="later")
    assert whole.inputs[::8, 0, 0].tolist() == [64, 128, 255]


@pytest.mark.parametrize("images", [IMAGES, IMAGES[..., 0] // 128, IMAGES.repeat(12, axis=2)])
def test_an_export_imports_back_unchanged(images, tmp_path):
    files = folders(images=images) | {f"new/{at}.png": picture(images[at]) for at in range(3)}
    original = imported(zipped(tmp_path, files), size=images.shape[2])
    assert original.is_labelled.sum() == len(original.inputs) - 3
    copy = imported(mx.export_dataset("d", tmp_path / "d.zip"), images=False)
    assert copy is not original
    assert copy.id == original.id
    assert imported(tmp_path / "d.zip", size=4).classes == {"class": ("cat", "dog")}


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ({}, {"images": False}, "--images"),
        ({}, {"threshold": 3}, "apply to cells"),
        ({}, {"young": 2}, "applies to cells"),
        ({"art/cat/9.jpg": b"no picture"}, {}, "Cannot read art/cat/9.jpg"),
        ({f"art/cat/{at}/1.png": picture(IMAGES[0]) for at in "ab"}, {}, "more levels of folders"),
        ({"art/cat/9.npy": npy(IMAGES[0].T)}, {}, "channels first"),
    ],
)
def test_a_mistake_is_named(extra, options, message, tmp_path):
    with pytest.raises(mx.UserError, match=message):
        imported(zipped(tmp_path, folders() | extra), **options)
