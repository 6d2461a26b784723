"""Where batches run: in local processes or on Dask. Also one fit, with no queue and no store."""

import os
from concurrent.futures import Future, wait
from contextlib import closing, nullcontext
from typing import Protocol

from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.execution.local_pool import LocalPool, PoolLostError, Timed, crash
from metaxfam_core.execution.queue import SCHEDULER_VARIABLE
from metaxfam_core.execution.travel import packed
from metaxfam_core.study.fit import Batch, Outcome
from metaxfam_core.study.keys import Fit
from metaxfam_core.study.plan import Plan, core_count


class Backend(Protocol):
    slots: int

    def submit(self, labelled: LabelledPool, batch: Batch) -> Future[Timed]: ...

    def cancel(self, future: Future[Timed]) -> None: ...

    def close(self) -> None: ...


# Its child stays warm between single fits.
standby: Backend = LocalPool(1)


def open_backend(workers: int | None, scheduler: str | None) -> Backend:
    if scheduler:
        from metaxfam_core.execution.cluster import Cluster

        return Cluster(scheduler)
    return LocalPool(workers or core_count())


def fit_once(plan: Plan, fit: Fit, scheduler: str | None = None) -> Outcome:
    """In another process, so that a crash or a change to shared state harms nothing here."""
    model = packed(plan.models[fit.series.model])
    batch = Batch.of(plan, model, fit, with_predictions=True)
    scheduler = scheduler or os.environ.get(SCHEDULER_VARIABLE)
    with closing(open_backend(1, scheduler)) if scheduler else nullcontext(standby) as backend:
        future = backend.submit(plan.labelled, batch)
        while not future.done():  # On Windows, a wait with no timeout ignores Ctrl-C.
            wait([future], 1)
    if isinstance(error := future.exception(), PoolLostError):
        return fit_once(plan, fit, scheduler)
    return crash(error) if error else future.result()[0][0]
