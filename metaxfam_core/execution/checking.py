"""Which stored fits a user's model may reuse.

Its source cannot tell, since it may read files, variables and other modules. So there is one check:
a stored fit, the witness, is made again and must come out the same. That is done before stored fits
are read, and at the end of each batch that adds to them.
"""

import time
from collections import defaultdict
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from metaxfam_core.errors import UserError
from metaxfam_core.execution.backends import fit_once
from metaxfam_core.execution.background import Job
from metaxfam_core.models.registry import ModelClass
from metaxfam_core.storage import fit_store, plugins, workspace
from metaxfam_core.storage.fit_store import DAMAGED, Failure, Result
from metaxfam_core.study.fit import Outcome
from metaxfam_core.study.keys import Fit, Series
from metaxfam_core.study.plan import Plan, make_plan
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.spec import Study

ASK_FOR_VERSION = 'Seed it, or declare `@model(version="{}")` and change that when it changes.'
# A page waits this long for a model's first check, and a tenth of it for a later one.
_PAGE_SECONDS = 3.0
_RECHECK_SECONDS = 2.0
# The version to read and write, and a note if that leaves stored fits behind.
_Answer = tuple[str, str]
_checks: dict[object, tuple[float, Job, _Answer | None]] = {}


class Witness(NamedTuple):
    fit: Fit
    totals: Result

    def agrees(self, again: Outcome) -> bool:
        if isinstance(self.totals, Failure) or isinstance(again, Failure):
            return isinstance(self.totals, Failure) and isinstance(again, Failure)
        noise = 1e-12 * np.abs(self.totals).max()
        return bool(np.allclose(self.totals, again.totals, rtol=1e-6, atol=noise))


def checked_plan(
    study: Study, all_rows: bool = False, patient: bool = True, scheduler: str | None = None
) -> Plan:
    """The plan, with the version of each of the user's models naming its series as of now.

    Unless `patient`, the checks run in the background, and now and then.
    """
    for path in study.plugins if patient else ():
        plugins.load_plugin(path, again=True)
    plan = make_plan(study, all_rows)
    models, notes = dict(plan.models), []
    for name, model in plan.models.items():
        if model.is_users and (name in plan.study.models or not patient):
            version, note = _check(plan, model, scheduler) if patient else _recent(plan, model)
            models[name] = replace(model, version=version)
            notes += [note] if note else []
    return replace(plan, models=models, notes=tuple(notes))


def witnesses(plan: Plan, model: str) -> dict[str, list[Witness]]:
    """For each stored version, a fit of each target and preprocessing; or else a failure."""
    sound: dict[str, dict[object, Witness]] = defaultdict(dict)
    failed = {}
    for series in _stored_series(plan, model):
        stored = fit_store.own_results(series.prefix())
        for key in sorted(stored, key=len):  # A study's fits, which have the shortest keys.
            witness = Witness(Fit(series, Rows.from_key(key)), stored[key])
            if not isinstance(witness.totals, Failure):
                sound[series.version].setdefault(series.setting(0), witness)
                break
            if witness.totals is not DAMAGED:
                failed[series.version] = [witness]
    return failed | {version: list(each.values()) for version, each in sound.items()}


def _stored_series(plan: Plan, model: str) -> list[Series]:
    stored = (Series(**line["series"]) for line in fit_store.own_index().values())
    own = (each for each in stored if (each.pool, each.model) == (plan.labelled.id, model))
    return [each for each in own if each.stand_in in ("", plan.stand_in.key)]


def _check(plan: Plan, model: ModelClass, scheduler: str | None) -> _Answer:
    """A version with no recorded source goes to the first source that reproduces its fits."""
    stored, sources, source = witnesses(plan, model.name), fit_store.sources(), model.version
    own = [version for version in stored if sources.get(version, source) == source]

    def refit(witness: Witness) -> Outcome:
        return fit_once(plan, witness.fit, scheduler)

    cause = "has changed"
    if model.declared_version is not None:
        version = model.declared_version if model.declared_version in own else source
    else:
        same = (each for each in own if all(w.agrees(refit(w)) for w in stored[each]))
        unused = (name for n in count() if (name := f"{source}.{n}") not in stored)
        version = next(same, None) or next(unused)
        if own and version not in own:
            now = refit(witness := stored[own[0]][0])
            if isinstance(now, Failure):
                cause = f"now fails ({now.reason})"
            elif not witness._replace(totals=now.totals).agrees(refit(witness)):
                advice = ASK_FOR_VERSION.format(1 if own[0] in sources else own[0])
                raise UserError(f"The model {model.name} gives other scores each time. {advice}")
    if version not in sources:
        with suppress(UserError):  # A workspace that cannot be written can still be read.
            fit_store.record_source(version, source)
    note = f"The model {model.name} {cause}, so it starts a new series. Its earlier fits are kept."
    return version, note if stored and version not in stored else ""


def _recent(plan: Plan, model: ModelClass) -> _Answer:
    """The latest answer. Rechecks take at most a fifth of the time, and none is awaited long."""

    def check() -> tuple[_Answer, float]:
        """And the time from which it is due again."""
        start = time.monotonic()
        try:
            for path in plan.study.plugins:
                plugins.load_plugin(path, again=True)
            reloaded = make_plan(plan.study, plan.all_rows)
            answer = _check(reloaded, reloaded.models.get(model.name, model), None)
        except UserError as error:
            answer = model.version, str(error)
        return answer, time.monotonic() + max(_RECHECK_SECONDS, 4 * (time.monotonic() - start))

    if model.declared_version is not None:
        return _check(plan, model, None)
    # Once the worker has begun another series, an earlier answer no longer stands in.
    begun = frozenset(series.version for series in _stored_series(plan, model.name))
    key = workspace.home(), plan.labelled.id, model.name, model.version, begun
    now = time.monotonic()
    started, job, last = _checks.get(key) or (now, Job(check), None)
    if job.done() and now > job.result()[1]:
        # The last answer stands in only while it is recent.
        last = job.result()[0] if now < job.result()[1] + 60 else None
        started, job = now, Job(check)
    _checks[key] = started, job, last
    wait([job], max(0, started + _PAGE_SECONDS / (10 if last else 1) - now))
    note = (
        f"The stored fits of {model.name} are left out until one is refitted. Reload to see them."
    )
    return job.result()[0] if job.done() else last or (model.version, note)
