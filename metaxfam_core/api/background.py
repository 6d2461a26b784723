"""Slow answers for pages, each worked out once on a thread, however often a page is redrawn."""

import threading
from collections.abc import Callable
from typing import Any

from metaxfam_core.datasets.library import dataset_path
from metaxfam_core.execution.background import Job
from metaxfam_core.storage.cache import cached, file_state

_starting = threading.Lock()


def started(function: Callable[..., Any], *arguments: Any) -> Job:
    """For a pure function. One whose error has been seen is tried again."""
    with _starting:
        latest = _latest(function, arguments)
        if not latest or latest[0].has_raised:
            latest[:] = [Job(function, *arguments)]
        return latest[0]


def started_on(function: Callable[..., Any], dataset: str, *arguments: Any, **named: Any) -> Job:
    """For a public function of a dataset's name. It runs again once that names other data."""
    path = dataset_path(dataset)
    state = path.exists() and file_state(path)
    return started(_call, state, function, (dataset, *arguments), tuple(named.items()))


@cached
def _latest(_function: Callable[..., Any], _arguments: tuple[Any, ...]) -> list[Job]:
    return []


def _call(_state: object, function: Callable[..., Any], arguments: Any, named: Any) -> Any:
    return function(*arguments, **dict(named))
