"""Which of a pool's rows a fit trains on, and which it is scored on."""

from typing import Any, NamedTuple

import numpy as np

from metaxfam_core.datasets.pool import LabelledPool, Pool
from metaxfam_core.storage.cache import cached
from metaxfam_core.study.subsets import Subset

FOLDS = 4
_SPENT_FIRST = 2 / 3


class Rows(NamedTuple):
    """A study's fit sets `families` alone: it trains on those, and is scored outside the pilot.

    Fits are stored under `key`, so a change to the rows that it stands for needs a migration.
    """

    families: Subset = ()
    # So many rows, spread evenly over the families that are not `barred`, are not scored.
    reserved: int = 0
    barred: Subset = ()
    # Whether it also trains on the pilot, and on the reserved rows.
    pilot: bool = False
    spread: bool = False
    # It is scored on this fold, from 1, and trains on the others. `distinct` drops duplicates.
    fold: int = 0
    by_family: bool = False
    distinct: bool = False

    @property
    def key(self) -> str:
        """Such as "0.3" for a study's pair, or "0.3 reserved=344 pilot=1"."""
        options = zip(self._fields[1:], self[1:], strict=True)
        given = (f"{name}={_as_text(value)}" for name, value in options if value)
        return " ".join([_as_text(self.families), *given])

    @classmethod
    def from_key(cls, key: str) -> "Rows":
        families, *options = key.split(" ")
        given: dict[str, Any] = {
            name: _as_subset(text) if name == "barred" else int(text)
            for name, text in (option.split("=") for option in options)
        }
        return cls(_as_subset(families), **given)

    def training(self, pool: Pool) -> np.ndarray:
        chosen = np.isin(pool.family_index, self.families)
        if self.pilot:
            chosen[pool.pilot_rows] = True
        if self.spread:
            chosen[_spread_order(pool, self.barred)[: self.reserved]] = True
        if self.fold:
            chosen |= ~np.isin(_folds(pool, self.by_family, self.distinct), (0, self.fold))
        if self.barred:
            chosen &= ~np.isin(pool.family_index, self.barred)
        return np.flatnonzero(chosen)

    def scored(self, labelled: LabelledPool, target: str) -> np.ndarray:
        if self.fold:
            return np.flatnonzero(_folds(labelled.pool, self.by_family, self.distinct) == self.fold)
        if self.reserved:
            return _unreserved(labelled, target, self.reserved, self.barred)
        return labelled.scored_rows


def _as_text(value: Any) -> str:
    return ".".join(map(str, value)) if isinstance(value, tuple) else str(int(value))


def _as_subset(text: str) -> Subset:
    return tuple(map(int, filter(None, text.split("."))))


@cached
def _unreserved(labelled: LabelledPool, target: str, count: int, barred: Subset) -> np.ndarray:
    """The rows outside the pilot and the spread, less copies of those in inputs and label."""
    pool = labelled.pool
    spent = np.union1d(pool.pilot_rows, _spread_order(pool, barred)[:count])
    values, value_index = np.unique(labelled.labels[target], return_inverse=True)
    identity = pool.input_index.astype(np.int64) * len(values) + value_index
    return np.flatnonzero(~np.isin(identity, identity[spent]))


@cached
def _spread_order(pool: Pool, barred: Subset) -> np.ndarray:
    """A random row of each family in turn, from its pilot first.

    A family's last third waits until every other has given as much, so that some is left to score.
    """
    family, sizes = pool.family_index, np.bincount(pool.family_index)
    luck = np.random.RandomState(0).permutation(len(family))
    is_pilot = np.isin(np.arange(len(family)), pool.pilot_rows)
    turn = np.empty(len(family), int)
    turn[np.lexsort((luck, ~is_pilot, family))] = (
        np.arange(len(family)) - (np.cumsum(sizes) - sizes)[family]
    )
    share = (turn + 1) / sizes[family]
    order = np.lexsort((luck, turn, np.maximum(share, _SPENT_FIRST)))
    return order[~np.isin(family[order], barred)]


def _folds(pool: Pool, by_family: bool, distinct: bool) -> np.ndarray:
    """Each row's fold, or 0 for a duplicate that takes no part."""
    folds = np.zeros(len(pool.input_index), int)
    rows = np.unique(pool.input_index, return_index=True)[1] if distinct else np.arange(len(folds))
    groups, group = np.unique(pool.family_index[rows] if by_family else rows, return_inverse=True)
    folds[rows] = 1 + np.random.RandomState(0).permutation(len(groups))[group] % FOLDS
    return folds
