"""Slow work on a thread, while a page or the worker goes on."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


class Job(Future[Any]):
    """A call on a daemon thread, since an executor would wait at exit for a model that hangs."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        super().__init__()
        self.has_raised = False
        threading.Thread(target=self._work, args=(function, arguments), daemon=True).start()

    def result(self, timeout: float | None = None) -> Any:
        self.has_raised = self.exception(timeout) is not None
        return super().result()

    def _work(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        try:
            self.set_result(function(*arguments))
        except Exception as error:
            self.set_exception(error)
