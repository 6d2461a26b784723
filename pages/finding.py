"""The finding, as a story that scrolls."""

import streamlit as st

from metaxfam_core.analysis.published import CREDIT
from metaxfam_core.api import views
from metaxfam_core.figures.finding.parts import FOREST
from pages.components.finding import layout
from pages.components.shared.provenance import show_provenance

story, steps = views.finding()
layout.opening(story)
# A browser shows no chart until it has drawn them all, so the later ones follow a second after.
is_first_run = "finding opened" not in st.session_state
for number, step in enumerate(steps, start=1):
    layout.show_step(number, step, story, with_chart=number == 1 or not is_first_run)
if is_first_run:
    st.session_state["finding opened"] = True
    st.set_page_config(run_every=1)

st.divider()
st.header("What to do", anchor="what-to-do")
st.markdown(
    "1. **If you can label any family, spread your labels over them all.** Pick lists the rows.\n"
    "2. **If you must keep to a few families,** label a small pilot in each, and choose with the "
    "criterion that leads above. Check the pick against its alternatives.\n"
    "3. **If you propose a criterion,** test it under two model classes, on two datasets, without "
    "duplicates, and against a control."
)
with st.container(horizontal=True, gap="medium"):
    st.page_link("pages/pick.py", label="Pick training families", icon=":material/grid_view:")
    st.page_link(
        "pages/criteria.py", label="Explore every criterion", icon=":material/leaderboard:"
    )
    st.page_link("pages/data.py", label="Bring your own data", icon=":material/dataset:")
st.caption(
    f"Figures marked as published are from {CREDIT}. All others are "
    "computed from fits on data that we generated afresh."
)
show_provenance([story[name] for name in story if name != "finding"], FOREST)
