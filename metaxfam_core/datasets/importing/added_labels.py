"""Labels from a filled-in list, matched to the rows of a stored dataset."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.importing.notes import label_notes
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.importing.tables.gap_codes import check_gap_codes
from metaxfam_core.datasets.importing.targets import as_classes, coded
from metaxfam_core.datasets.own_rows import own_columns
from metaxfam_core.errors import UserError, counted, listed

# A spreadsheet saves at least this many digits of a number that it did not change.
_FEWEST_DIGITS = 6
_PICTURE_COLUMNS = ("file", "path", "filename", "image")


def with_labels(dataset: Dataset, table: Table, may_replace: bool) -> tuple[Dataset, int]:
    """The dataset with the table's labels, and how many of them are new or changed."""
    own_gaps, table = table.gaps, replace(table, gaps=(*table.gaps, *dataset.about.get("gaps", ())))
    known = _known_columns(dataset, table)
    targets = {column: name for column, (name, _) in known.items() if name in dataset.targets}
    if not targets:
        raise UserError(
            f"{table.name} has no column of labels for {dataset.name}. Give it one named "
            f"{listed(dataset.targets)}."
        )
    is_filled = np.any([table.names(column) != "" for column in targets], axis=0)
    if not is_filled.any():
        raise UserError(f"{table.name} has no label filled in under {listed(targets)}.")
    table = replace(table, frame=table.frame[is_filled])
    others = {column: own for column, (_, own) in known.items() if column not in targets}
    rows = _matching_rows(table, others, dataset)
    labels, count = {name: dataset.labels(name) for name in dataset.targets}, 0
    for column, target in targets.items():
        labels[target], added = _merged(table, column, rows, labels[target], may_replace)
        count += added
        numbers = table.numbers_and_words(column)[0].to_numpy()
        # The dataset's own codes do not vouch for a new one.
        check_gap_codes(replace(table, gaps=own_gaps), column, numbers, [], dataset.targets[target])
    floats, classes = coded(labels)
    new = replace(dataset, targets=floats, classes=classes, fixed=None)
    lasting = [note for note in dataset.notes if note not in {*label_notes(dataset)}]
    return replace(new, about=new.about | {"notes": lasting + label_notes(new)}), count


def _known_columns(dataset: Dataset, table: Table) -> dict[str, tuple[str, pd.Series]]:
    """For each column of the table that the dataset has too: its name there, and its values."""
    fields, columns = own_columns(dataset, np.arange(len(dataset.family_index)))
    named = {name: ("", each) for name, each in fields.items()}
    if dataset.kind.is_picture and not table.has_column("row"):
        named |= dict.fromkeys(_PICTURE_COLUMNS, named["row"])
    for name, each in columns.items():
        # Our list calls the user's own "line" "line (2)". Their own file does not.
        twin = f"{name} (2)"
        named[twin if name in fields and table.has_column(twin) else name] = (name, each)
    by_folded = {values.folded(name): each for name, each in named.items()} | named
    found = {c: by_folded.get(c) or by_folded.get(values.folded(c)) for c in table.frame}
    return {column: (own[0], pd.Series(own[1])) for column, own in found.items() if own}


def _matching_rows(table: Table, known: dict[str, pd.Series], dataset: Dataset) -> np.ndarray:
    """One column finds each row, and every other column must agree with it."""
    features = {values.folded(name) for name in dataset.columns}
    keys = [column for column in known if values.folded(column) not in features]
    keys.sort(key=lambda column: {"row": 0, "line": 2}.get(values.folded(column), 1))
    if (key := next((each for each in keys if known[each].is_unique), None)) is None:
        raise UserError(
            f"{table.name} has no column that tells the rows of {dataset.name} apart. Keep the "
            "column 'row' of the list, or a column of ids."
        )
    ours, theirs = values.as_text(known[key]), table.column(key)
    rows = pd.Index(ours).get_indexer(theirs)
    if (rows < 0).any() and (loose := pd.Index(_loosely(ours))).is_unique:
        rows = loose.get_indexer(_loosely(theirs))
    if len(strays := theirs[rows < 0]):
        raise UserError(
            f"{table.at(strays.index[0])}: {dataset.name} has no row with {strays.iloc[0][:60]!r} "
            f"in column {key!r}. Correct the line, or delete it."
        )
    for column in known.keys() - {key}:
        own = known[column].iloc[rows].set_axis(table.frame.index)
        if len(odd := own.index[~_are_alike(own, table.frame[column])]):
            written, usual = table.column(column)[odd[0]], values.as_text(own)[odd[0]]
            raise UserError(
                f"{table.at(odd[0])}: column {column!r} holds {written[:60]!r}, but the row with "
                f"{key} {theirs[odd[0]]!r} has {usual[:60]!r} in {dataset.name}. Use a list that "
                "was made from this dataset, or delete whichever of the two columns is wrong."
            )
    return np.asarray(rows)


