"""Exploring criteria, on the built-in results."""

import re
from dataclasses import replace
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import metaxfam_core as mx
from tests.pages import inside
from tests.pages.driving import (
    Connection,
    centre_of,
    changing_the_view,
    chart,
    choose,
    click_mark,
    click_twice_and_again,
    downloaded,
    new_page,
    query,
    settle,
    visit,
)
from tests.support import saved, table_dataset, wait_until

ONE_SETTING = "criteria?dataset=metaxfam-d&models=forest&preprocessing=raw&targets=C22"


def test_each_chart_is_clicked_twice_running_and_again_after_back(server, page):
    visit(page, f"{server.url}/{ONE_SETTING}")
    for name in ("rankings-0", "leaderboard", "matrix"):
        click_twice_and_again(page, name, page.get_by_role("combobox", name="Follow").input_value)
    click_twice_and_again(page, "subsets", page.get_by_text("Selected: ").all_inner_texts)


def test_a_quick_second_click_on_a_chart_counts(server, page):
    connection, marks = Connection(page), chart(page, "leaderboard").locator(".scatterlayer .point")
    visit(page, f"{server.url}/{ONE_SETTING}")
    with connection.holding_answers():
        for place in (1, 2):
            with connection.answering():
                click_mark(page, marks.nth(place))
    followed = page.get_by_role("combobox", name="Follow")
    expect(followed).to_have_value(
        page.locator(".st-key-chart-leaderboard .ytick").nth(2).text_content()
    )
    settle(page)


def test_from_the_matrix_to_a_scatter_to_pick(server, page):
    visit(
        page,
        f"{server.url}/criteria?dataset=metaxfam-d&preprocessing=raw&targets=C33&score=worst_r2",
    )
    with changing_the_view(page):
        click_mark(page, chart(page, "matrix").locator(".bars .point").nth(23))
    expect(page.locator("#subsets")).to_contain_text("CNN · raw inputs · C33 · pairs")
    assert query(page)["criterion"] != ["mmd"]

    with changing_the_view(page):
        click_mark(page, chart(page, "subsets").locator(".scatterlayer .point").nth(100))
    selected = page.get_by_text(re.compile("^Selected: "))
    names = selected.inner_text().removeprefix("Selected: ").split(" + ")
    score = re.search(r"R² (\S+), (percentile .*)", selected.locator("..").inner_text())
    page.reload()
    expect(selected).to_contain_text(names[0])
    page.get_by_role("combobox", name="Score").click()
    page.get_by_role("option", name="Mean R²").click()
    expect(selected).to_have_count(0)
    page.go_back()
    expect(selected).to_contain_text(names[0])

    page.get_by_role("link", name="Open in Pick").click()
    expect(page.locator(".headline > div").nth(1)).to_contain_text(f"R² {score[1]}, {score[2]}")
    assert len(query(page)["families"]) == 2


def test_every_closer_look_draws_and_a_missing_setting_is_offered(server, page):
    visit(page, f"{server.url}/criteria?dataset=metaxfam-d&score=pooled_r2&test_families=chevron")
    looks = {
        "Agreement": ".st-key-chart-agreement",
        "What moves the ranking": ".st-key-chart-factors",
        "Regret": ".st-key-chart-regret",
        "Each family": ".st-key-chart-each-family",
        "Across datasets": ".st-key-chart-across-datasets",
        "Fragility": ".st-key-chart-families",
        "Definitions": ".katex >> nth=15",
    }
    for label, selector in looks.items():
        choose(page, label)
        expect(page.locator(selector)).to_be_visible()
    assert set(downloaded(page, "rankings-0").n) == {136}
    drawn = chart(page, "leaderboard")
    drawn.hover()
    with page.expect_download() as download:
        drawn.locator(".modebar-btn").first.click()
    assert download.value.suggested_filename == "leaderboard.svg"
    assert "Pilot probe" in download.value.path().read_text(encoding="utf-8")
    answers = page.locator(".answer dd").all_inner_texts()
    with page.expect_download() as download:
        page.get_by_role("button", name="Report").click()
    report = download.value.path().read_text(encoding="utf-8")
    assert answers and all(text in report for text in answers)

    visit(
        page, f"{server.url}/criteria?dataset=metaxfam-d&models=ridge&preprocessing=pca&targets=C12"
    )
    page.get_by_role("button", name="Run now").click()
    expect(chart(page, "rankings-0")).to_contain_text("153 subsets")


