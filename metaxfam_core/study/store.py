"""The score store: one diskcache entry a fit, over the shipped and imported results."""

import json
import sqlite3
import uuid
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import diskcache
import numpy as np

from metaxfam_core import workspace
from metaxfam_core.bundle import Bundle, read_bundle, shipped
from metaxfam_core.errors import UserError
from metaxfam_core.study.keys import Series


@dataclass(frozen=True)
class Failure:
    reason: str


Result = np.ndarray | Failure
DAMAGED = Failure("The stored entry is damaged. Retry to compute it again.")


class _NoPickles(diskcache.Disk):
    """diskcache unpickles what it reads, which would run whatever a shared workspace held."""

    def get(self, key: Any, raw: bool) -> Any:
        return key

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        return value if mode == diskcache.core.MODE_RAW else None


class _Cache(diskcache.Cache):
    def on_shelf(self, statement: str, shelf: str) -> Any:
        """Runs on every key that starts with "shelf:", in one scan of the key index."""
        query = f"{statement} FROM Cache WHERE key >= ? AND key < ?"
        return self._sql(query, (f"{shelf}:", f"{shelf};"))

    def compact(self) -> None:
        self._sql("VACUUM")
        self._sql("PRAGMA wal_checkpoint(TRUNCATE)")


def results(shelf: str, fresh: bool = False) -> dict[str, Result]:
    """A shelf's results by item. Those computed here win; `fresh` leaves out the shipped ones."""
    found: dict[str, Result] = {} if fresh else dict(shipped().results.get(shelf, {}))
    for bundle in imported_bundles().values():
        found |= bundle.results.get(shelf, {})
    return found | own_results(shelf)


def own_results(shelf: str) -> dict[str, Result]:
    return {item: _decode(f"{shelf}:{item}", value) for item, value in _read(shelf).items()}


def result(shelf: str, item: str) -> Result | None:
    with _opened(create=False) as cache:
        value = None if cache is None else cache.get(f"{shelf}:{item}")
    if value is not None:
        return _decode(f"{shelf}:{item}", value)
    bundles = [shipped(), *imported_bundles().values()]
    found = (bundle.results.get(shelf, {}).get(item) for bundle in bundles)
    return next((value for value in found if value is not None), None)


def count(shelf: str) -> int:
    with _opened(create=False) as cache:
        return 0 if cache is None else int(cache.on_shelf("SELECT count(*)", shelf).fetchone()[0])


def revisions() -> dict[str, str]:
    """For each shelf with entries here, a token that changes whenever they do."""
    return _read("revision")


def put(shelf: str, items: Mapping[str, Result]) -> None:
    """Only the holder of the worker's lock calls this."""
    with _opened(create=True) as cache, cache.transact():
        for item, value in items.items():
            cache.set(f"{shelf}:{item}", _encode(f"{shelf}:{item}", value))
        cache.set(f"revision:{shelf}", uuid.uuid4().hex)


def catalogue_entry(
    series: Series, budget: int, dataset: str, seconds: float | None
) -> dict[str, Any]:
    return {
        f"{series.id}/{budget}": {
            "series": asdict(series),
            "budget": budget,
            "dataset": dataset,
            "seconds": seconds,
        }
    }


def record(entries: Mapping[str, Any]) -> None:
    """List settings in the catalogue, so that readers can find them without a study."""
    with _opened(create=True) as cache, cache.transact():
        for name, entry in entries.items():
            cache.set(f"catalogue:{name}", json.dumps(entry))


def own_catalogue() -> dict[str, Any]:
    found = {}
    for name, text in _read("catalogue").items():
        # Running a study again rewrites its lines, so a damaged one can be passed over.
        with suppress(ValueError, TypeError):
            found[name] = json.loads(text)
    return found


def catalogue() -> dict[str, Any]:
    entries = dict(shipped().catalogue)
    for bundle in imported_bundles().values():
        entries |= bundle.catalogue
    return entries | own_catalogue()


def imported_bundles() -> dict[Path, Bundle]:
    return {path: read_bundle(path) for path in sorted(workspace.folder("scores").glob("*.npz"))}


def remove(series_ids: Iterable[str]) -> None:
    doomed = set(series_ids)
    shelves = [shelf for shelf in revisions() if shelf.partition("/")[2] in doomed]
    lines = [name for name in _read("catalogue") if name.partition("/")[0] in doomed]
    with _opened(create=True) as cache:
        with cache.transact():
            for shelf in shelves:
                cache.on_shelf("DELETE", shelf)
                cache.delete(f"revision:{shelf}")
            for name in lines:
                cache.delete(f"catalogue:{name}")
        cache.compact()


def _read(shelf: str) -> dict[str, Any]:
    with _opened(create=False) as cache:
        rows = [] if cache is None else cache.on_shelf("SELECT key, value", shelf)
        return {key[len(shelf) + 1 :]: value for key, value in rows}


def _checksum(key: str, payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(key.encode())).to_bytes(4)


def _encode(key: str, value: Result) -> bytes | str:
    if isinstance(value, Failure):
        return value.reason
    payload = value.astype("<f8").tobytes()
    return payload + _checksum(key, payload)


def _decode(key: str, value: object) -> Result:
    if isinstance(value, str):
        return Failure(value)
    if isinstance(value, bytes) and value[-4:] == _checksum(key, value[:-4]):
        return np.frombuffer(value[:-4], "<f8")
    return DAMAGED


@contextmanager
def _opened(create: bool) -> Iterator[Any]:
    """The cache, or None if there is none yet and `create` is false."""
    path = workspace.writable_folder("fits") if create else workspace.folder("fits")
    try:
        if not (path / "cache.db").exists():
            _open.cache_clear()
            if not create:
                yield None
                return
        yield _open(path)
    except (sqlite3.Error, diskcache.Timeout, OSError) as error:
        raise UserError(
            f"Cannot use the stored fits in {path}: {error}. Check that the disk has room and the "
            "folder is writable. If the file is damaged, move the folder away to start afresh."
        ) from error


@lru_cache(maxsize=4)
def _open(path: Path) -> _Cache:
    # Every value stays inside the database, where a transaction covers it.
    return _Cache(
        path, disk=_NoPickles, eviction_policy="none", cull_limit=0, disk_min_file_size=2**30
    )
