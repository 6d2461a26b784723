import os
import signal
import subprocess
import sys
from concurrent.futures import Future, wait
from dataclasses import replace
from itertools import count

import psutil
import pytest

from metaxfam_core import Study, run
from metaxfam_core.api import progress, studies
from metaxfam_core.execution import queue, worker
from metaxfam_core.execution.queue import Request
from metaxfam_core.execution.worker import Worker
from metaxfam_core.storage import fit_store
from metaxfam_core.study.listing import read_list
from metaxfam_core.study.plan import make_plan
from tests import support
from tests.execution.rig import FITS, InlineBackend, has_ended, stored, undisturbed
from tests.support import command, listed, wait_until

START = """
import sys
from metaxfam_core.api import studies
studies.resume(studies.add(studies.plan(sys.argv[1])))
"""


def drain(backend, on_status=lambda status: None):
    serving = Worker(backend, lambda status: (queue.write_status(status), on_status(status)))
    serving.run(lambda: not serving.requests)


def test_a_second_run_fits_nothing_and_a_wider_one_only_the_rest(rig, inline):
    assert run(replace(rig.study, max_subsets=10), progress=False)["fitted"] == 10
    assert run(rig.study, progress=False)["fitted"] == FITS - 10
    again = run(rig.study, progress=False)
    assert again == {"planned": FITS, "cached": FITS, "fitted": 0, "failed": 0, "left": 0}
    assert len(rig.fitted()) == FITS


@pytest.mark.parametrize("workers", [1, 3])
def test_results_do_not_depend_on_the_number_of_workers(rig, workers):
    run(rig.study, workers=workers, progress=False)
    assert len(rig.fitted()) == FITS
    assert stored(rig.study) == undisturbed(rig.study)


def test_a_detached_worker_outlives_its_starter_pauses_and_resumes(rig, monkeypatch):
    monkeypatch.setenv("METAXFAM_NICENESS", "1")
    rig.hold_after(2)
    subprocess.run([sys.executable, "-c", START, rig.file], check=True)
    [study], _ = read_list()
    rig.held_process()
    assert progress.state(study).phase == "running"
    assert os.getsid(queue.read_status().pid) != os.getsid(0)
    assert psutil.Process(queue.read_status().pid).nice() == min(os.nice(0) + 1, 19)

    studies.pause(study)
    wait_until(lambda: not queue.read_status().progress)
    rig.release()
    wait_until(lambda: not queue.worker_is_running())
    paused = progress.state(study)
    assert paused.phase == "paused"
    assert paused.progress.done == len(rig.fitted()) < FITS

    studies.resume(study)
    wait_until(lambda: progress.state(study).phase == "finished")
    assert len(rig.fitted()) == FITS


def test_ctrl_c_pauses(rig):
    rig.hold_after(2)
    arguments = command("run", rig.file, "--workers", 1)
    process = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, process_group=0)
    child = rig.held_process()
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    wait_until(lambda: has_ended(child))
    state = progress.state(read_list()[0][0])
    assert (state.phase, state.progress.done) == ("paused", 2)
    assert not queue.worker_is_running()


def test_commands_and_wake_ups_at_once_repeat_no_fit(rig):
    rig.hold_after(2)
    starters = [subprocess.Popen([sys.executable, "-c", START, rig.file]) for _ in range(2)]
    commands = [subprocess.Popen(command("run", rig.file, "--workers", 2)) for _ in range(2)]
    wait_until(lambda: len(queue.pending()) == 3)
    assert [starter.wait() for starter in starters] == [0, 0]
    rig.held_process()
    held = [int(path.name.removeprefix("held-")) for path in rig.folder.glob("held-*")]
    assert {psutil.Process(pid).ppid() for pid in held} == {queue.read_status().pid}
    rig.release()
    assert [process.wait() for process in commands] == [0, 0]
    assert len(rig.fitted()) == len(set(rig.fitted())) == FITS


def test_a_hand_pick_goes_first_and_its_fit_serves_the_study(rig, monkeypatch):
    # The pick is planned on another thread. Waiting for it keeps the order of fits exact.
    planning = worker.Job
    monkeypatch.setattr(worker, "Job", lambda *call: wait([planning(*call)]).done.pop())
    monkeypatch.setattr(worker, "_POLL_SECONDS", 0)
    plan = make_plan(rig.study)
    last = plan.fits[0].rows[-1]

    class PickedMeanwhile(InlineBackend):
        def submit(self, labelled, batch):
            if not rig.fitted():
                queue.submit(Request(rig.study, (last,), predictions=True))
            return super().submit(labelled, batch)

    queue.submit(Request(rig.study))
    drain(PickedMeanwhile())
    assert rig.fitted()[1] == rig.mark(last.families)
    assert len(rig.fitted()) == FITS
    assert stored(rig.study) == undisturbed(rig.study)


def test_the_compile_step_shows_until_the_first_fit_returns(monkeypatch):
    monkeypatch.setattr(worker, "_STATUS_SECONDS", 0)
    future, steps = Future(), []

    class Compiling(InlineBackend):
        def submit(self, labelled, batch):
            return future

    def finish(status):
        steps.append(queue.read_status().step)
        if not future.done():
            future.set_result(([fit_store.Failure("not needed")], 1.0))

    name = support.saved(support.table_dataset())
    queue.submit(Request(Study(name, models="forest", max_subsets=1)))
    drain(Compiling(), finish)
    assert steps[0].startswith("Compiling") and "Random forest" in steps[0]
    assert steps[-1] == ""


def test_a_paused_fit_that_never_ends_does_not_keep_the_worker(rig, monkeypatch):
    monkeypatch.setattr(worker, "_SLOW_SECONDS", 0.1)
    study = listed(rig.study)

    class Stuck(InlineBackend):
        def submit(self, labelled, batch):
            studies.pause(study)
            return Future()

    queue.submit(Request(rig.study))
    drain(Stuck())
    assert progress.state(study).phase == "paused"


def test_a_request_that_cannot_be_planned_is_refused_and_blocks_no_other(rig):
    gone = Request(Study("deleted"))
    queue.submit(gone)
    queue.submit(Request(rig.study))
    drain(InlineBackend())
    assert "Unknown dataset 'deleted'" in queue.refusal(gone.group)
    assert len(stored(rig.study)) == FITS


def test_a_reused_process_id_is_not_taken_for_the_owner(rig):
    request = Request(rig.study, owner=os.getpid())
    with queue.attending(request):
        assert request.attended
        assert not queue.needs_detached_worker()
    assert request.is_orphan


def test_a_step_of_the_clock_does_not_disown_a_command(rig, inline, monkeypatch):
    """WSL steps its clock after sleep, and with it every process's reported start."""
    steps, boot, started = count(step=3), psutil.boot_time(), psutil.Process.create_time
    monkeypatch.setattr(psutil, "boot_time", lambda: boot + next(steps))
    monkeypatch.setattr(psutil.Process, "create_time", lambda self: started(self) + next(steps))
    assert run(rig.study, progress=False)["fitted"] == FITS


def test_the_callers_own_joblib_code_is_undisturbed():
    code = (
        "import joblib, numpy, metaxfam_core.execution.local_pool; big = numpy.ones(10**6); "
        "print(sum(joblib.Parallel(2)(joblib.delayed(numpy.sum)(big) for _ in range(4))))"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("4000000.0\n", "")


def test_a_child_process_starts_without_the_heavy_libraries():
    code = (
        "import sys, metaxfam_core.execution.local_pool, metaxfam_core.execution.travel; "
        "print({'pandas', 'sklearn', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
