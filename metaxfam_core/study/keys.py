"""What identifies a stored fit: its series, and its rows."""

from dataclasses import astuple, dataclass
from functools import cached_property
from typing import NamedTuple

from metaxfam_core.storage.digest import digest
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.setting import Setting

_REHEARSAL_BIT = 2**30


@dataclass(frozen=True)
class Series:
    """A model, a pool and its labels: everything that decides a fit except its rows.

    A rehearsal's `stand_in` names the labels that take the real ones' place.
    """

    pool: str
    target: str
    model: str
    version: str
    preprocessing: str
    seed: int
    stand_in: str = ""

    @property
    def parts(self) -> tuple[object, ...]:
        return astuple(self) if self.stand_in else astuple(self)[:-1]

    @cached_property
    def id(self) -> str:
        return digest(*self.parts)

    @property
    def training_seed(self) -> int:
        """With the real fit's seed, a rehearsal would share that fit's luck."""
        return self.seed ^ _REHEARSAL_BIT if self.stand_in else self.seed

    def prefix(self, predictions: bool = False) -> str:
        """Where the store keeps its fits' error totals, or the predictions of a few of them."""
        return f"{'predictions' if predictions else 'fit'}/{self.id}"

    def setting(self, budget: int) -> Setting:
        return Setting(self.target, self.model, self.preprocessing, budget)


class Fit(NamedTuple):
    series: Series
    rows: Rows
