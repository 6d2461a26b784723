"""A new server with an empty workspace, under a base path as behind a proxy."""

import re
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect

import metaxfam_core as mx
from metaxfam_core.figures.finding.story import STEPS
from tests.pages.driving import WITHOUT_LOOK_UPS, chart, downloaded, serving, visit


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


def test_the_finding_is_told_from_the_data_with_no_fit(new_server, page):
    visit(page, new_server.url)
    rho = (
        mx.results("finding").set_index("model").query("criterion == 'mmd' and target == 'C22'").rho
    )
    expect(page.locator(".headline strong")).to_have_text([f"{rho.forest:.2f}", f"{rho.cnn:.2f}"])
    expect(page.locator(".js-plotly-plot")).to_have_count(len(STEPS))
    assert not (new_server.home / "fits").exists()
    assert len(downloaded(page, "choice")) == 231
    links = page.locator("a[href]").evaluate_all("links => links.map(link => link.href)")
    assert not [link for link in links if not link.startswith(new_server.url)]

    gap = re.search(r"difference of (.*?\))", page.locator("p.prose").nth(3).inner_text())[1]
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="See this in Criteria").nth(3).click()
    linked = opened.value
    expect(chart(linked, "paired-differences")).to_contain_text(gap)
    linked.get_by_role("button", name="Ask again without the duplicates").click()
    expect(chart(linked, "rankings-0")).to_contain_text("153 subsets")
    assert not (new_server.home / "fits").exists()
