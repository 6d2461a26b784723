"""The choices that an import offers. Each function gives arguments for the step that it sets."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from metaxfam_core.cells.material import PLANES, Material
from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.images.cells import CellFiles
from metaxfam_core.datasets.importing.images.reading import holds_cells, looks_like_images
from metaxfam_core.datasets.importing.options import LAYOUTS, ReadOptions
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.importing.tables.roles import Suggestions
from metaxfam_core.datasets.importing.tables.workbooks import WORKBOOKS
from metaxfam_core.figures.labels import counted
from pages.components.shared.frame import explaining_mistakes

_DECIMAL_MARKS = {"Work it out": None, "Point (1.5)": ".", "Comma (1,5)": ","}
_CELLS, _IMAGES = "Unit cells", "Images"
_DRAWN, _SHOWN = "import widgets", "import widgets shown"
_ROWS_SHOWN = 6
_MOST_COLUMNS_SHOWN = 200


def choose_reading(source: tuple[str, bytes]) -> ReadOptions:
    chosen: dict[str, Any] = {}
    name, has_cells = source[0].lower(), holds_cells(source)
    is_arrays = name.endswith((".npy", ".npz", ".mat"))
    if is_arrays or name.endswith((".parquet", ".pq")):
        labels = st.file_uploader(
            "Families and targets, if they are in a table of their own",
            help="One line for each row of the file above, in the same order.",
            key="import-labels",
        )
        chosen["labels"] = labels and (labels.name, labels.getvalue())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if has_cells:
            chosen["images"] = (
                st.segmented_control(
                    "Read the pictures as",
                    [_CELLS, _IMAGES],
                    default=_IMAGES if looks_like_images(source) else _CELLS,
                    required=True,
                    help="Cells have two phases, solid and void. Images keep their grey or colour.",
                    **_kept("images", name),
                )
                == _IMAGES
            )
            chosen["size"] = st.number_input(
                "Resample the longer side to",
                2,
                limits.CELL_SIDE.most,
                None,
                placeholder="Work it out" if chosen["images"] else "Keep",
                width=210,
                **_kept("size"),
            )
            if not chosen["images"]:
                chosen["invert"] = st.toggle("Swap solid and void", **_kept("invert"))
        elif name.endswith(WORKBOOKS):
            chosen["sheet"] = _typed("Sheet", "The fullest")
        with st.popover("More options", icon=":material/tune:"):
            mark = st.selectbox("Decimal mark", _DECIMAL_MARKS, **_kept("decimal"))
            chosen["decimal"] = _DECIMAL_MARKS[mark]
            chosen["encoding"] = _typed("Encoding", "Such as cp1250")
            if has_cells:
                chosen |= _choose_cell_reading(chosen["images"])
            if has_cells and is_arrays:
                chosen["family"] = _typed("Column of families", "family or domain")
    return ReadOptions(**chosen)


def _choose_cell_reading(images: bool) -> dict[str, Any]:
    layouts = LAYOUTS
    layout = st.selectbox(
        "Layout of arrays",
        layouts,
        None,
        format_func=lambda name: f"{name}: {layouts[name]}",
        placeholder="Work it out",
        **_kept("layout"),
    )
    threshold = (
        None
        if images
        else st.number_input(
            "Threshold",
            value=None,
            format="%g",
            placeholder="Two levels only",
            help="Splits grey cells. A picture is solid below it, and an array from it upward.",
            **_kept("threshold"),
        )
    )
    return {"layout": layout, "threshold": threshold, "folder": _typed("Folder", "All of the zip")}


def _typed(label: str, hint: str) -> str | None:
    return st.text_input(label, placeholder=hint, width=220, **_kept(label)).strip() or None


def _kept(*subject: object) -> dict[str, Any]:
    """A choice outlives a new upload or an error, for as long as its `subject` is the same."""
    key, (shown, drawing) = f"import-{subject!r}", st.session_state[_DRAWN]
    if key not in shown and key in st.session_state:
        st.session_state[key] = st.session_state[key]  # Sends it to the browser again.
    drawing.add(key)
    return {"key": key, "persist_state": "page"}


@contextmanager
def keeping_choices() -> Iterator[None]:
    """Notes the widgets that a whole run has shown. A run that is cut short may not tell the
    browser their kept values, and its next click would then bring back the defaults.
    """
    drawing: set[str] = set()
    st.session_state[_DRAWN] = st.session_state.pop(_SHOWN, set()), drawing
    with explaining_mistakes():
        yield
    st.session_state[_SHOWN] = drawing


def choose_columns(table: Table, likely: Suggestions) -> dict[str, Any] | None:
    head = table.frame.iloc[:_ROWS_SHOWN, :_MOST_COLUMNS_SHOWN].astype(str)
    st.expander("The first rows, as they are written", type="compact").dataframe(
        head, hide_index=True
    )
    columns = table.single_columns
    first, second, third, fourth = st.columns(4)
    family = first.selectbox(
        "Family column",
        list(dict.fromkeys([*likely.families, *columns])),
        0 if likely.families else None,
        help="Models are trained on some of its values, and scored on the others.",
        **_kept("family", columns),
    )
    numeric = [column for column in likely.targets if column not in likely.families[:1]]
    targets = second.multiselect(
        "Targets",
        list(dict.fromkeys([*likely.targets, *columns])),
        numeric if table.manifest else numeric[:1],
        help="What to predict. A column of text is taken for classes.",
        **_kept("targets", columns),
    )
    with second:
        classes = _choose_classes(targets, columns)
    features = third.multiselect(
        "Features",
        [*table.embeddings, *columns],
        placeholder="The embeddings" if table.embeddings else "All others",
        help="Unless you name them, every other column that does not look like a row id.",
        **_kept("features", columns),
    )
    ignore = fourth.multiselect(
        "Leave out",
        columns,
        placeholder="Nothing",
        help="Columns that no model should see.",
        **_kept("ignore", columns),
    )
    if family is None or not targets:
        st.info("Choose the family column and at least one target.")
        return None
    roles = {"family": family, "targets": targets, "features": features, "ignore": ignore}
    return roles | {"classes": classes}


def _choose_classes(targets: list[str], subject: object) -> list[str]:
    return st.multiselect(
        "Coded classes",
        targets,
        placeholder="None",
        help="Targets whose numbers stand for classes. They are scored by accuracy, not R².",
        **_kept("classes", subject),
    )


def choose_targets(files: CellFiles) -> dict[str, Any] | None:
    usual = files.target_names()
    targets = st.multiselect(
        "Targets",
        list(dict.fromkeys([*usual, *files.labels])),
        usual,
        accept_new_options=True,
        help="Stiffness is solved only if it is among these. " * (not files.images)
        + "Type a new name to label it later.",
        **_kept("cell targets", usual),
    )
    if not targets:
        st.info("Choose at least one target, or type the name of one to label later.")
        return None
    chosen: dict[str, Any] = {"targets": targets}
    own = [name for name in targets if name not in files.solvable]
    if numeric := [
        name for name in own if files.label(name).dtype != object or name in files.doubts
    ]:
        chosen["classes"] = _choose_classes(numeric, usual)
    if not (unsolved := int(files.unsolved(files.target_names(targets)).sum())):
        return chosen
    st.markdown(f"The stiffness of {counted(unsolved, 'cell')} is solved with this material.")
    usual_material = Material()
    numbers = {
        "young": ("Young's modulus", f"{usual_material.young:g}"),
        "poisson": ("Poisson's ratio", f"{usual_material.poisson:g}"),
        "void": ("The void's modulus", "A millionth of that"),
        "void_poisson": ("The void's ratio", "The solid's"),
    }
    with st.container(horizontal=True):
        for name, (label, hint) in numbers.items():
            chosen[name] = st.number_input(
                label, value=None, format="%g", placeholder=hint, width=200, **_kept(name)
            )
        chosen["plane"] = st.selectbox(
            "Plane", PLANES, format_func="Plane {}".format, width=170, **_kept("plane")
        )
    return {name: value for name, value in chosen.items() if value is not None}
