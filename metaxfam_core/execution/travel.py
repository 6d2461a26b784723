"""Sends a user's model to another process, where it sees what its caller sees."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

from cloudpickle import dumps, loads

from metaxfam_core.errors import UserError
from metaxfam_core.models.registry import ModelClass
from metaxfam_core.storage import plugins

# For each of the user's modules, its pickled values by name.
Values = dict[str, dict[str, bytes]]


def packed(model: ModelClass) -> ModelClass:
    """The model as it is now. Later changes in this process do not reach its workers."""
    try:
        return replace(model, build=_Packed(model.build)) if model.is_users else model
    except Exception as error:
        raise UserError(
            f"The model {model.name} cannot be sent to a worker. {plugins.describe(error)}. "
            "Create such objects inside its function."
        ) from error


class _Packed:
    def __init__(self, build: Any) -> None:
        file = getattr(build, "__globals__", {}).get("__file__")
        path = [*([str(Path(file).parent)] if file else []), *sys.path]
        values: Values = {name: {} for name in plugins.own_modules().keys() - plugins.brought_in}
        for name, own in values.items():
            for key, value in list(vars(sys.modules[name]).items()):
                with suppress(Exception):  # A lock, say, stays as the file makes it.
                    own |= {} if key.startswith("__") else {key: dumps(value)}
        self.build, self.parcel = build, (uuid4().hex, path, values, dumps(build))

    def __call__(self, seed: int) -> Any:
        return self.build(seed)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self.parcel


@dataclass
class _Restorer:
    """A module that is imported from its file lacks what its user has set since. This adds it."""

    token: str
    values: Values
    build: Any = None

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self.values else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin, self.values[name])
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, file: str, values: dict[str, bytes]) -> None:
        super().__init__(name, file)
        self.values = values

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        for key, value in self.values.items():
            with suppress(Exception):
                setattr(module, key, loads(value))


def _unpack(token: str, path: list[str], values: Values, code: bytes) -> Callable[[int], Any]:
    known = next((each for each in sys.meta_path if isinstance(each, _Restorer)), None)
    if known is None or known.token != token or known.build is None:
        sys.path[:], sys.dont_write_bytecode = dict.fromkeys([*path, *sys.path]), True
        for name in plugins.own_modules():  # This process may have served an older edit.
            del sys.modules[name]
        invalidate_caches()
        others = [each for each in sys.meta_path if each is not known]
        sys.meta_path[:] = [known := _Restorer(token, values), *others]
        known.build = loads(code)
    build: Callable[[int], Any] = known.build
    return build
