import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect
from scipy.io import savemat

import metaxfam_core as mx
from metaxfam_core.cells.homogenize import Material, homogenize
from metaxfam_core.datasets.pool import make_pool
from metaxfam_core.datasets.profile import histogram_table, map_table
from tests import support
from tests.pages.driving import chart, click_twice_and_again, press, settle, visit
from tests.pages.inside import dataset_names, load_dataset, queued_subsets

ODD_NAMES = ["![x](x.png) **bold**", "<img src=x.png><i>tag</i>", "=1+1", "NA", "1.10"]


def upload(page, server, path):
    visit(page, f"{server.url}/data?section=import")
    expect(page.get_by_text("400MB per file")).to_be_visible()
    page.locator("input[type=file]").set_input_files(path)


def pick_option(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")
    settle(page)


def table_file(path, families):
    """Its last 5 rows repeat its first 5, in another family."""
    data = support.table_dataset(families=families)
    data.inputs[-5:] = data.inputs[:5]
    frame = pd.DataFrame(data.inputs, columns=data.columns)
    frame = frame.assign(site=np.array(families)[data.family_index], price=data.targets["y"])
    frame.to_csv(path, sep=";", decimal=",", index=False)
    return path


def test_histograms_count_every_known_value_once():
    pool = make_pool(support.table_dataset()).pool
    values = np.random.default_rng(0).lognormal(size=len(pool.family_index))
    values[:7] = np.nan
    table = histogram_table(pool, {"skewed": values, "constant": np.ones_like(values)}, {})
    assert table.groupby("measure").rows.sum().to_dict() == {"constant": 270, "skewed": 263}
    for row in table[table.measure == "skewed"].itertuples():
        own = values[pool.family_index == pool.families.index(row.family)]
        assert row.rows == np.count_nonzero((own >= row.low) & (own <= row.high))
        assert row.median == pytest.approx(np.nanmedian(own))


def test_the_map_thins_rows_but_centres_families_on_all_of_them():
    table = map_table(make_pool(support.table_dataset(families=200, rows=100)).pool)
    centres = table[table.kind == "centre"]
    assert len(centres) == 200
    assert len(table) <= 2200
    assert centres[["first", "second"]].mean().abs().max() < 1e-5


def test_a_first_visit_browses_cells_and_the_map_opens_a_family(server, page):
    name = support.saved(support.cell_dataset("browsed", families=4))
    visit(page, f"{server.url}/data?dataset={name}")
    expect(page.get_by_text("96 cells of 24 × 24 pixels in 4 families")).to_be_visible()
    centres = ".scatterlayer .trace >> nth=2 >> .point"
    expect(chart(page, "family-map").locator(centres)).to_have_count(4)
    family = page.get_by_role("combobox", name="Family")
    click_twice_and_again(page, "family-map", family.input_value, centres)
    page.wait_for_url(f"**family={load_dataset(name).families[-1]}*")

    page.get_by_text("Distributions").click()
    for measure in ("C22, stiffness along y", "Density", "Anisotropy"):
        expect(page.locator(".js-plotly-plot", has_text=measure)).to_be_visible()


def test_a_table_imports_with_its_names_as_text_and_is_never_replaced_unasked(
    server, page, tmp_path
):
    upload(page, server, table_file(tmp_path / "my sites.csv", ODD_NAMES))
    expect(page.get_by_text("Separator: semicolon")).to_be_visible()
    press(page, "Import dataset")
    expect(page.get_by_text("5 of the 150 rows are copies")).to_be_visible()
    expect(
        page.get_by_text(f"{ODD_NAMES[0]} and 1.10").or_(
            page.get_by_text(f"1.10 and {ODD_NAMES[0]}")
        )
    ).to_be_visible()
    assert set(load_dataset("my-sites").families) == set(ODD_NAMES)
    assert not queued_subsets("my-sites")
    press(page, "Compare the splits")
    expect(chart(page, "split-scores")).to_contain_text("Unseen families, without duplicates")

    page.get_by_text("Distributions").click()
    for family in ODD_NAMES:
        expect(chart(page, "distributions")).to_contain_text(family)
    expect(page.locator('img[src$="x.png"]')).to_have_count(0)

    upload(page, server, table_file(tmp_path / "my sites.csv", list("abc")))
    press(page, "Import dataset")
    expect(page.get_by_text("A dataset named 'my-sites' exists")).to_be_visible()
    assert len(load_dataset("my-sites").families) == 5
    page.get_by_text("Replace the dataset").click()
    settle(page)
    press(page, "Import dataset")
    page.get_by_role("link", name="Run a study on it").click()
    expect(page.get_by_placeholder("Forest, Ridge on my-sites")).to_be_visible()
    assert load_dataset("my-sites").families == tuple("abc")


def test_a_zip_of_cells_is_solved_audited_exported_and_deleted(server, page, tmp_path):
    source = support.cell_dataset(families=3, rows=10)
    source.inputs[10] = np.roll(source.inputs[0], 5, axis=1)
    with zipfile.ZipFile(tmp_path / "drawn.zip", "w") as archive:
        for row, cell in enumerate(source.inputs):
            with archive.open(f"kind {row // 10}/{row}.png", "w") as entry:
                Image.fromarray(255 * cell[::-1]).save(entry, "PNG")
    upload(page, server, tmp_path / "drawn.zip")
    expect(page.get_by_text("30 cells of 24 × 24 pixels in 3 families")).to_be_visible()
    page.get_by_text("Swap solid and void", exact=True).click()
    expect(page.get_by_text("light pixels")).to_be_visible()
    page.get_by_role("combobox", name="Plane").click()
    page.get_by_role("option", name="Plane stress").click()
    settle(page)
    press(page, "Import dataset")
    expect(page.get_by_text("1 alike after a shift")).to_be_visible()
    expect(chart(page, "coarsening")).to_be_visible()
    imported = load_dataset("drawn")
    assert np.array_equal(imported.inputs, source.inputs)
    expected = homogenize(source.inputs[0], Material(plane="stress"))[0]
    assert imported.targets["C11"][0] == pytest.approx(expected)

    with page.expect_download() as download:
        press(page, "Export")
    assert download.value.suggested_filename == "drawn.zip"
    assert zipfile.is_zipfile(download.value.path())
    press(page, "Delete")
    expect(page.get_by_text("Delete the dataset “drawn”?")).to_be_visible()
    assert "drawn" in dataset_names()
    press(page, "Yes, delete")
    support.wait_until(lambda: "drawn" not in dataset_names())


def test_each_upload_starts_from_the_defaults_and_its_preview_counts_unlabelled_rows(
    server, page, tmp_path
):
    path = table_file(tmp_path / "waiting.csv", list("abcd"))
    upload(page, server, path)
    expect(page.get_by_text("120 rows of 4 inputs in 4 families")).to_be_visible()
    press(page, "More options")
    pick_option(page, "Decimal mark", "Comma (1,5)")
    page.get_by_role("heading", name="2. Check how it was read").click()
    pick_option(page, "Leave out", "b")
    expect(page.get_by_text("120 rows of 3 inputs")).to_be_visible()

    frame = pd.read_csv(path, sep=";", decimal=",")
    frame = frame.assign(a=(frame.a + 5).map("{:.3f}".format), price=frame.price[:65])
    text = frame.to_csv(index=False, sep="\t")
    corrected = {"name": path.name, "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("input[type=file]").set_input_files(corrected)
    expect(page.get_by_text("Unlabelled: 55 rows")).to_be_visible()
    expect(page.get_by_text("120 rows of 4 inputs")).to_be_visible()
    settle(page)
    press(page, "Import dataset")
    expect(page.get_by_text("ready to study: 60 rows in 2 families")).to_be_visible()
    expect(page.get_by_text("waiting has too few labels to study")).to_be_visible()
    assert load_dataset("waiting").inputs[:, 0].tolist() == frame.a.astype(float).tolist()
    page.get_by_text("Distributions").click()
    expect(chart(page, "distributions")).to_be_visible()


def test_a_zip_of_class_folders_reaches_a_verdict(server, page, tmp_path, inline):
    random = np.random.default_rng(0)
    with zipfile.ZipFile(tmp_path / "shapes.zip", "w") as archive:
        for family, row in np.ndindex(8, 18):
            pixels = random.integers(60 + 15 * family, size=(8 + row % 3, 8, 3), dtype=np.uint8)
            pixels[:, family : family + 2, row % 2] += 60
            name = f"all/site {family}/{['red', 'green'][row % 2]}/{row}.png"
            with archive.open(name, "w") as entry:
                Image.fromarray(pixels).save(entry, "PNG")
    upload(page, server, tmp_path / "shapes.zip")
    expect(page.get_by_text("144 images of 32 × 32 pixels in 8 families")).to_be_visible()
    page.get_by_text("Unit cells", exact=True).click()
    expect(page.get_by_text("Import such pictures with “Images”")).to_be_visible()
    page.get_by_text("Images", exact=True).click()
    page.get_by_label("Resample the longer side to").fill("8")
    page.keyboard.press("Enter")
    expect(page.get_by_text("144 images of 8 × 8 pixels")).to_be_visible()
    settle(page)
    press(page, "Import dataset")
    expect(page.get_by_text("Imported shapes")).to_be_visible()
    assert load_dataset("shapes").classes == {"class": ("green", "red")}
    mx.run(study := mx.Study("shapes", models=("ridge", "knn")), progress=False)
    visit(page, f"{server.url}/studies?section=list")
    card = page.locator(f".st-key-study-{mx.list_studies().id[0]}")
    expect(card).to_contain_text("Finished")
    card.get_by_role("link", name="Open in Criteria").click()
    verdicts = mx.results(study, "verdicts")
    assert verdicts.rho.notna().any()
    expect(page.locator("table.plain tbody tr")).to_have_count(len(verdicts))


def test_embeddings_take_their_labels_from_a_second_file(server, page, tmp_path):
    data = support.table_dataset(families=3)
    np.save(tmp_path / "vectors.npy", data.inputs)
    rows = {"domain": data.family_index, "label": np.where(data.targets["y"] > 0, "up", "down")}
    pd.DataFrame(rows).to_csv(tmp_path / "rows.csv", index=False)
    upload(page, server, tmp_path / "vectors.npy")
    expect(page.get_by_text("only numbers. Give “Families and targets” a table")).to_be_visible()
    page.locator("input[type=file]").nth(1).set_input_files(tmp_path / "rows.csv")
    expect(page.get_by_text("90 rows of 4 inputs in 3 families")).to_be_visible()
    press(page, "Import dataset")
    expect(page.get_by_text("Imported vectors")).to_be_visible()
    assert np.array_equal(load_dataset("vectors").inputs, data.inputs)


def test_several_files_are_families_and_their_coded_labels_classes(server, page, tmp_path):
    random = np.random.default_rng(0)
    for family in ("amazon", "dslr", "webcam"):
        arrays = {"fts": random.poisson(2, (30, 12)), "labels": np.arange(30)[:, None] % 5 + 1}
        savemat(tmp_path / f"{family}.mat", arrays)
    upload(page, server, sorted(tmp_path.glob("*.mat")))
    expect(page.get_by_text("90 rows of 12 inputs in 3 families")).to_be_visible()
    expect(page.get_by_text("labels has 5 classes")).to_be_visible()
    press(page, "Import dataset")
    expect(page.get_by_text("Imported my-data")).to_be_visible()
    assert load_dataset("my-data").families == ("amazon", "dslr", "webcam")


def test_a_table_with_no_families_is_asked_about_its_code_and_clustered(server, page, tmp_path):
    table = support.plant_table().drop(columns=["site", "alloy"])
    table.loc[4, "heat"] = -9999
    table.to_csv(tmp_path / "loose.csv", index=False)
    upload(page, server, tmp_path / "loose.csv")
    expect(page.get_by_text("Which column holds the families?")).to_be_visible()
    page.get_by_role("spinbutton", name="Clusters").fill("3")
    page.keyboard.press("Enter")
    expect(page.get_by_text("use -9999 in “Codes for gaps” (under More options)")).to_be_visible()
    settle(page)
    press(page, "More options")
    page.get_by_role("textbox", name="Codes for gaps").fill("-9999")
    page.keyboard.press("Enter")
    expect(page.get_by_text("120 rows of 2 inputs in 3 families")).to_be_visible()
    expect(page.get_by_text(re.compile(r"Cluster \d has \d+ rows, with (high|low)"))).to_have_count(
        3
    )


def test_an_unusable_file_says_why_and_leaves_nothing(server, page, tmp_path):
    before = dataset_names()
    (tmp_path / "broken.zip").write_bytes(b"not a zip")
    upload(page, server, tmp_path / "broken.zip")
    expect(page.get_by_text("Cannot read broken.zip")).to_be_visible()
    expect(page.get_by_role("button", name="Import dataset")).to_have_count(0)
    assert dataset_names() == before
