"""Tables whose lines need no header: JSON lines, LIBSVM, and lists of a path and its label."""

import io
import re
from itertools import islice

import numpy as np
import pandas as pd

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.datasets.importing.source import File, reading
from metaxfam_core.datasets.importing.tables.columns import Table, tidy_frame
from metaxfam_core.datasets.importing.tables.delimited import Delimited
from metaxfam_core.datasets.importing.tables.embeddings import with_embeddings
from metaxfam_core.errors import UserError
from metaxfam_core.storage.text import decoded

JSON_LINES = (".jsonl", ".ndjson", ".json")
LIBSVM = "LIBSVM"
_NUMBER = r"[-+]?[\d.]+(?:e[-+]?\d+)?"
_SPARSE_ROW = re.compile(rf"{_NUMBER}(?:\s+(?:qid|\d+):{_NUMBER})+(?:\s*#.*)?", re.IGNORECASE)
_LISTED_PICTURE = re.compile(
    r"([^,;\t]+\.(?:png|jpe?g|tiff?|bmp|webp|gif|p[pg]m))[\s,;]+([^\s,;]+)", re.IGNORECASE
)
_MOST_TITLE_LINES = 6


def json_table(file: File, options: ReadOptions) -> Table:
    """One object a line. A field that holds a list of numbers is an embedding."""
    name = str(file.path)
    text = decoded(file.read(limits.TEXT_BYTES), name, options.encoding)[0]
    lines = _filled_lines(text.removeprefix("\ufeff"), name)
    lines = lines[lines.str.startswith("{").cummax()]
    if len(odd := lines.index[~lines.str.fullmatch(r"\{.*\}")]) or lines.empty:
        raise UserError(f"{name}, line {min(odd, default=1)}: give one JSON object on each line.")
    with reading(name):
        content = io.StringIO("\n".join(lines))
        frame = pd.read_json(content, lines=True, dtype=False, precise_float=True).infer_objects()
        lists = [column for column in frame if isinstance(frame[column].iloc[0], list)]
        matrices = {column: np.array(frame.pop(column).tolist(), float) for column in lists}
    frame = frame if frame.columns.empty else tidy_frame(frame, name)
    table = _by_line(name, frame, lines, "JSON lines", options.decimal or ".")
    return with_embeddings(table, matrices)


def without_header(text: Delimited) -> Table | None:
    """The table, if the text is LIBSVM or a list of pictures, perhaps below a title."""
    top, widths = text.text[:1_000_000].split("\n"), set()
    for line, fields in islice(text.rows(), _MOST_TITLE_LINES):
        written = top[line - 1].strip() if line <= len(top) else ""
        # A line above with as many fields is a header.
        for pattern, read in ((_SPARSE_ROW, _libsvm), (_LISTED_PICTURE, _picture_list)):
            if len(fields) not in widths and pattern.fullmatch(written):
                lines = _filled_lines(text.text, text.name).loc[line:]
                return read(lines[~lines.str.startswith("#")], text.name)
        widths |= set() if written.startswith("#") else {len(fields)}
    return None


def _libsvm(lines: pd.Series, name: str) -> Table:
    """The first field is the column `label`, and index 3 the column x3."""
    from sklearn.datasets import load_svmlight_file

    with reading(f"{name} as LIBSVM"):
        matrix, labels = load_svmlight_file(io.BytesIO("\n".join(lines).encode()), zero_based=True)
    limits.check_table(len(labels), matrix.shape[1], name)
    frame = pd.DataFrame(matrix.toarray()).add_prefix("x")
    frame = frame if frame["x0"].any() else frame.drop(columns="x0")
    return _by_line(
        name, pd.concat([pd.DataFrame({"label": labels}), frame], axis=1), lines, LIBSVM
    )


def _picture_list(lines: pd.Series, name: str) -> Table:
    frame = lines.str.extract(f"(?i)^{_LISTED_PICTURE.pattern}$")
    if len(odd := frame.index[frame[0].isna()]):
        raise UserError(f"{name}, line {odd[0]}: give a picture's path, and then its label.")
    frame = tidy_frame(frame.set_axis(["path", "label"], axis=1), name)
    return _by_line(name, frame, lines, "list of pictures")


def _filled_lines(text: str, name: str) -> pd.Series:
    """Indexed by line."""
    limits.ROWS.check(text.count("\n") - 1, name)
    lines = pd.Series(["", *re.split("\r\n?|\n", text)], dtype="str").str.strip()
    return lines[lines != ""]


def _by_line(name: str, frame: pd.DataFrame, lines: pd.Series, kind: str, mark: str = ".") -> Table:
    return Table(name, frame.set_axis(lines.index), {"format": kind, "lines": "one a row"}, mark)
