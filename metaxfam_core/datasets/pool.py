"""A pool: a dataset made ready for study, with its rows and pilot fixed."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from threading import RLock
from typing import Any, TypeVar, cast

import numpy as np

from metaxfam_core.datasets.dataset import Dataset, distinct_rows
from metaxfam_core.datasets.kinds import InputKind, TargetKind, input_kind, target_kind
from metaxfam_core.storage.cache import cached
from metaxfam_core.storage.digest import digest

PILOT_SIZE = 20

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Pool:
    """All that a criterion may see: every row's inputs, and the labels of the pilot rows.

    Row i has the inputs `distinct_inputs[input_index[i]]`. `pilot_labels[name]` follows the order
    of `pilot_rows`. `target` is the target being asked about. The labels of a target in
    `classes` are positions among its class names.
    """

    id: str
    families: tuple[str, ...]
    family_index: np.ndarray
    distinct_inputs: np.ndarray
    input_index: np.ndarray
    pilot_rows: np.ndarray
    pilot_labels: dict[str, np.ndarray]
    target: str = ""
    images: bool = False
    classes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    memo: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    family_label: Callable[[str], str] = str

    @property
    def key(self) -> tuple[str, str]:
        return self.id, self.target

    @property
    def kind(self) -> InputKind:
        return input_kind(self.distinct_inputs.ndim, self.images)

    @property
    def target_kind(self) -> TargetKind:
        return self.kind_of(self.target)

    def kind_of(self, target: str) -> TargetKind:
        return target_kind(self.classes.get(target))

    @property
    def inputs(self) -> list[np.ndarray]:
        """Each family's inputs."""
        return self.by_family(self.distinct_inputs)

    @property
    def pilot_inputs(self) -> list[np.ndarray]:
        """Each family's pilot inputs."""
        return self.split_pilot(self.distinct_inputs[self.input_index[self.pilot_rows]])

    @property
    def pilot_targets(self) -> list[np.ndarray]:
        """Each family's pilot labels for `target`."""
        return self.split_pilot(self.pilot_labels[self.target])

    def by_family(self, per_input: np.ndarray) -> list[np.ndarray]:
        """Values given for each distinct input, as one array of rows a family."""
        return [per_input[rows] for rows in _split(self.input_index, self.family_index)]

    def split_pilot(self, per_pilot_row: np.ndarray) -> list[np.ndarray]:
        return _split(per_pilot_row, self.family_index[self.pilot_rows])

    def aimed_at(self, target: str) -> "Pool":
        return replace(self, target=target)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"memo": {}}


@dataclass(frozen=True, eq=False)
class LabelledPool:
    """A pool with every row's labels. Fits and scores read it; criteria never do.

    `places` say where the whole dataset holds each row.
    """

    id: str
    pool: Pool
    labels: dict[str, np.ndarray]
    places: np.ndarray

    @property
    def key(self) -> str:
        return self.id

    @property
    def families(self) -> tuple[str, ...]:
        return self.pool.families

    @property
    def scored_rows(self) -> np.ndarray:
        """Pilot rows may be trained on, but are never scored."""
        return np.delete(np.arange(len(self.pool.family_index)), self.pool.pilot_rows)

    def copied_share(self, target: str, families: Sequence[int]) -> float:
        """The share of these families' scored rows that have a pilot row's inputs and label."""
        pool, rows = self.pool, self.scored_rows
        rows = rows[np.isin(pool.family_index[rows], families)]
        pairs = pool.input_index + 1j * self.labels[target]
        return float(np.isin(pairs[rows], pairs[pool.pilot_rows]).mean())


def per_pool(function: Function) -> Function:
    """Compute `function(pool, *args)` once a pool. If it depends on the target, pass that too."""

    @wraps(function)
    def remembered(pool: Pool, *args: Hashable) -> Any:
        key = (function, *args)
        if key not in pool.memo:
            # A second thread waits for the first one's value.
            with pool.memo.setdefault((*key, RLock), RLock()):
                if key not in pool.memo:
                    pool.memo[key] = function(pool, *args)
        return pool.memo[key]

    return cast(Function, remembered)


def make_pool(
    dataset: Dataset,
    rows_per_family: int | None = None,
    pilot_size: int = PILOT_SIZE,
    pilot_seed: int = 0,
) -> LabelledPool:
    """Of a part of a dataset, from `parts.py`."""
    return _make_pool(dataset, rows_per_family, pilot_size, pilot_seed)


@cached
def _make_pool(
    dataset: Dataset, rows_per_family: int | None, pilot_size: int, pilot_seed: int
) -> LabelledPool:
    # RandomState, because its streams are frozen: stored keys must outlive NumPy upgrades.
    rows = _choose_rows(dataset, rows_per_family or dataset.about.get("rows_per_family"))
    family_index = dataset.family_index[rows].astype(np.int64)
    random = np.random.RandomState(pilot_seed)
    pilots = [
        random.permutation(members)[: min(pilot_size, len(members) // 3)]
        for members in _split(np.arange(len(rows)), family_index)
    ]
    pilot_rows = np.sort(np.concatenate(pilots)).astype(np.int64)
    every_row = len(rows) == len(dataset.inputs)
    first, input_index = distinct_rows(dataset.inputs if every_row else dataset.inputs[rows])
    # With nothing to leave out, a slice saves a copy of what may be most of the memory in use.
    inputs = dataset.inputs[slice(None) if len(first) == len(dataset.inputs) else rows[first]]
    labels = {name: values[rows] for name, values in dataset.targets.items()}
    for name in dataset.classes:
        if np.isfinite(labels[name]).all():
            labels[name] = labels[name].astype(np.int64)
    pilot_labels = {name: values[pilot_rows] for name, values in labels.items()}
    visible_id = digest(
        [dataset.families, inputs.shape, list(labels), *filter(None, [dataset.classes])],
        dataset.kind.pack(inputs),
        input_index.astype(np.int64),
        family_index,
        pilot_rows,
        *pilot_labels.values(),
    )
    pool = Pool(
        visible_id,
        dataset.families,
        family_index,
        inputs,
        input_index,
        pilot_rows,
        pilot_labels,
        images=dataset.images,
        classes=dataset.classes,
        family_label=dataset.family_label,
    )
    return LabelledPool(
        digest(visible_id, *labels.values()), pool, labels, dataset.row_places[rows]
    )


def _split(values: np.ndarray, family_index: np.ndarray) -> list[np.ndarray]:
    return np.split(values, np.flatnonzero(np.diff(family_index)) + 1)


def _choose_rows(dataset: Dataset, count: int | None) -> np.ndarray:
    """At most `count` rows a family. They are chosen toward a common histogram of strata."""
    everything = np.arange(len(dataset.family_index))
    if count is None:
        return everything
    bins = dataset.kind.strata(dataset.inputs)
    families = _split(everything, dataset.family_index)
    counts = [np.bincount(bins[rows], minlength=bins.max() + 1) for rows in families]
    shared = np.min(counts, axis=0)
    quotas = shared * count // max(shared.sum(), 1)
    random = np.random.RandomState(0)
    chosen = []
    for members in families:
        rows = random.permutation(members)
        within_quota = np.zeros(len(rows), bool)
        for stratum, quota in enumerate(quotas):
            within_quota[np.flatnonzero(bins[rows] == stratum)[:quota]] = True
        # Topping up from a second shuffle keeps the quota's leftovers from sorting last.
        rest = random.permutation(rows[~within_quota])
        chosen.append(np.concatenate([rows[within_quota], rest])[:count])
    return np.sort(np.concatenate(chosen))
