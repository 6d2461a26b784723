"""Sends a user's model to another process, where it sees what its caller sees."""

import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from cloudpickle import dumps, loads

from metaxfam_core.errors import UserError
from metaxfam_core.models.registry import ModelClass
from metaxfam_core.storage import plugins
from metaxfam_core.storage.cache import cached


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
        self.build, code = build, dumps(build)
        file = getattr(build, "__globals__", {}).get("__file__")
        path = (*([str(Path(file).parent)] if file else []), *sys.path)
        self.parcel = uuid.uuid4().hex, path, _module_values(code), code

    def __call__(self, seed: int) -> Any:
        return self.build(seed)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self.parcel


def _module_values(code: bytes) -> tuple[tuple[str, str, bytes], ...]:
    """Workers import the user's modules from their files, which lack what was set since.

    Only modules that the model or one of those files mentions are sent. The rest may hold secrets.
    """
    unnamed = {n: f for n, f in plugins.own_modules().items() if n not in plugins.brought_in}
    values, texts = [], [code]
    for text in texts:
        for name in [name for name in unnamed if name.rpartition(".")[2].encode() in text]:
            with suppress(OSError):
                texts.append(Path(unnamed.pop(name)).read_bytes())
            for key, value in list(vars(sys.modules[name]).items()):
                with suppress(Exception):  # A lock, say, stays as the file makes it.
                    values += [] if key.startswith("__") else [(name, key, dumps(value))]
    return tuple(values)


@cached
def _unpack(
    _token: str, path: tuple[str, ...], values: tuple[tuple[str, str, bytes], ...], code: bytes
) -> Callable[[int], Any]:
    sys.path[:], sys.dont_write_bytecode = dict.fromkeys([*path, *sys.path]), True
    for name in plugins.own_modules():  # This process may have served an older edit.
        del sys.modules[name]
    invalidate_caches()
    for name, key, value in values:
        with suppress(Exception):
            setattr(import_module(name), key, loads(value))
    return loads(code)
