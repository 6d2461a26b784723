"""The background worker's process. It outlives the tab and the server that started it."""

import os
import time
from contextlib import closing, suppress
from pathlib import Path

from metaxfam_core.errors import UserError
from metaxfam_core.execution import queue
from metaxfam_core.storage.plugins import describe

# After a hand pick another usually follows, so the worker stays warm for a while.
_WARM_SECONDS = 180


def main() -> None:
    _give_way_to_pages()
    # A request may arrive just as the lock is released, so look again afterwards.
    while queue.needs_detached_worker():
        with queue.worker_lock() as held:
            if not held:
                return
            try:
                _serve()
            except Exception as error:
                reason = str(error) if isinstance(error, UserError) else describe(error)
                queue.write_status(queue.Status(os.getpid(), error=reason))
                raise


def _give_way_to_pages() -> None:
    """Children inherit this. Linux shares time between sessions first, so ours steps back too."""
    niceness = os.environ.get("METAXFAM_NICENESS", "10")
    with suppress(AttributeError, OSError):  # Windows has no nice, and only Linux has the file.
        os.nice(int(niceness))
        Path("/proc/self/autogroup").write_text(niceness)


def _serve() -> None:
    queue.write_status(queue.Status(os.getpid(), "Starting the worker"))
    from metaxfam_core.execution.backends import open_backend
    from metaxfam_core.execution.worker import Worker

    def should_stop() -> bool:
        # A waiting command takes over, since it may want other workers or a cluster.
        # That would lose a slow fit, so with one under way this worker serves the command.
        if any(request.attended for request in worker.requests.values()):
            return not worker.has_slow_fit
        return not worker.requests and time.monotonic() - worker.last_pick > _WARM_SECONDS

    with closing(open_backend(None, os.environ.get(queue.SCHEDULER_VARIABLE))) as backend:
        worker = Worker(backend)
        worker.run(should_stop)


if __name__ == "__main__":
    main()
