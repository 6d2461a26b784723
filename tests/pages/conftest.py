import os

import pytest

from tests.pages import inside
from tests.pages.driving import CHROMIUM, FRUGAL, WITHOUT_LOOK_UPS, chromium, new_page, serving


# Playwright keeps an event loop running in this thread, which other tests must not inherit.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        if os.environ.get("CI"):
            pytest.fail("CI must run the browser tests, but has no Chromium.")
        pytest.skip("Browser tests need Chromium: put it on PATH, or name it in $CHROMIUM.")
    with chromium(*FRUGAL) as launched:
        yield launched


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    home = tmp_path_factory.mktemp("server").resolve() / "home"
    with serving(home, launcher=WITHOUT_LOOK_UPS) as running:
        yield running


@pytest.fixture
def server(shared_server, monkeypatch):
    """One dashboard for most tests. The test's own process uses the same workspace."""
    monkeypatch.setenv("METAXFAM_HOME", str(shared_server.home))
    inside.empty_the_queue()
    yield shared_server
    inside.empty_the_queue()


@pytest.fixture(scope="module")
def context(browser):
    """Shared, so that the browser fetches and compiles the dashboard's scripts once a file."""
    return new_page(browser).context


@pytest.fixture
def page(context):
    yield context.new_page()
    for opened in context.pages:
        opened.close()
