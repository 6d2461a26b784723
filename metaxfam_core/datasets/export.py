"""Datasets and result tables as files to download."""

import io
import re
from collections.abc import Callable
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pandas as pd

from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.importing.manifest import MANIFEST, manifest_bytes
from metaxfam_core.datasets.importing.tables.values import FORMULA_START, as_text, unique_names
from metaxfam_core.datasets.own_rows import all_own_rows, own_columns
from metaxfam_core.errors import unknown_name

TABLE_FORMATS = ("csv", "parquet")
_FORMULA = re.compile(FORMULA_START)


def dataset_bytes(dataset: Dataset) -> tuple[str, bytes]:
    """A file that imports back unchanged: a zip in the archives' layout, or a Parquet table."""
    suffix = dataset.kind.export_suffix
    write = {".zip": _cells_zip, ".parquet": _table_parquet}[suffix]
    return dataset.name + suffix, write(dataset)


def table_bytes(frame: pd.DataFrame, format: str, encoding: str = "utf-8-sig") -> bytes:
    """The columns, without the index. A list of names becomes one text, joined by " + ".

    Excel on Windows reads a CSV as UTF-8 only if it starts with a byte order mark.
    """
    if format not in TABLE_FORMATS:
        raise unknown_name("format", format, TABLE_FORMATS)
    frame = with_lists_joined(frame)
    if format == "parquet":
        return bytes(frame.rename(columns=str).to_parquet(index=False))
    frame = _with_text_changed(frame, _inert)
    text: str = frame.rename(columns=_inert).to_csv(index=False, lineterminator="\r\n")
    return text.encode(encoding)


def with_lists_joined(frame: pd.DataFrame) -> pd.DataFrame:
    return _with_text_changed(frame, _joined)


def _with_text_changed(frame: pd.DataFrame, change: Callable[[object], object]) -> pd.DataFrame:
    return frame.apply(lambda c: c.astype(object).map(change) if c.dtype.kind in "OU" else c)


def _joined(value: object) -> object:
    return " + ".join(map(str, value)) if isinstance(value, list | tuple | np.ndarray) else value


def _inert(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text. `read_table` takes it off again."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _cells_zip(dataset: Dataset) -> bytes:
    labels = np.column_stack(list(dataset.targets.values()))
    own = own_columns(dataset, np.arange(len(labels)))[1]
    others = {name: list(as_text(own[name])) for name in own if name not in dataset.targets}
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        archive.writestr(ZipInfo(MANIFEST), manifest_bytes(dataset, others=others), ZIP_DEFLATED)
        for place, family in enumerate(dataset.families):
            # The number keeps the order. The manifest has the name, which may not suit a file.
            stem = f"{place + 1:03}_" + re.sub(r"\W+", "_", family, flags=re.ASCII)[:40]
            rows = dataset.family_index == place
            for letter, array in (("X", dataset.inputs[rows]), ("y", labels[rows])):
                content = io.BytesIO()
                np.save(content, array, allow_pickle=False)
                entry = ZipInfo(f"{stem}__{letter}.npy")
                archive.writestr(entry, content.getvalue(), ZIP_DEFLATED)
    return buffer.getvalue()


def _table_parquet(dataset: Dataset) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if dataset.given:
        frame, names = all_own_rows(dataset)
        table = pa.Table.from_pandas(frame, preserve_index=False)
        manifest = manifest_bytes(dataset, own_names=names, origins=[], categories={})
    else:
        families = pa.array(dataset.families).take(dataset.family_index)
        labels = (np.asarray(dataset.labels(each)) for each in dataset.targets)
        table = pa.table(
            [families, *(pa.array(c, from_pandas=True) for c in labels), *dataset.inputs[:].T],
            names=unique_names(["family", *dataset.targets, *dataset.columns]),
        )
        manifest = manifest_bytes(dataset)
    pq.write_table(table.replace_schema_metadata({MANIFEST: manifest}), buffer := io.BytesIO())
    return buffer.getvalue()
