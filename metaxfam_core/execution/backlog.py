"""The work that a request still needs: its plan minus the stored keys."""

from collections import Counter, deque
from dataclasses import dataclass, field
from statistics import median

from metaxfam_core.execution.checking import Witness, witnesses
from metaxfam_core.execution.queue import Progress, Request
from metaxfam_core.models.registry import ModelClass
from metaxfam_core.storage import fit_store
from metaxfam_core.storage.fit_store import DAMAGED, Failure
from metaxfam_core.study.keys import Series
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.timing import rough_seconds

_BATCH_SECONDS = 0.25
# A witness costs one more fit a batch, so such batches hold up to 8 fits, or ten minutes' worth.
_WITNESSED_FITS, _WITNESSED_SECONDS = 8, 600


@dataclass(eq=False)
class Backlog:
    """What one series still lacks at one budget. `waiting` includes the fits under way."""

    plan: Plan
    predictions: bool
    series: Series
    budget: int
    total: int
    failed: int
    unsent: deque[Rows]
    waiting: set[Rows]
    guess: float
    timings: deque[float] = field(default_factory=lambda: deque(maxlen=9))
    sent: int = 0
    crashes: Counter[Rows] = field(default_factory=Counter)
    _witness: Witness | None = None

    @property
    def prefix(self) -> str:
        return self.series.prefix(self.predictions)

    @property
    def model(self) -> ModelClass:
        return self.plan.models[self.series.model]

    @property
    def needs_witness(self) -> bool:
        return self.model.is_users and self.model.declared_version is None

    @property
    def seconds(self) -> float:
        """The time of one fit. The first few may include a compile, so they are not trusted."""
        return median(self.timings) if len(self.timings) >= 3 else min([self.guess, *self.timings])

    @property
    def witness(self) -> Witness | None:
        """A sound stored fit of this version of the model, of this setting if there is one."""
        if self.needs_witness and not self._witness:
            stored = witnesses(self.plan, self.model.name).get(self.model.version, [])
            sound = [each for each in stored if not isinstance(each.totals, Failure)]
            alike = [each for each in sound if each.fit.series.setting(0) == self.series.setting(0)]
            self._witness = next(iter(alike or sound), None)
        return self._witness

    @property
    def awaits_witness(self) -> bool:
        """Until a user's model has a sound fit to be checked by, it makes one fit at a time."""
        return self.needs_witness and not self.witness

    def take(self, slots: int) -> list[Rows]:
        is_timed = len(self.timings) >= 3 and not self.awaits_witness
        size = max(1, int(_BATCH_SECONDS / self.seconds)) if is_timed else 1
        if self.timings and self.witness:
            size = max(size, min(_WITNESSED_FITS, int(_WITNESSED_SECONDS / self.seconds)))
        size = min(size, -(-len(self.unsent) // slots))
        self.sent += size
        return [self.unsent.popleft() for _ in range(size)]


def backlogs_of(plan: Plan, request: Request) -> list[Backlog]:
    timed, backlogs = fit_store.index(), []
    for planned in plan.fits_on(request.rows, request.rehearsed) if request.rows else plan.fits:
        if plan.models[planned.series.model].build is None:
            continue
        stored = fit_store.results(planned.series.prefix(request.predictions), request.fresh)
        missing, failed = [], 0
        for rows in planned.rows:
            found = stored.get(rows.key)
            if found is None or found is DAMAGED or (request.retry and isinstance(found, Failure)):
                missing.append(rows)
            else:
                failed += isinstance(found, Failure)
        seconds = timed.get(f"{planned.series.id}/{planned.budget}", {}).get("seconds")
        backlogs.append(
            Backlog(
                plan,
                request.predictions,
                planned.series,
                planned.budget,
                total=len(planned.rows),
                failed=failed,
                unsent=deque(missing),
                waiting=set(missing),
                guess=seconds or rough_seconds(plan, planned.series, planned.budget),
            )
        )
    return backlogs


def progress_of(backlogs: list[Backlog], slots: int) -> Progress:
    total = sum(backlog.total for backlog in backlogs)
    return Progress(
        total=total,
        done=total - sum(len(backlog.waiting) for backlog in backlogs),
        failed=sum(backlog.failed for backlog in backlogs),
        seconds_left=sum(len(backlog.waiting) * backlog.seconds for backlog in backlogs) / slots,
    )
