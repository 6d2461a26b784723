"""What identifies a stored fit: its series, and its rows."""

from dataclasses import astuple, dataclass
from functools import cached_property
from typing import NamedTuple

from metaxfam_core.storage.digest import digest
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.setting import Setting


@dataclass(frozen=True)
class Series:
    """A model, a pool and its labels: everything that decides a fit except its rows."""

    pool: str
    target: str
    model: str
    version: str
    preprocessing: str
    seed: int

    @cached_property
    def id(self) -> str:
        return digest(*astuple(self))

    def prefix(self, predictions: bool = False) -> str:
        """Where the store keeps its fits' error totals, or the predictions of a few of them."""
        return f"{'predictions' if predictions else 'fit'}/{self.id}"

    def setting(self, budget: int) -> Setting:
        return Setting(self.target, self.model, self.preprocessing, budget)


class Fit(NamedTuple):
    series: Series
    rows: Rows
