"""Reading a table from a file in any format, or from a folder or zip of such files."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.array_files import (
    NAMED_ARRAYS,
    as_columns,
    is_cell_array,
    read_arrays,
    read_npy,
)
from metaxfam_core.datasets.importing.options import DEFAULT_OPTIONS, ReadOptions
from metaxfam_core.datasets.importing.source import (
    File,
    Source,
    as_file,
    files_in,
    has_many_files,
    reading,
    source_name,
    unpacked,
)
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.tables.columns import (
    Table,
    column_names,
    table_of,
    tidy_frame,
    tidy_values,
)
from metaxfam_core.datasets.importing.tables.delimited import SEPARATORS, read_delimited
from metaxfam_core.datasets.importing.tables.embeddings import beside
from metaxfam_core.datasets.importing.tables.grid import grid_of, grid_of_text
from metaxfam_core.datasets.importing.tables.header import find_header, repeated_headers
from metaxfam_core.datasets.importing.tables.lines import JSON_LINES, json_table, without_header
from metaxfam_core.datasets.importing.tables.parquet import parquet_table
from metaxfam_core.datasets.importing.tables.stacking import family_names, stacked, table_files
from metaxfam_core.datasets.importing.tables.workbooks import WORKBOOKS, read_sheet
from metaxfam_core.errors import UserError, counted, listed
from metaxfam_core.storage.text import decoded

_OTHER_FORMATS = (".numbers", ".pkl", ".pickle", ".tar")


def read_table(source: Source | pd.DataFrame, options: ReadOptions = DEFAULT_OPTIONS) -> Table:
    """The source's columns, after those of `options.labels` if there is such a table."""
    if isinstance(source, pd.DataFrame):
        table = replace(table_of(source), gaps=options.gap)
    elif has_many_files(source):
        with files_in(source) as files:
            table = _table_of_files(files, source_name(source), options)
    else:
        table = table_in(as_file(source), options)
    return table if options.labels is None else beside(table, labels_table(options))


def labels_table(options: ReadOptions) -> Table:
    assert options.labels is not None
    return read_table(options.labels, replace(options, labels=None))


def table_in(file: File, options: ReadOptions) -> Table:
    return replace(_table_in(unpacked(file), options), gaps=options.gap)


def _table_of_files(files: list[File], name: str, options: ReadOptions) -> Table:
    chosen = table_files(files, name)
    tables = [table_in(file, options) for file in chosen]
    table = tables[0] if len(tables) == 1 else stacked(name, tables, family_names(tables))
    if skipped := [file.path for file in files if file not in {*chosen}]:
        note = f"Skipped {counted(len(skipped), 'file')} with no table: {listed(skipped)}."
        return replace(table, notes=(*table.notes, note))
    return table


def _table_in(file: File, options: ReadOptions) -> Table:
    name, decimal, how_read = str(file.path), options.decimal, {"format": file.suffix[1:].upper()}
    if file.suffix in _OTHER_FORMATS:
        raise UserError(f"{name}: save the table as CSV, XLSX or Parquet, or zip several.")
    if file.suffix in JSON_LINES:
        return json_table(file, options)
    if file.suffix in (".parquet", ".pq"):
        return parquet_table(file, decimal)
    if file.suffix in (".npy", *NAMED_ARRAYS):
        with reading(name):
            return _table_of_arrays(file, options)
    if file.suffix == ".arff":
        with reading(name):
            frame = _arff_frame(file, options.encoding)
            return Table(name, tidy_frame(frame, name), how_read, decimal or ".")
    if file.suffix in WORKBOOKS:
        with reading(name):
            rows, sheet = read_sheet(file, options.sheet)
        return _below_header(name, grid_of(rows, "object", name), how_read | sheet, decimal)
    text = read_delimited(file, options.encoding)
    if (table := without_header(text)) is not None:
        return table
    separator = SEPARATORS.get(text.separator, text.separator)
    how_read = {"format": "text", "encoding": text.encoding, "separator": separator}
    return _below_header(name, grid_of_text(text), how_read, decimal)


