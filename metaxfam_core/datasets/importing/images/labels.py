"""Properties that a labels.csv gives to the cells beside or below it."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from metaxfam_core.cells.material import STIFFNESS_NAMES
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.importing.tables.gap_codes import check_gap_codes
from metaxfam_core.datasets.importing.tables.values import folded, names_of
from metaxfam_core.errors import UserError, counted, listed

_FILE_COLUMNS = ("file", "filename", "file name", "file_name", "path", "image", "cell", "name")
_PLACE = re.compile(r"\[\d+\]$")


@dataclass(frozen=True, eq=False)
class Given:
    """Each label has one value a cell: floats with NaN for a gap, or text with "".

    One that mixes numbers and words, or has a code such as -9999, can only be classes. `doubts`
    holds its error otherwise.
    """

    labels: dict[str, np.ndarray] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def over(self, earlier: "Given") -> "Given":
        """These labels, and the earlier ones where these have gaps."""
        labels = dict(earlier.labels)
        for name, own in self.labels.items():
            below = labels.get(name, own)
            if own.dtype != below.dtype:
                own, below = names_of(own), names_of(below)
            labels[name] = np.where(is_known(own), own, below)
        return Given(labels, earlier.doubts | self.doubts, earlier.notes + self.notes)


def is_known(label: np.ndarray) -> np.ndarray:
    return np.asarray(label != "" if label.dtype == object else np.isfinite(label))


def label_name(name: str) -> str:
    return name.upper() if name.upper() in STIFFNESS_NAMES else name


def labels_in(table: Table, keys: Sequence[str], line_of_cell: np.ndarray) -> Given:
    """The columns other than `keys`, at each cell's line. A line of −1 gives a gap."""
    labels, doubts = {}, {}
    for column in table.frame.columns.drop(list(keys)):
        name, (numbers, words) = label_name(column), table.numbers_and_words(column)
        if words.empty:
            labels[name] = np.append(numbers, np.nan)[line_of_cell]
            try:
                check_gap_codes(table, column, numbers.to_numpy(), [])
            except UserError as error:
                doubts[name] = str(error)
            continue
        labels[name] = np.array([*table.names(column), ""], object)[line_of_cell]
        if numbers.count():
            doubts[name] = str(table.mixed_target(words))
    return Given(labels, doubts, table.notes)


def read_labels(
    table: Table, folder: PurePosixPath, origins: np.ndarray, families: np.ndarray
) -> Given:
    """The labels that a table gives to the cells in or below `folder`, which it names."""
    return _matched(table, folder, origins, families)[1]


def _matched(
    table: Table, folder: PurePosixPath, origins: np.ndarray, families: np.ndarray
) -> tuple[np.ndarray, Given]:
    keys, key_columns, by_family = _keys(table, {folded(each) for each in origins if "/" in each})
    paths = np.array([_PLACE.sub("", origin) for origin in origins], object)
    cells_named = _cells_by_name(folder, origins, families, by_family)
    keys = _less_leading_folders(keys, cells_named)
    line_of_cell = np.full(len(paths), -1)
    unknown = []
    for key, lines in keys.groupby(keys).indices.items():
        cells = cells_named.get(key)
        place = table.at(keys.index[lines[0]])
        if not cells:
            unknown.append(key)
        elif not by_family and len(set(paths[cells])) > 1:
            raise UserError(f"{place}: several files are named {key!r}. Add a family column.")
        elif len(cells) != len(lines):
            raise UserError(
                f"{place}: {key!r} has {counted(len(lines), 'line')} here but "
                f"{counted(len(cells), 'cell')}. Give one line a cell."
            )
        else:
            line_of_cell[cells] = lines
    if (line_of_cell < 0).all():
        raise UserError(
            f"{table.name} names none of the cells ({listed(unknown[:3])}). "
            f"Give it a 'file' column with names such as {paths[0]!r}."
        )
    given = labels_in(table, key_columns, line_of_cell)
    missing = [f"{table.name} names cells that were not found: {listed(unknown)}."] * bool(unknown)
    return line_of_cell, replace(given, notes=(*given.notes, *missing))


def families_from(
    table: Table, column: str, origins: np.ndarray, folders: np.ndarray
) -> tuple[np.ndarray, Given]:
    """Each cell's family from a column, or "" if no line names it, and the other columns."""
    rest = replace(table, frame=table.frame.drop(columns=column))
    line_of_cell, given = _matched(rest, PurePosixPath(), origins, folders)
    return np.array([*table.column(column), ""], object)[line_of_cell], given


def _keys(table: Table, whole_paths: set[str]) -> tuple[pd.Series, list[str], bool]:
    """What each line names, the columns that say so, and whether those name only a family."""
    family = [table.column_name("family")] if table.has_column("family") else []
    file = [table.column_name(name) for name in _FILE_COLUMNS if table.has_column(name)][:1]
    # The list of rows to label next names each file in a column "row".
    if not file and table.has_column("row") and len(table.numbers_and_words("row")[1]):
        file = [table.column_name("row")]
    if family and not file:
        return table.column(family[0]).map(folded), family, True
    file = file or [table.frame.columns[0]]
    keys = table.column(file[0]).str.replace("\\", "/").str.removeprefix("./")
    if family:
        # A whole path stands as it is, since class folders may hold files of the same name.
        in_family = table.column(family[0]) + "/" + keys.str.replace(".*/", "", regex=True)
        keys = keys.where(keys.map(folded).isin(whole_paths), in_family)
    return keys.map(folded), family + file, False


def _less_leading_folders(keys: pd.Series, names: Collection[str]) -> pd.Series:
    """A list may start its paths above the folder that was imported."""
    shorter = keys
    while not shorter.isin(names).any():
        if not shorter.str.contains("/").any():
            return keys
        shorter = shorter.str.replace("^[^/]*/", "", regex=True)
    return shorter


def _cells_by_name(
    folder: PurePosixPath, origins: np.ndarray, families: np.ndarray, by_family: bool
) -> dict[str, list[int]]:
    """A file goes by any tail of its path, with or without its extension.

    A cell of a stack also goes by such a tail and its place, as in honeycomb.npy[3].
    """
    cells = defaultdict(list)
    for cell, (origin, family) in enumerate(zip(origins, families, strict=True)):
        path = _PLACE.sub("", origin)
        if folder.parts and not path.startswith(f"{folder}/"):
            continue
        parts = path.split("/")
        tails = {"/".join(parts[at:]) for at in range(len(parts))} | {f"{family}/{parts[-1]}"}
        stems = {tail.rpartition(".")[0] for tail in tails}
        placed = {tail + origin.removeprefix(path) for tail in tails}
        for name in {family} if by_family else tails | stems | placed:
            cells[folded(name)].append(cell)
    return cells
