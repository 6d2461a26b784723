"""A model that logs its fits and can be held in mid-study, and ways to run studies with it."""

from concurrent.futures import Future
from contextlib import suppress

import psutil

from metaxfam_core.api.progress import failures_table
from metaxfam_core.storage import fit_store
from metaxfam_core.study.fit import Batch, run_batch, run_fit
from metaxfam_core.study.keys import Fit
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.spec import Study
from tests.support import saved, table_dataset, wait_until

FITS = 36
SOURCE = """
import os, time
from pathlib import Path
import numpy as np
from metaxfam_core import model

FOLDER = Path({folder!r})

def order(name):
    return (FOLDER / name).read_text() if (FOLDER / name).exists() else ""

class Logged:
    def __init__(self, seed):
        self.random = np.random.RandomState(seed)

    def fit(self, X, y):
        self.mark = repr(float(y.sum()))
        with (FOLDER / "log").open("a") as log:
            log.write(f"{{os.getpid()}} {{self.mark}}\\n")
        place = len(order("log").splitlines())
        while place > int(order("hold") or place):
            (FOLDER / f"held-{{os.getpid()}}").touch()
            time.sleep(0.02)
        if order("raise") == self.mark:
            raise ArithmeticError("no convergence")
        if order("crash") == self.mark:
            os._exit(9)
        self.weights = np.linalg.lstsq(X, y)[0] + self.random.normal(size=X.shape[1]) / 10

    def predict(self, X):
        return X @ self.weights + (np.nan if order("nan") == self.mark else 0)

@model(version="1")
def logged(seed):
    return Logged(seed)
"""


class Rig:
    """The model obeys files in `folder`, so its behaviour changes while its version does not."""

    def __init__(self, folder):
        self.folder = folder
        plugin = folder / "logged.py"
        plugin.write_text(SOURCE.format(folder=str(folder)))
        # With PCA a child need not import scikit-learn, so it starts sooner.
        self.study = make_plan(
            Study(saved(table_dataset()), (), ["logged"], ["pca3"], plugins=[plugin])
        ).study
        self.file = folder / "study.toml"
        self.file.write_text(self.study.to_toml())
        (folder / "log").touch()

    def fitted(self):
        """A mark for each fit that was really begun."""
        return [line.split()[1] for line in (self.folder / "log").read_text().splitlines()]

    def mark(self, subset):
        labelled = make_plan(self.study).labelled
        rows = [family in subset for family in labelled.pool.family_index]
        return repr(float(labelled.labels["y"][rows].sum()))

    def spoil(self, how, subset):
        (self.folder / how).write_text(self.mark(subset))

    def hold_after(self, fits):
        (self.folder / "hold").write_text(str(fits))

    def held_process(self):
        path = wait_until(lambda: next(self.folder.glob("held-*"), None))
        return psutil.Process(int(path.name.removeprefix("held-")))

    def release(self, order="hold"):
        (self.folder / order).unlink(missing_ok=True)


class InlineBackend:
    """Fits in the caller's process, for tests that are not about processes."""

    slots = 1

    def submit(self, labelled, batch):
        future = Future()
        future.set_result(run_batch(labelled, batch))
        return future

    def cancel(self, future):
        pass

    def close(self):
        pass


def stored(study):
    """The planned fits that are stored and sound, as lists."""
    return {
        (planned.series.id, rows.families): result.tolist()
        for planned in make_plan(study).fits
        for results in [fit_store.results(planned.series.prefix())]
        for rows in planned.rows
        if (result := results.get(rows.key)) is not None
        and not isinstance(result, fit_store.Failure)
    }


def undisturbed(study):
    """What `stored` should end as, computed with no queue, worker or store."""
    plan = make_plan(study)
    return {
        (planned.series.id, rows.families): fitted_here(plan, planned.series, rows).totals.tolist()
        for planned in plan.fits
        for rows in planned.rows
    }


def fitted_here(plan, series, rows):
    model, fit = plan.models[series.model], Fit(series, rows)
    return run_fit(plan.labelled, Batch.of(plan, model, fit, with_predictions=True), fit)


def failures(study):
    """Each failed fit's training families, and its reason."""
    table = failures_table(make_plan(study))
    return dict(zip(map(tuple, table.families), table.reason, strict=True))


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True
