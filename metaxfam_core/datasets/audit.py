"""The duplicate audit. Rows are duplicates when their inputs are equal, whatever their labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metaxfam_core.cells.resample import resample
from metaxfam_core.datasets.dataset import Dataset, distinct_rows
from metaxfam_core.storage.cache import cached

TEST_SHARE = 0.25
_COARSE_SIZES = (256, 128, 64, 48, 32, 24, 16, 12, 8, 6, 4)
_BLOCK_PIXELS = 250_000
_EXAMPLES = ("exact_row_a", "exact_row_b", "shift_row_a", "shift_row_b")


@dataclass(frozen=True)
class Summary:
    """`distinct_up_to_shift` is None for a table."""

    rows: int
    distinct: int
    distinct_up_to_shift: int | None
    duplicate_share: float
    leaked_test_share: float


def audit(dataset: Dataset) -> pd.DataFrame:
    """One row a family: its labelled `rows` and its `unlabelled` ones.

    Over both, `distinct` counts inputs and `shared` the rows that another family has too. Cells
    also get `distinct_up_to_shift` and `shared_up_to_shift`.
    """
    labelled = np.bincount(dataset.family_index, dataset.is_labelled).astype(int)
    counts = {"rows": labelled, "unlabelled": dataset.family_sizes - labelled}
    table = pd.DataFrame({"family": dataset.families} | counts)
    groupings = {"": _exact(dataset)[1]}
    if dataset.kind.is_unit_cell:
        groupings["_up_to_shift"] = _shift_groups(dataset)
    for suffix, groups in groupings.items():
        rows = pd.DataFrame({"family": dataset.family_index, "group": groups})
        is_shared = rows.groupby("group")["family"].transform("nunique") > 1
        table[f"distinct{suffix}"] = rows.groupby("family")["group"].nunique()
        table[f"shared{suffix}"] = is_shared.groupby(rows["family"]).sum()
    return table


def summary(dataset: Dataset, seed: int = 0) -> Summary:
    """`leaked_test_share` is the test rows of a random 75/25 split that also occur in training."""
    first, groups = _exact(dataset)
    rows = len(groups)
    shuffled = np.random.RandomState(seed).permutation(groups)
    test, train = np.split(shuffled, [int(np.ceil(TEST_SHARE * rows))])
    up_to_shift = int(_shift_groups(dataset).max()) + 1 if dataset.kind.is_unit_cell else None
    leaked = float(np.isin(test, train).mean())
    return Summary(rows, len(first), up_to_shift, 1 - len(first) / rows, leaked)


def shared_between_families(dataset: Dataset) -> pd.DataFrame:
    """One row for each pair of families with inputs in common, the most alike first.

    `exact` counts the distinct inputs in both. `shift_only` counts the shapes in both that match
    only after a periodic shift. The `*_row_a` and `*_row_b` index an example in `dataset.inputs`.
    """
    from scipy.sparse import csr_array, triu

    exact, shifted = _exact(dataset)[1], _shift_groups(dataset)
    holds = csr_array((np.ones(len(shifted)), (dataset.family_index, shifted)))
    members = np.split(np.arange(len(exact)), np.cumsum(dataset.family_sizes)[:-1])
    records = []
    for a, b in sorted(zip(*triu(holds @ holds.T, k=1).nonzero(), strict=True)):
        same = _matches(exact, members[a], members[b])
        alike = _matches(shifted, members[a], members[b])
        moved = alike[~np.isin(shifted[alike[:, 0]], shifted[same[:, 0]])]
        examples = [row for found in (same, moved) for row in next(iter(found), (None, None))]
        records.append((dataset.families[a], dataset.families[b], len(same), len(moved), *examples))
    table = pd.DataFrame(
        records, columns=["family_a", "family_b", "exact", "shift_only", *_EXAMPLES]
    )
    table = table.astype({"exact": int, "shift_only": int} | dict.fromkeys(_EXAMPLES, "Int64"))
    order = np.argsort(-(table["exact"] + table["shift_only"]), kind="stable")
    return table.iloc[order].reset_index(drop=True)


def coarsening(dataset: Dataset) -> pd.DataFrame:
    """`distinct` and `duplicate_share` at each grid `size`, finest first. Empty for a table."""
    distinct = {}
    if dataset.kind.is_unit_cell:
        cells = dataset.inputs[_exact(dataset)[0]]
        distinct[max(cells.shape[1:])] = len(cells)
        for size in _COARSE_SIZES:
            if size < max(cells.shape[1:]):
                distinct[size] = len(distinct_rows(resample(cells, size))[0])
    table = pd.DataFrame({"size": list(distinct), "distinct": list(distinct.values())}, dtype=int)
    return table.assign(duplicate_share=1 - table["distinct"] / len(dataset.inputs))


def _matches(groups: np.ndarray, rows_a: np.ndarray, rows_b: np.ndarray) -> np.ndarray:
    """A row from each side, for every group that both sides have."""
    _, in_a, in_b = np.intersect1d(groups[rows_a], groups[rows_b], return_indices=True)
    return np.column_stack([rows_a[in_a], rows_b[in_b]])


@cached
def _exact(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    return distinct_rows(dataset.inputs)


@cached
def _shift_groups(dataset: Dataset) -> np.ndarray:
    """A number for each row, equal for cells that are periodic shifts of one another."""
    first, groups = _exact(dataset)
    if not dataset.kind.is_unit_cell:
        return groups
    cells = dataset.inputs[first]
    # A shift only reorders the sums of rows and of columns, so most cells are ruled out cheaply.
    sums = [np.sort(cells.sum(axis=axis, dtype=np.uint16)) for axis in (1, 2)]
    profile = distinct_rows(np.hstack(sums))[1]
    suspects = np.flatnonzero(np.bincount(profile)[profile] > 1)
    step = max(1, _BLOCK_PIXELS // cells[0].size)
    for at in range(0, len(suspects), step):
        block = suspects[at : at + step]
        cells[block] = _in_standard_position(cells[block])
    return np.asarray(distinct_rows(cells)[1][groups])


def _in_standard_position(cells: np.ndarray) -> np.ndarray:
    """Each cell at the shift that best fits one fixed random pattern.

    Every shift of a cell lands on the same picture, since only equal pictures fit equally well.
    """
    shape = cells.shape[1:]
    pattern = np.fft.rfft2(np.random.RandomState(0).standard_normal(shape)).conj()
    fit = np.fft.irfft2(np.fft.rfft2(cells) * pattern, s=shape)
    y, x = np.unravel_index(fit.reshape(len(cells), -1).argmax(axis=1), shape)
    shifts = np.lib.stride_tricks.sliding_window_view(np.tile(cells, (2, 2)), shape, axis=(1, 2))
    return np.asarray(shifts[np.arange(len(cells)), y, x])
