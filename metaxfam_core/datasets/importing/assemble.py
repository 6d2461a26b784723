"""The last step of every import: set aside what is no row of data, and group rows by family."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.datasets.dataset import LEAST_FAMILIES, LEAST_FAMILY_ROWS, Dataset
from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.notes import label_notes, spreads_of
from metaxfam_core.datasets.importing.tables.values import in_one_spelling, natural_order
from metaxfam_core.datasets.importing.targets import Labels, coded
from metaxfam_core.errors import UserError, counted, listed

_BLOCK_COLUMNS = 8


@dataclass(frozen=True, eq=False)
class Chosen:
    """The source's `rows` that are kept, grouped by family, and their `families`.

    `given_labels` are those of all of the source's rows.
    """

    rows: np.ndarray
    families: np.ndarray
    given_labels: Mapping[str, Labels]
    notes: list[str]


def choose_rows(
    families: np.ndarray, targets: Mapping[str, Labels], keep_lone: bool = False
) -> Chosen:
    """Every row that has a family, less those that look like totals."""
    floats, classes = coded(targets)
    notes: list[str] = []
    families = in_one_spelling(pd.Series(families, dtype=object), "family names", notes).to_numpy(
        object
    )
    if unnamed := (families == "").sum():
        notes.append(f"Set aside {counted(unnamed, 'row')} with no family, or nothing else.")
    labels = pd.DataFrame(floats)[families != ""]
    index, names = pd.factorize(families[labels.index], sort=True)
    sizes = pd.Series(np.bincount(index), names, int)
    waits = np.bincount(index, labels.isna().any(axis=1)) > 0
    # A lone row is more likely a total than a family.
    aside = (sizes == 1) & ~waits & (not keep_lone)
    if (~aside).sum() > limits.FAMILIES.most:
        aside = (sizes < LEAST_FAMILY_ROWS) & ~waits
    if aside.any():
        notes.append(
            f"Set aside {counted(aside.sum(), 'family', 'families')} with fewer than "
            f"{LEAST_FAMILY_ROWS} rows ({counted(sizes[aside].sum(), 'row')}): "
            f"{listed(names[aside])}."
        )
    varies = spreads_of(labels, index).notna().any(axis=1).to_numpy() | bool(classes)
    is_large = sizes >= LEAST_FAMILY_ROWS
    if len(usable := names[is_large & (waits | varies)]) < LEAST_FAMILIES:
        found = f"{len(usable)} ({listed(usable)})" if len(usable) else "none"
        causes = {
            f"There are fewer than {LEAST_FAMILY_ROWS} rows in": ~is_large & ~aside,
            "No target varies in": is_large & ~waits & ~varies,
        }
        notes += [f"{cause} {listed(names[has])}." for cause, has in causes.items() if has.any()]
        need = f"A dataset needs at least {LEAST_FAMILIES} usable families; this has {found}."
        raise UserError(" ".join([need, *notes]))
    kept = sorted(np.flatnonzero(~aside), key=lambda family: natural_order(names[family]))
    limits.FAMILIES.check(len(kept), "The dataset")
    members = labels.groupby(index).groups
    rows = np.concatenate([members[family] for family in kept])
    return Chosen(rows, families[rows], targets, notes)


def in_one_family(families: np.ndarray, targets: Mapping[str, Labels]) -> Chosen:
    rows = np.flatnonzero(families != "")
    return Chosen(rows, families[rows], targets, [])


def stored_table(columns: Sequence[np.ndarray], subject: str, rows: np.ndarray) -> np.ndarray:
    """These rows of the columns, as a dataset holds them: float64, or float32 if they are many."""
    shape = len(rows), len(columns)
    is_large = math.prod(shape) > limits.VALUES.most
    table = np.empty(shape, np.float32 if is_large else float)
    for at in range(0, len(columns), _BLOCK_COLUMNS):
        block = np.array([column[rows] for column in columns[at : at + _BLOCK_COLUMNS]], float)
        # Duplicates are found by their bytes, so zero and NaN each get one form.
        block += 0.0
        block[~np.isfinite(block)] = np.nan
        with np.errstate(over="ignore"):
            stored = block.astype(table.dtype, copy=False)
        if is_large and not np.array_equal(stored, block, equal_nan=True):
            raise UserError(
                f"{subject} has {table.size:,} values; the limit is {limits.VALUES.most:,}, or "
                f"{limits.NUMBERS.most:,} if all are float32. Save them as float32."
            )
        table[:, at : at + _BLOCK_COLUMNS] = stored.T
    return table


def assemble(
    chosen: Chosen,
    inputs: np.ndarray,
    origins: np.ndarray,
    about: dict[str, Any],
    notes: list[str],
    **fields: Any,
) -> Dataset:
    """The dataset, still unnamed. `inputs` and `origins` are those of the chosen rows.

    `fields` are any others of a `Dataset`. Inputs that have `columns` come from `stored_table`.
    """
    floats, classes = coded(chosen.given_labels)
    targets = {name: values[chosen.rows] for name, values in floats.items()}
    index, names = pd.factorize(chosen.families)
    arrays = tuple(names), index.astype(np.int32), inputs, targets
    dataset = Dataset("", *arrays, origins=origins, classes=classes, **fields)
    notes = [*chosen.notes, *notes, *_gap_notes(dataset), *label_notes(dataset)]
    return replace(dataset, about=about | {"notes": notes})


def _gap_notes(dataset: Dataset) -> list[str]:
    if not dataset.columns:
        return []
    gaps = np.isnan(dataset.inputs[:]).sum(axis=0) * ~np.isin(
        dataset.columns, [*dataset.categories]
    )
    if not gaps.any():
        return []
    return [
        f"Each model fills gaps from its own training rows: {counted(gaps.sum(), 'value')} "
        f"missing or infinite in {listed(np.array(dataset.columns)[gaps > 0])}."
    ]
