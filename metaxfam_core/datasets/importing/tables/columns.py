"""A table as it was read, before any column is given a role."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.errors import UserError, unknown_name

_NO_WORDS = pd.Series([], dtype="str")


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` holds stripped text or native values, and its index is the line in the file.

    `decimal` settles values such as 1,234; without it they are refused. `manifest` is present
    if the file is an exported dataset. `embeddings` names the columns of each matrix of inputs.
    `where` has each row's `row`, `line`, `file` or `family`, where the index cannot give them.
    `gaps` are the user's codes for a missing value.
    """

    name: str
    frame: pd.DataFrame
    how_read: dict[str, str] = field(default_factory=dict)
    decimal: str | None = None
    notes: tuple[str, ...] = ()
    manifest: dict[str, Any] | None = None
    embeddings: dict[str, list[str]] = field(default_factory=dict)
    where: pd.DataFrame = field(default_factory=pd.DataFrame)
    gaps: tuple[str, ...] = ()

    @property
    def embedded(self) -> list[str]:
        return [column for columns in self.embeddings.values() for column in columns]

    @property
    def single_columns(self) -> list[str]:
        """The columns that are part of no embedding."""
        return list(self.frame.columns.drop(self.embedded))

    @property
    def places(self) -> pd.DataFrame:
        """Each row's `row`, and its `line` and `file` if it has them."""
        index = self.frame.index
        lines = {"line": index} if "format" in self.how_read else {}
        known = self.where.filter(["row", "line", "file"]).reindex(index)
        return pd.DataFrame({"row": np.arange(len(index)), **lines, **known}, index)

    def at(self, index: int) -> str:
        """The start of a message about one row."""
        own = self.where.loc[index] if "file" in self.where else {}
        unit = "line" if "header line" in self.how_read or "lines" in self.how_read else "row"
        return f"{own.get('file', self.name)}, {unit} {own.get('line', index)}"

    def gap_codes(self, name: str) -> list[str]:
        parts = (gap.rpartition("=") for gap in self.gaps)
        return [code for own, _, code in parts if values.folded(own) in ("", values.folded(name))]

    def column_name(self, name: object) -> str:
        """The table's own spelling of `name`, which may differ in case and spaces."""
        if name in self.frame.columns:
            return str(name)
        names: list[str] = list(self.frame.columns)
        matches = [known for known in names if values.folded(known) == values.folded(name)]
        if len(matches) != 1:
            raise unknown_name("column", name, names)
        return matches[0]

    def has_column(self, name: str) -> bool:
        return values.folded(name) in map(values.folded, self.frame.columns)

    def column(self, name: object) -> pd.Series:
        """The column as text, with "" where it is empty."""
        return values.as_text(self.frame[self.column_name(name)])

    def names(self, name: str) -> pd.Series:
        """A column of classes or categories as text, with "" for a gap."""
        text = self.column(name)
        is_sign = (text == "-") & (text == "+").any()
        is_gap = values.is_gap_among_words(text) & ~is_sign
        return text.mask(is_gap | text.isin(self.gap_codes(name)), "")

    def numbers(self, name: object) -> np.ndarray:
        """The column as float64, with NaN for a gap. Anything else is refused, by line."""
        numbers, words = self.numbers_and_words(name)
        if len(words):
            raise self.stray_word(words, "a number")
        return numbers.to_numpy(copy=True)

    def numbers_and_words(self, name: object) -> tuple[pd.Series, pd.Series]:
        """Every row's number or NaN, and the values that are neither numbers nor gaps."""
        column = self.frame[own := self.column_name(name)]
        if not (codes := self.gap_codes(own)):
            return self._numbers_and_words(column)
        blanked = column if is_numeric_dtype(column) else column.mask(column.isin(codes), "")
        numbers, words = self._numbers_and_words(blanked)
        coded = pd.to_numeric(pd.Series(codes).str.replace(",", "."), errors="coerce")
        return numbers.mask(numbers.isin(coded)), words

    def _numbers_and_words(self, column: pd.Series) -> tuple[pd.Series, pd.Series]:
        if is_numeric_dtype(column):
            return column.astype(float), _NO_WORDS
        numbers, words = self._parsed(column)
        # A bare number among such values may be in another unit, unless it is 0.
        if len(words) and not numbers.fillna(0).any():
            if (seconds := values.seconds(words)) is not None:
                return numbers.fillna(seconds), words.head(0)
            if (amounts := values.without_unit(words)) is not None:
                parsed, left = self._parsed(amounts)
                return (numbers.fillna(parsed), left) if left.empty else (numbers, words)
        return numbers, words

    def _parsed(self, column: pd.Series) -> tuple[pd.Series, pd.Series]:
        mark = self.decimal or "."
        numbers = values.numbers(column, mark)
        gaps = np.flatnonzero(np.isnan(numbers.to_numpy()))
        other_mark, unread = values.OTHER_MARK[mark], column.iloc[gaps]
        if self.decimal and (unread.empty or (unread == "").all()):
            return numbers, _NO_WORDS
        # The other mark wins only by reading more values, so it must read one that this cannot.
        if self.decimal is None or values.numbers(unread, other_mark).count():
            other = values.numbers(column, other_mark)
            doubtful = column[numbers.notna() & other.notna() & (numbers != other)]
            if self.decimal is None and numbers.count() == other.count() and len(doubtful):
                raise UserError(
                    f"{self.at(doubtful.index[0])}: {doubtful.iloc[0]!r} in column "
                    f"{column.name!r} may have a decimal mark or a thousands mark. "
                    "Set --decimal to '.' or ','."
                )
            if other.count() > numbers.count():
                numbers, unread = other, column[other.isna()]
        rest = values.as_text(unread)
        is_gap = values.is_gap(rest) if numbers.count() else values.is_gap_among_words(rest)
        return numbers, rest[~is_gap]

    def mixed_target(self, words: pd.Series) -> UserError:
        error = self.stray_word(words, "a number")
        return UserError(f"{error} If the column holds classes, name it in --classes.")

    def stray_word(self, words: pd.Series, expected: str) -> UserError:
        if len(formulas := words[words == values.UNSAVED_FORMULA]):
            return UserError(
                f"{self.at(formulas.index[0])}: column {words.name!r} holds formulas with no "
                "saved value. Save the workbook from a spreadsheet, or leave the column out."
            )
        more = f" ({len(words) - 1:,} more like it)" if len(words) > 1 else ""
        return UserError(
            f"{self.at(words.index[0])}: {words.iloc[0][:60]!r} in column {words.name!r} is "
            f"not {expected}{more}. Correct it, empty it, or leave the column out."
        )


