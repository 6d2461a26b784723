"""How long the pages take in Chromium, beside a bare Streamlit page with one control and one chart.

A first chart is timed from the request to the frame that shows its marks. A control is timed from
the click to the last frame that changes anything in a 1440 by 1000 window. A page is quiet once
nothing more changes, in view or not.
"""

import re
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser, Page

from metaxfam_core.api import studies
from metaxfam_core.cli.launcher import SAFE_FLAGS
from metaxfam_core.storage import workspace
from metaxfam_core.study.spec import Study
from tests.pages.driving import UNDRAWN, chromium, new_page, serving

# Notes when each element last changed. Where it lies is asked afterwards, since asking is slow.
_WATCH = """
const ELEMENT = '[data-testid="stElementContainer"]', changed = new Map();
Object.assign(window, {changed, began: 0, lastChange: 0});
addEventListener("click", () => { changed.clear(); began = lastChange = performance.now(); }, true);
new MutationObserver((records) => {
  const elements = new Set();
  for (const {type, target, addedNodes} of records) {
    if (type === "attributes" && !(target instanceof SVGElement)) continue;
    elements.add((target.closest ? target : target.parentElement)?.closest(ELEMENT));
    for (const node of addedNodes) {
      if (node.matches?.(ELEMENT)) elements.add(node);
      node.querySelectorAll?.(ELEMENT).forEach((each) => elements.add(each));
    }
  }
  const isFirst = !window.firstChart && document.querySelector(".point, .scenes .dot");
  if ([...elements].some(Boolean)) requestAnimationFrame(() => {
    lastChange = performance.now();
    elements.forEach((each) => each && changed.set(each, lastChange));
    if (isFirst) window.firstChart ??= lastChange;
  });
}).observe(document, {childList: true, subtree: true, characterData: true, attributes: true});
"""
_BUSY = f'{UNDRAWN}, [data-testid="stAlert"] [data-testid="stSpinnerIcon"]'
_QUIET = """(busy) => document.querySelector('[data-test-script-state="notRunning"]')
  && document.querySelector("h1") && changed.size && performance.now() - lastChange > 500
  && !document.querySelector(busy)"""
_TIMES = """() => {
  const seen = [...changed].filter(([each]) => {
    const box = each.getBoundingClientRect();
    return box.height && box.bottom > 0 && box.top < innerHeight;
  });
  const inView = Math.max(began, ...seen.map(([, time]) => time));
  return [window.firstChart ?? NaN, inView - began, lastChange - began].map((ms) => ms / 1000);
}"""
# A switch changes no element, so it is timed until the frame after the one that it restyles.
_SWITCH = """async (label) => {
  const frame = () => new Promise(requestAnimationFrame), start = performance.now();
  label.click();
  await frame();
  await frame();
  return (performance.now() - start) / 1000;
}"""
_SCORED = """(before) => {
  const text = document.querySelector(".headline")?.innerText ?? before;
  return text !== before && !text.includes("training now");
}"""
# Every click leads to a view that this server has not drawn before.
_CRITERIA_SETTINGS = ["Ridge", "PCA", "kNN", "C33", "Ridge"]
_CRITERIA_BELOW = ["C33", "Agreement", "What moves the ranking", "Regret"]
_PICK = "pick?dataset=metaxfam22&families=circle&families=kagome"
_ADVISED = [f"dataset={d}&target={t}" for d in ("metaxfam22", "metaxfam-d") for t in ("C22", "C33")]
_PICK_CONTROLS = ["C11", "PCA", "Ridge", "C33", "Map of all pairs"]


class Times(NamedTuple):
    first_chart: float
    in_view: float
    quiet: float


def rows() -> Iterator[str]:
    bare_page = str(Path(__file__).with_name("bare_page.py"))
    launcher = [sys.executable, "-m", "streamlit", "run", bare_page, *SAFE_FLAGS]
    launcher += ["--server.fileWatcherType=none", "--runner.postScriptGC=false"]
    with (
        chromium() as browser,
        serving(workspace.home(), launcher=launcher, port_flag="--server.port") as bare,
    ):
        _open(browser, bare.url)  # Neither page is charged for starting Chromium.
        start = time.perf_counter()
        with serving(workspace.home()) as ours:
            others = {"The server answers": [time.perf_counter() - start]}
            first = _open(browser, ours.url)
            others["Finding's first chart, as the server starts"] = [first.first_chart]
            assert not (ours.home / "fits").exists(), "The Finding page started a fit."
            others["Open /criteria just after, until quiet"] = [
                _open(browser, f"{ours.url}/criteria").quiet
            ]
            yield from _beside_the_bare_page(browser, ours.url, bare.url)
            others |= _while_fitting(browser, ours.url)
    yield "\n| In the browser | Median, s | Worst, s |\n|---|--:|--:|"
    for what, times in others.items():
        yield f"| {what} | {median(times):.2f} | {max(times):.2f} |"


