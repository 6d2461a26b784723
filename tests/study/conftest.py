import pytest

from metaxfam_core.study import attended
from tests.study.rig import InlineBackend, Rig


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    yield rig
    rig.release()


@pytest.fixture
def inline(monkeypatch):
    monkeypatch.setattr(attended, "open_backend", lambda workers, scheduler: InlineBackend())
