"""Browse, audit and import datasets."""

import streamlit as st

from pages.components.data.audit import show_audit
from pages.components.data.families import show_distributions, show_families
from pages.components.data.importing.choices import keeping_choices
from pages.components.data.importing.flow import show_import
from pages.components.data.summary import choose_and_summarise
from pages.components.shared import url_state
from pages.components.shared.text import term

VIEWS = {"families": show_families, "distributions": show_distributions, "duplicates": show_audit}

st.title("Data")
st.html(
    f"<p class='lead'>A dataset is rows grouped into {term('family', 'families')}. Browse one, "
    "audit it, or bring your own.</p>"
)
# Another dataset drops every choice in the URL, but should open at the same section.
section = st.session_state["data_section"] = url_state.choose_one(
    st.segmented_control,
    "Section",
    [*VIEWS, "import"],
    "section",
    st.session_state.get("data_section"),
    format_func=str.capitalize,
    label_visibility="collapsed",
    size="large",
)
if section == "import":
    with keeping_choices():
        show_import()
else:
    VIEWS[section](choose_and_summarise())
