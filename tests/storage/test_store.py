import gc
import json
import os
import pickle
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import diskcache
import numpy as np
import pytest

from metaxfam_core import UserError, results, run
from metaxfam_core.api import progress, storage, studies
from metaxfam_core.execution import queue
from metaxfam_core.execution.queue import Request
from metaxfam_core.storage import fit_files, fit_store
from metaxfam_core.study.listing import read_list
from metaxfam_core.study.plan import make_plan
from tests.execution.rig import FITS, failures, stored, undisturbed
from tests.support import ROOT, listed

pytestmark = pytest.mark.usefixtures("inline")


@contextmanager
def disk_with_room_for(size):
    """No file can grow past `size` bytes. Unlike permissions, this also binds root."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def close_store():
    fit_store._writer.cache_clear()
    gc.collect()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def first_key(study):
    planned = make_plan(study).fits[0]
    return f"{planned.series.prefix()}:{planned.rows[0].key}"


def test_values_come_back_exactly_and_shelves_stay_apart():
    values = np.array([0.1, -0.0, 5e-324, 1e308])
    fit_store.put("fit/a", {"1.2": values, "3": fit_store.Failure("why")})
    fit_store.put("fit/ab", {"1.2": values + 1})
    assert fit_store.result("fit/a", "1.2").tobytes() == values.tobytes()
    assert fit_store.results("fit/a")["3"] == fit_store.Failure("why")
    assert fit_store.result("fit/a", "1") is None
    assert [len(fit_store.own_keys(prefix)) for prefix in ("fit/a", "fit/ab", "fit/b")] == [
        2,
        1,
        0,
    ]


def test_the_store_is_a_diskcache_that_never_evicts(home):
    fit_store.put("fit/a", {"1": np.ones(2)})
    with diskcache.Cache(home / "fits") as cache:
        assert cache.eviction_policy == "none"
        assert "fit/a:1" in cache


def test_a_writer_follows_a_store_that_was_moved_away(home):
    fit_store.put("fit/a", {"1": np.ones(2)})
    (home / "fits").rename(home / "old")
    script = "from metaxfam_core.storage import fit_store; fit_store.record({})"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)
    fit_store.put("fit/a", {"2": np.ones(2)})
    assert list(fit_store.results("fit/a")) == ["2"]


@pytest.mark.parametrize("room", [0, 20_000, 70_000])
def test_a_full_disk_is_explained_and_the_study_goes_on_later(rig, room):
    run(replace(rig.study, max_subsets=5), progress=False)
    close_store()
    with disk_with_room_for(room), pytest.raises(UserError, match=r"Cannot write|disk has room"):
        run(rig.study, progress=False)
    assert len(stored(rig.study)) >= 5
    assert run(rig.study, progress=False)["failed"] == 0
    assert stored(rig.study) == undisturbed(rig.study)


def test_fits_that_a_killed_writer_left_in_the_log_are_read_on_a_full_disk(home):
    script = (
        "import os, numpy; from metaxfam_core.storage import fit_store;"
        "fit_store.put('fit/a', {'1': numpy.ones(2)}); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)
    assert (home / "fits" / "cache.db-wal").stat().st_size
    with disk_with_room_for(0):
        assert fit_store.result("fit/a", "1").tolist() == [1, 1]


def test_a_worker_that_a_full_disk_silenced_is_explained(rig, home, monkeypatch):
    study, usage = listed(rig.study), shutil.disk_usage(home)
    queue.submit(Request(rig.study))
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=0))
    state = progress.state(study)
    assert state.phase == "interrupted" and "is full" in state.detail


def test_results_open_from_a_workspace_that_cannot_be_written(rig, home, tmp_path, monkeypatch):
    """Half of the fits are shipped and half are the workspace's own."""
    expected, planned = undisturbed(rig.study), make_plan(rig.study).fits[0]
    half = {r.key: np.array(expected[planned.series.id, r.families]) for r in planned.rows[::2]}
    monkeypatch.setattr(fit_files, "SHIPPED", tmp_path / "shipped.npz")
    fit_files.write_fit_file(
        fit_files.SHIPPED, fit_files.FitFile(results={planned.series.prefix(): half})
    )
    assert run(rig.study, progress=False)["fitted"] == FITS // 2
    close_store()
    [study], _ = read_list()
    with disk_with_room_for(0):
        assert stored(rig.study) == expected
        assert len(results(rig.study, "scores")) == FITS
        assert progress.state(study).phase == "finished"
    assert run(rig.study, fresh=True, progress=False)["fitted"] == FITS // 2


