"""The controls that stand for the command's options, so that a message can name the control."""

import re
from typing import Any

import streamlit as st

CONTROLS = {
    "classes": "Coded classes",
    "clusters": "Clusters",
    "criterion": "Criteria",
    "dataset": "Dataset",
    "decimal": "Decimal mark",
    "encoding": "Encoding",
    "family": "Family column",
    "folder": "Folder",
    "gap": "Codes for gaps",
    "images": "Images",
    "invert": "Swap solid and void",
    "labels": "Families and targets",
    "layout": "Layout of arrays",
    "lower-is-better": "Lower is better",
    "model": "Model",
    "preprocessing": "Preprocessing",
    "replace": "Replace",
    "rows": "New rows",
    "score": "Score",
    "sheet": "Sheet",
    "size": "Resample the longer side to",
    "source": "Source",
    "target": "Targets",
    "threshold": "Threshold",
    "unseen": "Unseen target",
}
_IN_MORE_OPTIONS = ("decimal", "encoding", "folder", "gap", "layout", "threshold")
_DECIMAL_MARKS = {"Work it out": None, "Point (1.5)": ".", "Comma (1,5)": ","}
# A user's own text stands in quotes, and is passed over.
_OPTION = re.compile(
    rf"(?<!\w)'[^']*'|(?<!\S)--({'|'.join(CONTROLS)})\b(?: (NA\b|-?\d+(?:\.\d+)?))?"
)


def with_control_names(message: str) -> str:
    def named(found: re.Match[str]) -> str:
        option, value = found.groups()
        if option is None:
            return found[0]
        place = " (under More options)" if option in _IN_MORE_OPTIONS else ""
        return f"{f'{value} in ' if value else ''}“{CONTROLS[option]}”{place}"

    return _OPTION.sub(named, message)


def choose_table_reading(kept: Any) -> dict[str, Any]:
    """The options for reading any table. `kept(name)` gives each widget its key."""
    mark = st.selectbox(CONTROLS["decimal"], _DECIMAL_MARKS, **kept("decimal"))
    encoding = st.text_input(CONTROLS["encoding"], placeholder="Such as cp1250", **kept("encoding"))
    gap = st.text_input(
        CONTROLS["gap"],
        placeholder="Such as -9999",
        help="Values that mean a missing value, separated by `;`. `age=-1` is for one column.",
        **kept("gap"),
    )
    codes = tuple(filter(None, map(str.strip, gap.split(";"))))
    return {"decimal": _DECIMAL_MARKS[mark], "encoding": encoding.strip() or None, "gap": codes}
