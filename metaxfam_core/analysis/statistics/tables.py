"""The two tables that statistics start from. In both, a row is a subset and lower is better."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from metaxfam_core.analysis.statistics.first_picks import regrets
from metaxfam_core.analysis.statistics.ranks import Ranked, leaving_out, ranked

# How a subset's unseen families count: by the worst, by their mean, or each ranked on its own.
Combine = Literal["worst", "mean", "each"]


class CostTable(NamedTuple):
    """Row i is the subset with id i: one cost, or one a family. `note` explains any gaps."""

    values: np.ndarray
    note: str = ""


@dataclass(frozen=True, eq=False)
class ErrorTable:
    """`values` has one error a subset, or one a family. NaN is a gap, which `note` explains.

    `subsets` has each row's training families, drawn from `sources`. `counted[i, f]` says whether
    family f has a say in row i. `missing` subsets were tried and have no row. `is_ratio` says
    that an error of 0 is perfect.
    """

    ids: np.ndarray
    subsets: np.ndarray
    sources: tuple[int, ...]
    counted: np.ndarray
    values: np.ndarray
    combine: Combine
    note: str = ""
    missing: int = 0
    is_ratio: bool = True

    def __len__(self) -> int:
        return len(self.ids)

    def only(self, rows: np.ndarray) -> "ErrorTable":
        """The rows where a mask is true."""
        if rows.all():
            return self
        parts = {name: vars(self)[name][rows] for name in ("ids", "subsets", "counted", "values")}
        return replace(self, **parts)

    def shared_with(self, other: "ErrorTable") -> "ErrorTable":
        """Two budgets share only their families, so each then keeps all its rows."""
        if self.subsets.shape[1] != other.subsets.shape[1]:
            return self
        return self.only(np.isin(self.ids, other.ids))

    def to_rank(self, costs: CostTable | None = None) -> np.ndarray:
        """Its errors, or those costs, with a column a subset: one row, or one a family."""
        values = self.values if costs is None else costs.values[self.ids]
        if self.combine == "each":
            return np.ascontiguousarray(np.where(self.counted, values, np.nan).T)
        return combined(values, self.counted, self.combine)[None]

    def uncosted(self, costs: CostTable) -> int:
        """How many of its subsets have no cost at all."""
        return int(np.isnan(costs.values[self.ids]).all(axis=1).sum())

    @cached_property
    def ranking(self) -> tuple[Ranked, np.ndarray]:
        """Its ranks and regrets, which every criterion is compared with."""
        rows = self.to_rank()
        return ranked(rows, leaving_out(self.subsets, self.sources)), regrets(rows, self.is_ratio)


def combined(values: np.ndarray, counted: np.ndarray, combine: Combine) -> np.ndarray:
    """The largest or mean of each row's counted values. One column is the whole subset's."""
    if values.shape[1] == 1:
        return values[:, 0].astype(float)
    count = np.where(counted.any(axis=1), counted.sum(axis=1), np.nan)
    if combine == "worst":
        return np.asarray(np.where(counted, values, -np.inf).max(axis=1) + 0 * count)
    return np.asarray(np.where(counted, values, 0).sum(axis=1, dtype=float) / count)


def membership(subsets: np.ndarray, family_count: int) -> np.ndarray:
    """[i, f] says whether subset i trains on family f."""
    members = np.zeros((len(subsets), family_count), bool)
    np.put_along_axis(members, subsets, True, axis=1)
    return members