def test_a_workspace_that_cannot_be_made_refuses_runs_but_not_reading(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("METAXFAM_HOME", str(tmp_path / "file" / "home"))
    assert fit_store.index() == fit_files.shipped().index
    assert read_list() == ([], [])
    assert not queue.worker_is_running()
    with pytest.raises(UserError, match="Cannot write"):
        run({"dataset": "metaxfam-d", "models": "ridge"}, progress=False)


@pytest.mark.parametrize(
    "damage",
    [
        "substr(value, 1, 20)",
        "CAST(x'01' || substr(value, 2) AS BLOB)",
        "(SELECT value FROM Cache WHERE key LIKE 'fit/%' AND key != :key)",
        "NULL",
        "1.5",
    ],
)
def test_a_damaged_entry_gives_no_score_and_is_refitted(rig, home, damage):
    run(rig.study, progress=False)
    with closing(sqlite3.connect(home / "fits" / "cache.db")) as database, database:
        statement = f"UPDATE Cache SET value = {damage} WHERE key = :key"
        database.execute(statement, {"key": first_key(rig.study)})
    assert len(stored(rig.study)) == FITS - 1
    [reason] = failures(rig.study).values()
    assert "damaged" in reason
    assert run(rig.study, progress=False)["fitted"] == 1
    assert stored(rig.study) == undisturbed(rig.study)


def test_a_pickled_entry_is_never_loaded(rig, home, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    run(rig.study, progress=False)
    key = first_key(rig.study)
    with diskcache.Cache(home / "fits") as cache:
        cache[key] = cache["catalogue:x"] = Trap()
    assert fit_store.result(*key.split(":")) is fit_store.DAMAGED
    assert "x" not in fit_store.index()
    assert run(rig.study, progress=False)["fitted"] == 1
    assert not (tmp_path / "unpickled").exists()
    pickle.loads(pickle.dumps(Trap()))
    assert (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("damage", [lambda data: b"junk" + data[4:], lambda data: data[:5000]])
def test_a_damaged_database_is_explained_and_left_as_it_is(rig, home, damage):
    run(rig.study, progress=False)
    close_store()
    database = home / "fits" / "cache.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    database.write_bytes(damaged := damage(database.read_bytes()))
    for use in (run, results):
        with pytest.raises(UserError, match="move the folder away"):
            use(rig.study)
    assert progress.state(read_list()[0][0]).phase == "blocked"
    assert database.read_bytes() == damaged


def test_a_workspace_from_a_newer_release_is_refused_untouched(rig, home):
    (home / "workspace.json").write_text('{"format": 3}')
    before = contents(home)
    uses = (
        run,
        results,
        listed,
        lambda _: storage.clear("toy"),
        lambda _: queue.pending(),
    )
    for use in uses:
        with pytest.raises(UserError, match="newer MetaXFam"):
            use(rig.study)
    assert contents(home) == before


def test_files_from_a_newer_release_are_refused_untouched_and_block_no_other(rig, home):
    study, request = listed(rig.study), Request(rig.study)
    queue.submit(request)
    paths = [home / "queue" / f"{request.name}.json", home / "studies" / f"{rig.study.id}.json"]
    for path in paths:
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 3}))
    before = list(map(Path.read_bytes, paths))
    assert run(replace(rig.study, max_subsets=3), progress=False)["fitted"] == 3
    assert "newer MetaXFam" in progress.state(study).detail
    assert "newer MetaXFam" in read_list()[1][0]
    for use in (lambda: studies.resume(study), lambda: listed(rig.study)):
        with pytest.raises(UserError, match="newer MetaXFam"):
            use()
    assert list(map(Path.read_bytes, paths)) == before


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 1, "study": 3}'])
def test_damaged_small_files_are_reported_and_replaced(rig, home, text):
    study = listed(rig.study)
    queue.submit(Request(rig.study))
    queue.write_status(queue.Status())
    for part in ("queue", "studies", "worker"):
        next((home / part).glob("*.json")).write_text(text)
    assert "damaged" in read_list()[1][0]
    assert "damaged" in progress.state(study).detail
    queue.submit(Request(listed(rig.study).study))
    assert (len(queue.pending()), read_list()[1]) == (1, [])
    assert run(rig.study, progress=False)["fitted"] == FITS


def test_clearing_removes_only_the_chosen_fits(rig):
    study = replace(rig.study, models=("logged", "ridge"))
    run(study, progress=False)
    assert storage.bytes_used()["fits"] > 0
    assert [(each.model, each.count) for each in storage.stored_fits()] == [
        ("logged", FITS),
        ("ridge", FITS),
    ]
    queue.submit(Request(study))
    assert progress.outlook(make_plan(study)).done == 2 * FITS
    with pytest.warns(UserWarning, match="takes fits from the study 'logged, ridge on toy'"):
        storage.clear("toy", "ridge")
    assert not queue.pending()
    assert storage.stored_fits() == [storage.StoredFits("toy", "logged", FITS)]
    assert progress.outlook(make_plan(study)).done == FITS
    with pytest.raises(UserError, match="No such fits"):
        storage.clear("toy", "ridge")
    assert run(study, progress=False)["fitted"] == FITS
