"""Kills the worker or one of its children at random moments, and checks that nothing is lost.

Run with: python -m benchmarks.kill_test [SEED]
"""

import os
import random
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from metaxfam_core import run
from metaxfam_core.api import progress, studies
from metaxfam_core.execution import queue
from metaxfam_core.study.listing import ListedStudy
from metaxfam_core.study.plan import core_count
from metaxfam_core.study.spec import Study
from tests import support
from tests.execution.rig import has_ended, stored
from tests.support import listed, wait_until

KILLS = 20
LONGEST_WAIT = 1.5
FITS_A_CORE = 1000
# It mostly sleeps, so that the study outlasts the kills on a fast machine too.
PLUGIN = """
import time
import numpy as np
from metaxfam_core import model

class Slow:
    def fit(self, X, y):
        time.sleep(0.025)
        self.weights = np.linalg.lstsq(X, y)[0]

    def predict(self, X):
        return X @ self.weights

@model(version=1)
def slow(seed):
    return Slow()
"""


def new_workspace(home: Path, plugin: Path) -> Study:
    os.environ["METAXFAM_HOME"] = str(home)
    name = support.saved(support.table_dataset(families=40))
    fits = min(FITS_A_CORE * core_count(), 50_000)
    return Study(name, (), ("slow",), ("pca3",), (4,), fits, plugins=(str(plugin),))


def running_worker() -> psutil.Process | None:
    with suppress(psutil.Error):
        if queue.worker_is_running() and (pid := queue.read_status().pid):
            process = psutil.Process(pid)
            return None if has_ended(process) else process
    return None


def fitting_children(worker: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [child for child in worker.children() if "popen_loky" in " ".join(child.cmdline())]
    return []


def kill_worker(study: ListedStudy, worker: psutil.Process, _: Callable) -> None:
    family = [worker, *worker.children(recursive=True)]
    worker.kill()
    wait_until(lambda: all(map(has_ended, family)) and not queue.worker_is_running())
    assert progress.state(study).phase == "interrupted"
    studies.resume(study)


def kill_child(_: ListedStudy, worker: psutil.Process, choose: Callable) -> None:
    choose(wait_until(lambda: fitting_children(worker))).kill()


def main(seed: int) -> None:
    chance, kills = random.Random(seed), Counter[str]()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        plugin = folder / "slow.py"
        plugin.write_text(PLUGIN)
        reference = new_workspace(folder / "undisturbed", plugin)
        run(reference, progress=False)
        expected = stored(reference)

        study = listed(new_workspace(folder / "disturbed", plugin))
        studies.resume(study)
        try:
            for _ in range(KILLS):
                worker = wait_until(running_worker)
                time.sleep(chance.uniform(0, LONGEST_WAIT))
                kill, before = chance.choice([kill_worker, kill_child]), stored(study.study)
                assert len(before) < len(expected), "The study ended before the last kill."
                kill(study, worker, chance.choice)
                assert before.items() <= stored(study.study).items(), "A stored fit was lost."
                kills[kill.__name__] += 1
                print(f"{kill.__name__} at {len(before):,} fits", file=sys.stderr)
            wait_until(lambda: progress.state(study).phase == "finished", seconds=600)
            # A fit whose process is killed three times running is recorded as a crash.
            retried = run(study.study, retry=True, progress=False)["fitted"]
            assert stored(study.study) == expected, "The scores differ."
            wait_until(lambda: not queue.worker_is_running())
        finally:
            support.stop_worker(folder / "disturbed")
    print(
        f"{kills['kill_worker']} kills of the worker and {kills['kill_child']} of a child: no "
        f"stored fit lost, {retried} needed a retry, and all {len(expected):,} fits equal an "
        "undisturbed run's."
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
