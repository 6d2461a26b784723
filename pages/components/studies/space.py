"""The space that the workspace uses, and clearing what the user chooses."""

import html

import streamlit as st

from metaxfam_core.api import storage
from metaxfam_core.figures.labels import counted, dataset_label, model_label
from metaxfam_core.storage import workspace
from pages.components.shared.deletion import ask, delete_button
from pages.components.shared.text import escape, html_table


def show_storage() -> None:
    used = storage.bytes_used()
    space, clearing = st.columns(2, gap="large")
    with space:
        st.subheader(f"{_size(sum(used.values()))} in use", anchor=False)
        rows = ([html.escape(storage.PARTS[part]), _size(size)] for part, size in used.items())
        html_table(["Part", "Size"], rows)
        st.caption(
            escape(f"In {workspace.home()}. Nothing is removed unless you ask. ")
            + " Built-in datasets and scores take no room here."
        )
    with clearing:
        st.subheader("Clear space", anchor=False)
        _offer_to_clear_fits()
        if used["tables"]:
            delete_button(
                "Clear derived tables",
                f"Delete {_size(used['tables'])} of derived tables?",
                "They are rebuilt when a page next needs them. No score is lost.",
                storage.clear_tables,
            )
        st.page_link(
            "pages/data.py",
            label="Delete a dataset on the Data page",
            icon=":material/dataset:",
        )


def _offer_to_clear_fits() -> None:
    groups = {(group.dataset, group.model): group.count for group in storage.stored_fits()}
    if not groups:
        st.info("No fits have been computed here, so there are none to clear.")
        return
    chosen = st.multiselect(
        "Fits computed or imported here",
        list(groups),
        format_func=lambda group: (
            f"{model_label(group[1])} on {dataset_label(group[0])}: {counted(groups[group], 'fit')}"
        ),
        placeholder="Choose by dataset and model",
    )

    unused = st.checkbox("Keep the fits that my studies use", value=True)
    if not st.button("Clear the chosen fits", icon=":material/delete:", disabled=not chosen):
        return
    doomed = storage.to_clear(chosen, unused)
    count, spared, losers = doomed.count, doomed.spared, doomed.studies
    if not count:
        st.info("Your studies use all of those fits, so nothing was cleared.")
        return
    consequence = "No study in your list uses them."
    if losers:
        consequence = (
            f"They are used by {storage.named(losers)}, and must be computed or imported again."
        )
    if spared:
        consequence += f" The {counted(spared, 'other fit')} that studies use will stay."
    ask(f"Delete {counted(count, 'stored fit')}?", consequence, {"Yes, delete": doomed.carry_out})


def _size(count: int) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count} bytes"
