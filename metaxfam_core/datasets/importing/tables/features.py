"""A table's columns as features: numbers, or positions among a column's categories.

No label is looked at, and the rows' order changes nothing.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.assemble import stored_table
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.importing.tables.gap_codes import check_gap_codes
from metaxfam_core.datasets.importing.tables.lines import LIBSVM
from metaxfam_core.datasets.kinds import is_constant
from metaxfam_core.datasets.parts import MOST_CATEGORIES
from metaxfam_core.errors import UserError, counted, listed

# Up to this share of words in a column of numbers or dates are slips, not categories.
_STRAY_SHARE = 0.25
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|idx|index|key|row|rownames|uuid)$)|[a-z]I[Dd]$")
_COUNTER_NAME = re.compile(
    r"(^|[\W_])(n|no|nr|num|number|order|serial|sample|run|case|record|obs|line)\W*$|#|^unnamed",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"[-+\d.,]+(?:[eE][-+]?\d+)?")
_NOTES = {
    "id": "Set aside {} with the look of a row id: {}.",
    "constant": "Set aside {} with no variation: {}.",
    "date": "Read {} of dates as a count of days: {}.",
    "seconds": "Read {} of durations or times of day as seconds: {}.",
    "unit": "Read {} of numbers with one unit as numbers: {}.",
    "text": "Encoded {} of text, as one feature a category: {}.",
    "mixed": "Took {} holding both numbers and words for text: {}.",
    "capped": f"Models see the {MOST_CATEGORIES} commonest categories of {{}}: {{}}.",
}


@dataclass
class Features:
    """`plain` names the columns whose numbers say all that was written."""

    columns: dict[str, np.ndarray] = field(default_factory=dict)
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    plain: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def features_of(table: Table, names: list[str], keep_ids: bool) -> Features:
    """A constant column stays, since a row that is predicted later may differ in it."""
    found, remarks, width = Features(), defaultdict(list), 0
    for name in names:
        column, kinds = _typed(table, name, found.notes)
        if not keep_ids and not {"date", "seconds"} & {*kinds} and _is_row_id(table, column):
            remarks["id"].append(name)
            continue
        if "text" in kinds:
            codes, categories = column.factorize(sort=True)
            found.columns[name] = np.where(codes < 0, np.nan, codes)
            found.categories[name] = tuple(categories)
            kinds += ["capped"] if len(categories) > MOST_CATEGORIES else []
            varies, inputs = np.ptp(codes) > 0, min(len(categories), MOST_CATEGORIES)
        else:
            found.columns[name] = column.to_numpy()
            found.units |= {name: _unit(table, name)} if "unit" in kinds else {}
            found.plain |= {name} if "plain" in kinds else set()
            varies, inputs = not is_constant(found.columns[name]), 1
        for kind in kinds if varies else ["constant"]:
            remarks[kind].append(name)
        if not varies and column.isna().all():
            del found.columns[name]
        width += inputs if varies else 0
        limits.check_table(len(column), width, f"{table.name}, once encoded,", limits.NUMBERS)
    found.notes += [
        note.format(counted(len(remarks[kind]), "column"), listed(remarks[kind]))
        for kind, note in _NOTES.items()
        if kind in remarks
    ]
    if not width:
        problem = f"{table.name} has no column left to be a feature."
        advice = "To bring back a filled-in list of rows, add its labels to the dataset."
        raise UserError(
            " ".join([problem, *found.notes, advice if table.has_column("row") else ""])
        )
    return found


def features_like(
    table: Table, dataset: Dataset, needed: list[str], notes: list[str]
) -> np.ndarray:
    """New rows' inputs, read as the dataset's were. A new category gets a position of its own."""
    absent = 0.0 if table.how_read.get("format") == LIBSVM else np.nan
    known = {values.folded(name) for name in table.frame}
    if absent and (lacking := [name for name in needed if values.folded(name) not in known]):
        raise UserError(
            f"{table.name} lacks {listed(lacking)}, which {dataset.name} has among its features. "
            "Add each such column, and leave it empty if it is unknown."
        )
    columns = [
        _read_like(table, table.column_name(name), dataset, name, notes)
        if values.folded(name) in known
        else np.full(len(table.frame), absent)
        for name in dataset.columns
    ]
    return stored_table(columns, table.name, np.arange(len(table.frame)))


def _read_like(table: Table, own: str, dataset: Dataset, name: str, notes: list[str]) -> np.ndarray:
    if categories := dataset.categories.get(name):
        text = table.names(own)
        # Another letter case is a slip, unless case tells the dataset's own categories apart.
        usual = pd.Series(categories, dtype="str")
        folded = usual.map(values.folded)
        clear = usual.set_axis(folded)[~folded.duplicated(keep=False).to_numpy()]
        spelt = values.for_distinct(text, lambda new: new.map(values.folded).map(clear).fillna(new))
        codes = pd.Index(usual).get_indexer(spelt)
        return np.where(text == "", np.nan, np.where(codes < 0, len(categories), codes))
    column, kinds = _typed(table, own, notes)
    if "text" in kinds:
        raise table.stray_word(table.numbers_and_words(own)[1], "a number")
    unit = _unit(table, own) if "unit" in kinds else ""
    if unit not in ("", usual_unit := dataset.about.get("units", {}).get(name, unit)):
        raise UserError(f"{table.name} gives {name!r} in {unit}, and the dataset in {usual_unit}.")
    return np.asarray(column)


def _typed(table: Table, name: str, notes: list[str]) -> tuple[pd.Series, list[str]]:
    """The column as numbers or as text, with NaN for a gap, and the kinds of column that it is."""
    written = table.frame[name]
    if written.dtype == np.float32 and not table.gaps:
        return written, ["plain"]  # An embedding's floats are neither copied nor widened.
    numbers, words = table.numbers_and_words(name)
    if words.empty:
        check_gap_codes(table, name, numbers.to_numpy(), notes)
        return numbers, _number_kinds(written, numbers.to_numpy())
    most_strays = max(1, _STRAY_SHARE * (numbers.count() + len(words)))
    if (numbers.count() and len(words) <= most_strays) or (words == values.UNSAVED_FORMULA).any():
        raise table.stray_word(words, "a number")
    times, text = values.dates(words, table.at), table.names(name).replace("", None)
    if times.count():
        undated = text[~values.is_gap(text.fillna(""))].drop(times.dropna().index)
        if undated.empty:
            return values.day_numbers(times).reindex(text.index), ["date"]
        if len(undated) <= most_strays:
            raise table.stray_word(undated, "a date")
    measured = words[values.for_distinct(words, _is_measured)]
    if measured.nunique() > MOST_CATEGORIES and len(measured) > len(words) / 2:
        units = text.dropna().str.replace(f"^{values.QUANTITY}$", r"\2", regex=True)
        odd = text[units.index[units != units.mode()[0]]]
        raise table.stray_word(odd if len(odd) else words, f"a number of {units.mode()[0]}")
    if not _is_row_id(table, text):
        text = values.in_one_spelling(text, f"categories of {name!r}", notes)
    return text, ["text", "mixed"] if numbers.count() else ["text"]


def _number_kinds(written: pd.Series, numbers: np.ndarray) -> list[str]:
    if written.dtype.kind == "f":
        return ["plain"]
    first = values.as_text(written.iloc[[np.argmax(np.abs(numbers) > 0)]])
    if not all(map(_DIGITS.fullmatch, first)):
        forms = {"seconds": values.seconds(first), "unit": values.without_unit(first)}
        return [kind for kind, found in forms.items() if found is not None]
    # Whole numbers may be codes, such as 007, or have more digits than a float.
    return ["plain"] if (np.modf(numbers[:100])[0] > 0).any() else []


def _unit(table: Table, name: str) -> str:
    text = table.column(name)
    return str(text[text.str.fullmatch(values.QUANTITY)].str.extract(values.QUANTITY)[1].min())


def _is_measured(words: pd.Series) -> pd.Series:
    return words.str.fullmatch(values.QUANTITY) & words.str.contains(r"\d[ .,]")


def _is_row_id(table: Table, column: pd.Series) -> bool:
    """Distinct whole numbers may be a swept setting, so they need a name or place that says id."""
    if isinstance(column.dtype, pd.StringDtype):
        return bool(column.nunique() > 0.9 * len(column))
    name = str(column.name)
    is_first = name == table.frame.columns[0]
    if not (is_first or _ID_NAME.search(name) or _COUNTER_NAME.search(name)):
        return False
    known = column.dropna()
    if len(known) < 0.9 * len(column) or (known % 1 != 0).any() or not known.is_unique:
        return False
    counts_rows = np.ptp(known) < 2 * len(known)
    is_counter = _COUNTER_NAME.search(name) or name == "column 1" or known.min() in (0, 1)
    return bool(_ID_NAME.search(name) or (counts_rows and is_counter))
