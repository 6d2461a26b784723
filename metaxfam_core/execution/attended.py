"""Runs a request to its end for a caller that waits: a command, a script or a notebook."""

import os
import time
import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from metaxfam_core.errors import UserError
from metaxfam_core.execution import queue
from metaxfam_core.execution.backends import open_backend
from metaxfam_core.execution.backlog import backlogs_of, progress_of
from metaxfam_core.execution.queue import Progress, Request, Status
from metaxfam_core.execution.worker import Worker
from metaxfam_core.models.registry import trainable_models
from metaxfam_core.storage import plugins
from metaxfam_core.study.plan import Plan

_MOST_WORKERS = 512
_HANDOVER_SECONDS = 2


def run_to_end(
    plan: Plan,
    request: Request,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[Progress, str], None] = lambda progress, step: None,
) -> tuple[Progress, Progress]:
    """The progress before and after, given the checked plan of the request's study.

    An interrupt pauses it, and the stored fits stay.
    """
    if workers is not None and not 1 <= workers <= _MOST_WORKERS:
        raise UserError(f"workers cannot be {workers}. Allowed: 1 to {_MOST_WORKERS}.")
    for note in plan.notes:
        warnings.warn(note, stacklevel=3)
    sources = trainable_models(request.study.plugins)
    # Another process has other variables, modules and folders, and may not know the model at all.
    own = [plan.models[name] for name in plan.study.models if plan.models[name].is_users]
    private = any(plugins.lives_only_here(each) or each.declared_version is None for each in own)
    request = replace(request, owner=os.getpid(), private=private)
    before = progress_of(backlogs_of(plan, request), 1)
    if before.done == before.total:
        return before, before

    def relay(status: Status) -> None:
        if now := status.progress.get(request.group):
            on_progress(now, now.slow or status.step)

    def serve(held: bool) -> None:
        def report(status: Status) -> None:
            if held:
                queue.write_status(status)
            relay(status)

        with closing(open_backend(workers, scheduler)) as backend:
            worker = Worker(backend, report, only=None if held else request)
            worker.open(request, plan)
            worker.run(lambda: request.name not in worker.requests)

    on_progress(before, "Starting")
    with queue.attending(request):
        deadline = time.monotonic() + _HANDOVER_SECONDS
        while request.name in queue.pending():
            with queue.worker_lock() as held:
                status = queue.read_status()
                # The lock's holder cannot serve a private request, and may be busy for days.
                unserved = private and request.group not in status.progress
                if held or (unserved and time.monotonic() > deadline):
                    serve(held)
                    continue
            relay(status)
            time.sleep(0.1)
    after = progress_of(backlogs_of(plan, replace(request, retry=False)), 1)
    if after.done < after.total and (reason := queue.refusal(request.group)):
        raise UserError(reason)
    now = trainable_models(request.study.plugins)
    for model in own:
        if model.name not in now or now[model.name].version != sources[model.name].version:
            warnings.warn(
                f"The model {model.name} was edited during the run. These fits are of the code as "
                "it was, and are used again if you undo the edit.",
                stacklevel=3,
            )
    return before, after
