"""A user's model never gets a stale or mixed series, whatever it reads."""

import sys
from concurrent.futures import Future
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from cloudpickle import dumps

from metaxfam_core import Study, UserError, model, results, run
from metaxfam_core.api import studies
from metaxfam_core.execution import attended, backends, checking
from metaxfam_core.execution.queue import Request
from metaxfam_core.execution.travel import packed
from metaxfam_core.storage import fit_store, plugins
from metaxfam_core.study.rows import Rows
from tests.support import saved, table_dataset, wait_until

pytestmark = pytest.mark.filterwarnings("ignore:The model level has changed")
MODEL = """
import json, os, sys
from pathlib import Path
import numpy as np
from metaxfam_core import model
{top}

class Level:
    def fit(self, X, y):
        {inside}
        self.level = {value}

    def predict(self, X):
        return np.full(len(X), self.level)

@model({options})
def level(seed):
    return Level()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name in ("mine", "my-packages"):
        (tmp_path / name).mkdir()
    saved(table_dataset())
    yield tmp_path
    sys.modules.pop("config", None)


def source(value, top="", inside="", options=""):
    return MODEL.format(value=value, top=top, inside=inside, options=options)


def toy(*plugins, subsets=3):
    return Study("toy", "y", "level", "pca2", max_subsets=subsets, plugins=plugins)


def plugin(folder, *arguments, subsets=3, **parts):
    (folder / "mine" / "level.py").write_text(source(*arguments, **parts))
    return toy(folder / "mine" / "level.py", subsets=subsets)


def fitted(study):
    return run(study, workers=1, progress=False)["fitted"]


def levels(study):
    """The constant that each fit of the current series predicted, worked back from its errors."""
    plan = studies.plan(study)
    pool, y = plan.labelled.pool, plan.labelled.labels["y"]
    rows = plan.labelled.scored_rows
    first = y[rows[pool.family_index[rows] == 0]]
    stored = fit_store.own_results(plan.fits[0].series.prefix())
    return [round(first.mean() + np.sqrt(s[0] / len(first) - first.var())) for s in stored.values()]


READS = {
    "neighbour": ("mine/config.py", "K = ", {"top": "import config"}),
    "late import": ("mine/config.py", "K = ", {"inside": "import config"}),
    "other folder": (
        "my-packages/config.py",
        "K = ",
        {"top": "sys.path.append(os.path.abspath('my-packages')); import config"},
    ),
    "file": ("k.json", "", {"top": "class config: K = json.loads(Path('k.json').read_text())"}),
    "variable": (None, "", {"inside": "config = type('', (), {'K': int(os.environ['LEVEL'])})"}),
}


@pytest.mark.parametrize("kind", READS)
def test_an_edit_starts_a_new_series_and_undoing_it_finds_the_old(folder, monkeypatch, kind):
    file, start, parts = READS[kind]

    def set_level(level):
        if file:
            (folder / file).write_text(f"{start}{level}")
        else:
            monkeypatch.setenv("LEVEL", str(level))

    study = plugin(folder, "config.K", **parts)
    set_level(10)
    assert (fitted(study), fitted(study), levels(study)) == (3, 0, [10] * 3)
    set_level(20)
    assert levels(study) == []
    with pytest.warns(UserWarning, match="level has changed, so it starts a new series"):
        assert (fitted(study), levels(study)) == (3, [20] * 3)
    set_level(10)
    assert (fitted(study), levels(study)) == (0, [10] * 3)


@pytest.mark.parametrize("place", ["top", "inside"])
def test_workers_see_what_a_notebook_has_set(folder, place):
    (folder / "my-packages" / "config.py").write_text(
        "import threading\nK, L = 5, threading.Lock()"
    )
    sys.path.append(str(folder / "my-packages"))
    config, notebook = import_module("config"), {"__name__": "__main__", "EXTRA": 0}
    exec(source("config.K + EXTRA", **{place: "import config"}), notebook)
    config.K = 10
    assert (fitted(toy()), levels(toy())) == (3, [10] * 3)
    config.K = 20
    assert (fitted(toy()), levels(toy())) == (3, [20] * 3)
    notebook["EXTRA"] = -10
    assert (fitted(toy()), levels(toy())) == (0, [10] * 3)


def test_a_module_that_the_model_never_mentions_is_not_sent(folder, monkeypatch):
    (folder / "my-packages" / "vault.py").write_text("KEY = 'hunter' + '2'")
    monkeypatch.syspath_prepend(folder / "my-packages")
    monkeypatch.setitem(sys.modules, "vault", import_module("vault"))
    assert b"hunter2" not in dumps(packed(studies.plan(plugin(folder, "10")).models["level"]))


def test_results_and_hand_picks_after_an_edit_leave_the_old_series_alone(folder, quick):
    study = plugin(folder, "int(Path('k').read_text())")
    (folder / "k").write_text("10")
    fitted(study)
    (folder / "k").write_text("20")
    with pytest.warns(UserWarning) as said:
        assert results(study, "scores").empty
    assert any("level has changed" in str(each.message) for each in said)
    attended.run_to_end(studies.plan(study), Request(study, (Rows((1, 2, 3)),), predictions=True))
    assert levels(study) == [20]
    (folder / "k").write_text("10")
    assert levels(study) == [10] * 3


def test_an_edit_in_mid_run_stops_it_and_mixes_nothing(folder, quick):
    count = "with open('log', 'a') as log: log.write('.')"
    study = plugin(folder, "10 + 10 * (os.stat('log').st_size > 14)", inside=count, subsets=30)
    with pytest.raises(UserError, match="level changed while it was being fitted"):
        fitted(study)
    assert levels(study) == []
    (folder / "log").unlink()
    assert set(levels(study)) == {10}


def test_a_model_that_is_not_repeatable_is_asked_for_a_version(folder, quick):
    with pytest.raises(UserError, match=r"other scores each time.*version="):
        fitted(plugin(folder, "np.random.rand()"))
    with pytest.raises(UserError, match=r"other scores each time.*version="):
        results(plugin(folder, "np.random.rand()"))
    noisy = "10 + np.random.rand() * Path('noisy').exists()"
    fitted(plugin(folder, noisy))
    (folder / "noisy").touch()
    with pytest.raises(UserError, match=r"other scores each time.*version="):
        results(plugin(folder, noisy))


def test_a_declared_version_is_reused_with_no_refit(quick):
    seeds = []

    def declare(version):
        @model(version=version)
        def level(seed):
            seeds.append(seed)
            return import_module("sklearn.dummy").DummyRegressor()

    for version, new in (("a", 3), ("a", 0), ("b", 3), ("a", 0)):
        declare(version)
        assert fitted(toy()) == new
    assert len(seeds) == 6


@pytest.mark.parametrize("options", ["", "version='0123abcd'"])
def test_fits_with_no_recorded_source_go_to_the_first_that_gives_them(
    folder, quick, monkeypatch, options
):
    study = plugin(folder, "10", options="version=1")
    with monkeypatch.context() as released:
        released.setattr(plugins, "_versioned", lambda e, *_: replace(e, version="0123abcd"))
        released.setattr(fit_store, "record_source", lambda *_: None)
        fitted(study)
    assert levels(plugin(folder, "20")) == []
    assert fitted(plugin(folder, "10", options=options)) == 0
    assert levels(plugin(folder, "10 if len(X) < 70 else 30")) == []


def test_pages_recheck_now_and_then_and_never_wait_for_a_hung_model(folder, quick, monkeypatch):
    study = plugin(folder, "int(Path('k').read_text())")
    (folder / "k").write_text("10")
    fitted(study)
    monkeypatch.setattr(studies, "_serves_pages", True)
    monkeypatch.setattr(checking, "_RECHECK_SECONDS", 0.2)
    assert levels(study) == [10] * 3
    (folder / "k").write_text("20")
    wait_until(lambda: levels(study) == [])

    sent = []
    monkeypatch.setattr(checking, "_checks", {})
    monkeypatch.setattr(checking, "_PAGE_SECONDS", 0.1)
    monkeypatch.setattr(backends.standby, "submit", lambda *_: sent.append(1) or Future())
    for _ in range(5):
        assert "left out until" in studies.plan(study).notes[0]
    assert wait_until(lambda: sent) == [1]


def test_a_plugin_edited_in_mid_run_finishes_as_it_was_and_says_so(folder, quick):
    edit = "Path(__file__).write_text(Path(__file__).read_text().replace('= 1' + '0', '= 20'))"
    study = plugin(folder, "10", inside=edit)
    with pytest.warns(UserWarning, match="level was edited during the run"):
        assert run(study, progress=False)["left"] == 0
    assert levels(study) == []
    assert levels(plugin(folder, "10", inside=edit)) == [10] * 3
