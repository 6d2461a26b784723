"""Read-only sets of results in one file: those that ship, and those that a user imports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from metaxfam_core.storage.archive import read_archive, write_archive
from metaxfam_core.storage.cache import cached, file_state

SHIPPED = Path(__file__).parent / "shipped" / "fits.npz"


@dataclass(frozen=True)
class FitFile:
    """`results[prefix][rows]` holds what the store keeps under the key "prefix:rows"."""

    index: dict[str, dict[str, Any]] = field(default_factory=dict)
    results: Mapping[str, Mapping[str, np.ndarray]] = field(default_factory=dict)


def write_fit_file(path: Path, file: FitFile) -> None:
    values = [value for prefix in file.results.values() for value in prefix.values()]
    header = {
        "catalogue": file.index,
        "items": {name: list(prefix) for name, prefix in file.results.items()},
    }
    arrays = {"values": np.concatenate(values), "lengths": np.array([len(v) for v in values])}
    write_archive(path, header, arrays)


def read_fit_file(path: Path) -> FitFile:
    return _read(path, file_state(path)) if path.exists() else FitFile()


def shipped() -> FitFile:
    return read_fit_file(SHIPPED)


@cached
def _read(path: Path, _state: object) -> FitFile:
    header, arrays = read_archive(path)
    values = iter(np.split(arrays.pop("values"), np.cumsum(arrays.pop("lengths"))))
    results = {name: {key: next(values) for key in keys} for name, keys in header["items"].items()}
    return FitFile(header["catalogue"], results)
