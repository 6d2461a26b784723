"""Nothing leaves the machine, users' names stay text, and sessions do not trip over each other."""

import tomllib
from urllib.parse import urlencode, urlparse

import psutil
from playwright.sync_api import expect

import metaxfam_core as mx
from tests.pages import inside
from tests.pages.driving import settle, visit
from tests.support import ROOT, saved, stop_worker, table_dataset

PAGES = ("", "criteria", "check", "pick", "data", "studies")
NAMES = [
    "![x](/planted.png)",
    '<img src="/planted.png">',
    '<a href="/planted">link</a>',
    "[link](/planted)",
    "**bold** :red[x] $y$",
    "=1+1",
    "www.planted.invalid",
    "</script>%{x}",
    ":material/home:",
]


def record_requests(page):
    """Anything not aimed at loopback is stopped in the browser, as well as noted."""
    seen = []
    page.on("request", lambda request: seen.append(request.url))
    page.on("websocket", lambda socket: seen.append(socket.url))
    page.route(
        lambda url: urlparse(url).hostname not in (None, "127.0.0.1"), lambda route: route.abort()
    )
    return seen


def test_the_server_listens_on_loopback_only(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    config = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())
    assert config["server"]["address"] == "127.0.0.1"
    assert config["browser"]["gatherUsageStats"] is False


def test_no_page_or_report_reaches_outside_or_renders_a_name(server, page, tmp_path):
    study = mx.Study(saved(table_dataset("odd", NAMES)), ["y"], ["forest", "ridge"])
    inside.plant_noise(study, len(NAMES))
    inside.add_study(study, NAMES[0])
    seen = record_requests(page)
    picked = urlencode({"dataset": "odd", "families": NAMES[:2], "pin": "2.3"}, doseq=True)
    paths = [f"{name}?dataset=odd" for name in PAGES]
    paths += ["criteria?dataset=odd&show=families", f"pick?{picked}&show=pairs"]
    for path in paths:
        visit(page, f"{server.url}/{path}")
        links = page.locator("[href*='//planted'], [href$='/planted'], [href*='.invalid']")
        assert not links.count()
    pills = page.locator(".st-key-family-list button")
    expect(pills).to_have_count(len(NAMES))
    assert [text.replace("\u2060", "") for text in pills.all_inner_texts()] == NAMES

    errors = []
    page.on("pageerror", errors.append)
    page.goto(mx.write_report(study, tmp_path / "report.html").as_uri())
    expect(page.locator(".js-plotly-plot .main-svg >> visible=true").first).to_be_visible()
    expect(page.locator(".ytick", has_text=NAMES[2][:20])).to_have_count(1)
    assert not errors
    assert {urlparse(url).hostname for url in seen} <= {"127.0.0.1", None}
    assert not [url for url in seen if "planted" in urlparse(url).path]


def test_five_sessions_explore_while_a_study_runs(server, page, monkeypatch):
    monkeypatch.setenv("METAXFAM_NICENESS", "7")
    stop_worker(server.home)
    study = inside.add_study(
        mx.Study("metaxfam-d", ["C22"], ["cnn"], budgets=[5], max_subsets=8000)
    )
    mx.resume(study)
    clicks = {
        "criteria?dataset=metaxfam-d&models=cnn&preprocessing=raw&budgets=2&budgets=5": [
            "Settings",
            "Ridge",
            "Regret",
        ],
        "criteria": ["Settings", "PCA", "Agreement"],
        "pick?models=ridge&dataset=metaxfam22": ["circle", "C11"],
        "pick?models=ridge&dataset=metaxfam-d": ["honeycomb", "PCA"],
        "studies": [],
    }
    pages = {path: page.context.new_page() for path in clicks}
    for path, page in pages.items():
        page.goto(f"{server.url}/{path}")
    for turn in range(3):
        for path, page in pages.items():
            for label in clicks[path][turn : turn + 1]:
                page.locator("button:visible").get_by_text(label, exact=True).first.click()
    assert mx.list_studies().set_index("id").state[study] == "running"
    mx.pause(study)
    for page in pages.values():
        settle(page)
        assert not page.get_by_test_id("stAlertContentError").count()
        page.close()
    stop_worker(server.home)
    assert "Traceback" not in "".join(
        log.read_text() for log in server.home.parent.glob("server-*.log")
    )
