"""Pick: deciding between families and a spread, and going from no labels to predictions."""

import re
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import psutil
import pytest
from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect

import metaxfam_core as mx
from metaxfam_core.figures.labels import rounded
from tests.pages import inside
from tests.pages.driving import (
    Connection,
    changing_the_view,
    chart,
    choose,
    click_twice_and_again,
    downloaded,
    query,
    settle,
    visit,
)
from tests.support import plant_table, saved, stop_worker, table_dataset, wait_until

PICKED = ".st-key-family-list [aria-pressed=true]"


def press(page, key):
    page.locator(f".st-key-{key} button:visible").click()


def select(page, label, option):
    def chosen():
        """A redraw may close the list before its option is clicked."""
        settle(page)
        page.keyboard.press("Escape")
        page.get_by_role("combobox", name=label).click()
        with suppress(BrowserTimeout):
            page.get_by_role("option", name=option, exact=True).click(timeout=5000)
            return True

    with changing_the_view(page):
        wait_until(chosen)
    page.keyboard.press("Escape")


@contextmanager
def suspended(server):
    process = psutil.Process(server.process.pid)
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def test_no_click_is_lost_while_a_pick_trains_on_a_slow_server(server, page):
    name, gallery = saved(table_dataset("busy", seed=1)), page.locator(".st-key-family-list")
    connection, queued = Connection(page), partial(inside.queued_subsets, name)

    def click(*labels):
        """With a tick of the page's timer after each."""
        for label in labels:
            with connection.asking(2):
                page.get_by_test_id("stButtonGroup").get_by_text(label, exact=True).click()

    def wait_until_only_training_is_left():
        expect(page.get_by_text("Training on the alternatives")).to_be_visible()
        expect(page.get_by_text(re.compile("Searching for|Trying single"))).to_have_count(0)
        with connection.asking():
            settle(page)

    stop_worker(server.home)
    with inside.in_the_workers_place():
        visit(page, f"{server.url}/pick?dataset={name}&models=ridge&families=f0&pin=7.8")
        wait_until_only_training_is_left()
        # The server gets these all at once, and the next ones in turn, with an outdated URL.
        with changing_the_view(page), suspended(server):
            click("f1", "f2", "f3")
        connection.wait_until(lambda: len(query(page)["families"]) == 4)
        wait_until_only_training_is_left()
        with connection.holding_answers():
            click("f4", "f0", "z")
        connection.wait_until(lambda: query(page).get("target") == ["z"])
        settle(page)
        assert sorted(query(page)["families"]) == ["f1", "f2", "f3", "f4"]
        wait_until_only_training_is_left()
        with changing_the_view(page), suspended(server), connection.asking(3):
            press(page, "open-7-8")
        assert query(page)["families"] == ["f7", "f8"]
        expect(page.locator(".headline")).to_contain_text("training now")
        # Picks that were clicked past no longer wait for the worker.
        connection.wait_until(lambda: all(len(each[0]) <= 2 for each in queued()))

        # A timer that finds news redraws the new pick, though it sends the old URL.
        wait_until_only_training_is_left()
        with changing_the_view(page), connection.holding_answers():
            gallery.get_by_text("f1", exact=True).click()
            connection.wait_until(lambda: ((1, 7, 8),) in queued())
            inside.empty_the_queue()
            connection.wait_until(queued)
        expect(page.locator(PICKED)).to_have_text(["f1", "f7", "f8"])


