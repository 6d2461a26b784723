"""The part of a dataset that takes part for a target: which rows, in what order, and which inputs.

Nothing here is stored, so a target's part depends on no other target, and on no row outside it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from metaxfam_core.datasets.dataset import LEAST_FAMILIES, LEAST_FAMILY_ROWS, Dataset
from metaxfam_core.datasets.kinds import is_constant
from metaxfam_core.errors import UserError, joined, unknown_name
from metaxfam_core.storage.cache import cached

MOST_CATEGORIES = 32
_LEAST_KNOWN = 0.1


def studied_rows(dataset: Dataset, targets: Sequence[str]) -> np.ndarray:
    """The rows that have all of these labels, in the families that have enough such rows."""
    check_targets(dataset, targets)
    if dataset.fixed is not None:
        is_known, is_studied = dataset.is_labelled, np.isin(dataset.families, dataset.fixed)
    else:
        is_known = np.asarray(np.isfinite([dataset.targets[each] for each in targets]).all(axis=0))
        is_studied = np.bincount(dataset.family_index, is_known) >= LEAST_FAMILY_ROWS
    return np.flatnonzero(is_known & is_studied[dataset.family_index])


def studied_families(dataset: Dataset, targets: Sequence[str]) -> list[str]:
    counts = np.bincount(dataset.family_index[studied_rows(dataset, targets)])
    return [dataset.families[family] for family in np.flatnonzero(counts)]


class Holdings(NamedTuple):
    """The families that have enough labels for a target, those that lack some, and the count."""

    labelled: list[str]
    unlabelled: list[str]
    labels: int


@cached
def holdings(dataset: Dataset, targets: Sequence[str]) -> Holdings:
    labelled = studied_families(dataset, targets)
    gaps = np.isnan([dataset.targets[each] for each in targets]).any(axis=0)
    lacking = (dataset.families[family] for family in np.unique(dataset.family_index[gaps]))
    return Holdings(labelled, [f for f in lacking if f not in labelled], int((~gaps).sum()))


@cached
def ready_targets(dataset: Dataset) -> list[str]:
    """Those with enough labels for a study."""
    return [t for t in dataset.targets if len(studied_families(dataset, [t])) >= LEAST_FAMILIES]


def default_target(dataset: Dataset) -> str:
    targets = ready_targets(dataset) or list(dataset.targets)
    return "C22" if "C22" in targets else targets[0]


def check_targets(dataset: Dataset, targets: Sequence[str]) -> None:
    for target in targets:
        if target not in dataset.targets:
            raise unknown_name("target", target, dataset.targets)


@cached
def studied(dataset: Dataset, targets: Sequence[str]) -> Dataset:
    """What a study of these targets sees. Any other target that has just these rows comes along."""
    rows = studied_rows(dataset, targets)
    if (families := len(studied_families(dataset, targets))) < LEAST_FAMILIES:
        are_apart = set(targets) <= set(ready_targets(dataset))
        raise UserError(
            f"{dataset.name} has too few labels to study {joined(targets)}. That takes "
            f"{LEAST_FAMILIES} families with {LEAST_FAMILY_ROWS} or more labelled rows each, and "
            f"it has {families}. {'Study each target alone' if are_apart else 'Add more labels'}."
        )
    alike = (t for t in dataset.targets if np.array_equal(studied_rows(dataset, [t]), rows))
    return _part(
        dataset, rows, sorted({*targets, *alike}, key=list(dataset.targets).index), targets[0]
    )


def every_row(dataset: Dataset, targets: Sequence[str]) -> Dataset:
    """For advice: all rows, with NaN for a missing label."""
    check_targets(dataset, targets)
    return _part(dataset, np.arange(len(dataset.family_index)), list(dataset.targets), targets[0])


def in_set_order(dataset: Dataset, rows: np.ndarray, target: str) -> np.ndarray:
    """These rows, still by family, in a random order that their content alone decides.

    They are sorted by their inputs and then their label, and each family is then shuffled.
    Stored fits depend on this order, so a change to it needs a migration.
    """
    if dataset.fixed is not None:
        return rows
    ranks, shuffle = _ranks(dataset, rows)
    return np.asarray(rows[np.lexsort((dataset.targets[target][rows], ranks))][shuffle])


def encoded(dataset: Dataset, deciding: np.ndarray | slice = slice(None)) -> Dataset:
    """A table as models see it, with a 0/1 input for each of a text column's commonest categories.

    The `deciding` rows say which those are, and which of a user's columns are left out as constant.
    """
    if dataset.kind.is_picture or dataset.given is None:
        return dataset
    inputs, parts = np.asarray(dataset.inputs), []
    seen = inputs[deciding]
    for place, name in enumerate(dataset.columns):
        if names := dataset.categories.get(name):
            parts += [(f"{name} = {names[code]}", place, code) for code in _codes(seen[:, place])]
        elif not is_constant(seen[:, place]):
            parts.append((name, place, -1))
    if not parts:
        raise UserError(f"No feature of {dataset.name} varies among the labelled rows.")
    columns, places, codes = zip(*parts, strict=True)
    if columns != dataset.columns:
        inputs = inputs.take(places, axis=1)
        coded = np.flatnonzero(np.array(codes) >= 0)
        inputs[:, coded] = inputs[:, coded] == np.array(codes)[coded]
    return replace(dataset, inputs=inputs, columns=columns, categories={}, given=None)


def unknown_in(wanted: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Whether each column is blank on nearly all of the wanted rows, unlike in training."""
    known, usual = ((~np.isnan(inputs)).mean(axis=0) for inputs in (wanted, training))
    return np.asarray(known < _LEAST_KNOWN * usual)


