"""The choices that an import offers. Each function gives arguments for the step that it sets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import streamlit as st

from metaxfam_core.cells.material import PLANES, Material
from metaxfam_core.datasets.dataset import LEAST_FAMILIES
from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.images.cells import CellFiles
from metaxfam_core.datasets.importing.images.reading import holds_cells, looks_like_images
from metaxfam_core.datasets.importing.options import LAYOUTS, ReadOptions
from metaxfam_core.datasets.importing.source import Source, source_name
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.importing.tables.suggestions import Suggestions
from metaxfam_core.datasets.importing.tables.workbooks import WORKBOOKS
from metaxfam_core.figures.labels import counted
from pages.components.shared.controls import CONTROLS, choose_table_reading
from pages.components.shared.frame import explaining_mistakes

_CELLS, _IMAGES = "Unit cells", "Images"
_DRAWN, _SHOWN, _UPLOAD = "import widgets", "import widgets shown", "import upload"
_ROWS_SHOWN = 6
_MOST_COLUMNS_SHOWN = 200


def start_import(upload: str) -> None:
    """A choice belongs to one upload, so each import starts from the defaults."""
    st.session_state[_UPLOAD] = upload


def choose_reading(source: Source, labels: Source | None) -> ReadOptions:
    chosen: dict[str, Any] = {"labels": labels}
    name, has_cells = source_name(source).lower(), holds_cells(source)
    if not labels and (has_cells or name.endswith((".npy", ".npz", ".mat", ".parquet", ".pq"))):
        table = st.file_uploader(
            f"{CONTROLS['labels']}, if they are in a table of their own",
            help="A line for each picture's file, or for each row above in the same order.",
            key=f"import-labels-{st.session_state[_UPLOAD]}",
        )
        chosen["labels"] = table and (table.name, table.getvalue())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if has_cells:
            chosen["images"] = (
                st.segmented_control(
                    "Read the pictures as",
                    [_CELLS, _IMAGES],
                    default=_IMAGES if looks_like_images(source) else _CELLS,
                    required=True,
                    help="Cells have two phases, solid and void. Images keep their grey or colour.",
                    **_kept("images"),
                )
                == _IMAGES
            )
            chosen["size"] = st.number_input(
                CONTROLS["size"],
                2,
                limits.CELL_SIDE.most,
                None,
                placeholder="Work it out" if chosen["images"] else "Keep",
                width=210,
                **_kept("size"),
            )
            if not chosen["images"]:
                chosen["invert"] = st.toggle(CONTROLS["invert"], **_kept("invert"))
            chosen["family"] = _typed("family", "If a table or array has it")
        elif name.endswith(WORKBOOKS):
            chosen["sheet"] = _typed("sheet", "The fullest")
        with st.popover("More options", icon=":material/tune:"):
            chosen |= choose_table_reading(_kept)
            if has_cells:
                chosen |= _choose_cell_reading(chosen["images"])
    return ReadOptions(**chosen)


def _choose_cell_reading(images: bool) -> dict[str, Any]:
    layouts = LAYOUTS
    layout = st.selectbox(
        CONTROLS["layout"],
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
            CONTROLS["threshold"],
            value=None,
            format="%g",
            placeholder="Two levels only",
            help="Splits grey cells. A picture is solid below it, and an array from it upward.",
            **_kept("threshold"),
        )
    )
    return {"layout": layout, "threshold": threshold, "folder": _typed("folder", "All of the zip")}


def _typed(option: str, hint: str) -> str | None:
    typed = st.text_input(CONTROLS[option], placeholder=hint, width=220, **_kept(option, "typed"))
    return typed.strip() or None


def _kept(*subject: object) -> dict[str, Any]:
    """A choice outlives an error, for as long as the upload and its `subject` are the same."""
    key, (shown, drawing) = (
        f"import-{st.session_state[_UPLOAD]}-{subject!r}",
        st.session_state[_DRAWN],
    )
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
    has_families = "family" in table.where
    families = list(dict.fromkeys([*likely.families, *columns]))
    family = first.selectbox(
        CONTROLS["family"],
        families,
        None,
        placeholder="One family a file" if has_families else "None",
        help="Models are trained on some of its values, and scored on the others.",
        **_starting_at(likely.evident["family"], _kept("family", columns)),
    )
    clusters = first.number_input(
        CONTROLS["clusters"],
        LEAST_FAMILIES,
        limits.FAMILIES.most,
        None,
        placeholder="None",
        help="Makes this many families from the features, by k-means, in place of a column.",
        **_kept("clusters"),
    )
    targets = second.multiselect(
        CONTROLS["target"],
        list(dict.fromkeys([*likely.targets, *columns])),
        likely.evident["targets"],
        help="What to predict. A column of text is taken for classes.",
        **_kept("targets", columns),
    )
    with second:
        classes = _choose_classes(targets, columns, likely.evident["classes"])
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
    needs = {
        "Which column holds the families? With none, choose a number of clusters.": not (
            family or clusters or has_families
        ),
        "Which column is to be predicted? Choose at least one target.": not targets,
    }
    if any(needs.values()):
        st.info(" ".join(filter(needs.__getitem__, needs)))
        return None
    roles = {"targets": targets, "features": features, "ignore": ignore, "classes": classes}
    return roles | ({"clusters": clusters} if clusters else {"family": family})


def _starting_at(value: object, kept: dict[str, Any]) -> dict[str, Any]:
    """A box that is given its first value in this way can also be emptied."""
    st.session_state.setdefault(kept["key"], value)
    return kept


def _choose_classes(targets: list[str], subject: object, usual: Sequence[str] = ()) -> list[str]:
    return st.multiselect(
        CONTROLS["classes"],
        targets,
        [name for name in usual if name in targets],
        placeholder="None",
        help="Targets whose numbers stand for classes. They are scored by accuracy, not R².",
        **_kept("classes", subject),
    )


def choose_targets(files: CellFiles) -> dict[str, Any] | None:
    usual = files.target_names()
    targets = st.multiselect(
        CONTROLS["target"],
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