def test_a_pick_is_compared_pinned_improved_and_remembered(server, page):
    name, lead = saved(table_dataset(families=6)), page.locator("p.verdict")
    visit(page, f"{server.url}/pick?dataset={name}&models=ridge&families=f0&families=f1")
    expect(lead).to_contain_text("The same 60 labels")
    table = mx.compare(name, "y", ["f0", "f1"], "ridge")
    expect(lead).to_contain_text(f"give {table.rmse[3] / table.rmse[0]:.2f}× the pick's")
    expect(page.locator(".decision")).to_contain_text(f"RMSE of {rounded(table.rmse[0])}")
    expect(page.locator(".headline strong")).to_have_text(rounded(table.rmse[0]))
    expect(chart(page, "budgets")).to_contain_text("First estimate")
    page.get_by_role("button", name="Pin this pick").click()
    pin = page.locator(".st-key-pin-0-1")
    expect(pin).to_contain_text(f"RMSE {rounded(table.rmse[0])}")

    expect(page.get_by_text("To rank your pick, fit other subsets of its size")).to_be_visible()
    expect(page.get_by_text("Not run yet")).to_have_count(0)
    page.get_by_role("button", name="Run now").click()
    expect(page.locator(".headline")).to_contain_text("among 15 pairs")
    expect(page.get_by_text("Real scores come first: 15")).to_be_visible()
    for drawn in ("compare", "budgets", "unseen-families"):
        expect(chart(page, drawn).locator(".point").first).to_be_attached()
    choose(page, "Map of all pairs")
    expect(page.get_by_text("Filling in")).to_have_count(0)
    click_twice_and_again(page, "pair-map", page.locator(PICKED).all_inner_texts, places=(5, 9))
    expect(pin.get_by_role("button", name="Open")).to_be_visible()
    assert sorted(query(page)["families"]) != ["f0", "f1"]
    with changing_the_view(page):
        press(page, "open-0-1")
    choose(page, "What the criteria expect")
    expect(chart(page, "opinions")).to_be_visible()
    choose(page, "Predicted against true")
    expect(chart(page, "predictions-0")).to_be_visible()

    select(page, "Score on", "f1")
    expect(pin).to_contain_text("kept out of training")
    expect(page.get_by_text("This view has no")).to_have_count(0)
    expect(page.get_by_text("Your pick has lost f1")).to_be_visible()
    expect(page.locator(PICKED)).to_have_text(["f0"])
    choose(page, "f5")
    select(page, "Never train on", "f2")
    select(page, "Must train on", "f4")
    best = mx.recommend(name, "y", 2, "f4", "f2", "f1", models="ridge").families[0]
    expect(page.get_by_text(f"Recommended: {' + '.join(best)}")).to_be_visible()
    press(page, "use-1")
    expect(page.locator(".st-key-use-1 button:visible")).to_have_text("Picked")

    before = query(page)
    page.get_by_test_id("stTopNavLink").get_by_text("Data", exact=True).click()
    expect(page.get_by_role("heading", name="Pick training data")).to_have_count(0)
    settle(page)
    page.get_by_test_id("stTopNavLink").get_by_text("Pick").click()
    expect(pin).to_be_visible()
    assert query(page) == before
    select(page, "Dataset", "Shifted digits")
    expect(pin).to_have_count(0)
    select(page, "Dataset", name)
    expect(pin).to_be_visible()
    assert query(page) == before


def test_it_opens_on_the_advice_and_says_what_to_buy_and_expect(server, page):
    table, owned = plant_table(210, sites=7), ["site A", "site B", "site C", "site D"]
    table["wear"] = table.wear.where(table.site.isin(owned))
    mx.import_data(table, "quotes", "site", "wear")
    visit(page, f"{server.url}/pick?dataset=quotes&models=ridge")
    summary, ridge = page.locator(".decision"), {"models": "ridge", "progress": False}
    expect(summary).to_contain_text("4 labelled families, with 120 labels")
    new = mx.forecast("quotes", "wear", model="ridge", progress=False).iloc[-1]
    expect(summary).to_contain_text(f"{rounded(new.low)} to {rounded(new.high)} on a new family")
    expect(page.locator(PICKED)).to_have_text(
        mx.recommend("quotes", "wear", 2, **ridge).families[0]
    )
    expect(page.get_by_text(re.compile("Rehearsing|Trying single|Filling in"))).to_have_count(0)

    expect(summary).to_contain_text("At equal prices, buy site")
    grid = page.locator(".st-key-prices canvas").first
    grid.scroll_into_view_if_needed()
    box = grid.bounding_box()
    page.mouse.dblclick(box["x"] + 0.8 * box["width"], box["y"] + 52)
    page.locator(".gdg-input, #portal input").first.fill("7.5")
    page.keyboard.press("Enter")
    expect(grid.get_by_text("7.5")).to_be_attached()
    expect(page.get_by_role("spinbutton", name="To spend")).to_have_value("7.5")
    expect(page.get_by_text("rehearsed 2 subsets")).to_be_visible()
    settle(page)
    prices = downloaded(page, "prices")
    assert prices.price.tolist() == [7.5, 1, 1]
    page.get_by_role("spinbutton", name="To spend").fill("9")
    page.keyboard.press("Enter")
    best = mx.recommend("quotes", "wear", prices=prices, spend=9, **ridge).iloc[0]
    expect(summary).to_contain_text(f"Buy {' + '.join(best.families)}, for {best.price:g}.")
    visit(page, page.url)
    expect(summary).to_contain_text(f"Buy {' + '.join(best.families)}, for {best.price:g}.")
    assert downloaded(page, "prices").equals(prices)

    visit(page, f"{server.url}/criteria?dataset=quotes&models=knn")
    page.get_by_role("button", name="Run now").click()
    page.get_by_role("button", name="Rehearse (").click()
    expect(chart(page, "leaderboard")).to_contain_text("Rehearsal")


