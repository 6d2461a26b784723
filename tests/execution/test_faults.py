import subprocess
from concurrent.futures import Future

import psutil
import pytest

from metaxfam_core import run
from metaxfam_core.api import progress, studies
from metaxfam_core.execution import attended, queue
from metaxfam_core.study.listing import read_list
from metaxfam_core.study.plan import make_plan
from tests.execution.rig import FITS, InlineBackend, failures, has_ended, stored, undisturbed
from tests.support import command, listed, wait_until


def test_a_killed_worker_shows_as_interrupted_and_resumes(rig):
    study = listed(rig.study)
    rig.hold_after(2)
    studies.resume(study)
    rig.held_process()
    before = wait_until(lambda: stored(rig.study))
    worker = psutil.Process(queue.read_status().pid)
    family = [worker, *worker.children(recursive=True)]
    worker.kill()
    wait_until(lambda: all(map(has_ended, family)))
    assert progress.state(study).phase == "interrupted"
    assert before.items() <= stored(rig.study).items()

    rig.release()
    studies.resume(study)
    wait_until(lambda: progress.state(study).phase == "finished")
    assert all(rig.fitted().count(rig.mark(subset)) == 1 for _, subset in before)
    assert stored(rig.study) == undisturbed(rig.study)


def test_a_killed_command_leaves_nothing_in_the_way_of_the_next(rig, inline):
    rig.hold_after(2)
    process = subprocess.Popen(command("run", rig.file, "--workers", 1))
    child = rig.held_process()
    process.kill()
    process.wait()
    wait_until(lambda: has_ended(child))
    assert progress.state(read_list()[0][0]).phase == "interrupted"
    rig.release()
    assert run(rig.study, progress=False)["cached"] == 2
    assert not queue.pending()
    assert stored(rig.study) == undisturbed(rig.study)


def test_a_killed_child_costs_no_fit(rig):
    study = listed(rig.study)
    rig.hold_after(2)
    studies.resume(study)
    child = rig.held_process()
    family = child.parent().children(recursive=True)
    child.kill()
    rig.release()
    wait_until(lambda: progress.state(study).phase == "finished")
    wait_until(lambda: all(map(has_ended, family)) and not queue.worker_is_running())
    assert stored(rig.study) == undisturbed(rig.study)


def test_a_fit_that_raises_crashes_or_gives_nan_is_recorded_and_can_be_retried(rig):
    rig.spoil("raise", (0, 1))
    rig.spoil("nan", (2, 3))
    rig.spoil("crash", (4, 5))
    counts = run(rig.study, workers=1, progress=False)
    assert (counts["failed"], counts["left"], len(stored(rig.study))) == (3, 0, FITS - 3)
    reasons = failures(rig.study)
    assert reasons["f0", "f1"] == "ArithmeticError: no convergence"
    assert "NaN" in reasons["f2", "f3"]
    assert "crashed with EXIT(9)" in reasons["f4", "f5"]
    assert run(rig.study, progress=False)["fitted"] == 0

    for order in ("raise", "nan", "crash"):
        rig.release(order)
    counts = run(rig.study, workers=1, retry=True, progress=False)
    assert (counts["fitted"], counts["failed"]) == (3, 0)
    assert stored(rig.study) == undisturbed(rig.study)


@pytest.mark.parametrize("place", [0, 20])
def test_a_crash_that_takes_other_fits_with_it_is_blamed_on_one(rig, monkeypatch, place):
    plan = make_plan(rig.study)
    culprit = plan.fits[0].rows[place]

    class SharedProcess(InlineBackend):
        """Like a Dask worker with threads: whatever is in flight beside the culprit dies too."""

        slots, doomed = 3, False

        def submit(self, labelled, batch):
            self.doomed |= any(fit.rows == culprit for fit in batch.fits)
            if not self.doomed:
                return super().submit(labelled, batch)
            backend = self

            class Crash(Future):
                def result(self):
                    backend.doomed = False
                    return super().result()

            crash = Crash()
            crash.set_exception(RuntimeError("killed"))
            return crash

    monkeypatch.setattr(attended, "open_backend", lambda workers, scheduler: SharedProcess())
    run(rig.study, progress=False)
    assert list(failures(rig.study)) == [tuple(plan.family_names(culprit.families))]