@cached
def _part(dataset: Dataset, rows: np.ndarray, targets: Sequence[str], first: str) -> Dataset:
    """Its `places` are those of the `first` target's labels."""
    orders = {target: in_set_order(dataset, rows, target) for target in targets}
    # Two orders differ only among rows with the same inputs, so one copy of those serves all.
    labels = {target: dataset.targets[target][order] for target, order in orders.items()}
    classes = {target: names for target, names in dataset.classes.items() if target in labels}
    part = replace(dataset, places=None).take(orders[first])
    return encoded(replace(part, targets=labels, classes=classes))


@cached
def _ranks(dataset: Dataset, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's rank by family and inputs, and a shuffle that stays within the families."""
    ranks, shuffle = np.empty(len(rows), int), np.empty(len(rows), int)
    ends = np.cumsum(np.bincount(dataset.family_index[rows]))
    for start, end in zip([0, *ends], ends, strict=False):
        if start < end:
            keys = _sort_keys(dataset.inputs[rows[start:end]])
            ranks[start:end] = start + np.unique(keys, return_inverse=True)[1]
            shuffle[start:end] = start + np.random.RandomState(1).permutation(end - start)
    return ranks, shuffle


def _sort_keys(inputs: np.ndarray) -> np.ndarray:
    """Each row as bytes that sort as its values do, so that a column's unit changes no order."""
    flat = inputs.reshape(len(inputs), -1)
    if flat.dtype.kind == "f":
        # A column that differs only by round-off must not decide the order.
        flat = flat * [not is_constant(column) for column in flat.T] + flat.dtype.type(0)
        bits = flat.view(f"i{flat.itemsize}")
        sign = np.iinfo(bits.dtype).min
        flat = np.where(bits < 0, ~bits, bits | sign).astype(bits.dtype.newbyteorder(">"))
    return np.ascontiguousarray(flat).view(f"S{flat[0].nbytes}")[:, 0]


def _codes(column: np.ndarray) -> list[int]:
    """The categories that get an input. A gap or a rare category is 0 in all of them."""
    has_gaps = bool(np.isnan(column).any())
    codes, counts = np.unique(column[~np.isnan(column)].astype(int), return_counts=True)
    kept = np.sort(codes[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]])
    return list(kept[1:] if len(kept) <= 2 and not has_gaps else kept)
