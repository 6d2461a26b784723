"""A fingerprint of users' code, so that an edit never serves the old version's results."""

import inspect
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from metaxfam_core.digest import digest


def code_version(definition: Callable[..., Any]) -> str:
    """A hash of a function, and of the user's own functions, classes and values that it names."""
    return digest(_trace(definition, set()))


def _trace(thing: Any, seen: set[int]) -> object:
    if inspect.ismodule(thing):
        return thing.__name__
    thing = thing.fget if isinstance(thing, property) else getattr(thing, "__wrapped__", thing)
    if isinstance(thing, dict):
        return [[repr(key), _trace(value, seen)] for key, value in thing.items()]
    if not (inspect.isfunction(thing) or inspect.isclass(thing)):
        own_class = [] if _is_installed(type(thing)) else _trace(type(thing), seen)
        return [own_class, _hash_value(thing)]
    if id(thing) in seen or _is_installed(thing):
        return thing.__qualname__
    seen.add(id(thing))
    parts = _class_parts(thing) if inspect.isclass(thing) else _function_parts(thing)
    return [_trace(part, seen) for part in parts]


def _class_parts(definition: type) -> list[object]:
    members = vars(definition).items()
    own = [value for name, value in members if callable(value) or not name.startswith("_")]
    return [*definition.__bases__, *own]


def _function_parts(function: FunctionType) -> list[object]:
    parts: list[object] = [function.__defaults__, function.__kwdefaults__]
    parts += [cell.cell_contents for cell in function.__closure__ or ()]
    codes = [function.__code__]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        parts += [code.co_code, code.co_names]
        parts += [value for value in code.co_consts if not inspect.iscode(value)]
        parts += [function.__globals__.get(name) for name in code.co_names]
    return parts


def _is_installed(definition: Any) -> bool:
    module = definition.__module__ or ""
    source = getattr(sys.modules.get(module), "__file__", None) or ""
    package = module.partition(".")[0]
    return package in sys.stdlib_module_names or package == __package__ or "-packages" in source


def _hash_value(value: object) -> str:
    import joblib

    try:
        return str(joblib.hash(value))
    except Exception:
        # What cannot be pickled is named instead; an address in its name only costs a refit.
        return repr(value)
