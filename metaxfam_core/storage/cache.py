"""The one cache for derived values. A value's key is its function and its arguments.

An argument counts by its `key` if it has one, an array by its content, and all else by its value.
"""

import threading
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache

from metaxfam_core.errors import UserError
from metaxfam_core.storage import workspace
from metaxfam_core.storage.archive import read_archive, write_archive
from metaxfam_core.storage.digest import digest

SHIPPED = Path(__file__).parent / "shipped" / "tables.npz"
_MOST_BYTES = 400_000_000
_SAMPLED_PARTS, _DEEPEST_PART = 16, 4

Function = TypeVar("Function", bound=Callable[..., Any])


def cached(function: Function) -> Function:
    """Keep a pure function's values in memory. Threads that ask at once share one computation."""

    @wraps(function)
    def look_up(*arguments: Any) -> Any:
        key = function, _key(arguments)
        with _lock:
            if key in memory:
                return memory[key]
            working = _working.setdefault(key, threading.RLock())
        with working:
            with _lock:
                if key in memory:
                    return memory[key]
            value = function(*arguments)
            with _lock:
                memory[key] = value
        return value

    return cast(Function, look_up)


def stored(version: int) -> Callable[[Function], Function]:
    """As `cached`, for an array that is also kept in the workspace's `tables/`, or shipped.

    Raise `version` when anything changes the function's values.
    """

    def decorate(function: Function) -> Function:
        @wraps(function)
        def read_or_compute(*arguments: Any) -> np.ndarray:
            key = repr(_key(arguments))
            name = f"{function.__name__.strip('_')}-v{version}-{digest(key)}"
            if name in shipped_tables():
                return shipped_tables()[name]
            path = workspace.folder("tables") / f"{name}.npz"
            with suppress(OSError, UserError):
                return read_archive(path)[1]["table"]
            table: np.ndarray = function(*arguments)
            with suppress(UserError):
                workspace.writable_folder("tables")
                write_archive(path, {"arguments": key}, {"table": table}, compress=False)
            return table

        return cast(Function, cached(read_or_compute))

    return decorate


def file_state(path: Path) -> tuple[int, int, int]:
    """An argument that changes when the file does."""
    status = path.stat()
    return status.st_mtime_ns, status.st_ino, status.st_size


def _key(value: Any) -> Hashable:
    if isinstance(value, np.ndarray):
        return digest(value), value.shape, value.dtype.str
    if hasattr(value, "key"):
        return cast(Hashable, value.key)
    return tuple(map(_key, value)) if isinstance(value, tuple | list) else value


def _bytes(value: Any, depth: int = 0) -> int:
    """An estimate, from a sample of its parts."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if hasattr(value, "memory_usage"):
        return 64 * int(value.size)
    parts = value if isinstance(value, tuple | list | Mapping) else getattr(value, "__dict__", ())
    sample = islice(parts.values() if isinstance(parts, Mapping) else parts, _SAMPLED_PARTS)
    sizes = [_bytes(each, depth + 1) for each in sample] if depth < _DEEPEST_PART else []
    return 50 + sum(sizes) * len(parts) // max(len(sizes), 1)


# A larger value, such as a dataset of embeddings, counts as a fifth, so that it is still kept.
memory: LRUCache[Hashable, Any] = LRUCache(
    _MOST_BYTES, lambda value: min(1_000 + _bytes(value), _MOST_BYTES // 5)
)
_working: WeakValueDictionary[Hashable, threading.RLock] = WeakValueDictionary()
_lock = threading.Lock()


@cached
def shipped_tables() -> dict[str, np.ndarray]:
    return read_archive(SHIPPED)[1] if SHIPPED.exists() else {}
