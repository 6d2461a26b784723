import pytest

from metaxfam_core import plugins
from tests.support import stop_worker


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets an empty workspace of its own, and no one else's criteria or models."""
    path = tmp_path.resolve() / "home"
    monkeypatch.setenv("METAXFAM_HOME", str(path))
    monkeypatch.setattr(plugins, "_in_this_program", {})
    yield path
    stop_worker(path)
