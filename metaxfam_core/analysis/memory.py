"""A cache, bounded in bytes, for what pages would otherwise derive again on every redraw."""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

Value = TypeVar("Value")

_OVERHEAD_BYTES = 2_000


def _size(value: Any) -> int:
    parts = vars(value).values() if hasattr(value, "__dict__") else [value]
    return _OVERHEAD_BYTES + sum(part.nbytes for part in parts if isinstance(part, np.ndarray))


# Kept apart, so that a large study's working arrays cannot push out the results made from them.
_results: LRUCache[Hashable, Any] = LRUCache(100_000_000, _size)
_bulky: LRUCache[Hashable, Any] = LRUCache(180_000_000, _size)
_lock = threading.Lock()


def remembered(key: Hashable, compute: Callable[[], Value], bulky: bool = False) -> Value:
    """`key` names all that the value depends on. A `bulky` one is subsets × families in size."""
    cache = _bulky if bulky else _results
    with _lock:
        known: Value | None = cache.get(key)
    if known is not None:
        return known
    value = compute()
    with _lock, suppress(ValueError):  # One value may be larger than the whole cache.
        cache[key] = value
    return value
