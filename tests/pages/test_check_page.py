import re

import pandas as pd
from playwright.sync_api import expect

import metaxfam_core as mx
from tests.analysis.test_calibration import noise_table
from tests.pages.driving import chart, downloaded, new_page, settle, visit
from tests.support import results_table


def send(page, table):
    file = {"name": "results.csv", "mimeType": "text/csv"}
    page.locator("input[type=file]").set_input_files(
        file | {"buffer": table.to_csv(index=False).encode()}
    )


def latex(page, name):
    with page.expect_download() as download:
        page.locator(f".st-key-download-{name}-tex button:visible").click()
    return download.value.path().read_text()


def test_the_example_comes_back_as_it_was_and_a_paper_is_checked(server, page):
    visit(page, f"{server.url}/check")
    shown = downloaded(page, "verdicts")
    assert shown.set_index("criterion").verdict["cost_pilot_probe"] == "holds"
    send(page, downloaded(page, "example"))
    expect(page.get_by_text("This is the example")).to_have_count(0)
    settle(page)
    pd.testing.assert_frame_equal(downloaded(page, "verdicts"), shown)

    table = results_table().rename(columns={"closeness": "<b>near</b> *x*"})
    send(page, pd.concat([table, table[:1]]))
    expect(page.get_by_text("line 62: its source, target and model repeat")).to_be_visible()
    send(page, table)
    expect(page.get_by_text("comes from the targets' difficulty")).to_be_visible()
    expect(page.get_by_text("<b>near</b> *x* beats coin and difficulty.")).to_be_visible()
    settle(page)
    best = mx.check(table, "source", "target", "accuracy", table.columns[4:], "backbone").iloc[0]
    expect(page.locator("table.plain tbody tr").first).to_contain_text(
        f"holds{best.rho:.2f}{best.p:.3f}"
    )
    assert f"& holds & {best.rho:.2f} & {best.p:.3f} &" in latex(page, "verdicts")
    assert sorted(downloaded(page, "transfer").score) == sorted(table.accuracy[::2])
    expect(chart(page, "transfer-costs").locator(".point")).to_have_count(30)

    send(page, pd.concat(results_table(4, n).assign(dataset=f"b{n}") for n in range(3)))
    expect(page.get_by_text("Verdicts over all the datasets")).to_be_visible()
    expect(chart(page, "across-datasets")).to_contain_text("Overall")


def test_criteria_leads_with_nothing_learned_and_offers_every_table_as_latex(server, page, inline):
    mx.import_data(noise_table(0, "spreads"), "static", "site", "y")
    mx.run(mx.Study("static", models=["ridge", "knn"]), progress=False)
    visit(page, f"{server.url}/criteria?dataset=static&show=floor")
    expect(page.get_by_test_id("stAlert").first).to_contain_text("Nothing learned")
    assert not downloaded(page, "floor").learned.any()

    visit(page, f"{server.url}/criteria?dataset=shifted-digits&show=transfer&correlation=kendall")
    expect(page.get_by_text("MMD ties with")).to_be_visible()
    expect(chart(page, "leaderboard")).to_contain_text("Mean τ")
    csv, tex = (
        page.locator(f'[class*="st-key-download-"][class*="-{kind}"]') for kind in ("csv", "tex")
    )
    assert csv.count() == tex.count() > 5
    assert not [name for name in downloaded(page, "matrix") if name.endswith(("_x", "_y"))]
    assert r"Pilot probe & holds" in latex(page, "leaderboard")


def test_a_chart_that_is_saved_in_the_dark_keeps_its_background(server, browser):
    page = new_page(browser, theme="dark")
    visit(page, f"{server.url}/check")
    chart(page, "leaderboard").hover()
    with page.expect_download() as download:
        chart(page, "leaderboard").locator(".modebar-btn").click()
    assert re.search(r"<svg[^>]*><rect [^>]*fill-opacity: 1;", download.value.path().read_text())
    page.context.close()
