"""Decide what to label and train on: whole families, or rows spread over them all."""

import streamlit as st

from metaxfam_core.api.advice import can_be_studied
from pages.components.pick import decision, labelling
from pages.components.shared import url_state
from pages.components.shared.choices import choose_dataset, say_if_replaced

TASKS = {"families": "Families", "label": "Rows to label", "predict": "Predict the rest"}

url_state.resume(st.session_state.get("last_dataset"), always=["pin"])
with st.container(horizontal=True, vertical_alignment="bottom"):
    st.title("Pick training data", width="stretch")
    switch = st.container(width="content")
lead, notices = st.empty(), st.container()
panel = st.container(border=True, gap="xsmall", key="pick-controls")
first_row = panel.container(horizontal=True)
with first_row:
    dataset = choose_dataset()
with switch:
    task = url_state.choose_one(
        st.segmented_control,
        "Task",
        list(TASKS),
        "task",
        "families" if can_be_studied(dataset) else "label",
        format_func=TASKS.get,
        label_visibility="collapsed",
    )
if task == "families":
    with notices:
        say_if_replaced(dataset)
    decision.show(dataset, lead, first_row, panel)
elif task == "label":
    lead.html(
        "<p class='lead'>Label these rows next. They are spread over the families and cover their "
        "inputs, so the list needs no label to start.</p>"
    )
    labelling.rows_to_label(dataset, first_row, panel)
else:
    lead.html("<p class='lead'>Train on the labels that you have, and predict other rows.</p>")
    labelling.predict_the_rest(dataset, first_row, panel)