def _beside_the_bare_page(browser: Browser, ours: str, bare: str) -> Iterator[str]:
    yield (
        "\n| In the browser | Median, s | Bare page, s | Ratio | Worst, s | Until quiet, s |"
        "\n|---|--:|--:|--:|--:|--:|"
    )
    plain, finding = zip(
        *([_open(browser, url) for url in (bare, ours)] for _ in range(7)), strict=True
    )
    yield _compared("First chart of Finding, in a new browser", "first_chart", finding, plain)

    page = watched_page(browser)
    load(page, bare)
    plain = [_click(page, str(seed)) for seed in range(1, 8)]
    load(page, ours)
    switches = page.locator(".scenes label:has([type=radio]:not(:checked))").all()
    moves = [Times(0, *[each.evaluate(_SWITCH)] * 2) for each in switches]
    yield _compared("A switch on Finding", "in_view", moves, plain)
    criteria = _criteria_clicks(page, ours, _CRITERIA_SETTINGS)
    criteria += [_click(page, label) for label in _CRITERIA_BELOW]
    load(page, f"{ours}/{_PICK}")
    pick = [_click(page, label) for label in _PICK_CONTROLS]
    yield _compared("A changed control, on Criteria", "in_view", criteria, plain)
    yield _compared("A changed control, on Pick", "in_view", pick, plain)
    page.context.close()


def _while_fitting(browser: Browser, url: str) -> dict[str, list[float]]:
    page = watched_page(browser)
    found = {"An uncached forest pick, worker warm": _picks(page, url, "C22")}
    first, rehearsed = zip(*(_advice(page, url, name) for name in _ADVISED), strict=True)
    found |= {"The first advice on Pick": [*first], "Its rehearsed order": [*rehearsed]}
    study = studies.add(
        studies.plan(Study("metaxfam22", models=("cnn",), budgets=(3,), max_subsets=1000))
    )
    studies.resume(study)
    clicks = _criteria_clicks(page, url, ["C11", "CNN", "C11"])
    found["A changed control on Criteria while a study runs"] = [each.in_view for each in clicks]
    found["An uncached forest pick while a study runs"] = _picks(page, url, "C33")
    studies.pause(study)
    return found


def watched_page(browser: Browser) -> Page:
    page = new_page(browser)
    page.add_init_script(_WATCH)
    return page


def load(page: Page, url: str) -> float:
    """The seconds until the page is quiet."""
    page.goto(url)
    return _once_quiet(page).quiet


def _once_quiet(page: Page) -> Times:
    page.wait_for_function(_QUIET, arg=_BUSY, polling=100)
    assert not page.get_by_test_id("stException").count()
    return Times(*page.evaluate(_TIMES))


def _open(browser: Browser, url: str) -> Times:
    """With nothing in the browser's cache."""
    page = watched_page(browser)
    page.goto(url)
    page.wait_for_function("window.firstChart", polling=100)
    times = _once_quiet(page)
    page.context.close()
    return times


def _press(page: Page, label: str) -> None:
    popover = page.get_by_test_id("stPopoverBody")
    groups = (popover if popover.is_visible() else page).get_by_test_id("stButtonGroup")
    groups.get_by_text(label, exact=True).first.click()


def _click(page: Page, label: str) -> Times:
    _press(page, label)
    return _once_quiet(page)


def _criteria_clicks(page: Page, url: str, labels: Sequence[str]) -> list[Times]:
    load(page, f"{url}/criteria")
    page.get_by_role("button", name="Settings").click()
    page.get_by_test_id("stPopoverBody").wait_for()
    times = [_click(page, label) for label in labels]
    page.keyboard.press("Escape")
    page.get_by_test_id("stPopoverBody").wait_for(state="hidden")
    return times


def _picks(page: Page, url: str, target: str) -> list[float]:
    """From the click to the pick's own score."""
    page.goto(f"{url}/{_PICK}&models=forest&target={target}")
    card = page.locator(".headline")

    def answer(label: str) -> float:
        before, start = card.inner_text(), time.perf_counter()
        _press(page, label)
        page.wait_for_function(_SCORED, arg=before, polling=20)
        seconds = time.perf_counter() - start
        page.wait_for_timeout(1000)
        return seconds

    answer("layered")  # Starts the worker.
    return [answer(label) for label in ("honeycomb", "wide slot", "layered")]


def _advice(page: Page, url: str, view: str) -> tuple[float, float]:
    """From the click that adds a third family, for which no real score is stored."""
    load(page, f"{url}/pick?{view}&models=forest&families=ellipse&families=chevron")
    start, times = time.perf_counter(), []
    _press(page, "honeycomb")
    for note in (r"This is a first estimate|rehearsed \d+ subsets", r"rehearsed \d+ subsets"):
        page.get_by_text(re.compile(note)).wait_for()
        times.append(time.perf_counter() - start)
    _once_quiet(page)
    return times[0], times[1]


def _compared(what: str, clock: str, ours: Sequence[Times], bare: Sequence[Times]) -> str:
    times = [getattr(each, clock) for each in ours]
    usual, least = median(times), median(getattr(each, clock) for each in bare)
    quiet = median(each.quiet for each in ours)
    return (
        f"| {what} | {usual:.2f} | {least:.2f} | {usual / least:.2f}× | {max(times):.2f} "
        f"| {quiet:.2f} |"
    )
