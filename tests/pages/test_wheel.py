import subprocess
import sys
from zipfile import ZipFile

from playwright.sync_api import expect

from tests.pages.driving import serving, visit
from tests.support import ROOT


def test_a_wheel_opens_with_its_theme_and_results_away_from_the_checkout(
    page, tmp_path, home, monkeypatch
):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    assert {each.name.partition("-")[0] for each in (tmp_path / "site").iterdir()} == {
        "metaxfam_core",
        "metaxfam",
    }
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    # A mark in the wheel's copy shows that the checkout is not what is served.
    finding = tmp_path / "site" / "metaxfam_core" / "dashboard" / "pages" / "finding.py"
    finding.write_bytes(finding.read_bytes() + b'st.text("From the wheel")\n')
    with serving(home) as server:
        visit(page, server.url)
        expect(page.get_by_text("From the wheel")).to_be_visible()
        expect(page.get_by_test_id("stApp")).to_have_css("background-color", "rgb(253, 252, 250)")
        expect(page.locator("#looked-real .dot")).to_have_count(231)
        link = page.get_by_role("link", name="See it in Criteria").first
        assert link.get_attribute("href").startswith("/criteria?")
