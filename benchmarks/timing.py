"""Side-by-side timing on one core, and the time and memory of whole commands."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile
from unittest import mock

import psutil
from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Comparison:
    work: str
    case: str
    peer: str
    peer_seconds: float
    our_seconds: float

    def row(self) -> str:
        ratio = self.peer_seconds / self.our_seconds
        return (
            f"| {self.work} | {self.case} | {self.peer} | {self.peer_seconds * 1e3:,.1f} "
            f"| {self.our_seconds * 1e3:,.1f} | {_times(ratio, '.1f')} |"
        )


def _times(ratio: float, digits: str = "g") -> str:
    return f"{ratio:{digits}}×" if ratio >= 1 else f"{1 / ratio:{digits}}× slower"


HEADER = "| Work | Case | Peer | Peer, ms | Ours, ms | Ratio |\n|---|---|---|--:|--:|--:|"


def seconds(work: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    """The median processor time of `work` on one thread."""
    with threadpool_limits(1):
        if warm_up:
            work()
        times = []
        for _ in range(repeats):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return median(times)


@contextmanager
def scratch_workspace() -> Iterator[Path]:
    """An empty workspace for this process and its children, so the user's is never touched."""
    with TemporaryDirectory() as folder:
        home = Path(folder).resolve() / "home"
        with mock.patch.dict(os.environ, METAXFAM_HOME=str(home)):
            yield home


def measure(command: Sequence[str]) -> tuple[float, float]:
    """A command's wall time, and the peak memory in MB of the largest of its processes."""
    start, peak = time.perf_counter(), 0
    with TemporaryFile() as errors:
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, *(each.memory_info().rss for each in family))
            with suppress(psutil.TimeoutExpired):
                code = process.wait(0.05)
                break
        errors.seek(0)
        assert code == 0, errors.read().decode()
    return time.perf_counter() - start, peak / 1e6
