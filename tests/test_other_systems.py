"""Windows, macOS, containers and old Pythons, by injecting what each of them does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from joblib.externals.loky.backend import context

import metaxfam_core as mx
from metaxfam_core.cli import launcher
from metaxfam_core.execution import detached, queue
from metaxfam_core.storage import workspace
from metaxfam_core.study.plan import core_count
from tests.execution.rig import FITS, stored
from tests.support import ROOT, saved, table_dataset

WINDOWS = """
import os, warnings
warnings.filterwarnings("error", category=EncodingWarning, module="metaxfam_core")
for name in "execv nice sched_getaffinity setsid killpg".split():
    delattr(os, name)
from metaxfam_core.cli import main
main(["import", "rows.csv", "--name", "łódź", "--family", "site", "--target", "y"])
for line in ("run s.toml --workers 1", "results s.toml --table verdicts", "studies"):
    main(line.split())
main(["report", "s.toml", "-o", "report.html"])
"""


def refusing(monkeypatch, method, is_refused):
    real = getattr(Path, method)

    def attempt(path, *arguments, **options):
        if is_refused(Path(arguments[0]) if arguments else path):
            raise PermissionError(13, "The file is being used by another process")
        return real(path, *arguments, **options)

    monkeypatch.setattr(Path, method, attempt)


def test_files_that_are_busy_for_a_moment_cost_nothing(rig, inline, monkeypatch, home):
    monkeypatch.setattr(workspace, "_BUSY_WAITS", (0,))
    for method in ("replace", "unlink", "read_bytes"):
        busy = set()

        def every_other_time(path, busy=busy):
            busy ^= {path}
            return path in busy and path.suffix == ".json" and home in path.parents

        refusing(monkeypatch, method, every_other_time)
    assert mx.run(rig.study, progress=False)["fitted"] == FITS
    assert mx.delete_study(rig.study, fits=True) == FITS
    assert not queue.pending()


def test_a_status_that_cannot_be_replaced_does_not_end_the_worker(rig, inline, monkeypatch):
    monkeypatch.setattr(workspace, "_BUSY_WAITS", ())
    refusing(monkeypatch, "replace", lambda path: path.name == "status.json")
    assert mx.run(rig.study, progress=False)["fitted"] == FITS


def test_the_worker_gets_a_console_of_its_own_and_low_priority(rig, monkeypatch):
    flags = {
        "CREATE_NO_WINDOW": 2**27,
        "CREATE_NEW_PROCESS_GROUP": 2**9,
        "BELOW_NORMAL_PRIORITY_CLASS": 2**14,
    }
    for name, value in flags.items():
        monkeypatch.setattr(subprocess, name, value, raising=False)
    seen, real = [], subprocess.Popen

    def start(_, creationflags, **options):
        seen.append(creationflags)
        return real([sys.executable, "-c", ""])

    monkeypatch.setattr(subprocess, "Popen", start)
    queue.submit(queue.Request(rig.study))
    queue.wake_worker()
    assert seen == [sum(flags.values())]
    monkeypatch.delattr(os, "nice")
    detached._give_way_to_pages()


def test_the_launcher_starts_no_other_program(monkeypatch, tmp_path):
    monkeypatch.delattr(os, "execv")
    monkeypatch.setenv("METAXFAM_PLUGINS", "")
    monkeypatch.setattr(launcher, "app_path", lambda: tmp_path / "Program Files" / "app.py")
    seen = []
    monkeypatch.setattr(sys, "argv", ["metaxfam", "--port", "1"])
    monkeypatch.setattr("streamlit.web.cli.main", lambda **_: seen.extend(sys.argv[1:]))
    launcher.launch(None, [], None)
    assert seen == ["run", str(launcher.app_path()), *launcher.SAFE_FLAGS]


def test_commands_need_no_posix_call_and_no_utf8_locale(tmp_path):
    data = table_dataset("x", ["Łódź", "Köln", "Århus", "ρ"])
    rows = zip(data.family_index, data.inputs[:, 0], data.targets["y"], strict=True)
    lines = ["site,a,y", *(f"{data.families[family]},{a},{y}" for family, a, y in rows)]
    (tmp_path / "rows.csv").write_text("\r\n".join(lines), "utf-8")
    (tmp_path / "s.toml").write_text('dataset = "łódź"\r\nmodels = ["ridge"]', "utf-8")
    done = subprocess.run(
        [sys.executable, "-X", "warn_default_encoding", "-c", WINDOWS],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert "łódź" in done.stdout.decode()


@pytest.mark.parametrize("name", ["NUL", "aux.v2", "com1", "data."])
def test_a_name_that_windows_cannot_store_is_refused(name):
    with pytest.raises(mx.UserError, match="Windows"):
        saved(table_dataset(name))


def test_a_workspace_may_have_any_characters_in_its_path(tmp_path, inline, monkeypatch):
    monkeypatch.setenv("X", "elsewhere")
    monkeypatch.setenv("METAXFAM_HOME", str(home := tmp_path / "Application Support $X %X% é#?"))
    study = mx.Study(saved(table_dataset()), models="ridge", max_subsets=3)
    assert mx.run(study, progress=False)["left"] == 0
    assert (len(stored(study)), list(tmp_path.iterdir())) == (3, [home])


def test_workers_keep_to_a_containers_quota(monkeypatch):
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(context, "_cpu_count_cgroup", lambda _: 3)
    assert core_count() == 3


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_names_the_python_that_it_needs_and_knows_windows(tmp_path):
    def make(*words):
        words = ["make", "--no-print-directory", "-f", ROOT / "Makefile", *words]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    for name in ("pyproject.toml", "requirements.txt"):
        (tmp_path / name).touch()
    assert ".venv/Scripts/metaxfam" in make("-n", "run", "OS=Windows_NT").stdout
    old = tmp_path / ".venv" / "bin" / "python"
    old.parent.mkdir(parents=True)
    old.write_text(f"#!{sys.executable}\nimport sys\nsys.version_info = 3, 9\nexec(sys.argv[2])")
    old.chmod(0o755)
    refused = make("run", f"PYTHON={old}")
    assert refused.returncode and not refused.stdout
    assert refused.stderr.startswith("MetaXFam needs Python 3.11 or newer, not 3.9.")
    new = tmp_path / "new"
    new.write_text('#!/bin/sh\n[ "$1" = -c ] || echo "$@"')
    new.chmod(0o755)
    assert "-m venv --clear .venv" in make("venv", f"PYTHON={new}").stdout
