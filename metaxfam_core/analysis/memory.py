"""One cache, bounded in bytes, for what pages would otherwise derive again on every redraw."""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

Value = TypeVar("Value")

_MOST_BYTES = 400_000_000
_OVERHEAD_BYTES = 2_000


def _size(value: Any) -> int:
    parts = vars(value).values() if hasattr(value, "__dict__") else [value]
    return _OVERHEAD_BYTES + sum(part.nbytes for part in parts if isinstance(part, np.ndarray))


_cache: LRUCache[Hashable, Any] = LRUCache(_MOST_BYTES, _size)
_lock = threading.Lock()


def remembered(key: Hashable, compute: Callable[[], Value]) -> Value:
    """`key` must name everything that the value depends on."""
    with _lock:
        known: Value | None = _cache.get(key)
    if known is not None:
        return known
    value = compute()
    with _lock, suppress(ValueError):  # One value may be larger than the whole cache.
        _cache[key] = value
    return value


def forget_everything() -> None:
    with _lock:
        _cache.clear()
