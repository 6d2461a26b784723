"""Users' own criteria and models: decorated functions, in a plug-in file or a running program."""

import os
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from metaxfam_core.digest import digest

LAUNCH_VARIABLE = "METAXFAM_PLUGINS"

Entry = TypeVar("Entry")


@dataclass
class Plugin:
    """What a file registered, or why it could not, as of the `sources` that it ran."""

    entries: list[Any] = field(default_factory=list)
    sources: dict[Path, bytes] = field(default_factory=dict)
    problem: str = ""


_loading: ContextVar[Plugin | None] = ContextVar("loading", default=None)
_import_lock = threading.RLock()
_loaded: dict[Path, Plugin] = {}
_in_this_program: dict[tuple[type, str], Any] = {}


def register(entry: Any) -> None:
    """Add a frozen dataclass with a `name` and a `version`."""
    plugin = _loading.get()
    if plugin is None:
        _in_this_program[type(entry), entry.name] = entry
    else:
        plugin.entries.append(entry)


def registered(kind: type[Entry], paths: Iterable[str]) -> dict[str, Entry]:
    entries = [entry for path in paths for entry in load_plugin(path).entries]
    entries += _in_this_program.values()
    return {vars(entry)["name"]: entry for entry in entries if isinstance(entry, kind)}


def lives_only_here(entry: object) -> bool:
    """Whether no other process could find this entry, because no plug-in file holds it."""
    return any(entry is known for known in _in_this_program.values())


def problems(paths: Iterable[str]) -> list[str]:
    return [problem for path in paths if (problem := load_plugin(path).problem)]


def launch_plugins() -> tuple[str, ...]:
    """The files named with `--plugin` when the dashboard was started."""
    return tuple(filter(None, os.environ.get(LAUNCH_VARIABLE, "").split(os.pathsep)))


def describe(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def load_plugin(path: str) -> Plugin:
    """Run the file, unless it and the files beside it that it imports are unchanged."""
    file = Path(path).resolve()
    with _import_lock:
        known = _loaded.get(file)
        with suppress(OSError):
            if (
                known
                and not known.problem
                and all(p.read_bytes() == known.sources[p] for p in known.sources)
            ):
                return known
        _loaded[file] = _run(file)
        return _loaded[file]


def _run(file: Path) -> Plugin:
    plugin, module = Plugin(), ModuleType(f"metaxfam_plugin_{file.stem}")
    module.__file__ = str(file)
    before, wrote_bytecode = set(sys.modules), sys.dont_write_bytecode
    token = _loading.set(plugin)
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(file.parent))
    sys.dont_write_bytecode = True
    try:
        plugin.sources[file] = file.read_bytes()
        exec(compile(plugin.sources[file], file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        plugin.problem = f"The plug-in {file.name} did not load. {describe(error)}"
    finally:
        _loading.reset(token)
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(file.parent))
        # Out of sys.modules, its code is rerun after an edit, and travels to workers by value.
        del sys.modules[module.__name__]
        for name in sorted(set(sys.modules) - before):
            if source := _file_beside(name, file.parent):
                plugin.sources[source] = source.read_bytes()
                del sys.modules[name]
    sources = digest(*plugin.sources.values())
    plugin.entries = [replace(e, version=digest(e.version, sources)) for e in plugin.entries]
    return plugin


def _file_beside(module_name: str, folder: Path) -> Path | None:
    top = module_name.partition(".")[0]
    source = Path(getattr(sys.modules[module_name], "__file__", None) or "")
    beside = source == folder / f"{top}.py" or source.is_relative_to(folder / top)
    return source if beside and top != __package__ else None
