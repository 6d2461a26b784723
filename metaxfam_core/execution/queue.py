"""The queue: one file a request. Callers and the worker meet only here and in the store."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from metaxfam_core.errors import UserError
from metaxfam_core.storage import workspace
from metaxfam_core.storage.digest import digest
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.spec import Study, study_from_mapping

SCHEDULER_VARIABLE = "METAXFAM_SCHEDULER"
_START_SECONDS = 10
STOPPED = "The worker stopped unexpectedly."
# On Windows: a hidden console of its own, so that it outlives ours, and low priority.
_WINDOWS_FLAGS = ("CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP", "BELOW_NORMAL_PRIORITY_CLASS")


@dataclass(frozen=True)
class Request:
    """A whole study or, with `rows`, its models on those rows, which goes ahead of every study.

    `owner` is the process id of a command that waits for it. A `private` request names a model
    that only its owner may fit. Its `rows` may be `rehearsed`, and in the pool of `all_rows`.
    """

    study: Study
    rows: tuple[Rows, ...] = ()
    predictions: bool = False
    fresh: bool = False
    retry: bool = False
    owner: int | None = None
    private: bool = False
    rehearsed: bool = False
    all_rows: bool = False

    @property
    def group(self) -> str:
        """The same for every request for the same work, whoever made it."""
        keys = [each.key for each in self.rows]
        kind = self.predictions, self.rehearsed, self.all_rows
        return digest(self.study.id, keys, *kind)[:12] if keys else self.study.id

    @property
    def name(self) -> str:
        return f"{self.group}.{self.owner or 0}"

    @property
    def is_orphan(self) -> bool:
        """Its command was killed, so it waits to be resumed."""
        return bool(self.owner) and not self.attended

    @property
    def attended(self) -> bool:
        return bool(self.owner) and _is_locked(f"{self.name}.lock")


@dataclass(frozen=True)
class Progress:
    total: int
    done: int
    failed: int = 0
    seconds_left: float = 0.0
    slow: str = ""


@dataclass(frozen=True)
class Status:
    """What the worker last said. `step` names slow work that is not a fit."""

    pid: int = 0
    step: str = ""
    error: str = ""
    progress: dict[str, Progress] = field(default_factory=dict)


def submit(request: Request) -> None:
    """It takes the place of any request for the same work whose command has died."""
    folder = workspace.writable_folder("queue")
    plain = {"study": request.study.to_mapping(), "rows": [each.key for each in request.rows]}
    workspace.write_unless_newer(folder / f"{request.name}.json", vars(request) | plain)
    workspace.remove(folder / f"{request.group}.refused")
    # A worker that ends well reports no progress. What a killed one was fitting may have killed it.
    cut_short = {} if worker_is_running() else read_status().progress
    if cut_short:
        write_status(Status())
    for name, other in pending().items():
        if other.group == request.group and other.is_orphan:
            withdraw(name)
            workspace.remove(workspace.folder("worker") / f"{name}.lock")
        elif other.group != request.group and other.group in cut_short and not other.owner:
            refuse(name, STOPPED)


@contextmanager
def attending(request: Request) -> Iterator[None]:
    """The request is queued while its owner holds a lock, which the OS frees if the owner dies."""
    path = workspace.writable_folder("worker") / f"{request.name}.lock"
    with workspace.explaining_disk_errors(path):
        (lock := FileLock(path)).acquire()
    try:
        submit(request)
        yield
    finally:
        withdraw(request.name)
        lock.release()
        workspace.remove(path)
        wake_worker()


def pending() -> dict[str, Request]:
    """The queued requests by name. One that cannot be read is left alone, and blocks no other."""
    requests = {}
    for path in sorted(workspace.folder("queue").glob("*.json")):
        with suppress(FileNotFoundError, UserError):
            requests[path.stem] = _read_request(path)
    return requests


def withdraw(name: str) -> None:
    path = workspace.folder("queue") / f"{name}.json"
    workspace.remove(path)


def withdraw_group(group: str) -> None:
    for name, request in pending().items():
        if request.group == group:
            withdraw(name)


def stop_where(is_affected: Callable[[Request], bool], reason: str) -> None:
    """Studies and waiting commands are told the reason. A page asks for its hand pick again."""
    for name, request in pending().items():
        if is_affected(request):
            if request.rows and not request.owner:
                withdraw(name)
            else:
                refuse(name, reason)


def refuse(name: str, reason: str) -> None:
    group = name.partition(".")[0]
    workspace.write_json(workspace.folder("queue") / f"{group}.refused", {"reason": reason})
    withdraw(name)


def refusal(group: str) -> str:
    """Why the worker would not take that work, if it would not."""
    folder = workspace.folder("queue")
    try:
        with suppress(FileNotFoundError):
            for path in folder.glob(f"{group}.*.json"):
                _read_request(path)
            return str(workspace.read_json(folder / f"{group}.refused")["reason"])
    except UserError as error:
        return str(error)
    return ""


def write_status(status: Status) -> None:
    with suppress(UserError):  # The next report will do. No fit depends on this one.
        workspace.write_json(workspace.writable_folder("worker") / "status.json", asdict(status))


def read_status() -> Status:
    with suppress(OSError, UserError, KeyError, TypeError):
        content = workspace.read_json(workspace.folder("worker") / "status.json")
        progress = {group: Progress(**values) for group, values in content.pop("progress").items()}
        return Status(**content, progress=progress)
    return Status()


@contextmanager
def worker_lock() -> Iterator[bool]:
    """Whether this process now drains the queue. The OS frees the lock if its holder dies."""
    folder = workspace.writable_folder("worker")
    lock = FileLock(folder / "writer.lock")
    with _gate(folder), suppress(Timeout):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def worker_is_running() -> bool:
    return _is_locked("writer.lock")


def wake_worker() -> None:
    """Start a detached worker if requests wait and no one else will serve them."""
    folder = workspace.writable_folder("worker")
    with workspace.explaining_disk_errors(folder), FileLock(folder / "start.lock"):
        if worker_is_running() or not needs_detached_worker():
            return
        with (folder / "log.txt").open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "metaxfam_core.execution.detached"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"METAXFAM_HOME": str(workspace.home())},
                start_new_session=True,
                creationflags=sum(getattr(subprocess, flag, 0) for flag in _WINDOWS_FLAGS),
            )
        threading.Thread(target=process.wait, daemon=True).start()
        # Wait for it to take the lock, so that a queue with no worker always means interrupted.
        deadline = time.monotonic() + _START_SECONDS
        while process.poll() is None and not worker_is_running() and time.monotonic() < deadline:
            time.sleep(0.02)


def needs_detached_worker() -> bool:
    requests = [request for request in pending().values() if not request.is_orphan]
    return bool(requests) and not any(request.attended for request in requests)


def _is_locked(name: str) -> bool:
    path = workspace.folder("worker") / name
    if not (os.access(path.parent, os.W_OK) and path.exists()):
        return False
    with _gate(path.parent):
        try:
            with FileLock(path, blocking=False):
                return False
        except Timeout:
            return True


@contextmanager
def _gate(folder: Path) -> Iterator[None]:
    """Looking at a lock means taking it for a moment. The gate hides that from other lookers."""
    with (
        workspace.explaining_disk_errors(folder),
        FileLock(folder / "gate.lock", poll_interval=0.002),
    ):
        yield


def _read_request(path: Path) -> Request:
    content = workspace.read_json(path)
    try:
        content["study"] = study_from_mapping(content["study"])
        content["rows"] = tuple(map(Rows.from_key, content["rows"]))
        return Request(**content)
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged. Start its study again.") from error
