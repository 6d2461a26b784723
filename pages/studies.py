"""Start, watch and manage studies."""

import streamlit as st

from metaxfam_core.study.listing import read_list
from pages.components.shared import url_state
from pages.components.shared.text import term
from pages.components.studies.cards import show_studies
from pages.components.studies.editor import show_editor
from pages.components.studies.space import show_storage

SECTIONS = {
    "new": ("New study", show_editor),
    "list": ("Your studies", show_studies),
    "storage": ("Storage", show_storage),
}

st.title("Studies")
st.html(
    f"<p class='lead'>A study trains each model on many {term('subset', 'subsets')} of "
    f"families, and scores it on the rest. Every {term('fit')} is stored once and shared between "
    "studies, and the work goes on after you close this tab.</p>"
)
section = url_state.choose_one(
    st.segmented_control,
    "Section",
    list(SECTIONS),
    "section",
    "new" if url_state.texts("dataset") or not read_list()[0] else "list",
    format_func=lambda name: SECTIONS[name][0],
    label_visibility="collapsed",
    size="large",
)
SECTIONS[section][1]()
