"""Planning, running and managing studies."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from metaxfam_core.api.progress import Missing, enqueue, missing_fits, state
from metaxfam_core.errors import UserError, unknown_name
from metaxfam_core.execution import queue
from metaxfam_core.execution.attended import run_to_end
from metaxfam_core.execution.checking import checked_plan
from metaxfam_core.execution.queue import Progress, Request
from metaxfam_core.study.listing import ListedStudy, read_list
from metaxfam_core.study.plan import Plan, make_plan, study_of
from metaxfam_core.study.spec import Study, StudyLike, as_study

_serves_pages = False


def never_wait() -> None:
    """For a process that draws pages: users' models are checked in the background."""
    global _serves_pages
    _serves_pages = True


def plan(study: StudyLike | Plan, all_rows: bool = False) -> Plan:
    """The study checked and filled in. Each model's `version` names the series to read.

    A user's model is first compared with its stored fits; `notes` says if they are left out.
    """
    if isinstance(study, Plan):
        return study
    return checked_plan(as_study(study), all_rows, not _serves_pages)


def run(
    study: StudyLike,
    workers: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    retry: bool = False,
    progress: bool = True,
) -> dict[str, int]:
    """Run a study to its end, and count its fits: planned, cached, fitted, failed and left.

    `fresh` ignores the shipped scores, and `retry` refits what failed. An interrupt pauses it.
    """
    planned = checked_plan(as_study(study), scheduler=scheduler)
    spec = planned.study
    if spec.criteria or spec.plugins:
        from metaxfam_core.criteria.registry import available_criteria

        # A misspelt criterion or a broken plug-in is told before any fit.
        pool = planned.labelled.pool.aimed_at(spec.targets[0])
        for problem in available_criteria(pool, spec.dataset, spec.plugins, spec.criteria)[1]:
            warnings.warn(problem, stacklevel=2)
    add(planned, Path(study).stem if isinstance(study, str | Path) else "", fresh)
    with _progress_bar(progress) as show:
        request = Request(spec, fresh=fresh, retry=retry)
        before, after = run_to_end(planned, request, workers, scheduler, show)
    return {
        "planned": after.total,
        "cached": before.done,
        "fitted": after.done - before.done,
        "failed": after.failed,
        "left": after.total - after.done,
    }


def fit_now(planned: Plan, missing: Missing, doing: str = "") -> None:
    """Makes the fits that an answer lacks, for a caller that waits. Any failure is an error."""
    if not (requests := [*missing.requests, *missing.failed]):
        return
    # They differ only in their settings, and one request keeps every core busy.
    settings = [each for r in requests for each in replace(planned, study=r.study).settings]
    own = replace(planned, study=study_of(replace(planned, study=requests[0].study), settings))
    request = replace(requests[0], study=own.study, retry=True)
    with _progress_bar(bool(doing), doing) as show:
        run_to_end(own, request, on_progress=show)
    left = missing_fits(
        own, {f.series: f.rows for f in own.fits_on(request.rows, request.rehearsed)}
    )
    for failed, reason in left.failed.items():
        raise UserError(f"The model {failed.study.models[0]} failed. {reason}")
    if left.requests:
        raise UserError("The fits were stopped before their end. Ask again to go on.")


@contextmanager
def _progress_bar(is_shown: bool, doing: str = "") -> Iterator[Callable[[Progress, str], None]]:
    pace = {"delay": 0 if doing else 0.2, "mininterval": 1}
    with tqdm(desc=doing, unit="fit", disable=not is_shown, dynamic_ncols=True, **pace) as bar:

        def show(now: Progress, step: str) -> None:
            if bar.total is None:
                bar.total = now.total
                bar.n = bar.last_print_n = bar.initial = now.done
            bar.set_postfix_str(step, refresh=False)
            bar.miniters = 0
            bar.update(now.done - bar.n)

        yield show


def add(planned: Plan, name: str = "", fresh: bool = False) -> ListedStudy:
    """A grid is listed once, and keeps the first name that it was given."""
    known = listed_as(planned.study)
    name = (known and known.name) or name.strip()
    return ListedStudy(planned.study, name, time.time(), fresh).save()


def resume(study: ListedStudy | StudyLike, retry: bool = False) -> None:
    """Go on with a listed study in the background worker, and return at once."""
    listed = find(study)
    make_plan(listed.study)  # A mistake is told now, not by the worker.
    if listed.old_pool:
        replace(listed, old_pool="").save()
    enqueue(Request(listed.study, fresh=listed.fresh, retry=retry))


def pause(study: ListedStudy | StudyLike) -> None:
    """Stop a study, wherever it runs. Its finished fits are kept."""
    queue.withdraw_group(find(study).study.id)


def list_studies() -> pd.DataFrame:
    """Your studies, newest first, and how far each has come."""
    everyone, problems = read_list()
    records = []
    for each in everyone:
        now = state(each)
        counts = now.progress.done, now.progress.total, now.progress.failed
        records.append(
            (each.study.id, each.title, each.study.dataset, now.phase, *counts, now.detail)
        )
    columns = ["id", "name", "dataset", "state", "done", "planned", "failed", "detail"]
    table = pd.DataFrame(records, columns=columns)
    table.attrs["notes"] = problems
    return table


def listed_as(study: Study) -> ListedStudy | None:
    return next((each for each in read_list()[0] if each.study.id == study.id), None)


def find(study: ListedStudy | StudyLike) -> ListedStudy:
    """A listed study, by its id, its name or its specification."""
    if isinstance(study, ListedStudy):
        return study
    everyone = read_list()[0]
    named = [each for each in everyone if study in (each.study.id, each.title)]
    if len(named) > 1:
        ids = ", ".join(each.study.id for each in named)
        raise UserError(f"{len(named)} studies are named {study!r}. Give one's id: {ids}.")
    if named:
        return named[0]
    if isinstance(study, str) and not Path(study).is_file():
        raise unknown_name("study", study, [each.name or each.study.id for each in everyone])
    if found := listed_as(spec := as_study(study)) or listed_as(make_plan(spec).study):
        return found
    raise UserError("That study is not in your list. See `metaxfam studies`.")
