"""Browsing a dataset: its families' cells or rows, their map, and their distributions."""

import numpy as np
import pandas as pd
import streamlit as st

from metaxfam_core.api import browsing
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.parts import default_target
from metaxfam_core.figures import families as data_families
from metaxfam_core.figures.labels import GLOSSARY, rounded, target_label
from pages.components.shared import pictures, url_state
from pages.components.shared.charts import chart
from pages.components.shared.paging import FAMILIES_A_PAGE, one_page
from pages.components.shared.text import escape

_CELLS_A_PAGE = 21
_MOST_ROWS_SHOWN = 500


def choose_target(dataset: Dataset) -> str:
    return url_state.choose_one(
        st.selectbox,
        "Target",
        list(dataset.targets),
        "target",
        default_target(dataset),
        format_func=target_label,
        width=230,
    )


def show_families(dataset: Dataset) -> None:
    members, overview = st.columns(2, gap="large")
    with members:
        st.subheader("Inside one family", anchor=False)
        with st.container(horizontal=True):
            family = url_state.choose_one(
                st.selectbox, "Family", dataset.families, "family", format_func=dataset.family_label
            )
            target = choose_target(dataset)
        rows, distinct = browsing.family_rows(dataset, family, target)
        if dataset.kind.is_picture:
            _show_cells(dataset, rows, distinct, target)
        else:
            _show_rows(dataset, rows, target)
    with overview:
        st.subheader("A map of all families", anchor=False)
        with st.spinner("Finding the principal components"):
            table = browsing.family_map(dataset)
        chart(
            data_families.family_map(table, family, dataset.family_label),
            table,
            "family-map",
            "Families with similar inputs lie close together. Large dots are their centres, and "
            "small ones a sample of rows. Click one to look inside.",
            on_click=lambda index: url_state.write(family=[dataset.families[index]]),
        )
    if dataset.kind.is_picture:
        st.subheader(f"A typical {dataset.kind.noun} of each family", anchor=False)
        shown = one_page(dataset.families, 2 * FAMILIES_A_PAGE, "gallery")
        pictures.show_families(browsing.pool_of(dataset), shown, 96)


def show_distributions(dataset: Dataset) -> None:
    st.subheader("How the families differ", anchor=False)
    st.markdown(
        "A model has to predict families that it never saw. The less their targets overlap with "
        "those it was trained on, the harder that is."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        target, column = choose_target(dataset), None
        if dataset.columns:
            columns = browsing.input_columns(dataset)
            column = url_state.choose_one(st.selectbox, "Input", columns, "input", width=300)
    table = browsing.distributions(dataset, target, column)
    used = len(browsing.pool_of(dataset).family_index)
    notes = [f"The {used:,} rows that a study uses."]
    if not dataset.is_labelled.all():
        notes = [f"All {used:,} rows. A target is drawn only where it is labelled."]
    if dataset.kind.is_unit_cell and used < len(dataset.family_index):
        notes.append("They are chosen toward a common density histogram, but the match is loose.")
    if table["median"].notna().any():
        notes.append("Triangles mark medians.")
    if "Anisotropy" in set(table.measure):
        notes.append(f"Anisotropy is {GLOSSARY['anisotropy']}")
    order = list(table.family.unique())
    if len(order) > FAMILIES_A_PAGE:
        ordered = ", highest median first" if table["median"].notna().any() else ""
        st.caption(f"{FAMILIES_A_PAGE} of the {len(order)} families a page{ordered}.")
    shown = one_page(order, FAMILIES_A_PAGE, "histograms")
    st.caption(escape(" ".join(notes)))
    # A chart for each measure, so that they stack on a narrow screen.
    with st.grid(table.measure.nunique(), min_column_width=330):
        for place, (_, part) in enumerate(table.groupby("measure", sort=False)):
            figure = data_families.histograms(part, shown, dataset.family_label)
            chart(figure, part, f"distributions-{place + 1}" if place else "distributions")


def _show_cells(dataset: Dataset, rows: np.ndarray, distinct: np.ndarray, target: str) -> None:
    # Pages interleave, so that each one spans the whole family.
    pages = -(-len(distinct) // _CELLS_A_PAGE)
    count = f"{len(distinct):,} distinct {dataset.kind.noun}s"
    count += f" among {len(rows):,}" if len(distinct) < len(rows) else ""
    count += ". Dark is solid" if dataset.kind.is_unit_cell else ""
    st.caption(f"{count}. Each page runs {_order(dataset, target)}, shown under each one.")
    gallery = st.container()
    start = one_page(range(pages), 1, "cells")[0]
    with gallery:
        shown = distinct[start::pages]
        captions = map(_caption, dataset.labels(target)[shown])
        pictures.show_cells(
            zip(dataset.inputs[shown], captions, strict=True), images=dataset.images
        )


def _caption(label: float | str) -> str:
    return "no label" if pd.isna(label) else label if isinstance(label, str) else rounded(label)


def _order(dataset: Dataset, target: str) -> str:
    return f"{dataset.kind_of(target).order} {escape(target)}"


def _show_rows(dataset: Dataset, rows: np.ndarray, target: str) -> None:
    shown = rows[:: -(-len(rows) // _MOST_ROWS_SHOWN)]
    table = browsing.stored_rows(dataset, shown, [target]).drop(columns="family").set_index("row")
    sample = f"{len(shown):,} of its " if len(shown) < len(rows) else ""
    inputs, every = table.shape[1] - 1, len(dataset.columns)
    some = f", with {inputs} of the {every:,} features" if inputs < every else ""
    st.caption(f"{sample}{len(rows):,} rows, running {_order(dataset, target)}{some}.")
    st.dataframe(table, height=400, placeholder="")
