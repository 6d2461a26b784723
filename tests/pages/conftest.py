import os

import pytest

from tests.pages.driving import CHROMIUM, chromium, new_page, serving


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        if os.environ.get("CI"):
            pytest.fail("CI must run the browser tests, but has no Chromium.")
        pytest.skip("Browser tests need Chromium: put it on PATH, or name it in $CHROMIUM.")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def shared_server(browser, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server").resolve() / "home") as running:
        yield running


@pytest.fixture
def server(shared_server, monkeypatch):
    """One dashboard for a test file. The test's own process uses the same workspace."""
    monkeypatch.setenv("METAXFAM_HOME", str(shared_server.home))
    return shared_server


@pytest.fixture
def page(browser):
    opened = new_page(browser)
    yield opened
    opened.context.close()
