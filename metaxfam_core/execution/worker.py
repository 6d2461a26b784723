"""Drains the queue: hand picks first, then the studies' settings in equal shares of time."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from metaxfam_core.errors import UserError
from metaxfam_core.execution import queue
from metaxfam_core.execution.backends import Backend
from metaxfam_core.execution.background import Job
from metaxfam_core.execution.backlog import Backlog, backlogs_of, progress_of
from metaxfam_core.execution.checking import ASK_FOR_VERSION, Witness, checked_plan
from metaxfam_core.execution.local_pool import PoolLostError, Timed, crash
from metaxfam_core.execution.queue import Request, Status
from metaxfam_core.execution.travel import packed
from metaxfam_core.storage import fit_store
from metaxfam_core.storage.fit_store import Failure, Result
from metaxfam_core.study.fit import Batch, Fitted, Outcome
from metaxfam_core.study.keys import Fit
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.rows import Rows

_POLL_SECONDS = 0.05
_STATUS_SECONDS = 0.25
_TRIES = 2
# A setting is given up when this many of its fits have crashed, and none has ended.
_HOPELESS_CRASHES = 3
# Past this, a batch is named, makes room for others, and is ended if no one wants it any more.
_SLOW_SECONDS = 10
_CHANGED = (
    "The model {} changed while it was being fitted, or it gives other scores each time. Its "
    "earlier fits are kept, and after an edit, running again starts a new series. Otherwise: "
) + ASK_FOR_VERSION.format(1)


@dataclass(frozen=True)
class _Flight:
    """A batch under way, for the request of that name. It ends with its witness, if any."""

    name: str
    backlog: Backlog
    rows: tuple[Rows, ...]
    witness: Witness | None
    sent: float = field(default_factory=time.monotonic)

    @property
    def age(self) -> float:
        return time.monotonic() - self.sent

    @property
    def is_slow(self) -> bool:
        return self.age > _SLOW_SECONDS

    @property
    def is_overdue(self) -> bool:
        """Slow, and not just because its model always is."""
        usual = len(self.rows) * max(self.backlog.timings, default=0)
        return self.is_slow and self.age > 5 * usual


@dataclass
class Worker:
    """It serves every request that it may, or with `only`, just that one."""

    backend: Backend
    on_status: Callable[[Status], None] = queue.write_status
    only: Request | None = None
    requests: dict[str, Request] = field(default_factory=dict)
    last_pick: float = float("-inf")
    _planning: dict[Request, Job] = field(default_factory=dict)
    _backlogs: dict[str, list[Backlog]] = field(default_factory=dict)
    _flying: dict[Future[Timed], _Flight] = field(default_factory=dict)
    _warm_models: set[str] = field(default_factory=set)
    _last_poll: float = float("-inf")
    _last_status: float = float("-inf")

    @property
    def has_slow_fit(self) -> bool:
        return any(flight.is_slow for flight in self._flying.values())

    def open(self, request: Request, plan: Plan) -> None:
        """Takes on a queued request, given the checked plan of its study."""
        models = {name: packed(plan.models[name]) for name in plan.study.models}
        backlogs = backlogs_of(replace(plan, models=plan.models | models), request)
        if request.rows:
            self.last_pick = time.monotonic()
        else:
            for _, backlog in self._all():
                backlog.sent = 0
        self.requests[request.name], self._backlogs[request.name] = request, backlogs
        _record(backlogs)

    def run(self, should_stop: Callable[[], bool]) -> None:
        """Work until `should_stop`, then store the fits in flight, unless they are slow."""
        stopping = False
        try:
            while True:
                if time.monotonic() - self._last_poll >= _POLL_SECONDS:
                    self._follow_queue()
                    stopping = should_stop()
                    if stopping and all(flight.is_slow for flight in self._flying.values()):
                        return
                if not stopping:
                    self._send()
                self._receive()
                if time.monotonic() - self._last_status >= _STATUS_SECONDS:
                    self._report()
        finally:
            self.on_status(Status(os.getpid()))

    def _follow_queue(self) -> None:
        queued = {
            name: request
            for name, request in queue.pending().items()
            if not request.is_orphan and self.only in (None, request)
        }
        for name in list(self._backlogs):
            if queued.get(name) != self.requests[name]:
                self._close(name)
            elif not any(backlog.waiting for backlog in self._backlogs[name]):
                queue.withdraw(name)
                self._report()
                self._close(name)
                del queued[name]
        self.requests = queued
        self._planning = {r: job for r, job in self._planning.items() if r in queued.values()}
        for name, request in queued.items():
            if name not in self._backlogs and not request.private:
                self._plan(request)
        for future, flight in list(self._flying.items()):
            if flight.is_slow and not any(
                b.prefix == flight.backlog.prefix for _, b in self._all()
            ):
                self.backend.cancel(future)
                del self._flying[future]
        under_way = {flight.backlog.prefix for flight in self._flying.values()}
        for _, backlog in self._all():
            # It left these to another request's batch, which came to nothing.
            if not backlog.unsent and backlog.prefix not in under_way:
                backlog.unsent += sorted(backlog.waiting)
        self._last_poll = time.monotonic()

    def _plan(self, request: Request) -> None:
        """Planning may refit a user's model, so other work goes on meanwhile."""
        if request not in self._planning:
            self._planning[request] = Job(checked_plan, request.study, request.all_rows)
            wait([self._planning[request]], _POLL_SECONDS)
        if self._planning[request].done():
            try:
                self.open(request, self._planning.pop(request).result())
            except UserError as error:
                queue.refuse(request.name, str(error))

    def _close(self, name: str) -> None:
        _record(self._backlogs.pop(name))

    def _all(self) -> Iterator[tuple[str, Backlog]]:
        return ((name, each) for name, backlogs in self._backlogs.items() for each in backlogs)

    def _send(self) -> None:
        # A suspect runs alone, so that on a shared process its crash is blamed on no other fit.
        busy = [flight for flight in self._flying.values() if not flight.is_slow]
        if any(each.backlog.crashes.keys() & each.rows & each.backlog.waiting for each in busy):
            return
        flown = {(flight.backlog, rows) for flight in self._flying.values() for rows in flight.rows}
        for name, backlog in self._all():
            for suspect in backlog.crashes:
                if suspect in backlog.waiting and (backlog, suspect) not in flown:
                    if not busy:
                        self._submit(name, backlog, (suspect,))
                    return
        while ready := [each for each in self._all() if each[1].unsent and self._has_room(*each)]:
            name, backlog = min(ready, key=lambda each: self._turn(*each))
            same = (f for f in self._flying.values() if f.backlog.prefix == backlog.prefix)
            wanted = backlog.waiting.difference(*(flight.rows for flight in same))
            if rows := tuple(each for each in backlog.take(self.backend.slots) if each in wanted):
                self._submit(name, backlog, rows)

    def _turn(self, name: str, backlog: Backlog) -> tuple[bool, float]:
        return not self.requests[name].rows, (backlog.sent + 1) * backlog.seconds

    def _has_room(self, name: str, backlog: Backlog) -> bool:
        """A slow fit holds its slot against its own model only, so a hung one blocks no other."""
        holding = [
            flight
            for flight in self._flying.values()
            if flight.backlog.model.name == backlog.model.name
            or not (flight.is_overdue if flight.name == name else flight.is_slow)
        ]
        is_flying = any(flight.backlog.model.name == backlog.model.name for flight in holding)
        is_crowded = len(self._flying) >= 2 * self.backend.slots
        must_wait = is_flying and (is_crowded or backlog.awaits_witness)
        return len(holding) < self.backend.slots and not must_wait

    def _submit(self, name: str, backlog: Backlog, rows: tuple[Rows, ...]) -> None:
        labelled, witness = backlog.plan.labelled, backlog.witness
        fits = [*(Fit(backlog.series, each) for each in rows), *([witness.fit] if witness else [])]
        batch = Batch.of(backlog.plan, backlog.model, *fits, with_predictions=backlog.predictions)
        self._flying[self.backend.submit(labelled, batch)] = _Flight(name, backlog, rows, witness)

    def _receive(self) -> None:
        if not self._flying:
            time.sleep(_POLL_SECONDS / 2)
            return
        for future in wait(self._flying, _POLL_SECONDS, FIRST_COMPLETED).done:
            flight = self._flying.pop(future)
            try:
                outcomes, seconds = future.result()
            except UserError:
                raise
            except CancelledError as error:
                raise UserError("The Dask scheduler was lost. Finished fits are kept.") from error
            except PoolLostError:
                flight.backlog.unsent.extendleft(reversed(flight.rows))
            except Exception as error:
                self._after_crash(flight.backlog, flight.rows, crash(error))
            else:
                flight.backlog.timings.append(max(seconds, 1e-4))
                self._warm_models.add(flight.backlog.model.name)
                self._accept(flight, outcomes)

    def _accept(self, flight: _Flight, outcomes: list[Outcome]) -> None:
        backlog = flight.backlog
        if backlog.witness is not flight.witness:  # Another process began the series meanwhile.
            backlog.unsent.extendleft(reversed(flight.rows))
        elif flight.witness is None or flight.witness.agrees(outcomes[-1]):
            self._store(backlog, dict(zip(flight.rows, outcomes, strict=False)))
        elif backlog in self._backlogs.get(flight.name, ()):
            queue.refuse(flight.name, _CHANGED.format(backlog.model.name))
            self._close(flight.name)

    def _after_crash(self, backlog: Backlog, rows: tuple[Rows, ...], failure: Failure) -> None:
        """Each is tried again alone, so that only one that keeps crashing is recorded as failed."""
        backlog.crashes.update(rows)
        if lost := [each for each in rows if backlog.crashes[each] >= _TRIES]:
            self._store(backlog, dict.fromkeys(lost, failure))
        crashed = sum(count >= _TRIES for count in backlog.crashes.values())
        all_failed = backlog.total - len(backlog.waiting) == backlog.failed
        if crashed >= _HOPELESS_CRASHES and all_failed and not backlog.timings:
            reason = f"Not tried, since the first {crashed} fits crashed. {failure.reason}"
            self._store(backlog, dict.fromkeys(backlog.waiting, Failure(reason)))

    def _store(self, backlog: Backlog, outcomes: dict[Rows, Outcome]) -> None:
        """A fit that was made again for its predictions leaves its stored totals as they are."""
        prefix = backlog.series.prefix()
        fitted = {rows: each for rows, each in outcomes.items() if isinstance(each, Fitted)}
        results: dict[Rows, Result] = {r: f for r, f in outcomes.items() if isinstance(f, Failure)}
        for rows, (totals, predictions) in fitted.items():
            results[rows] = predictions if backlog.predictions else totals
            if backlog.predictions and not isinstance(
                fit_store.result(prefix, rows.key), np.ndarray
            ):
                self._put(prefix, {rows: totals})
        self._put(backlog.prefix, results)

    def _put(self, prefix: str, results: dict[Rows, Result]) -> None:
        fit_store.put(prefix, {rows.key: result for rows, result in results.items()})
        for _, backlog in self._all():
            if backlog.prefix == prefix:
                arrived = backlog.waiting.intersection(results)
                backlog.waiting -= arrived
                backlog.failed += sum(isinstance(results[each], Failure) for each in arrived)

    def _report(self) -> None:
        models = [flight.backlog.model for flight in self._flying.values()]
        cold = {m.label for m in models if m.compiled and m.name not in self._warm_models}
        step = f"Compiling kernels (slow only the first time): {', '.join(sorted(cold))}"
        progress = {}
        for name, backlogs in self._backlogs.items():
            late = (f for f in self._flying.values() if f.name == name and f.is_overdue)
            slow = next((_named(f) for f in late if f.backlog.model.label not in cold), "")
            ahead = progress_of(backlogs, self.backend.slots)
            progress[self.requests[name].group] = replace(ahead, slow=slow)
        self.on_status(Status(os.getpid(), step if cold else "", "", progress))
        self._last_status = time.monotonic()


def _named(flight: _Flight) -> str:
    families = " + ".join(flight.backlog.plan.family_names(flight.rows[0].families))
    more = f" and {len(flight.rows) - 1} more" if len(flight.rows) > 1 else ""
    age = f"{flight.age // 60:.0f} min" if flight.age > 60 else f"{_SLOW_SECONDS} s"
    return f"{flight.backlog.model.label} has been fitting {families or 'all'}{more} for over {age}"


def _record(backlogs: list[Backlog]) -> None:
    entries: dict[str, Any] = {}
    for each in backlogs:
        if each.waiting or each.timings:
            dataset = each.plan.study.dataset
            entries |= fit_store.index_entry(each.series, each.budget, dataset, each.seconds)
    if entries:
        fit_store.record(entries)