def table_of(frame: pd.DataFrame) -> Table:
    """Its rows go by its own index, where that tells them apart."""
    tidy, index = tidy_frame(frame, "The DataFrame"), frame.index
    labels = index if index.dtype.kind in "iuf" else index.to_flat_index().map(str)
    is_usable = index.nlevels == 1 and labels.is_unique and not labels.hasnans
    where = pd.DataFrame({"row": np.asarray(labels)} if is_usable else {}, tidy.index)
    return Table("The DataFrame", tidy, decimal=".", where=where)


def tidy_frame(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """A frame of native values with tidy text, distinct column names and rows counted from 1."""
    limits.check_table(len(frame), len(frame.columns), name, limits.NUMBERS)
    if frame.empty:
        raise UserError(f"{name} has no rows of data.")
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    frame = frame.set_axis(column_names(pd.Series(list(frame.columns), dtype=object)), axis=1)
    return tidy_values(frame, name)


def tidy_values(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    # XLSX and Parquet store a repeated text once, so their headers understate its size.
    shared = frame.select_dtypes(["object", "category"], exclude="str").to_numpy(object).flat
    limits.TEXT_BYTES.check(sum(len(value) for value in shared if isinstance(value, str)), name)
    return pd.DataFrame({label: values.tidy(column) for label, column in frame.items()}, copy=False)


def column_names(header: pd.Series) -> list[str]:
    names = values.tidy(values.as_text(header))
    return values.unique_names(
        [" ".join(name.split()) or f"column {place + 1}" for place, name in names.items()]
    )
