"""The score store: one diskcache entry a fit, over the shipped and imported results.

A result's key is "prefix:rows". The index has a line for each series and budget that has any.
"""

import json
import os
import sqlite3
import uuid
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import diskcache
import numpy as np

from metaxfam_core.errors import UserError
from metaxfam_core.storage import workspace
from metaxfam_core.storage.fit_files import FitFile, read_fit_file, shipped


@dataclass(frozen=True)
class Failure:
    reason: str


Result = np.ndarray | Failure
DAMAGED = Failure("The stored entry is damaged. Retry to compute it again.")
_BUSY_SECONDS = 60
_BETWEEN = "BETWEEN ? AND ?"
_FOLDER_VARIABLE = "METAXFAM_FITS_FOLDER"


def results(prefix: str, fresh: bool = False) -> dict[str, Result]:
    """The results under a prefix, by their rows. Ours win; `fresh` leaves out the shipped ones."""
    return file_results(prefix, fresh) | own_results(prefix)


def file_results(prefix: str, fresh: bool = False) -> dict[str, Result]:
    files = [*([] if fresh else [shipped()]), *imported_files().values()]
    return {key: value for file in files for key, value in file.results.get(prefix, {}).items()}


def own_results(prefix: str) -> dict[str, Result]:
    return {key: _decode(f"{prefix}:{key}", value) for key, value in entries(prefix).items()}


def own_keys(prefix: str) -> list[str]:
    return [
        key[len(prefix) + 1 :] for (key,) in _select("key", _BETWEEN, f"{prefix}:", f"{prefix};")
    ]


def results_of(prefix: str, rows: Sequence[str]) -> list[Result | None]:
    """For each of these rows, with None where nothing is stored. Ours win."""
    keys = [f"{prefix}:{each}" for each in rows]
    own = dict(_select("key, value", "IN (SELECT value FROM json_each(?))", json.dumps(keys)))
    files = [file.results.get(prefix, {}) for file in (shipped(), *imported_files().values())]
    return [
        _decode(key, own[key]) if key in own else next((f[each] for f in files if each in f), None)
        for key, each in zip(keys, rows, strict=True)
    ]


def result(prefix: str, rows: str) -> Result | None:
    return results_of(prefix, [rows])[0]


def revisions() -> dict[str, str]:
    """For each prefix with entries here, a token that changes whenever they do."""
    return entries("revision")


def put(prefix: str, results: Mapping[str, Result]) -> None:
    with writing() as cache:
        for rows, value in results.items():
            cache.set(f"{prefix}:{rows}", _encode(f"{prefix}:{rows}", value))
        cache.set(f"revision:{prefix}", uuid.uuid4().hex)


def index_entry(series: Any, budget: int, dataset: str, seconds: float | None) -> dict[str, Any]:
    return {
        f"{series.id}/{budget}": {
            "series": asdict(series),
            "budget": budget,
            "dataset": dataset,
            "seconds": seconds,
        }
    }


def record(lines: Mapping[str, Any]) -> None:
    """List settings in the index, so that readers can find them without a study."""
    known = own_index()
    with writing() as cache:
        for name, line in lines.items():
            # Datasets with the same content share fits, which count under the first of them.
            line = line | {"dataset": known.get(name, line)["dataset"]}
            cache.set(f"index:{name}", json.dumps(line))


def sources() -> dict[str, str]:
    """For each version of a user's model, the hash of the source code that it belongs to."""
    return entries("source")


def record_source(version: str, source: str) -> None:
    with writing() as cache:
        cache.set(f"source:{version}", source)


def own_index() -> dict[str, Any]:
    found = {}
    for name, text in entries("index").items():
        # Running a study again rewrites its lines, so a damaged one can be passed over.
        with suppress(ValueError, TypeError):
            found[name] = json.loads(text)
    return found


def index() -> dict[str, Any]:
    files = [shipped(), *imported_files().values()]
    return {name: line for file in files for name, line in file.index.items()} | own_index()


def imported_files() -> dict[Path, FitFile]:
    return {path: read_fit_file(path) for path in sorted(workspace.folder("scores").glob("*.npz"))}


def remove(keys: Mapping[str, Collection[str]], lines: Collection[str]) -> None:
    """Delete those results under each prefix, and those lines of the index. Then free the space."""
    with writing() as cache:
        for prefix, doomed in keys.items():
            for rows in doomed:
                cache.delete(f"{prefix}:{rows}")
            cache.set(f"revision:{prefix}", uuid.uuid4().hex)
        for line in lines:
            cache.delete(f"index:{line}")
    database = workspace.folder("fits") / "cache.db"
    with (
        _explaining_errors(database.parent),
        closing(sqlite3.connect(database, timeout=_BUSY_SECONDS)) as connection,
    ):
        connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")


def entries(prefix: str) -> dict[str, Any]:
    """All whose key starts with "prefix:", as stored, from one scan of the key index."""
    found = _select("key, value", _BETWEEN, f"{prefix}:", f"{prefix};")
    return {key[len(prefix) + 1 :]: value for key, value in found}


def _select(columns: str, condition: str, *values: str) -> list[Any]:
    """Reads past diskcache, which writes whenever it opens and unpickles what it fetches."""
    database, log = (workspace.folder("fits") / name for name in ("cache.db", "cache.db-wal"))

    def query(mode: str) -> list[Any]:
        uri = f"{database.as_uri()}?{mode}"
        with closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS)) as connection:
            if not connection.execute("PRAGMA table_info(Cache)").fetchall():
                return []  # The writer is still creating it.
            statement = f"SELECT {columns} FROM Cache WHERE key {condition}"
            return connection.execute(statement, values).fetchall()

    with _explaining_errors(database.parent):
        if not database.exists():
            return []
        try:
            return query("mode=ro")
        except sqlite3.OperationalError:
            # On a full or read-only disk SQLite cannot write the index of its log. It can build
            # one in memory; with nothing in the log, the database file is the whole store.
            logged = log.exists() and log.stat().st_size
            return query("mode=ro&readonly_shm=1" if logged else "immutable=1")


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
def _explaining_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, diskcache.Timeout, OSError) as error:
        _writer.cache_clear()
        raise UserError(
            f"Cannot use the stored fits in {folder}: {error}. Check that the disk has room and "
            "the folder is writable. If the file is damaged, move the folder away to start afresh."
        ) from error


@contextmanager
def writing() -> Iterator[diskcache.Cache]:
    """One transaction. Those inside it join it."""
    folder = workspace.writable_folder("fits")
    with _explaining_errors(folder):
        database = folder / "cache.db"
        if not database.exists():
            database.touch()
        with (cache := _writer(folder, database.stat().st_ino)).transact():
            yield cache


@lru_cache(maxsize=1)
def _writer(folder: Path, _inode: int) -> diskcache.Cache:
    # diskcache expands variables in a path, once. So a folder with $ or % goes in as a variable.
    os.environ[_FOLDER_VARIABLE] = str(folder)
    try:
        # Every value stays inside the database, where a transaction covers it.
        return diskcache.Cache(
            f"${_FOLDER_VARIABLE}", eviction_policy="none", cull_limit=0, disk_min_file_size=2**30
        )
    finally:
        del os.environ[_FOLDER_VARIABLE]
