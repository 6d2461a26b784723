import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets an empty workspace of its own."""
    path = tmp_path / "home"
    monkeypatch.setenv("METAXFAM_HOME", str(path))
    return path
