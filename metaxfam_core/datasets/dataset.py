"""The Dataset type: families of rows, with inputs and named numeric targets."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows are grouped by family, in the order of `families`.

    `inputs` is either cells, uint8 of shape (rows, height, width) with 1 = solid and row index y
    pointing up, or a table, float64 of shape (rows, columns) with NaN for a gap. Targets are
    finite. `about` is JSON that says where the rows came from. Its "rows_per_family", if present,
    is the number of rows that a study uses by default.
    """

    name: str
    families: tuple[str, ...]
    family_index: np.ndarray
    inputs: np.ndarray
    targets: dict[str, np.ndarray]
    columns: tuple[str, ...] = ()
    about: dict[str, Any] = field(default_factory=dict)

    @property
    def has_cells(self) -> bool:
        return self.inputs.ndim == 3

    @property
    def family_sizes(self) -> np.ndarray:
        return np.bincount(self.family_index, minlength=len(self.families))


def distinct_rows(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct input, and each row's position among those."""
    seen: dict[bytes, int] = {}
    flat = inputs.reshape(len(inputs), -1)
    flat = np.packbits(flat, axis=1) if inputs.ndim == 3 else flat
    position = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in flat], np.intp)
    return np.unique(position, return_index=True)[1], position
