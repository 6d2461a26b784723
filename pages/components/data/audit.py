"""The duplicate audit."""

import pandas as pd
import streamlit as st

from metaxfam_core.analysis import published
from metaxfam_core.api import browsing
from metaxfam_core.datasets.audit import TEST_SHARE, Summary
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.figures import duplicates as data_duplicates
from pages.components.data.split import show_split
from pages.components.shared import pictures
from pages.components.shared.charts import chart, download
from pages.components.shared.paging import FAMILIES_A_PAGE, one_page
from pages.components.shared.text import escape

_PAIRS_A_PAGE = 8


def show_audit(dataset: Dataset) -> None:
    with st.spinner("Looking for duplicates"):
        summary, families, pairs, coarsening = browsing.duplicates(dataset)
    _show_summary(summary, f"{dataset.kind.noun}s")
    if dataset.name == "metaxfam22":
        st.caption(
            f"Published for the original cells: {published.DUPLICATE_SHARE:.1%} duplicates, and "
            f"{published.LEAKED_TEST_SHARE:.1%} of test rows seen in training."
        )
    show_split(dataset)
    within, coarser = st.columns(2, gap="large") if len(coarsening) else (st.container(), None)
    with within:
        _show_within(dataset, families)
    if coarser:
        with coarser:
            st.subheader("As the grid coarsens", anchor=False)
            note = "Shapes that differ by less than a pixel become the same picture."
            chart(data_duplicates.coarsening_curve(coarsening), coarsening, "coarsening", note)
    _show_across(dataset, pairs)


def _show_summary(summary: Summary, noun: str) -> None:
    copies = summary.rows - summary.distinct
    st.subheader(
        f"{copies:,} of the {summary.rows:,} {noun} {'is a copy' if copies == 1 else 'are copies'}"
        if copies
        else f"All {summary.rows:,} {noun} are distinct",
        anchor=False,
    )
    with st.container(horizontal=True, gap="large"):
        st.metric(
            "Duplicates",
            f"{summary.duplicate_share:.1%}",
            help="Rows whose inputs equal an earlier row's, whatever their labels.",
            width="content",
        )
        st.metric(
            "Test rows seen in training",
            f"{summary.leaked_test_share:.1%}",
            help=f"When a random {TEST_SHARE:.0%} of the rows are held out for testing.",
            width="content",
        )
        st.metric(f"Distinct {noun}", f"{summary.distinct:,}", width="content")
        if summary.distinct_up_to_shift is not None:
            st.metric(
                "Distinct up to a shift",
                f"{summary.distinct_up_to_shift:,}",
                help="A cell tiles the plane, so a shifted copy of it is the same material.",
                width="content",
            )


def _show_within(dataset: Dataset, families: pd.DataFrame) -> None:
    st.subheader("Within each family", anchor=False)
    share = families.distinct / (families.rows + families.unlabelled)
    if share.min() == 1:
        st.markdown("No family repeats any of its own rows.")
        download(lambda: families, "duplicates-by-family")
        return
    order = one_page(list(share.sort_values(kind="stable").index), FAMILIES_A_PAGE, "audit")
    figure = data_duplicates.duplicates_by_family(families.loc[order], dataset.family_label)
    chart(figure, families, "duplicates-by-family", "The most repetitive families come first.")


def _show_across(dataset: Dataset, pairs: pd.DataFrame) -> None:
    st.subheader("Across families", anchor=False)
    if pairs.empty:
        shifted = "a cell, even after a periodic shift" if dataset.kind.is_unit_cell else "a row"
        st.markdown(f"No two families share {shifted}.")
        return
    shifts = " A cell that matches after a periodic shift is the same material, cut out elsewhere."
    st.markdown(
        "A model trained on one family of such a pair has already seen part of the other."
        + (shifts if dataset.kind.is_unit_cell else "")
    )
    cards = st.grid(4, min_column_width=250, border=True)
    with st.container(horizontal=True, horizontal_alignment="right"):
        shown = one_page(range(len(pairs)), _PAIRS_A_PAGE, "pairs")
        download(lambda: pairs, "shared-between-families")
    for pair in pairs.iloc[list(shown)].itertuples():
        with cards.cell():
            names = dataset.family_label(pair.family_a), dataset.family_label(pair.family_b)
            counts = {"identical": pair.exact, "alike after a shift": pair.shift_only}
            found = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
            st.markdown(f"**{escape(names[0])}** and **{escape(names[1])}**  \n{found}")
            if dataset.kind.is_picture:
                shifted_rows = pair.shift_row_a, pair.shift_row_b
                rows = shifted_rows if pair.shift_only else (pair.exact_row_a, pair.exact_row_b)
                pictures.show_cells(
                    zip(dataset.inputs[list(rows)], names, strict=True), 96, dataset.images
                )