def _below_header(
    name: str, padded: pd.DataFrame, how_read: dict[str, str], decimal: str | None
) -> Table:
    if len(padded) < 2:
        raise UserError(f"{name} has no rows of data.")
    is_text = how_read["format"] == "text"
    grid = tidy_values(padded, name)
    if is_text:
        grid = grid.apply(values.unescaped)
    header_line, last_above = find_header(grid, name)
    header, frame = values.as_text(grid.loc[header_line]), grid.loc[last_above + 1 :]
    notes = []
    if len(repeated := repeated_headers(frame, header, int(last_above != header_line))):
        frame = frame.drop(repeated)
        notes.append(f"Skipped {counted(len(repeated), 'line')} of repeated headers and titles.")
    if frame.empty:
        raise UserError(f"{name} has no rows of data.")
    unnamed = frame.loc[:, header == ""]
    filled = unnamed.notna() & (unnamed != "")
    if how_read.get("encoding") == "Windows-1252":
        notes.append(f"Read {name} as Windows-1252. If names look wrong, set --encoding.")
    if last_above != header_line:
        notes.append(f"Line {last_above} was taken for a row of units and skipped.")
    if is_text:
        last = header.index[header != ""][-1]
        if len(long := frame.index[filled.loc[:, last + 1 :].any(axis=1)]):
            raise UserError(
                f"{name}, line {long[0]}: more fields than the header on line {header_line} has "
                "names. Name every column, and put quotes round a value that holds the separator."
            )
        if len(short := frame.index[padded.loc[frame.index, last].isna()]):
            if how_read["separator"] == "space":
                raise UserError(
                    f"{name}, line {short[0]}: fewer fields than the header on line {header_line} "
                    "has names, and spaces cannot show which is missing. Write NA for a gap."
                )
            notes.append(
                f"Lines with fewer fields than the header were filled out with gaps: "
                f"{len(short):,}, first line {short[0]}."
            )
    used = (header != "") | filled.any().reindex(header.index, fill_value=False)
    frame = frame.loc[:, used].set_axis(column_names(header[used]), axis=1)
    decimal = decimal or values.likely_decimal(frame)
    if decimal is None and how_read.get("separator") == "comma" and not _holds_commas(frame):
        decimal = "."
    mark = values.DECIMAL_MARKS.get(decimal or "", "none seen")
    how_read |= {"decimal mark": mark, "header line": str(header_line)}
    return Table(name, frame, how_read, decimal, tuple(notes))


def _holds_commas(frame: pd.DataFrame) -> bool:
    columns = (column for _, column in frame.items() if values.may_hold(column, ","))
    return any(column.str.fullmatch(r"\W*\d+,\d+\W*").any() for column in columns)


def _arff_frame(file: File, encoding: str | None) -> pd.DataFrame:
    from scipy.io import arff

    text = decoded(file.read(limits.TEXT_BYTES), str(file.path), encoding)[0]
    frame = pd.DataFrame(arff.loadarff(io.StringIO(text, newline=None))[0])
    return frame.apply(lambda c: c.str.decode("utf-8").replace("?", "") if c.dtype == object else c)


def _table_of_arrays(file: File, options: ReadOptions) -> Table:
    """In a MAT file whose arrays are cell arrays, each cell is a family."""
    name = str(file.path)
    found = {"x": np.squeeze(read_npy(file))} if file.suffix == ".npy" else read_arrays(file)
    how_read = {"format": file.suffix[1:].upper()}
    cells = {key: array for key, array in found.items() if is_cell_array(array)}
    if not cells:
        return _table_of_columns(found, name, how_read, options)
    if len(counts := {len(array) for array in cells.values()}) > 1:
        raise UserError(f"In {name}, {listed(cells)} must have as many cells, one a family.")
    places = range(counts.pop())
    tables = [
        _table_of_columns(
            {key: np.squeeze(array[at]) for key, array in cells.items()},
            f"{name}{{{at + 1}}}",
            how_read,
            options,
        )
        for at in places
    ]
    # The families may be named by a further array, of one text a cell.
    texts = (a for key, a in found.items() if key not in cells and a.dtype.kind in "OU")
    names = next((a for a in texts if a.shape == (len(places),)), [f"cell {p + 1}" for p in places])
    return stacked(name, tables, list(values.names_of(np.array(names, object))))


def _table_of_columns(
    found: dict[str, np.ndarray], name: str, how_read: dict[str, str], options: ReadOptions
) -> Table:
    """Vectors and matrices with one entry a row. Single values describe the file, not a row."""
    arrays = {key: array for key, array in found.items() if array.ndim and array.size}
    rows = {len(array) if array.ndim < 3 else 0 for array in arrays.values()}
    if len(rows) != 1 or 0 in rows:
        shapes = ", ".join(f"{key} {array.shape}" for key, array in arrays.items())
        raise UserError(f"{name} must hold arrays of one entry a row. It has {shapes or 'none'}.")
    width = sum(array[0].size if array.ndim > 1 else 1 for array in arrays.values())
    limits.check_table(rows.pop(), width, name, limits.NUMBERS)
    frame = tidy_frame(pd.DataFrame(as_columns(arrays), copy=False), name)
    embeddings = {
        key: column_names(pd.Series(list(as_columns({key: array})), dtype=object))
        for key, array in arrays.items()
        if array.ndim > 1 and options.labels is not None
    }
    return Table(name, frame, how_read, options.decimal or ".", embeddings=embeddings)
