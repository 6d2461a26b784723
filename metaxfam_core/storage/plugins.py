"""Users' own criteria and models: decorated functions, in a plug-in file or a running program."""

import inspect
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from metaxfam_core.storage.digest import digest

LAUNCH_VARIABLE = "METAXFAM_PLUGINS"
_INSTALLED = re.compile(r"[\\/](site|dist)-packages[\\/]")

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
# The user's modules in other folders that plug-ins brought in. Each run imports them afresh.
brought_in: set[str] = set()


def register(entry: Any) -> None:
    """Add a frozen dataclass, named after its function. Its `version` is filled in from source."""
    if plugin := _loading.get():
        plugin.entries.append(entry)
        return
    source = ""
    with suppress(OSError, TypeError, StopIteration):  # Code typed at a prompt has no source.
        parts = vars(entry).values()
        source = inspect.getsource(
            next(p for p in parts if getattr(p, "__name__", 0) == entry.name)
        )
    _in_this_program[type(entry), entry.name] = _versioned(entry, source)


def registered(kind: type[Entry], paths: Iterable[str]) -> dict[str, Entry]:
    entries = [entry for path in paths for entry in load_plugin(path).entries]
    entries += _in_this_program.values()
    return {vars(entry)["name"]: entry for entry in entries if isinstance(entry, kind)}


def lives_only_here(entry: Any) -> bool:
    """Whether no other process could find this entry, because no plug-in file holds it."""
    return (type(entry), entry.name) in _in_this_program


def problems(paths: Iterable[str]) -> list[str]:
    return [problem for path in paths if (problem := load_plugin(path).problem)]


def launch_plugins() -> tuple[str, ...]:
    """The files named with `--plugin` in the command that started this process."""
    return tuple(filter(None, os.environ.get(LAUNCH_VARIABLE, "").split(os.pathsep)))


def describe(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def load_plugin(path: str, again: bool = False) -> Plugin:
    """Run the file if it or a neighbour has changed, or `again`, for the other things it reads."""
    file = Path(path).resolve()
    with _import_lock:
        known = _loaded.get(file)
        with suppress(OSError):
            sources = known.sources.items() if known and not (again or known.problem) else ()
            if known and sources and all(each.read_bytes() == text for each, text in sources):
                return known
        _loaded[file] = _run(file)
        return _loaded[file]


def own_modules() -> dict[str, str]:
    """The files of the user's imported modules, by name. Compiled packages count as installed."""
    files = {n: getattr(m, "__dict__", {}).get("__file__") for n, m in sys.modules.copy().items()}
    others = {"metaxfam_core", "pages", "__main__", "__mp_main__", *sys.stdlib_module_names} | {
        name.partition(".")[0]
        for name, file in files.items()
        if file and (_INSTALLED.search(str(file)) or not str(file).endswith(".py"))
    }
    return {n: file for n, file in files.items() if file and n.partition(".")[0] not in others}


def _run(file: Path) -> Plugin:
    plugin, module = Plugin(), ModuleType(f"metaxfam_plugin_{file.stem}")
    module.__file__ = str(file)
    token = _loading.set(plugin)
    with _importing_beside(module, plugin.sources):
        try:
            plugin.sources[file] = file.read_bytes()
            exec(compile(plugin.sources[file], file, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            plugin.problem = f"The plug-in {file.name} did not load. {describe(error)}"
        finally:
            _loading.reset(token)
    plugin.entries = [_versioned(each, *plugin.sources.values()) for each in plugin.entries]
    return plugin


def _versioned(entry: Any, *sources: str | bytes) -> Any:
    declared = getattr(entry, "declared_version", None)
    return replace(entry, version=f"source-{digest(declared, *sources)}")


@contextmanager
def _importing_beside(module: ModuleType, sources: dict[Path, bytes]) -> Iterator[None]:
    """Lets the module import its neighbours afresh, and adds those that it did to `sources`."""
    folder, wrote_bytecode = Path(str(module.__file__)).parent, sys.dont_write_bytecode
    set_aside = _take_modules_in(folder)
    while brought_in:
        sys.modules.pop(brought_in.pop(), None)
    before = own_modules()
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(folder))
        # Out of sys.modules, its code is rerun after an edit, and travels to workers by value.
        del sys.modules[module.__name__]
        for neighbour in _take_modules_in(folder).values():
            if neighbour.__file__:
                sources[Path(neighbour.__file__)] = Path(neighbour.__file__).read_bytes()
        brought_in.update(own_modules().keys() - before)
        sys.modules.update(set_aside)


def _take_modules_in(folder: Path) -> dict[str, ModuleType]:
    """Removes from sys.modules, and returns, what was imported from that folder."""
    files = {name.partition(".")[0]: Path(file) for name, file in own_modules().items()}
    tops = {top for top, f in files.items() if folder / top in (f.with_suffix(""), *f.parents)}
    names = sorted(name for name in sys.modules.copy() if name.partition(".")[0] in tops)
    return {name: sys.modules.pop(name) for name in names}
