"""How far a study or a request has come, and asking the worker for what is missing."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import pandas as pd

from metaxfam_core.datasets.library import dataset_names
from metaxfam_core.errors import UserError
from metaxfam_core.execution import queue
from metaxfam_core.execution.backlog import backlogs_of, progress_of
from metaxfam_core.execution.checking import checked_plan
from metaxfam_core.execution.queue import Progress, Request
from metaxfam_core.storage import fit_store, workspace
from metaxfam_core.storage.cache import cached
from metaxfam_core.storage.fit_store import Failure
from metaxfam_core.study.keys import Series
from metaxfam_core.study.listing import ListedStudy
from metaxfam_core.study.plan import Plan, core_count, study_of
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.spec import Study

Phase = Literal["running", "interrupted", "paused", "finished", "blocked", "replaced", "deleted"]
_LEAST_FREE_BYTES = 2**20


@dataclass(frozen=True)
class State:
    """`detail` is the worker's current step, or the reason that it stopped."""

    phase: Phase
    progress: Progress
    detail: str = ""


class Missing(NamedTuple):
    """The requests that would complete an answer, and those that failed, each with its reason."""

    requests: list[Request]
    failed: dict[Request, str]


def missing_fits(
    plan: Plan, wanted: Mapping[Series, Sequence[Rows]], predictions: bool = False
) -> Missing:
    """A request a series. A model that cannot be trained here has none.

    Call it before reading the fits, so that one which arrives meanwhile is not missed.
    """
    missing = Missing([], {})
    for series, rows in wanted.items():
        if plan.models[series.model].build is None:
            continue
        found = fit_store.results_of(series.prefix(predictions), [each.key for each in rows])
        reason = next((each.reason for each in found if isinstance(each, Failure)), "")
        setting = series.setting(plan.study.budgets[0])
        study = replace(study_of(plan, [setting]), seeds=(series.seed,))
        kind = {"rehearsed": bool(series.stand_in), "all_rows": plan.all_rows}
        request = Request(study, tuple(rows), predictions, retry=bool(reason), **kind)
        if any(each is None for each in found) or (reason and is_queued(request)):
            missing.requests.append(request)
        elif reason:
            missing.failed[request] = reason
    return missing


def enqueue(request: Request) -> None:
    queue.submit(request)
    queue.wake_worker()


def withdraw(names: Iterable[str]) -> None:
    for name in names:
        queue.withdraw(name)


def is_queued(request: Request) -> bool:
    return request.name in queue.pending()


def queued_studies() -> list[Study]:
    """The whole studies that the worker has been asked for, without hand picks."""
    requests = queue.pending().values()
    return list(dict.fromkeys(each.study for each in requests if not (each.rows or each.is_orphan)))


def request_state(request: Request) -> State:
    """For a hand pick, from the queue alone. It is "finished" whenever it is not queued."""
    status = queue.read_status()
    progress = status.progress.get(request.group, Progress(0, 0))
    if not is_queued(request):
        refusal = queue.refusal(request.group)
        return State("blocked" if refusal else "finished", progress, refusal)
    if queue.worker_is_running():
        return State("running", progress, status.step)
    return State("interrupted", progress, status.error or _likely_cause())


def state(listed: ListedStudy) -> State:
    name, kept = listed.study.dataset, "Its fits are kept, and come back with the same data."
    if name not in dataset_names():
        return State("deleted", Progress(0, 0), f"Its dataset, {name}, was deleted. {kept}")
    if not listed.has_its_data:
        return State(
            "replaced",
            Progress(0, 0),
            f"Its dataset, {name}, was replaced, or given new labels. {kept}",
        )
    group, status = listed.study.id, queue.read_status()
    running = queue.worker_is_running()
    queued = [request for request in queue.pending().values() if request.group == group]
    live = [request for request in queued if not request.is_orphan]
    if live and running and (now := status.progress.get(group)):
        return State("running", now, now.slow or status.step)
    try:
        plan = checked_plan(listed.study, patient=False)
    except UserError as error:
        return State("blocked", Progress(0, 0), str(error))
    progress = outlook(plan, listed.fresh)
    if any(request.owner for request in live):
        return State("running", progress, "A command is running it")
    if live and running:
        return State("running", progress, "Starting the worker")
    if progress.done == progress.total:
        return State("finished", progress)
    if live:
        return State("interrupted", progress, status.error or _likely_cause())
    if queued:
        return State("interrupted", progress, "The command that ran it was stopped.")
    if queue.refusal(group) == queue.STOPPED:
        return State("interrupted", progress, queue.STOPPED)
    return State("paused", progress, queue.refusal(group) or " ".join(plan.notes))


def outlook(plan: Plan, fresh: bool = False) -> Progress:
    """How much of a plan is already stored, and roughly how long the rest would take here."""
    revisions = fit_store.revisions()
    return _outlook(plan, fresh, [revisions.get(each.series.prefix()) for each in plan.fits])


def failures_table(plan: Plan) -> pd.DataFrame:
    """Each failed fit's setting, training families and reason."""
    records = []
    for planned in plan.fits:
        stored = fit_store.own_results(planned.series.prefix())
        for rows in planned.rows:
            if isinstance(result := stored.get(rows.key), Failure):
                setting = planned.series.setting(planned.budget)
                reason = (
                    f"In rehearsal: {result.reason}" if planned.series.stand_in else result.reason
                )
                records.append((*setting, plan.family_names(rows.families), reason))
    return pd.DataFrame(records, columns=[*Setting._fields, "families", "reason"])


def _likely_cause() -> str:
    """On a full disk, a worker cannot even write down why it stopped."""
    if shutil.disk_usage(workspace.home()).free < _LEAST_FREE_BYTES:
        return f"The disk that holds {workspace.home()} is full. Make room, then resume."
    return queue.STOPPED


@cached
def _outlook(plan: Plan, fresh: bool, _revisions: object) -> Progress:
    return progress_of(backlogs_of(plan, Request(plan.study, fresh=fresh)), core_count())
