"""Tables that are one a family, as one table."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.source import File
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.importing.tables.lines import LIBSVM
from metaxfam_core.errors import UserError, listed

_NOT_A_TABLE = re.compile(
    r"(?:readme|licen[cs]e|notes|desktop\.ini|thumbs\.db)(?:\.\w+)?|~\$.*"
    r"|.*\.(?:md|rst|names|pdf|docx?|html?|py|m|r|ipynb|sh)",
    re.IGNORECASE,
)


def is_table_file(file: File) -> bool:
    return not _NOT_A_TABLE.fullmatch(file.path.name)


def table_files(files: list[File], source: str) -> list[File]:
    if not (chosen := list(filter(is_table_file, files))):
        raise UserError(f"{source} holds no table and no picture.")
    limits.FAMILIES.check(len(chosen), source)
    limits.FILE_BYTES.check(sum(file.size for file in chosen), source)
    return sorted(chosen, key=lambda file: values.natural_order(str(file.path)))


def family_names(tables: Sequence[Table]) -> list[str]:
    """Each file's path, less its ending and the parts that they all share."""
    paths = [PurePosixPath(table.name).with_suffix("").parts for table in tables]
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while len({parts[end] for parts in paths}) == 1 and min(map(len, paths)) > 1:
            paths = [parts[rest] for parts in paths]
    return list(values.names_of(np.array(["/".join(parts) for parts in paths], object)))


def stacked(name: str, tables: Sequence[Table], families: Sequence[str]) -> Table:
    """Columns pair up by name. One that a table lacks is empty there, or 0 in LIBSVM."""
    if len(set(families)) < len(families):
        twice = [t.name for t, own in zip(tables, families, strict=True) if families.count(own) > 1]
        raise UserError(f"{listed(twice)} would be the same family. Keep one file for each.")
    marks = {table.decimal for table in tables} - {None}
    spelling: dict[str, str] = {}
    frames = [
        _in_points(table, len(marks) > 1).rename(
            columns=lambda column: spelling.setdefault(values.folded(column), column)
        )
        for table in tables
    ]
    limits.check_table(sum(map(len, frames)), len(spelling), name, limits.NUMBERS)
    columns, notes = list(spelling.values()), [note for table in tables for note in table.notes]
    for at, table in enumerate(tables):
        lacking = [column for column in columns if column not in frames[at]]
        is_sparse = table.how_read["format"] == LIBSVM
        if lacking and not is_sparse:
            notes.append(f"{table.name} has no {listed(lacking)}, which its rows leave empty.")
            if 2 * len(lacking) >= len(columns) or _cuts_a_matrix(lacking, frames[at]):
                raise UserError(
                    f"{table.name} lacks {listed(lacking)}, which the other files of {name} have. "
                    "Give each family a file with the same columns, and leave out any other file."
                )
        frames[at] = frames[at].reindex(columns=columns, fill_value=0.0 if is_sparse else np.nan)
    frame = pd.concat(frames, ignore_index=True)
    frame = pd.DataFrame({column: values.tidy(each) for column, each in frame.items()}, copy=False)
    sizes = list(map(len, frames))
    where = {
        "family": pd.array(families, dtype="str").repeat(sizes),
        "line": np.concatenate([each.index for each in frames]),
        "file": pd.array([table.name for table in tables], dtype="str").repeat(sizes),
    }
    mark = "." if len(marks) > 1 else next(iter(marks), None)
    how_read = tables[0].how_read | {"tables": f"{len(tables):,}, one a family"}
    how_read["decimal mark"] = values.DECIMAL_MARKS.get(mark or "", "none seen")
    embeddings, gaps = tables[0].embeddings, tables[0].gaps
    return Table(
        name, frame, how_read, mark, tuple(notes), None, embeddings, pd.DataFrame(where), gaps
    )


def _cuts_a_matrix(lacking: list[str], frame: pd.DataFrame) -> bool:
    """Matrices of different widths hold different features, though their names agree."""
    numbered = (re.fullmatch(r"(\D+)\d+", column) for column in lacking)
    return any(found and f"{found[1]}1" in frame for found in numbered)


def _in_points(table: Table, do_marks_differ: bool) -> pd.DataFrame:
    """Beside files with decimal points, one with decimal commas is respelt."""
    if not (do_marks_differ and table.decimal == ","):
        return table.frame

    def respelt(column: pd.Series) -> pd.Series:
        if column.dtype != "str":
            return column
        swapped = column.str.translate(str.maketrans(".,", ",."))
        return swapped.where(values.numbers(column, ",").notna(), column)

    return table.frame.apply(respelt)
