"""How a user says that files are to be read, where the files cannot say so themselves."""

import math
from dataclasses import dataclass

import pandas as pd

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.source import Source
from metaxfam_core.errors import UserError, unknown_name

LAYOUTS = {
    "first": "the first axis counts the cells, and a grid is one cell",
    "last": "the last axis counts the cells, as in MATLAB",
    "flat": "one square cell a row, flattened row by row",
    "flat-matlab": "one square cell a row or column, flattened column by column",
}


@dataclass(frozen=True)
class ReadOptions:
    """The first three and `gap` are for tables and labels files, and the next six for pictures.

    `labels` is a table that lies beside the source, and `family` is the column or array that
    gives the families of a lone stack or a flat folder. `gap` has codes for missing values, each
    for all columns or as "column=code".
    """

    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    size: int | None = None
    invert: bool = False
    threshold: float | None = None
    layout: str | None = None
    folder: str | None = None
    images: bool = False
    labels: Source | pd.DataFrame | None = None
    family: str | None = None
    gap: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise UserError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.size is not None and not 2 <= self.size <= (most := limits.CELL_SIDE.most):
            raise UserError(f"The size must be from 2 to {most} pixels, not {self.size}.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise UserError(f"The threshold must be a finite number, not {self.threshold}.")
        if self.layout is not None and self.layout not in LAYOUTS:
            raise unknown_name("layout", self.layout, LAYOUTS)
        if self.images and (self.invert or self.threshold is not None):
            raise UserError("Images keep their levels. --invert and --threshold apply to cells.")

    @property
    def for_cells(self) -> list[str]:
        """The options that are set and mean nothing for a table."""
        names = ("size", "invert", "threshold", "layout", "folder", "images")
        return [name for name in names if getattr(self, name) != getattr(DEFAULT_OPTIONS, name)]


DEFAULT_OPTIONS = ReadOptions()
