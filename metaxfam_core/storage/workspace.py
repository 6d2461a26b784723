"""The folder that holds a user's datasets, studies and fits."""

import json
import os
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_data_path

from metaxfam_core.errors import UserError

FORMAT = 2
_SAFE_NAME = re.compile(r"\w[\w.-]{0,63}")
# Windows takes these for devices, and drops a final dot. A workspace may be copied to it.
_RESERVED_NAME = re.compile(r"(con|prn|aux|nul|com[1-9]|lpt[1-9])(\..*)?|.*\.", re.IGNORECASE)
_BUSY_WAITS = (0.005, 0.02, 0.05, 0.1, 0.2, 0.5)

Value = TypeVar("Value")


def home() -> Path:
    return (
        Path(os.environ.get("METAXFAM_HOME") or user_data_path("metaxfam")).expanduser().resolve()
    )


def folder(name: str) -> Path:
    """A sub-folder, which may not exist yet. An older workspace is migrated; a newer, refused."""
    marker = home() / "workspace.json"
    if marker.exists() and _read_with_format(marker)[1] < FORMAT:
        # The migration needs datasets and studies, so it lies above this layer.
        import_module("metaxfam_core.migration").migrate()
    return home() / name


def writable_folder(name: str) -> Path:
    path = folder(name)
    with explaining_disk_errors(path):
        path.mkdir(parents=True, exist_ok=True)
    if not (home() / "workspace.json").exists():
        write_json(home() / "workspace.json", {})
    return path


def checked_name(kind: str, name: str) -> str:
    """`name`, if it is safe as a file name."""
    if not _SAFE_NAME.fullmatch(name):
        raise UserError(
            f"{name!r} cannot name a {kind}. Use up to 64 letters, digits, '_', '-' and '.', "
            "starting with a letter or digit."
        )
    if _RESERVED_NAME.fullmatch(name):
        raise UserError(f"{name!r} cannot name a {kind}, since Windows allows no such file.")
    return name


def check_file_is_free(path: Path, replace: bool) -> None:
    if path.is_file() and not replace:
        raise UserError(f"{path} exists. Choose another name, or overwrite it with --replace.")


def check_format(found: int, source: object) -> None:
    if found > FORMAT:
        raise UserError(
            f"{source} was written by a newer MetaXFam (format {found}; this one reads up to "
            f"{FORMAT}) and was left untouched. Upgrade MetaXFam to open it."
        )


@contextmanager
def explaining_disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` in one step, or vanishes if the block fails."""
    scratch = path.parent / f".{uuid.uuid4().hex}.part"
    with explaining_disk_errors(path):
        try:
            yield scratch
            _patiently(lambda: scratch.replace(path))
        finally:
            scratch.unlink(missing_ok=True)


def remove(path: Path) -> None:
    with explaining_disk_errors(path):
        _patiently(lambda: path.unlink(missing_ok=True))


def write_bytes(path: Path, content: bytes) -> Path:
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    return path


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_bytes(path, json.dumps({"format": FORMAT, **content}).encode())


def write_unless_newer(path: Path, content: dict[str, Any]) -> None:
    """A damaged file may be replaced, but not one from a newer release."""
    found = FORMAT
    with suppress(OSError, ValueError, KeyError, TypeError):
        found = int(json.loads(path.read_bytes())["format"])
    check_format(found, path)
    write_json(path, content)


def read_json(path: Path) -> dict[str, Any]:
    return _read_with_format(path)[0]


def _read_with_format(path: Path) -> tuple[dict[str, Any], int]:
    try:
        content: dict[str, Any] = json.loads(_patiently(path.read_bytes))
        found = int(content.pop("format"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged. Delete it, or restore it from a backup.") from error
    check_format(found, path)
    return content, found


def _patiently(action: Callable[[], Value]) -> Value:
    """Windows refuses to touch a file that a reader or a virus scanner has open for a moment."""
    for seconds in _BUSY_WAITS:
        with suppress(PermissionError):
            return action()
        time.sleep(seconds)
    return action()
