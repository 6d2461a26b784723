"""Numbers such as -9999, which often stand for a missing value."""

import re
from typing import Any

import numpy as np

from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.errors import UserError

_USUAL_CODE = re.compile(r"-?9{3,}(?:\.9+|\.25)?|-99(?:\.9+)?")
# A code lies this many times as far from all other values as they do from each other.
_FAR = 3


def check_gap_codes(
    table: Table, name: str, numbers: np.ndarray, notes: list[str], earlier: Any = ()
) -> None:
    """One that lies far from all else stops the import, until the user names any code."""
    for extreme in (np.fmin.reduce(numbers), np.fmax.reduce(numbers)):
        if not _USUAL_CODE.fullmatch(code := f"{extreme:.7g}"):
            continue
        others = np.append(numbers, earlier)
        others = others[np.isfinite(others) & (np.abs(others) != abs(extreme))]
        if not len(others) or np.abs(others - extreme).min() <= _FAR * np.ptp(others):
            continue
        place = table.at(table.frame.index[np.argmax(numbers == extreme)])
        problem = (
            f"{place}: {code} in column {name!r} lies far from all else, which runs from "
            f"{others.min():g} to {others.max():g}. If it means a missing value, use --gap {code}."
        )
        if not table.gaps:
            raise UserError(f"{problem} If it is a real value, use --gap NA.")
        notes.append(problem)