def test_a_sample_is_recomputed_and_a_criterion_uploaded(server, page, tmp_path):
    visit(
        page,
        f"{server.url}/criteria?dataset=metaxfam-d&models=ridge&preprocessing=pca&targets=C22&show=own",
    )
    page.get_by_role("button", name="Recompute a sample").click()
    expect(page.get_by_text("3 of 3 match")).to_be_visible()

    template = downloaded(page, "costs")
    template.assign(cost=template.families.str.len()).to_csv(tmp_path / "brevity.csv", index=False)
    page.locator("input[type=file]").set_input_files(tmp_path / "brevity.csv")
    expect(page.get_by_text("brevity.csv")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Add criterion").click()
    expect(chart(page, "rankings-0")).to_contain_text("brevity")
    expect(page.get_by_text(f"Added brevity, with {len(template):,} costs")).to_be_visible()
    page.locator(".st-key-remove-brevity button:visible").click()
    page.get_by_role("button", name="Yes, remove it").click()
    expect(chart(page, "rankings-0")).not_to_contain_text("brevity")


def test_run_now_is_not_offered_again_when_too_few_subsets_remain(server, page):
    tested = urlencode(
        {"test_families": inside.load_dataset("metaxfam-d").families[2:]}, doseq=True
    )
    visit(
        page,
        f"{server.url}/criteria?dataset=metaxfam-d&models=ridge&preprocessing=raw&targets=C12&{tested}",
    )
    if (offer := page.get_by_role("button", name="Run now")).count():
        offer.click()
    expect(page.get_by_text("there are too few subsets")).to_be_visible()
    expect(offer).to_have_count(0)


def test_a_link_is_told_what_it_lost_and_a_phone_scrolls_wide_charts(server, browser):
    page = new_page(browser, 390, 800, has_touch=True, is_mobile=True)
    wide = "dataset=metaxfam-d&preprocessing=raw&preprocessing=pca"
    visit(page, f"{server.url}/criteria?{wide}&score=best&budgets=99&show=nothing")
    expect(page.get_by_text("This view has no “best” or “99” or “nothing”")).to_be_visible()
    overflow = "each => each.scrollWidth - each.clientWidth"
    assert page.get_by_test_id("stMain").evaluate(overflow) == 0
    rankings = page.get_by_role("figure", name="rankings 0")
    assert rankings.bounding_box()["width"] > 390 + 500

    dot = rankings.locator(".scatterlayer .point").nth(5)
    x, y = centre_of(dot)
    left, finger = rankings.bounding_box()["x"], page.context.new_cdp_session(page)
    moves = [("touchMove", [{"x": x - step, "y": y}]) for step in range(20, 120, 20)]
    for kind, points in [("touchStart", [{"x": x, "y": y}]), *moves]:
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    wait_until(lambda: rankings.bounding_box()["x"] < left - 50)
    finger.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
    with changing_the_view(page):
        page.touchscreen.tap(*centre_of(dot))
    page.context.close()


@pytest.mark.parametrize(
    "path", ["criteria?models=&dataset=gone", "pick?families=&pin=x.1&target=no"]
)
def test_an_empty_or_stale_link_gives_a_hint(server, page, path):
    visit(page, f"{server.url}/{path}")
    expect(page.get_by_test_id("stAlert").last).to_contain_text("Choose")
    expect(page.get_by_text("This view has no “gone”")).to_have_count(int("gone" in path))


def test_back_undoes_a_change_of_dataset(server, page):
    visit(page, f"{server.url}/criteria?dataset=metaxfam-d")
    rankings = chart(page, "rankings-0")
    page.get_by_role("combobox", name="Dataset").click()
    page.get_by_role("option", name="MetaXFam-22").click()
    expect(rankings).to_contain_text("231 subsets")
    page.go_back()
    expect(rankings).to_contain_text("153 subsets")
    page.go_forward()
    expect(rankings).to_contain_text("231 subsets")


def test_a_study_page_matches_its_report_and_leaves_the_finding_alone(server, page):
    visit(page, server.url)
    expect(page.locator(".scenes section")).to_have_count(5)
    settle(page)
    told = page.locator(".scenes section").all_inner_texts()
    scores = mx.results("metaxfam-d-pairs", "scores").query("target == 'C22' and seed == 0")[:153]
    costs = scores[["families", "target"]].assign(cost=-scores.score)
    mx.import_costs("metaxfam-d", costs, "oracle")
    study = mx.Study("metaxfam-d", ["C22"], ["forest", "ridge"], ["pca"], max_subsets=60)
    mx.run(replace(study, models=["ridge"], budgets=[3], max_subsets=5), progress=False)
    mx.run(study, progress=False)

    visit(page, f"{server.url}/studies?section=list")
    card = page.locator(f".st-key-study-{mx.list_studies().id[0]}")
    card.get_by_role("button", name="Download").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Report").click()
    report = download.value.path().read_text(encoding="utf-8")
    page.keyboard.press("Escape")
    card.get_by_role("link", name="Open in Criteria").click()
    expect(page.get_by_text("This shows the fits of one study")).to_be_visible()
    expect(chart(page, "rankings-0")).to_contain_text("60 subsets")
    rows = page.locator("table.plain tbody tr")
    expect(rows).to_have_count(len(mx.results(study, "verdicts")))
    shown = [text.split() for text in rows.all_inner_texts()]
    page.set_content(report)
    assert shown == [
        text.split() for text in page.locator("table >> nth=0 >> tr:has(td)").all_inner_texts()
    ]

    visit(page, server.url)
    expect(page.locator(".scenes section")).to_have_text(told, use_inner_text=True)


def test_a_large_study_shows_first_results_and_then_replaces_them(server, page):
    name = saved(replace(table_dataset(families=60), name="large"))
    inside.plant_noise(mx.Study(name, models=["ridge"], max_subsets=1_770), 60)
    page.add_init_script(
        """new MutationObserver(() => {
          window.first ??= document.querySelector(".first-results:has(li)")?.innerText;
        }).observe(document, {childList: true, subtree: true});"""
    )
    visit(page, f"{server.url}/criteria?dataset={name}")
    assert "on the first 256 subsets" in page.evaluate("window.first")
    expect(page.locator(".answer dl")).to_have_count(2)
    expect(page.locator(".first-results")).to_have_count(0)
