"""A study's specification, and the TOML file that holds it."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import tomli_w

from metaxfam_core.errors import UserError, unknown_name
from metaxfam_core.storage.digest import digest
from metaxfam_core.storage.plugins import launch_plugins
from metaxfam_core.storage.text import decoded

BUILT_IN_FOLDER = Path(__file__).parent / "built_in"
MOST_SUBSETS = 50_000
REHEARSAL_NAME = "rehearsal"
_MOST_FILE_BYTES = 1_000_000
_LARGEST_SEED = 2**32 - 1
_NAME_LISTS = (
    "targets",
    "models",
    "preprocessing",
    "families",
    "test_families",
    "criteria",
    "plugins",
)
_NUMBER_LISTS = {"budgets": (-(2**31), 2**31), "seeds": (0, _LARGEST_SEED)}
_NUMBERS = {
    "max_subsets": (1, 2**62),
    "repeat_subsets": (1, MOST_SUBSETS),
    "rows_per_family": (8, 10**9),
    "pilot_size": (2, 1000),
    "pilot_seed": (0, _LARGEST_SEED),
}
_OPTIONAL_NUMBERS = ("repeat_subsets", "rows_per_family")


@dataclass(frozen=True)
class Study:
    """A grid of settings over one pool. An empty list means the dataset's default, or all."""

    dataset: str
    targets: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    preprocessing: tuple[str, ...] = ("raw",)
    budgets: tuple[int, ...] = ()
    max_subsets: int = 231
    seeds: tuple[int, ...] = (0,)
    repeat_subsets: int | None = None
    families: tuple[str, ...] = ()
    test_families: tuple[str, ...] = ()
    rows_per_family: int | None = None
    pilot_size: int = 20
    pilot_seed: int = 0
    criteria: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    deduplicate: bool | str = False
    stand_in: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.dataset, str):
            raise UserError(f"dataset must be a dataset's name, not {self.dataset!r}.")
        for key in _NAME_LISTS:
            self._set(key, as_names(getattr(self, key)))
        for key, bounds in _NUMBER_LISTS.items():
            numbers = (_whole(key, value, *bounds) for value in _listed(getattr(self, key)))
            self._set(key, tuple(dict.fromkeys(numbers)))
        for key, bounds in _NUMBERS.items():
            if getattr(self, key) is not None or key not in _OPTIONAL_NUMBERS:
                self._set(key, _whole(key, getattr(self, key), *bounds))
        self._set("plugins", tuple(str(Path(path).resolve()) for path in self.plugins))
        if not isinstance(self.deduplicate, bool) and self.deduplicate != "control":
            raise UserError(f'deduplicate is true, false or "control", not {self.deduplicate!r}.')
        if not isinstance(self.stand_in, str | None) or self.stand_in == "":
            raise UserError(f'stand_in is a column\'s name or "coarse", not {self.stand_in!r}.')
        if not self.seeds or not self.preprocessing:
            raise UserError("A study needs at least one seed and one preprocessing.")

    def _set(self, key: str, value: object) -> None:
        object.__setattr__(self, key, value)

    @property
    def id(self) -> str:
        return digest(self.to_mapping())[:12]

    @property
    def rehearses(self) -> bool:
        return REHEARSAL_NAME in self.criteria or self.stand_in is not None

    def to_mapping(self) -> dict[str, Any]:
        given = ((key, value) for key, value in asdict(self).items() if value is not False)
        return {key: value for key, value in given if value not in (None, ())}

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_mapping())


def study_from_mapping(content: Mapping[str, Any]) -> Study:
    keys = [field.name for field in fields(Study)]
    for key in content:
        if key not in keys:
            raise unknown_name("study key", key, keys)
    if "dataset" not in content:
        raise UserError('A study must name its dataset, as in: dataset = "metaxfam-d".')
    return Study(**content)


def built_in_studies() -> list[str]:
    return sorted(path.stem for path in BUILT_IN_FOLDER.glob("*.toml"))


def built_in_summary(name: str) -> str:
    return (BUILT_IN_FOLDER / f"{name}.toml").read_text("utf-8").partition("\n")[0].lstrip("# ")


def read_study(name_or_path: str | Path) -> Study:
    """A study file or a built-in study. Plug-in paths are relative to the file."""
    path = Path(name_or_path)
    if not path.is_file():
        if str(name_or_path) not in built_in_studies():
            raise unknown_name("study file or built-in study", str(path), built_in_studies())
        path = BUILT_IN_FOLDER / f"{name_or_path}.toml"
    if path.stat().st_size > _MOST_FILE_BYTES:
        raise UserError(f"{path.name} is over 1 MB, too large for a study file.")
    try:
        content = tomllib.loads(decoded(path.read_bytes(), path.name)[0])
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path.name} is not a valid TOML file: {error}.") from error
    content["plugins"] = [path.parent / str(name) for name in _listed(content.get("plugins", []))]
    return study_from_mapping(content)


def as_names(value: Any) -> tuple[str, ...]:
    """One name or several, without repeats. A family may be named by a number."""
    return tuple(dict.fromkeys(map(str, _listed(value))))


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)


def _whole(key: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise UserError(f"{key} takes whole numbers, not {value!r}.")
    if not low <= int(value) <= high:
        raise UserError(f"{key} cannot be {value}. Allowed: {low:,} to {high:,}.")
    return int(value)


StudyLike = Study | Mapping[str, Any] | str | Path


def as_study(study: StudyLike) -> Study:
    """A file or a built-in study also gets the plug-ins that the command named."""
    if isinstance(study, Study):
        return study
    if isinstance(study, Mapping):
        return study_from_mapping(study)
    read = read_study(study)
    return replace(read, plugins=(*read.plugins, *launch_plugins()))
