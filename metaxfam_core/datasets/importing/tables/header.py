"""Finding the table in a grid of values, below titles and export details and above a units row."""

import numpy as np
import pandas as pd

from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.errors import UserError

_SAMPLE_ROWS = 100


def find_header(grid: pd.DataFrame, name: str) -> tuple[int, int]:
    """The line of the column names, and the last line above the data. `grid` is indexed by line."""
    top = grid.head(_SAMPLE_ROWS)
    flat = values.flattened(top)
    written = values.as_text(flat)
    parsed = {mark: values.numbers(flat, mark) for mark in ".,"}
    text = written.to_numpy(object).reshape(top.shape)
    is_number = (parsed["."].notna() | parsed[","].notna()).to_numpy().reshape(top.shape)
    is_word = ~is_number & ~values.is_gap(written).to_numpy().reshape(top.shape)

    # Titles fill few columns. Data starts where the columns of numbers stop holding words.
    filled = (text != "").sum(axis=1)
    wide = np.flatnonzero(filled > np.quantile(filled, 0.75) / 2)
    numeric = is_number[wide].sum(axis=0) >= np.maximum(is_word[wide].sum(axis=0), 1)
    numbers, words = is_number[:, numeric].sum(axis=1), is_word[:, numeric].sum(axis=1)
    starts = [row for row in wide if numbers[row] and not words[row]]
    above = [row for row in wide if starts and row < starts[0]]
    if not above:
        _refuse_data_as_header(text[wide[0], is_number[wide[0]]], top.index[wide[0]], name)
        return top.index[wide[0]], top.index[wide[0]]

    # A "#" line is a comment, unless it is the last line above the data.
    above = [row for row in above[:-1] if not text[row, 0].startswith("# ")] + above[-1:]
    blank_lines_before = top.index - np.arange(len(top))
    header = max(
        above, key=lambda row: (len(set(text[row, is_word[row]])), blank_lines_before[row])
    )
    below = header + 1
    has_units = words[below] >= 2 and not is_number[below].any()
    return top.index[header], top.index[below if has_units else header]


def repeated_headers(frame: pd.DataFrame, header: pd.Series, units: int) -> pd.Index:
    """Where tables were pasted below one another: each later header, its title and its units."""
    named, rows = header[header != ""], np.arange(len(frame))
    for place, name in named.items():
        spellings = [name, name.lower(), name.upper(), name.title()]
        rows = rows[frame[place].iloc[rows].isin(spellings)]
        if not len(rows):
            return frame.index[:0]
    skipped: list[int] = []
    for row in map(int, rows):
        first = row
        while first and _is_title(frame.iloc[first - 1], len(named)):
            first -= 1
        skipped += range(first, min(row + 1 + units, len(frame)))
    return frame.index[skipped]


def _is_title(row: pd.Series, width: int) -> bool:
    text = values.as_text(row)
    return 2 * (text != "").sum() <= width and not values.numbers(text, ".").count()


def _refuse_data_as_header(numbers: np.ndarray, line: int, name: str) -> None:
    """Whole numbers, such as years, may name columns. Other numbers are data."""
    for number in numbers:
        if not number.isdigit():
            raise UserError(
                f"{name}, line {line}: {number!r} is a number, not a column name. "
                "Add a line of column names above the data."
            )
