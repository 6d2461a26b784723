"""Importing a file: upload it, check how it was read, name it."""

import re
from collections.abc import Callable
from itertools import dropwhile
from pathlib import PurePath
from typing import TypeVar, cast

import streamlit as st

from metaxfam_core.api import browsing, importing, storage
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.source import Source, source_name
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.importing.tables.suggestions import suggest_columns
from metaxfam_core.datasets.library import BUILT_IN, dataset_names
from pages.components.data.importing import choices
from pages.components.data.summary import JUST_IMPORTED, describe, show_notes
from pages.components.shared import pictures, url_state
from pages.components.shared.text import escape

Value = TypeVar("Value")

_ROWS_SHOWN = 12
_MEMORY = "upload_steps"
_TAKE_LABELS = (".zip", ".npy", ".npz", ".mat", ".parquet")


def show_import() -> None:
    st.subheader("1. Choose a file", anchor=False)
    uploads = st.file_uploader(
        "A table, one table a family, embeddings, or a zip of images or unit cells",
        accept_multiple_files=True,
        on_change=_forget_upload,
    )
    if not uploads:
        _explain_formats()
        return
    st.subheader("2. Check how it was read", anchor=False)
    # A file that is uploaded again takes the place of the earlier one.
    files = list({each.name: each.getvalue() for each in uploads}.items())
    identity = " ".join(each.file_id for each in uploads)
    choices.start_import(identity)
    source, labels = _source_and_labels(files)
    if (dataset := _preview(source, labels)) is None:
        return
    st.subheader("3. Name it", anchor=False)
    stem = "my-data" if isinstance(source, list) else PurePath(source_name(source)).stem
    suggested = re.sub(r"[^\w.-]+", "-", stem).strip(".-")[:64]
    name = st.text_input("Dataset name", suggested, key=f"name-{identity}", width=360).strip()
    replace = False
    if name in dataset_names() and name not in BUILT_IN:
        replace = st.checkbox(escape(f"Replace the dataset that is already named {name}"))
        if users := storage.dataset_users(name):
            st.warning(escape(f"{users} Replacing it stops them, and keeps their fits."))
    if st.button("Import dataset", type="primary", icon=":material/upload:"):
        importing.add_dataset(dataset, name, replace)
        _forget_upload()
        st.session_state[JUST_IMPORTED] = name
        url_state.start_over(section=["duplicates"], dataset=[name])
        st.rerun()


def _source_and_labels(files: list[tuple[str, bytes]]) -> tuple[Source, Source | None]:
    """Two files are too few to be families, so beside a zip or an array the other gives labels."""
    first, *others = sorted(files, key=lambda file: not file[0].lower().endswith(_TAKE_LABELS))
    if len(others) == 1 and first[0].lower().endswith(_TAKE_LABELS):
        return first, others[0]
    return [*files] if others else first, None


def _preview(source: Source, labels: Source | None) -> Dataset | None:
    """Shows the very dataset that will be saved."""
    reading = choices.choose_reading(source, labels)
    content = _remembered("Reading", reading, lambda: importing.read_source(source, reading))
    facts = content.how_read.items()
    st.caption(" · ".join(f"{name.capitalize()}: **{escape(fact)}**" for name, fact in facts))
    if isinstance(content, Table):
        likely = _remembered("Looking at it", reading, lambda: suggest_columns(content))
        chosen = choices.choose_columns(content, likely)
    else:
        chosen = choices.choose_targets(content)
    if chosen is None:
        return None
    slot = st.empty()

    def show(done: int, total: int) -> None:
        slot.progress(done / total, f"Solved {done:,} of {total:,} distinct cells")

    dataset = _remembered(
        "Making the dataset",
        (reading, chosen),
        lambda: importing.build_dataset(content, progress=show, **chosen),
    )
    with slot.container(border=True):
        st.markdown(f"This gives {describe(dataset)}")
        _show_sample(dataset)
        show_notes(dataset.notes)
    return dataset


def _show_sample(dataset: Dataset) -> None:
    sample = browsing.sample(dataset, _ROWS_SHOWN)
    if dataset.kind.is_unit_cell:
        st.caption("Dark is solid here. If the holes look dark, swap solid and void.")
    if dataset.kind.is_picture:
        families = [dataset.families[index] for index in dataset.family_index[sample.index]]
        captioned = zip(dataset.inputs[sample.index], families, strict=True)
        pictures.show_cells(captioned, 88, dataset.images)
    digits = dict.fromkeys(
        sample.select_dtypes(float), st.column_config.NumberColumn(format="%.8g")
    )
    st.dataframe(sample, hide_index=True, height=250, placeholder="", column_config=digits)


def _remembered(doing: str, choices: object, compute: Callable[[], Value]) -> Value:
    """One slow step's result, kept for this tab until its `choices` or the upload change."""
    steps = st.session_state.setdefault(_MEMORY, {})
    if doing not in steps or steps[doing][0] != choices:
        # This step's old result and all later ones go first, since each may be hundreds of MB.
        for stale in list(dropwhile(doing.__ne__, steps)):
            del steps[stale]
        with st.spinner(doing):
            steps[doing] = (choices, compute())
    return cast(Value, steps[doing][1])


def _forget_upload() -> None:
    st.session_state.pop(_MEMORY, None)


def _explain_formats() -> None:
    with st.grid(2, min_column_width=320):
        with st.card("A table", icon=":material/table:"):
            st.markdown(
                "Text, a workbook, Parquet, JSON lines, LIBSVM, NPZ or MAT, with one or more "
                "**targets**, of numbers or classes. Each row's **family** (a site, a patient, a "
                "year) comes from a column, from **one file a family**, or from clustering. The "
                "other columns become inputs. Text, gaps and rows with no label yet are fine."
            )
        with st.card("Images", icon=":material/image:"):
            st.markdown(
                "A zip of grey or colour pictures in **family/class/picture** folders, or stacks "
                "of them in NPY, NPZ or MAT files. They are resized for you, and the class "
                "folders become the target. A flat folder takes a table of each file's family."
            )
        with st.card("Embeddings", icon=":material/data_array:"):
            st.markdown(
                "A matrix in NPY, NPZ or Parquet, with **one row an example**. You then add a "
                "table that gives each row's family and targets."
            )
        with st.card("Unit cells", icon=":material/grid_view:"):
            st.markdown(
                "A zip with **one folder a family**, of pictures, grids or arrays, or a MetaXFam "
                "archive. Stiffness is solved for you. A `labels.csv` beside the cells can give "
                "any other property."
            )
    st.caption(
        f"Up to {limits.ROWS.most:,} rows, {limits.COLUMNS.most:,} columns and "
        f"{limits.FAMILIES.most} families. The command line takes larger files. Nothing is "
        "saved until you have seen the preview."
    )