def test_from_a_table_with_no_labels_to_predictions(server, page, tmp_path):
    truth = plant_table().set_index("sample_id")
    truth.assign(wear=None).to_csv(tmp_path / "plants.csv")
    visit(page, f"{server.url}/data?section=import")
    page.locator("input[type=file]").set_input_files(tmp_path / "plants.csv")
    expect(page.get_by_text("Unlabelled: 120 rows")).to_be_visible()
    page.get_by_role("button", name="Import dataset").click()
    expect(page.get_by_text("Imported plants")).to_be_visible()
    visit(page, f"{server.url}/pick?dataset=plants&task=predict&model=ridge")
    expect(page.get_by_text("Training takes at least 5 labels")).to_be_visible()

    def send(table):
        content = {"name": "to-label.csv", "mimeType": "text/csv"}
        page.locator("input[type=file]").set_input_files(
            content | {"buffer": table.to_csv(index=False).encode()}
        )

    visit(page, f"{server.url}/pick?dataset=plants&model=ridge")
    todo = downloaded(page, "to-label")
    assert todo.row.tolist() == mx.recommend("plants", "wear", labels=40).row.tolist()
    todo["wear"] = truth.wear[todo.sample_id].to_numpy()
    send(todo.assign(wear=[0, *todo.wear[1:]]))
    expect(page.get_by_text("Added 40 labels, which leaves 80 rows")).to_be_visible()
    expect(page.get_by_text("beside the 40 labels")).to_be_visible()
    settle(page)
    send(todo)
    expect(page.get_by_text("To change 1 existing label, use “Replace”")).to_be_visible()
    page.get_by_text("Replace existing labels").click()
    expect(page.get_by_text("Added 1 label,")).to_be_visible()
    settle(page)

    choose(page, "Predict the rest")
    expect(page.get_by_text("Ridge trained on 40 labels")).to_be_visible()
    found = downloaded(page, "predictions").set_index("sample_id")
    assert sorted([*found.index, *todo.sample_id]) == sorted(truth.index)
    assert found.predicted.corr(truth.wear) > 0.95

    send(truth[:3].drop(columns="wear").assign(alloy=["tin", "brass", "steel"]).reset_index())
    expect(page.get_by_text("of the 3 predictions are for rows far")).to_be_visible()
    settle(page)
    assert downloaded(page, "predictions").set_index("sample_id").far["S-0"]


def test_each_target_opens_on_its_own_rows_and_a_replaced_dataset_says_so(server, page, inline):
    table, is_odd = plant_table(sites=6), np.arange(120) // 6 % 2 == 1
    table = table.assign(wear=table.wear.where(is_odd), cost=table.heat.mask(is_odd))
    mx.import_data(table, "apart", "site", ["wear", "cost"])
    mx.run(mx.Study("apart", ("cost",), ("ridge",)), progress=False)
    visit(page, f"{server.url}/criteria?dataset=apart&targets=cost")
    expect(page.get_by_text("This shows").first).to_contain_text("cost")
    visit(page, f"{server.url}/pick?dataset=apart&models=ridge")
    choose(page, "cost")
    expect(page.locator(".headline")).to_contain_text("among 15 pairs")

    with pytest.warns(UserWarning, match="Replacing"):
        mx.import_data(table[6:], "apart", "site", ["wear", "cost"], replace=True)
    for address in ("criteria?dataset=apart", "pick?dataset=apart&families="):
        visit(page, f"{server.url}/{address}")
        expect(page.get_by_text("The dataset apart was replaced")).to_be_visible()
    visit(page, f"{server.url}/data?dataset=apart")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("was replaced")
    page.get_by_role("button", name="Yes, delete").click()
    wait_until(lambda: "apart" not in inside.dataset_names())
    visit(page, f"{server.url}/data?dataset=apart")
    expect(page.get_by_text("The dataset apart was deleted")).to_be_visible()
