"""Runs batches in child processes on this machine.

It uses the loky inside joblib: a second copy would take over joblib's start method, and break the
caller's own parallel scikit-learn code.
"""

import os
import re
import signal
import threading
import time
import warnings
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import psutil
from joblib.externals.loky import ProcessPoolExecutor

from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.storage.fit_store import Failure
from metaxfam_core.storage.plugins import describe
from metaxfam_core.study.fit import Batch, Outcome, run_batch

Timed = tuple[list[Outcome], float]

_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
_POOLS_KEPT = 2
_resident: dict[str, LabelledPool] = {}


class PoolLostError(Exception):
    """loky replaces a child that has grown by 300 MB, and the new one has no pool."""


def crash(error: BaseException) -> Failure:
    """loky's long message ends with the exit code, which is all that it knows."""
    code = re.search(r"exit codes of the workers are \{(.*?)\}", str(error))
    if not code:
        return Failure(f"Its process crashed. {describe(error)}")
    memory = " The system may have run out of memory." if "SIGKILL" in code[1] else ""
    return Failure(f"Its process crashed with {code[1]}.{memory}")


def _new_executor() -> ProcessPoolExecutor:
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")  # See PoolLostError.
    return ProcessPoolExecutor(
        1, initializer=_follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD
    )


def _surroundings() -> object:
    return dict(os.environ), Path.cwd()


@dataclass
class _Child:
    """An executor of its own for each child, so that a crash fails only that child's batch."""

    executor: ProcessPoolExecutor = field(default_factory=_new_executor)
    pools: list[str] = field(default_factory=list)
    latest: Future[Timed] | None = None
    surroundings: object = field(default_factory=_surroundings)


class LocalPool:
    def __init__(self, workers: int) -> None:
        self.slots = workers
        self._children: list[_Child] = []
        self._lock = threading.Lock()

    def submit(self, labelled: LabelledPool, batch: Batch) -> Future[Timed]:
        with self._lock:
            child = self._idle_child()
            payload = None if labelled.id in child.pools else labelled
            others = [known for known in child.pools if known != labelled.id]
            child.pools = [*others, labelled.id][-_POOLS_KEPT:]
            try:
                future = child.executor.submit(_run_resident, payload, child.pools, batch)
            except RuntimeError as error:  # It died while idle.
                future = Future()
                future.set_exception(error)
            child.latest = future
            _close_at_exit(self)
            return future

    def cancel(self, future: Future[Timed]) -> None:
        for child in [child for child in self._children if child.latest is future]:
            self._children.remove(child)
            child.executor.shutdown(kill_workers=True)

    def close(self) -> None:
        while self._children:
            self._children.pop().executor.shutdown(kill_workers=True)

    def _idle_child(self) -> _Child:
        for child in list(self._children):
            if child.latest and child.latest.done():
                if not child.latest.exception() and child.surroundings == _surroundings():
                    return child
                child.executor.shutdown(kill_workers=True)
                self._children.remove(child)
        self._children.append(_Child())
        return self._children[-1]


@cache
def _close_at_exit(pool: LocalPool) -> None:
    """Before loky's own hook, which would wait for a fit that hangs. `atexit` comes too late."""
    threading._register_atexit(pool.close)  # type: ignore[attr-defined]


def _run_resident(payload: LabelledPool | None, keep: list[str], batch: Batch) -> Timed:
    """The batch's pool is the last of those to `keep`."""
    if payload is not None:
        _resident[payload.id] = payload
    for stale in _resident.keys() - keep:
        del _resident[stale]
    if keep[-1] not in _resident:
        raise PoolLostError
    return run_batch(_resident[keep[-1]], batch)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
