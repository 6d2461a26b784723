import os
import signal

import pytest

from metaxfam_core.execution import attended, backends
from metaxfam_core.storage import plugins
from tests.execution.rig import InlineBackend, Rig
from tests.support import stop_worker

# Tests keep every core busy, which would starve a worker of low priority.
os.environ["METAXFAM_NICENESS"] = "0"
# For the same reason a study gets one process, unless its test asks for more.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"
# A shell starts a background job with Ctrl-C ignored, which commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """The browser tests are the longest, so they start first and no worker ends long alone."""
    items.sort(key=lambda item: item.path.parent.name != "pages")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets an empty workspace of its own, and no one else's criteria or models."""
    path = tmp_path.resolve() / "home"
    monkeypatch.setenv("METAXFAM_HOME", str(path))
    monkeypatch.setenv(plugins.LAUNCH_VARIABLE, "")
    monkeypatch.setattr(plugins, "_in_this_program", {})
    yield path
    stop_worker(path)


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    yield rig
    rig.release()


@pytest.fixture
def inline(monkeypatch):
    monkeypatch.setattr(attended, "open_backend", lambda workers, scheduler: InlineBackend())


@pytest.fixture
def quick(inline, monkeypatch):
    """Checks of users' models and predictions, too, run in this process."""
    monkeypatch.setattr(backends, "standby", InlineBackend())
