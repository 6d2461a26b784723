"""A new server with an empty workspace, under a base path as behind a proxy."""

import re
from urllib.parse import urlparse

import numpy as np
import pytest
from playwright.sync_api import expect

import metaxfam_core as mx
from tests.pages.driving import WITHOUT_LOOK_UPS, chart, downloaded, serving, settle, visit


@pytest.fixture(scope="module")
def new_server(tmp_path_factory):
    home = tmp_path_factory.mktemp("based").resolve() / "home"
    with serving(home, launcher=WITHOUT_LOOK_UPS, base="mx") as running:
        yield running


@pytest.fixture(autouse=True)
def every_request_is_under_the_base(page):
    asked = []
    page.context.on("request", lambda request: asked.append(request.url))
    page.on("websocket", lambda socket: asked.append(socket.url))
    yield
    urls = [url for url in map(urlparse, asked) if url.hostname]
    assert urls
    assert not [url.path for url in urls if url.path.split("/")[1] != "mx"]


def test_a_first_visit_to_a_sub_page_has_the_navigation(new_server, page):
    visit(page, f"{new_server.url}/pick?families=")
    expect(page.get_by_role("heading", name="Pick training data")).to_be_visible()
    expect(page.get_by_test_id("stTopNavLink")).to_have_count(6)


def placed(scene):
    """The correlation of the dots' places, as the browser has drawn them."""
    places = scene.locator(".dot").evaluate_all("all => all.map(d => [d.offsetLeft, -d.offsetTop])")
    return np.corrcoef(np.transpose(places))[0, 1]


def present(page):
    """Goes through the five scenes, and checks each against the study's own tables."""
    table = mx.results("metaxfam22-pairs").query("target == 'C22' and preprocessing == 'raw'")
    rho, first = table.set_index(["criterion", "model"]).rho["mmd"], page.locator("#looked-real")
    expect(first.locator("strong")).to_have_text([f"ρ = {rho.forest:.2f}", f"ρ = {rho.cnn:.2f}"])
    expect(first.locator(".plot")).to_be_in_viewport(ratio=1)
    assert placed(first) == pytest.approx(rho.forest, abs=0.01)
    first.get_by_text("CNN", exact=True).click()
    assert placed(first) == pytest.approx(rho.cnn, abs=0.01)
    first.locator(".dot").last.hover()
    expect(first.locator(".tip:visible .tile")).to_have_count(2)
    assert placed(page.locator("#same-data")) > rho.forest

    third = page.locator("#criteria-reorder")
    for model, label in (("forest", "Forest"), ("cnn", "CNN")):
        third.get_by_text(label, exact=True).click()
        rows = third.locator(".row").evaluate_all("all => all.map(r => [r.offsetTop, r.innerText])")
        shown = [float(text.split()[-1].replace("−", "-")) for _, text in sorted(rows)]
        assert shown == sorted(shown, reverse=True)
        assert set(shown) <= set(table.rho[table.model == model].round(2))

    fourth = page.locator("#try-it")
    for name in ("kagome", "circle"):
        fourth.get_by_title(name, exact=True).click()
    expect(fourth.locator(".yours")).to_contain_text("kagome + circle")
    scores = mx.results("finding", "scores").query("target == 'C22' and model == 'cnn'")
    [own] = scores.score[scores.families.map(["circle", "kagome"].__eq__)]
    expect(fourth.locator(".own b").nth(1)).to_have_text(f"{(scores.score < own).sum() / 2.3:.0f}%")


def test_the_finding_is_told_from_the_data_with_no_fit_and_travels(new_server, page, tmp_path):
    visit(page, new_server.url)
    present(page)
    words = [len(text.split()) for text in page.locator(".scenes .words").all_inner_texts()]
    assert len(words) == 5
    assert (
        sum(words) + sum(len(t.split()) for t in page.locator("figcaption").all_inner_texts()) < 600
    )
    links = page.locator("a[href]").evaluate_all("links => links.map(link => link.href)")
    assert not [link for link in links if not link.startswith(new_server.url)]
    assert len(downloaded(page, "pairs")) == 231
    page.get_by_text("How sure is this?").click()
    expect(page.locator(".js-plotly-plot")).to_have_count(3)
    expect(page.locator("#try-it .yours")).to_contain_text("kagome + circle")
    settle(page)
    assert not (new_server.home / "fits").exists()

    with page.expect_download() as download:
        page.get_by_role("button", name="Download these scenes").click()
    download.value.save_as(path := tmp_path / "finding.html")
    assert path.read_bytes() == mx.write_report("finding", tmp_path / "again.html").read_bytes()
    offline = page.context.browser.new_page(reduced_motion="reduce", offline=True)
    offline.goto(path.as_uri())
    present(offline)
    offline.close()


def test_links_lead_to_the_chart_in_question_and_criteria_gives_the_same_account(new_server, page):
    visit(page, f"{new_server.url}/criteria")
    expect(page.locator(".followed")).to_have_text(
        [re.compile("MMD carries a weak signal"), re.compile("one model: Forest 0.55")]
    )
    page.get_by_role("button", name="Ask again without the duplicates").click()
    expect(chart(page, "rankings-0")).to_contain_text("153 subsets")

    visit(page, new_server.url)
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="See it in Criteria").first.click()
    linked = opened.value
    expect(chart(linked, "subsets")).to_be_in_viewport()
    linked.get_by_role("link", name="Open in Pick").click()
    expect(linked.locator(".decision")).to_contain_text("Your pick gives")
    settle(linked)
    linked.go_back()
    expect(chart(linked, "subsets")).to_be_in_viewport()


def test_on_a_phone_the_menu_closes_and_the_verdicts_are_in_view(new_server, page):
    page.set_viewport_size({"width": 390, "height": 844})
    visit(page, new_server.url)
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_test_id("stSidebarNav").get_by_role("link", name="Criteria").first.click()
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
    word = chart(page, "leaderboard").get_by_text("unproven").first
    expect(word).to_be_attached()
    settle(page)
    box = word.bounding_box()
    assert box["x"] + box["width"] <= 390
