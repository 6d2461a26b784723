"""Rows to predict, read from a table by the rules of a stored dataset."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.datasets import parts
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.datasets.importing.source import Source
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.importing.tables.features import features_like
from metaxfam_core.datasets.importing.tables.formats import read_table
from metaxfam_core.datasets.importing.tables.roles import empty_rows
from metaxfam_core.datasets.kinds import is_constant
from metaxfam_core.datasets.own_rows import as_given, side_by_side
from metaxfam_core.errors import UserError, counted


def read_new_rows(
    source: Source | pd.DataFrame,
    options: ReadOptions,
    dataset: Dataset,
    target: str,
    training: np.ndarray,
    notes: list[str],
) -> tuple[np.ndarray, Callable[..., pd.DataFrame]]:
    """Their inputs, and a function that sets further fields beside their own columns."""
    if dataset.kind.is_picture:
        raise UserError(
            f"--rows takes a table, and {dataset.name} holds {dataset.kind.noun}s. Import the new "
            "ones together with the labelled ones, and they are predicted as unlabelled rows."
        )
    table = read_table(source, replace(options, gap=(*options.gap, *dataset.about.get("gaps", ()))))
    places, own = table.places, {values.folded(name): name for name in table.frame}
    features = [own[name] for name in map(values.folded, dataset.columns) if name in own]
    if features and len(empty := empty_rows(table, features)):
        notes.append(f"Skipped {counted(len(empty), 'row')} with no value for any feature.")
        table = replace(table, frame=table.frame.drop(table.frame.index[empty]))
    if table.frame.empty:
        raise UserError(f"{table.name} has no row with a value for a feature.")
    inputs = features_like(table, dataset, _needed(dataset, target, training), notes)
    index = table.frame.index
    columns = {name: as_given(column) for name, column in table.frame.items()}
    for place, name in enumerate(dataset.columns):
        written = own.get(values.folded(name))
        if written and name not in dataset.categories and _are_digits(columns[written]):
            columns[written] = pd.Series(inputs[:, place], index)
    first = {"family": _families(table, dataset), "row": places.pop("row")[index]}

    def hand_back(**fields: Any) -> pd.DataFrame:
        every = first | fields | dict(places.loc[index].items())
        return side_by_side(every, columns, dataset).reset_index(drop=True)

    return inputs, hand_back


def _needed(dataset: Dataset, target: str, training: np.ndarray) -> list[str]:
    """The features that vary in training, less any that is known only along with the label."""
    seen, unlabelled = dataset.inputs[training], dataset.inputs[np.isnan(dataset.targets[target])]
    is_spare = parts.unknown_in(unlabelled, seen) if len(unlabelled) else np.zeros(seen.shape[1])
    columns = zip(dataset.columns, seen.T, is_spare, strict=True)
    return [name for name, column, spare in columns if not spare and not is_constant(column)]


def _are_digits(column: pd.Series) -> bool:
    return column.dtype == "str" and bool(
        column.dropna().head(100).str.fullmatch(r"[-+\d.,eE]*[.,]\d+(?:[eE].*)?").any()
    )


def _families(table: Table, dataset: Dataset) -> pd.Series:
    """A new row need not have one."""
    column = dataset.about.get("family_column") or "family"
    if table.has_column(column):
        return table.column(column).replace("", None)
    return table.where.get("family", pd.Series(None, table.frame.index, "str"))[table.frame.index]
