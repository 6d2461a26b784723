"""What a dataset is, where it came from, and what can be done with it as a whole."""

from collections.abc import Sequence

import streamlit as st

from metaxfam_core.api.browsing import as_modelled
from metaxfam_core.api.storage import dataset_users, delete_dataset
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.export import dataset_bytes
from metaxfam_core.datasets.library import BUILT_IN, load_dataset
from metaxfam_core.datasets.parts import studied_families, studied_rows
from metaxfam_core.figures.labels import counted
from pages.components.shared import url_state
from pages.components.shared.choices import choose_dataset
from pages.components.shared.controls import with_control_names
from pages.components.shared.deletion import delete_button
from pages.components.shared.text import escape

JUST_IMPORTED = "just_imported"


def choose_and_summarise() -> Dataset:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = choose_dataset()
            actions = st.container(
                horizontal=True, horizontal_alignment="right", vertical_alignment="center"
            )
        with actions:
            st.page_link(
                "pages/studies.py",
                label="Run a study on it",
                icon=":material/science:",
                query_params={"section": "new", "dataset": name},
            )
            # Offered before the file is read, so that a damaged one can be deleted too.
            if name not in BUILT_IN:
                _offer_deletion(name)
        dataset = load_dataset(name)
        with actions:
            _offer_export(dataset)
        is_new = st.session_state.pop(JUST_IMPORTED, None) == name
        if is_new:
            st.success(escape(f"Imported {name}."), icon=":material/check:")
        st.markdown(f"{describe(dataset)} {escape(_origin(dataset))}")
        if notes := dataset.notes:
            with st.expander(
                f"{counted(len(notes), 'note')} from the import", is_new, type="compact"
            ):
                show_notes(notes)
    return dataset


def describe(dataset: Dataset) -> str:
    """In Markdown."""
    sizes, shape = dataset.family_sizes, as_modelled(dataset).inputs.shape
    each = " to ".join(f"{size:,}" for size in sorted({sizes.min(), sizes.max()}))
    rows = (
        f"**{shape[0]:,} {dataset.kind.noun}s** of {shape[2]} × {shape[1]} pixels"
        if dataset.kind.is_picture
        else f"**{shape[0]:,} rows** of {counted(shape[1], 'input')}"
    )
    targets = counted(len(dataset.targets), "target")
    if dataset.classes:
        counts = (
            f"{escape(name)} has {len(each):,} classes" for name, each in dataset.classes.items()
        )
        targets += f" ({', '.join(counts)})"
    text = f"{rows} in **{len(sizes):,} families** ({each} in each), with {targets}."
    noun = dataset.kind.noun
    if unlabelled := (~dataset.is_labelled).sum():
        text += f" Unlabelled: **{counted(unlabelled, noun)}**."
    ready = {}
    for target in dataset.targets:
        families = counted(len(studied_families(dataset, [target])), "family", "families")
        if (rows_ready := len(studied_rows(dataset, [target]))) < shape[0] or unlabelled:
            ready[target] = f"**{counted(rows_ready, noun)} in {families}**"
    if len(set(ready.values())) > 1:
        ready = {target: f"{part} for {escape(target)}" for target, part in ready.items()}
    parts = ", ".join(dict.fromkeys(ready.values()))
    return f"{text} Labelled and ready to study: {parts}." if ready else text


def show_notes(notes: Sequence[str]) -> None:
    st.markdown("\n".join(f"- {escape(with_control_names(note))}" for note in notes))


def _origin(dataset: Dataset) -> str:
    about = dataset.about
    if "credit" in about:
        return str(about["credit"])
    if "recipe" in about:
        return "Drawn and solved by MetaXFam, after the families of David Mashiah's study."
    return f"Imported from {about['source']}." if "source" in about else ""


def _offer_export(dataset: Dataset) -> None:
    st.download_button(
        "Export",
        lambda: dataset_bytes(dataset)[1],
        dataset.name + dataset.kind.export_suffix,
        help="A file that imports back unchanged.",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )


def _offer_deletion(name: str) -> None:
    def delete() -> None:
        delete_dataset(name, yes=True)
        url_state.write(dataset=[])

    delete_button(
        "Delete",
        f"Delete the dataset “{name}”?",
        f"{dataset_users(name) or 'No study uses it.'} Its fits stay stored, and are used again if "
        "you import the same data.",
        delete,
        type="tertiary",
    )
