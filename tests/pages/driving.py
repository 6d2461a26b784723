"""Starting the dashboard and driving it in Chromium, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from urllib.parse import parse_qs, urlparse

import pandas as pd
from playwright.sync_api import expect, sync_playwright

from tests.support import command, stop_worker, wait_until

PATIENCE_MS = 90_000
UNDRAWN = '[data-testid="stSkeleton"], [data-testid="stPlotlyChart"]:not(:has(.main-svg))'
CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(
        None,
        map(
            shutil.which,
            ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"],
        ),
    ),
    None,
)
# Pages here live for seconds, which never repays optimising their scripts on further threads.
FRUGAL = [
    "--js-flags=--no-turbofan --single-threaded --min-semi-space-size=64",
    "--process-per-site",
]
# Streamlit's look-ups are replaced before it starts, so none can leave the machine.
_STUBBED = """
from pathlib import Path
from streamlit import net_util
from metaxfam_core.cli import main
net_util.get_external_ip = net_util.get_internal_ip = lambda: Path("looked-up").touch()
main()
"""
WITHOUT_LOOK_UPS = [sys.executable, "-c", _STUBBED]


@dataclass
class Server:
    url: str
    home: Path
    process: subprocess.Popen


def _keep(output, path):
    with output, path.open("wb", buffering=0) as log:
        log.writelines(output)


@contextmanager
def serving(home, *arguments, launcher=None, port_flag="--port", base=""):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = os.environ | {"METAXFAM_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"}
    environment["STREAMLIT_SERVER_BASE_URL_PATH"] = base
    home.parent.mkdir(parents=True, exist_ok=True)
    log = home.parent / f"server-{port}.log"
    process = subprocess.Popen(
        [*(launcher or command()), port_flag, str(port), *map(str, arguments)],
        env=environment,
        cwd=home.parent,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    # Through a pipe, since Wine refuses a plain file.
    Thread(target=_keep, args=(process.stdout, log), daemon=True).start()
    url = f"http://127.0.0.1:{port}/{base}".rstrip("/")

    def answers():
        assert process.poll() is None, log.read_text()
        with suppress(OSError):
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return direct.open(f"{url}/_stcore/health", timeout=2).status == 200

    try:
        wait_until(answers)
        yield Server(url, home, process)
    finally:
        process.kill()
        process.wait()
        process.stdin.close()
        stop_worker(home)


@contextmanager
def chromium(*flags):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-quic", "--disable-gpu", *flags]
        )
        yield browser
        browser.close()


def new_page(browser, width=1440, height=1000, theme="light", **options):
    size = {"width": width, "height": height}
    context = browser.new_context(
        viewport=size, reduced_motion="reduce", color_scheme=theme, **options
    )
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


def visit(page, url):
    page.goto(url)
    page.locator('h1, [data-testid="stException"], [data-testid="stAlert"]').first.wait_for()
    settle(page)


def settle(page):
    """Waits until the page has finished drawing, and fails if it shows an exception."""
    page.wait_for_function(
        """undrawn => document.querySelector('[data-test-script-state="notRunning"]')
          && !document.querySelector(undrawn)""",
        arg=UNDRAWN,
        polling=50,
    )
    assert not page.get_by_test_id("stException").count()


@contextmanager
def changing_the_view(page):
    """The URL changes as a run begins, so the run that ends after that has drawn the change."""
    before = page.url
    yield
    expect(page).not_to_have_url(before)
    settle(page)


def query(page):
    return parse_qs(urlparse(page.url).query)


def press(scope, name):
    scope.get_by_role("button", name=name).click()


def choose(page, label):
    with changing_the_view(page):
        page.get_by_test_id("stButtonGroup").get_by_text(label, exact=True).first.click()


def chart(page, name):
    return page.locator(f".st-key-chart-{name} .js-plotly-plot").first


def downloaded(page, name):
    with page.expect_download() as download:
        page.locator(f".st-key-download-{name}-csv button:visible").click()
    return pd.read_csv(download.value.path())


def click_mark(page, mark):
    """Clicks a Plotly point or bar, which lies under a layer that takes the mouse."""

    def is_pointed_at():
        x, y = centre_of(mark)
        page.mouse.move(x, y)
        return page.locator(".hoverlayer .hovertext").count() and centre_of(mark) == [x, y]

    page.mouse.move(0, 0)
    expect(page.locator(".hoverlayer .hovertext")).to_have_count(0)
    wait_until(is_pointed_at)
    page.mouse.down()
    page.mouse.up()


def click_twice_and_again(page, name, shown, marks=".point", places=(1, 3)):
    """Two marks of a chart in turn, then Back, and the second again. `shown()` must follow."""

    def click(place):
        before = shown()
        with changing_the_view(page):
            click_mark(page, chart(page, name).locator(marks).nth(place))
        assert shown() != before
        return shown()

    first, second = map(click, places)
    page.go_back()
    wait_until(lambda: shown() == first)
    settle(page)
    assert click(places[1]) == second


def centre_of(mark):
    """Once it has been scrolled into view."""
    return mark.evaluate(
        """mark => {
          mark.scrollIntoView({block: "center", inline: "center"});
          const {x, y, width, height} = mark.getBoundingClientRect();
          return [x + width / 2, y + height / 2];
        }"""
    )


class Connection:
    """Stands between a page and its server. Make it before the page is opened."""

    def __init__(self, page):
        self._page, self._sent, self._held = page, 0, None
        page.route_web_socket("**/_stcore/stream", self._connect)

    def _connect(self, browser):
        self._browser, server = browser, browser.connect_to_server()

        def ask(message):
            self._sent += 1
            server.send(message)

        browser.on_message(ask)
        server.on_message(self._answer)

    def _answer(self, message):
        if self._held is None:
            self._browser.send(message)
        else:
            self._held.append(message)

    @contextmanager
    def holding_answers(self):
        """Meanwhile the page stays as it is, and sends its outdated URL with every message."""
        self._held = []
        yield
        while self._held:
            self._browser.send(self._held.pop(0))
        self._held = None

    @contextmanager
    def answering(self):
        """Ends once the server has begun to answer what the block did."""
        held = len(self._held)
        yield
        self.wait_until(lambda: len(self._held) > held)

    def wait_until(self, condition):
        # Messages pass only during a call to the browser.
        wait_until(lambda: self._page.evaluate("true") and condition(), PATIENCE_MS / 1000)

    @contextmanager
    def asking(self, count=1):
        """Ends once the page has sent as many messages. A click is one, and so is a tick."""
        wanted = self._sent + count
        yield
        self.wait_until(lambda: self._sent >= wanted)
