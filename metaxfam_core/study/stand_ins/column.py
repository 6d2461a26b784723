"""Stand-in labels from a column of the user's own table."""

import numpy as np
import pandas as pd

from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.kinds import is_constant
from metaxfam_core.datasets.own_rows import own_columns
from metaxfam_core.errors import UserError, counted, unknown_name


def column_labels(dataset: Dataset, name: str, target: str, places: np.ndarray) -> np.ndarray:
    """For the rows at these places: numbers, or positions among the target's classes."""
    columns = own_columns(dataset, places)[1]
    if name not in columns:
        raise unknown_name("stand-in column", name, (each for each in columns if each != target))
    if name == target:
        raise UserError(f"{name!r} is the target itself. A stand-in is a cheap estimate of it.")
    frame = pd.DataFrame({name: values.tidy(columns[name])}).set_axis(places + 1)
    if dataset.given:
        frame = frame.set_axis(dataset.given.places[places] + 1)
    table = Table(dataset.name, frame, decimal=values.likely_decimal(pd.DataFrame(columns)))
    classes = dataset.classes.get(target)
    labels = table.numbers(name) if classes is None else _codes(table, name, classes)
    if (blank := ~np.isfinite(labels)).any():
        raise UserError(
            f"{table.at(frame.index[blank].min())}: the stand-in {name!r} is blank, as it is in "
            f"{counted(blank.sum(), 'row')} in all. A rehearsal needs a value in every row."
        )
    if is_constant(labels):
        raise UserError(f"The stand-in {name!r} has the same value in every row.")
    return labels


def _codes(table: Table, name: str, classes: tuple[str, ...]) -> np.ndarray:
    text = table.names(name)
    codes = text.map(values.folded).map({values.folded(c): at for at, c in enumerate(classes)})
    if len(strays := text[codes.isna() & (text != "")]):
        error = unknown_name("class", strays.iloc[0], classes)
        raise UserError(f"{table.at(strays.index[0])}: {error}")
    return np.asarray(codes, float)
