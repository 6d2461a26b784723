"""A dataset's rows as its user gave them, with their own columns and where each one stood."""

import io
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from metaxfam_core.datasets.dataset import Dataset, Given
from metaxfam_core.datasets.importing.tables.values import as_text, unique_names

PLACES = ("row", "line", "file")
_WHOLE = r"0|-?[1-9][0-9]{0,17}"
# A list leaves out more features than these, which only a program would read.
_MOST_FEATURES_LISTED = 256


def keep(
    frame: pd.DataFrame, where: pd.DataFrame, places: np.ndarray, elsewhere: Collection[str] = ()
) -> Given:
    """`where` has some of `PLACES`. The dataset itself holds the columns that are `elsewhere`."""
    # No column of a user's starts with a space.
    columns = {f" {name}": column for name, column in where.items()}
    columns |= {name: as_given(frame[name]) for name in frame if name not in elsewhere}
    stored = {name: column.array for name, column in columns.items()}
    content = pd.DataFrame(stored, copy=False).to_parquet(index=False)
    return Given(tuple(frame.columns), places, np.frombuffer(content, np.uint8))


def as_given(column: pd.Series) -> pd.Series:
    """Text with NaN for a blank, or whole numbers if that loses nothing, as it would of 007."""
    if is_numeric_dtype(column):
        return column
    text = as_text(column).replace("", None)
    if not text.count():
        return text.astype(float)
    if not all(part.dropna().str.fullmatch(_WHOLE).all() for part in (text.head(100), text)):
        return text
    return text.astype("int64[pyarrow]").astype("Int64" if text.hasnans else int)


def own_rows(dataset: Dataset, rows: np.ndarray, **fields: Any) -> pd.DataFrame:
    """`family`, `row` and `fields`, then `line` and `file` if known, and the user's columns."""
    where, columns = own_columns(dataset, rows)
    if len(dataset.columns) > _MOST_FEATURES_LISTED:
        columns = {name: columns[name] for name in pd.Index(columns).drop([*dataset.columns])}
    first = {name: where.pop(name) for name in ("family", "row")}
    return side_by_side(first | fields | where, columns, dataset)


def all_own_rows(dataset: Dataset) -> tuple[pd.DataFrame, dict[str, str]]:
    """Every row in the user's order, and what each of their columns is called in that table.

    A row that was set aside has no family.
    """
    assert dataset.given is not None
    where, columns = own_columns(dataset, None)
    return side_by_side(where, columns, dataset), _names(where, columns, dataset)


def side_by_side(
    fields: Mapping[str, Any], columns: Mapping[str, Any], dataset: Dataset
) -> pd.DataFrame:
    names = _names(fields, columns, dataset)
    own = {names[name]: each for name, each in columns.items() if names[name] not in fields}
    return pd.DataFrame({**fields, **own}, copy=False)


def _names(fields: Collection[str], columns: Collection[str], dataset: Dataset) -> dict[str, str]:
    """A column that has a field's name becomes "row (2)", unless it is the families themselves."""
    same = {"family"} & {dataset.about.get("family_column")}
    free = [name for name in columns if name not in fields]
    taken = [name for name in columns if name in fields and name not in same]
    renamed = unique_names([*fields, *free, *taken])[len(fields) + len(free) :]
    return {name: name for name in columns} | dict(zip(taken, renamed, strict=True))


def own_columns(dataset: Dataset, rows: np.ndarray | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields that place these rows, and the user's columns. Without `rows`, all given."""
    given = dataset.given
    frame = pd.read_parquet(io.BytesIO(given.content.data)) if given else pd.DataFrame()
    if rows is None:
        assert given is not None
        rows = np.full(len(frame), -1)
        rows[given.places] = np.arange(len(given.places))
    elif given and not frame.empty:
        frame = frame.take(given.places[rows])
    is_aside, frame = rows < 0, frame.reset_index(drop=True)

    def held(values: Any, stored: str = "") -> pd.Series:
        column = pd.Series(values, copy=False)
        return column.mask(is_aside, _like(frame.get(stored), column)) if is_aside.any() else column

    families = pd.array(dataset.families, dtype="str").take(dataset.family_index[rows])
    where = {"family": held(families), "row": dataset.row_origins[rows]}
    where |= {name: frame[f" {name}"] for name in PLACES if f" {name}" in frame}
    inputs = dataset.inputs[rows] if dataset.columns else np.empty((0, 0))
    columns = {
        name: held(_as_written(inputs[:, place]))
        for place, name in enumerate(dataset.columns)
        if name not in frame
    }
    for target in dataset.targets:
        labels = dataset.labels(target)[rows]
        columns[target] = held(plain_labels(labels), target)
    order = dict.fromkeys([*(given.columns if given else ()), *columns])
    return where, {name: columns[name] if name in columns else frame[name] for name in order}


def _like(stored: pd.Series | None, column: pd.Series) -> Any:
    return np.nan if stored is None else as_text(stored) if column.dtype == "str" else stored


def plain_labels(labels: Any) -> Any:
    """Classes as text, which takes any new one."""
    return labels.astype("str") if isinstance(labels, pd.Categorical) else labels


def _as_written(numbers: np.ndarray) -> Any:
    """Whole numbers as such."""
    for part in (numbers[:100], numbers):
        known = part[~np.isnan(part)]
        if not ((known == np.rint(known)) & (np.abs(known) < 2**53)).all():
            return numbers
    if len(known) == len(numbers):
        return numbers.astype(int)
    return pd.array(numbers, dtype="Int64") if len(known) else numbers
