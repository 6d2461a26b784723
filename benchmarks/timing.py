"""Side-by-side timing on one core."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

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
            f"| {self.our_seconds * 1e3:,.1f} | {ratio:.1f}× |"
        )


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