def _loosely(text: pd.Series) -> pd.Series:
    """Without what a spreadsheet or a keyboard changes: 007, 7 and 7.0 are one."""
    text = text.str.lower().str.replace("\\", "/")
    return text.str.replace(r"^0+(\d)|[.,]0+$", r"\1", regex=True)


def _are_alike(ours: pd.Series, theirs: pd.Series) -> np.ndarray:
    """Whether each value may be ours, as a spreadsheet saved it. Dates take too many forms."""
    is_alike = np.zeros(len(ours), bool)
    for own_mark, their_mark in ("..", ".,", ",.", ",,"):
        rest = np.flatnonzero(~is_alike)
        own, new = (
            values.numbers(ours.iloc[rest], own_mark),
            values.numbers(theirs.iloc[rest], their_mark),
        )
        is_alike[rest] = _are_rounded(own.to_numpy(), new.to_numpy())
    own, new = (values.as_text(each[~is_alike]) for each in (ours, theirs))
    is_lost = values.is_gap(new) | values.looks_dated(new) | new.str.contains("?", regex=False)
    is_same = own.map(values.folded) == new.map(values.folded)
    is_alike[~is_alike] = is_same | is_lost | values.is_gap(own) | values.looks_dated(own)
    return is_alike


def _are_rounded(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    are_same = ours == theirs
    for row in np.flatnonzero(
        ~are_same & np.isclose(ours, theirs, 10.0 ** (1 - _FEWEST_DIGITS), 0)
    ):
        shorter = (float(f"{ours[row]:.{digits}g}") for digits in range(_FEWEST_DIGITS, 17))
        are_same[row] = theirs[row] in shorter
    return np.asarray(are_same)


def _merged(
    table: Table, column: str, rows: np.ndarray, old: Any, may_replace: bool
) -> tuple[Any, int]:
    """A target that has no label yet becomes classes if it gets words."""
    numbers, words = table.numbers_and_words(column)
    is_new = pd.isna(old).all() and len(words) and not numbers.count()
    if is_classes := isinstance(old, pd.Categorical) or bool(is_new):
        old = values.as_text(pd.Series(np.asarray(old, object)))
        new = table.names(column) if len(words) else values.as_text(numbers)
        both = pd.concat([old, new], ignore_index=True)
        spelt = values.in_one_spelling(both, "classes", []).iloc[len(old) :].set_axis(new.index)
        old, new = old.replace("", None), new.where(new.isin(old), spelt).replace("", None)
    else:
        if len(words):
            raise table.stray_word(words, "a number")
        old, new = pd.Series(old, copy=True), numbers.replace([np.inf, -np.inf], np.nan)
    given = pd.DataFrame({"row": rows, "new": new, "old": old.iloc[rows].array}, new.index)
    given = given.dropna(subset="new").drop_duplicates(["row", "new"])
    if len(twice := given.index[given.row.duplicated()]):
        raise UserError(f"{table.at(twice[0])}: an earlier line gives this row another {column}.")
    is_same = (
        given.old == given.new if is_classes else _are_rounded(*given[["old", "new"]].to_numpy().T)
    )
    given = given[~is_same]
    if len(taken := given[given.old.notna()]) and not may_replace:
        raise UserError(
            f"{table.at(taken.index[0])}: this row's {column} is {taken.old.iloc[0]} already, and "
            f"the file has {taken.new.iloc[0]}. Nothing was added. To change "
            f"{counted(len(taken), 'existing label')}, use --replace."
        )
    old.iloc[given.row.to_numpy()] = given.new.array
    return as_classes(old, column) if is_classes else old.to_numpy(), len(given)
