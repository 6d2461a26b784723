"""A table from Parquet. A column of equally long lists of numbers is an embedding."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.manifest import MANIFEST, read_manifest
from metaxfam_core.datasets.importing.source import File, reading
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.tables.columns import Table, tidy_frame, tidy_values
from metaxfam_core.datasets.importing.tables.embeddings import with_embeddings
from metaxfam_core.errors import UserError

_BATCH_ROWS, _BATCH_COLUMNS = 400, 64


def parquet_table(file: File, decimal: str | None) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    name = str(file.path)
    with reading(name), file.open() as stream:
        about = pq.read_metadata(stream)
        groups = [about.row_group(group) for group in range(about.num_row_groups)]
        limits.check_table(about.num_rows, about.num_columns, name, limits.NUMBERS)
        limits.TABLE_UNPACKED_BYTES.check(sum(group.total_byte_size for group in groups), name)
        schema = about.schema.to_arrow_schema()
        lists = [column.name for column in schema if pa.types.is_nested(column.type)]
        plain = [column for column in schema.names if column not in lists]
        if lists:
            parts = (group.column(at) for group in groups for at in range(about.num_columns))
            limits.NUMBERS.check(sum(part.num_values for part in parts), name)
        # Repeated text stays in its dictionary, where it takes no more than the header says.
        parquet = pq.ParquetFile(stream, read_dictionary=plain, pre_buffer=False, buffer_size=2**20)
        # Each column being read has its own buffers, so a wide table is read a few at a time.
        distinct = list(dict.fromkeys(plain))
        batches = (
            distinct[at : at + _BATCH_COLUMNS] for at in range(0, len(distinct), _BATCH_COLUMNS)
        )
        read = [parquet.read(batch, use_threads=False) for batch in batches]
        content = pa.table(
            [column for part in read for column in part.columns],
            [column for part in read for column in part.column_names],
            metadata=schema.metadata if read else None,
        )
        frame = content.to_pandas(split_blocks=True)
        matrices = {column: _matrix(parquet, column, name) for column in lists}
    if manifest := (schema.metadata or {}).get(MANIFEST.encode()):
        frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
        with reading(name):
            return _exported(name, frame, read_manifest(manifest, name))
    if lists and frame.empty:
        frame = pd.DataFrame(index=pd.RangeIndex(1, about.num_rows + 1))
    else:
        frame = tidy_frame(frame, name)
        decimal = decimal or values.likely_decimal(frame)
    table = Table(name, frame, {"format": "Parquet"}, decimal or ".")
    return with_embeddings(table, matrices)


def _exported(name: str, frame: pd.DataFrame, manifest: dict[str, Any]) -> Table:
    """A user's table gets back its own column names, and its rows their places."""
    table = Table(name, frame, {"exported": "by MetaXFam"}, ".", manifest=manifest)
    if not (names := manifest["own_names"]):
        return table
    where = frame.filter(["family", "row", "line", "file"])
    where = where.drop(columns=[each for each in where.columns[2:] if each in names.values()])
    own = tidy_values(frame[list(names.values())].set_axis(list(names), axis=1), name)
    mark = "," if manifest["about"]["how_read"].get("decimal mark") == "comma" else "."
    return replace(table, frame=own, where=where, decimal=mark)


def _matrix(parquet: Any, column: str, name: str) -> np.ndarray:
    """Read in batches, since a whole column of lists takes several times its size to unpack."""
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = getattr(parquet.schema_arrow.field(column).type, "value_type", pa.null())
    if not (pa.types.is_floating(kind) or pa.types.is_integer(kind)):
        raise UserError(
            f"{name}: column {column!r} holds nested values that are not lists of numbers. "
            "Save the table without it."
        )
    matrix, done = np.empty((0, 0)), 0
    for batch in parquet.iter_batches(_BATCH_ROWS, columns=[column]):
        lengths = pc.list_value_length(batch[0]).fill_null(0).to_numpy()
        if not done:
            limits.check_table(parquet.metadata.num_rows, int(lengths[0]), name, limits.NUMBERS)
            dtype = np.result_type(kind.to_pandas_dtype(), np.float32)
            matrix = np.empty((parquet.metadata.num_rows, lengths[0]), dtype)
        if len(odd := np.flatnonzero((lengths != matrix.shape[1]) | (lengths == 0))):
            raise UserError(
                f"{name}, row {done + odd[0] + 1}: column {column!r} holds a list of "
                f"{lengths[odd[0]]} numbers. Every row needs as many as the first, and at least 1."
            )
        numbers = batch[0].flatten().to_numpy(zero_copy_only=False)
        matrix[done : done + len(batch)] = numbers.reshape(len(batch), -1)
        done += len(batch)
    return matrix
