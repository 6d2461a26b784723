import re
import tomllib

import pandas as pd
import psutil
from playwright.sync_api import expect

import metaxfam_core as mx
from tests import support
from tests.pages import inside
from tests.pages.driving import Connection, changing_the_view, chart, choose, press, settle, visit

PLUGIN = """
import time
from pathlib import Path

import numpy as np

from metaxfam_core import model


class Linear:
    def fit(self, X, y):
        self.weights = np.linalg.lstsq(X, y)[0]

    def predict(self, X):
        return X @ self.weights


@model()
def obedient(seed):
    order, begun = (Path(__file__).with_name(name) for name in ("order.txt", "begun"))
    if order.read_text() == "fail":
        raise ValueError("told to **fail**")
    # It holds after its first fit, so that there is something to pause.
    while order.read_text() == "hold" and begun.exists():
        time.sleep(0.02)
    begun.touch()
    return Linear()
"""


def metric(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue")


def card_of(page, study_id):
    # While the list is put in a new order, a card is drawn twice for a moment.
    return page.locator(f".st-key-study-{study_id}").first


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path()


def obedient_study(folder, dataset, order):
    (folder / "plugin.py").write_text(PLUGIN)
    (folder / "order.txt").write_text(order)
    name = support.saved(support.table_dataset(dataset, seed=len(dataset)))
    return mx.Study(name, models=("obedient",), plugins=(folder / "plugin.py",))


def test_a_first_visit_offers_two_models_on_the_clean_dataset(server, page):
    visit(page, f"{server.url}/studies?section=new&max_subsets=many&models=nonsense")
    expect(page.get_by_placeholder("Forest, CNN on MetaXFam-D")).to_be_visible()
    expect(page.get_by_text("2 settings, on 153 subsets")).to_be_visible()

    page.get_by_text("Ten families").click()
    expect(page.get_by_text("12 settings, on 45 and 120 subsets")).to_be_visible()
    visit(page, page.url)
    expect(page.get_by_text("12 settings, on 45 and 120 subsets")).to_be_visible()
    assert not inside.queued_subsets()


def test_a_preset_is_exactly_its_built_in_study(server, page):
    names = inside.built_in_studies()
    for name in names:
        inside.add_study(inside.as_study(name), name)
    visit(page, f"{server.url}/studies?section=new")
    presets = page.locator(".st-key-preset button")
    assert not set(presets.all_inner_texts()) & set(names), "A preset has no title."
    for place, name in enumerate(names, start=1):
        with changing_the_view(page):
            presets.nth(place).click()
        expect(page.get_by_text(f"already among your studies, as “{name}”")).to_be_visible()

    # What has no control outlasts a change to something else, and a reload.
    choose(page, "MetaXFam-22 without duplicates")
    choose(page, "CNN")
    visit(page, page.url)
    expect(page.get_by_text("3 settings, on 153 subsets")).to_be_visible()


def test_a_study_outlives_a_reload_and_a_second_start_fits_nothing(server, page):
    name = support.saved(support.table_dataset("first"))
    editor = f"{server.url}/studies?dataset={name}&models=ridge&models=knn"
    connection = Connection(page)
    visit(page, editor)
    expect(metric(page, "Fits new")).to_have_text("72")
    page.get_by_label("Name (optional)").fill("**mine** <b>too</b>")
    page.keyboard.press("Enter")
    for expected in ("36", "72", "36"):
        choose(page, "kNN")
        expect(metric(page, "Fits new")).to_have_text(expected)
    # The button sends the URL from before the change that precedes it.
    with connection.holding_answers():
        with connection.answering():
            page.get_by_test_id("stButtonGroup").get_by_text("kNN", exact=True).click()
        press(page, "Start study")
    expect(page.get_by_text("**mine** <b>too</b>")).to_be_visible()
    page.reload()
    card = card_of(page, study_id := mx.list_studies().id[0])
    expect(card).to_contain_text("Finished")
    expect(card).to_contain_text("72 of 72 fits")

    press(card, "Download")
    assert len(pd.read_parquet(downloaded(page, "Parquet"))) == 72
    assert mx.Study(**tomllib.loads(downloaded(page, "Study file").read_text())).id == study_id
    assert "<html" in downloaded(page, "Report").read_text()
    page.keyboard.press("Escape")
    card.get_by_role("link", name="Open in Criteria").click()
    expect(chart(page, "rankings-0")).to_be_visible()

    revisions = inside.store_revisions()
    visit(page, editor)
    expect(metric(page, "Fits cached")).to_have_text("72")
    expect(metric(page, "Fits new")).to_have_text("0")
    expect(page.get_by_text("already among your studies")).to_be_visible()
    press(page, "Add to your studies")
    expect(card).to_contain_text("**mine** <b>too</b>")
    assert inside.store_revisions() == revisions
    assert not inside.queued_subsets()


def test_pausing_and_resuming_also_after_the_worker_dies(server, page, tmp_path):
    slow = inside.add_study(obedient_study(tmp_path, "slow", "hold"))
    visit(page, f"{server.url}/studies")
    card = card_of(page, slow)
    press(card, "Resume")
    expect(card).to_contain_text(re.compile(r"[1-9]\d* of 36 fits · about .* left"))
    press(card, "Pause")
    expect(card).to_contain_text("Paused")
    assert not inside.queued_subsets()

    press(card, "Resume")
    expect(card).to_contain_text("Running")
    support.wait_until(lambda: psutil.pid_exists(inside.worker_pid()))
    support.stop_worker(server.home)
    expect(card).to_contain_text("Interrupted")
    (tmp_path / "order.txt").write_text("go")
    press(card, "Resume")
    expect(card).to_contain_text("Finished")
    expect(card).to_contain_text("36 of 36 fits")


def test_failures_give_their_reason_and_can_be_retried(server, page, tmp_path):
    failing = obedient_study(tmp_path, "failing", "fail")
    mx.resume(study_id := inside.add_study(failing))
    visit(page, f"{server.url}/studies")
    card = card_of(page, study_id)
    expect(card).to_contain_text("36 failed")
    expect(card).to_contain_text("ValueError: told to **fail**")
    (tmp_path / "order.txt").write_text("go")
    press(card, "Retry failed fits")
    support.wait_until(lambda: not inside.failures(failing))
    expect(card).to_contain_text("Finished")
    expect(card).not_to_contain_text("failed")


def test_a_click_counts_though_its_button_is_gone_at_the_next_drawing(server, page, tmp_path):
    study = obedient_study(tmp_path, "moved-on", "fail")
    mx.resume(study_id := inside.add_study(study))
    visit(page, f"{server.url}/studies")
    card = card_of(page, study_id)
    expect(card).to_contain_text("Finished with failures")
    mx.clear_study(study_id)
    assert not inside.failures(study)
    press(card, "Retry failed fits")
    support.wait_until(lambda: len(inside.failures(study)) == 36)


def test_scores_from_elsewhere_come_back_as_a_model(server, page, tmp_path):
    name = support.saved(support.table_dataset("outside", families=4))
    study_id = inside.add_study(study := mx.Study(name, models=("ridge",)))
    visit(page, f"{server.url}/studies")
    press(card_of(page, study_id), "Add a model's scores")
    planned = pd.read_csv(downloaded(page, "Planned subsets"))
    planned.assign(r2=0.5).to_csv(tmp_path / "scores.csv", index=False)
    page.locator("input[type=file]").set_input_files(tmp_path / "scores.csv")
    page.get_by_label("The model's name").fill("my-network")
    press(page, "Add scores")
    expect(page.get_by_text("Added 6 fits")).to_be_visible()
    assert "my-network" in inside.plan(study).models


def test_a_study_says_that_its_dataset_was_replaced_or_deleted(server, page):
    study_id = inside.add_study(
        mx.Study(support.saved(support.table_dataset("moved")), models="ridge"), "Mine"
    )
    inside.replace_dataset(support.table_dataset("moved", seed=7))
    visit(page, f"{server.url}/studies")
    card = card_of(page, study_id)
    expect(card).to_contain_text("Dataset replaced")
    press(card, "Run on the new data")
    expect(card).to_contain_text("36 of 36 fits")
    visit(page, f"{server.url}/data?dataset=moved")
    press(page, "Delete")
    expect(page.get_by_text("It is used by the study 'Mine'")).to_be_visible()
    press(page, "Yes, delete")
    expect(page.get_by_role("dialog")).to_have_count(0)
    visit(page, f"{server.url}/studies")
    expect(card).to_contain_text("Dataset deleted")


def test_deleting_a_study_and_clearing_its_fits_both_ask_first(server, page):
    study = mx.Study(support.saved(support.table_dataset("doomed", seed=1)), models=("ridge",))
    mx.run(study, progress=False)
    visit(page, f"{server.url}/studies")
    card = card_of(page, mx.list_studies().id[0])
    press(card, "Delete")
    expect(page.get_by_text("It alone uses 36 stored fits")).to_be_visible()
    press(page, "Keep")
    expect(page.get_by_role("dialog")).to_have_count(0)
    settle(page)
    press(card, "Delete")
    press(page, "Yes, delete")
    expect(card).to_have_count(0)
    assert inside.stored_count(study) == 36

    visit(page, f"{server.url}/studies?section=storage")
    page.get_by_role("combobox").click()
    page.get_by_role("option", name="Ridge on doomed: 36 fits").click()
    page.keyboard.press("Escape")
    press(page, "Clear the chosen fits")
    expect(page.get_by_text("Delete 36 stored fits?")).to_be_visible()
    assert inside.stored_count(study) == 36
    press(page, "Yes, delete")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert "doomed" not in inside.datasets_with_fits()
