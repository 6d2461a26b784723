"""One bad model blocks nothing, whether it hangs, grows or crashes."""

import subprocess
from concurrent.futures import Future
from dataclasses import replace

import pytest

from metaxfam_core import Study, model, run
from metaxfam_core.api import progress, studies
from metaxfam_core.execution import attended, backends, queue, worker
from metaxfam_core.execution.queue import Request
from tests.execution.rig import FITS, InlineBackend, failures, has_ended, stored, undisturbed
from tests.support import command, listed, wait_until

OTHER = Study("toy", models="ridge", max_subsets=4)


class Hanging(InlineBackend):
    """The rig's model never returns."""

    def __init__(self):
        self.hung = []

    def submit(self, labelled, batch):
        if batch.model.name != "logged":
            return super().submit(labelled, batch)
        self.hung.append(Future())
        return self.hung[-1]


def test_the_study_of_a_terminated_command_waits_to_be_resumed(rig, inline):
    rig.hold_after(0)
    process = subprocess.Popen(command("run", rig.file, "--workers", 1))
    child = rig.held_process()
    process.terminate()
    process.wait()
    wait_until(lambda: has_ended(child))
    rig.release()
    assert run(OTHER, progress=False)["fitted"] == 4
    assert len(rig.fitted()) == 1
    assert not queue.worker_is_running()
    assert progress.state(studies.find(rig.file)).phase == "interrupted"


def test_the_study_of_a_killed_worker_waits_to_be_resumed(rig, inline):
    study = listed(rig.study)
    queue.submit(Request(rig.study))
    queue.write_status(queue.Status(1, progress={rig.study.id: queue.Progress(FITS, 0)}))
    run(OTHER, progress=False)
    assert (rig.fitted(), progress.state(study).phase) == ([], "interrupted")


@pytest.mark.parametrize("same_study", [False, True])
def test_a_hung_fit_is_named_and_holds_up_no_other_model(rig, monkeypatch, same_study):
    monkeypatch.setattr(worker, "_SLOW_SECONDS", 0.1)
    monkeypatch.setattr(worker, "_STATUS_SECONDS", 0)
    study = replace(rig.study, models=("logged", "ridge")[: 1 + same_study], max_subsets=4)
    other = replace(study, models=("ridge",))
    queue.submit(Request(study))
    backend, said = Hanging(), []

    def look(status):
        said.extend(each.slow for each in status.progress.values() if each.slow)
        if backend.hung and not same_study and not said:
            queue.submit(Request(other))

    worker.Worker(backend, look).run(lambda: bool(said) and len(stored(other)) == 4)
    assert len(backend.hung) == 1
    assert said[0].startswith("logged has been fitting f")


def test_pausing_ends_a_hung_process(rig, monkeypatch):
    monkeypatch.setattr(worker, "_SLOW_SECONDS", 0)
    rig.hold_after(0)
    queue.submit(Request(listed(rig.study).study))
    held = []

    def pause_once_held(status):
        if status.progress and not held:
            held.append(rig.held_process())
            studies.pause(rig.study)

    backend = backends.open_backend(1, None)
    worker.Worker(backend, pause_once_held).run(lambda: bool(held) and has_ended(held[0]))
    assert not failures(rig.study)


def test_a_notebooks_model_does_not_wait_for_a_worker_that_is_busy_elsewhere(
    rig, inline, monkeypatch
):
    from sklearn.dummy import DummyRegressor

    @model()
    def mean(seed):
        return DummyRegressor()

    monkeypatch.setattr(attended, "_HANDOVER_SECONDS", 0)
    with queue.worker_lock() as held:
        assert held
        assert run(replace(OTHER, models="mean"), progress=False)["fitted"] == 4
    assert queue.read_status() == queue.Status()


def test_a_child_that_is_replaced_for_growing_gets_the_pool_again(rig, monkeypatch):
    """Each fit lowers loky's limit in its own process, as if it had grown past it."""
    monkeypatch.setattr(worker, "_TRIES", 1)
    plugin = rig.folder / "logged.py"
    grow = """
        from joblib.externals.loky import process_executor as loky
        if order("grow"):
            loky._MAX_MEMORY_LEAK_SIZE = loky._MEMORY_LEAK_CHECK_DELAY = -1e12
        self.mark ="""
    plugin.write_text(plugin.read_text().replace("\n        self.mark =", grow))
    study = replace(rig.study, max_subsets=4)
    (rig.folder / "grow").write_text("yes")
    assert run(study, workers=1, progress=False)["failed"] == 0
    processes = {line.split()[0] for line in (rig.folder / "log").read_text().splitlines()}
    assert len(processes) > 1
    rig.release("grow")
    assert stored(study) == undisturbed(study)


def test_a_model_that_always_crashes_stops_early_and_the_others_finish(rig, monkeypatch):
    class Crashing(Hanging):
        def submit(self, labelled, batch):
            future = super().submit(labelled, batch)
            if not future.done():
                future.set_exception(RuntimeError("exit codes of the workers are {SIGSEGV(-11)}"))
            return future

    backend = Crashing()
    monkeypatch.setattr(attended, "open_backend", lambda *_: backend)
    study = replace(rig.study, models=("logged", "ridge"))
    assert run(study, progress=False)["failed"] == len(stored(study)) == FITS
    assert len(backend.hung) == 6
    reasons = failures(study).values()
    assert all("crashed with SIGSEGV" in reason for reason in reasons)
    assert sum(reason.startswith("Not tried") for reason in reasons) == FITS - 3
