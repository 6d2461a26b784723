"""Decide what to label and train on: whole families, or rows spread over them all."""

import streamlit as st

from metaxfam_core.api.advice import can_be_studied
from pages.components.pick import advice, alternatives, controls, labelling, pins, scores
from pages.components.shared import url_state
from pages.components.shared.choices import choose_dataset, say_if_replaced
from pages.components.shared.frame import explaining_mistakes, look_closer
from pages.components.shared.text import escape

TASKS = {"families": "Families", "label": "Rows to label", "predict": "Predict the rest"}
DETAILS = {
    "families": ("Each unseen family", scores.unseen_families),
    "criteria": ("What the criteria expect", scores.opinions),
    "predictions": ("Predicted against true", scores.predictions),
    "pairs": ("Map of all pairs", advice.pair_map),
}


def show_pick(pick: controls.Pick) -> None:
    if not pick.subset:
        st.info("Choose one or more families above, or start from a recommendation.")
        advice.recommendation(pick)
        return
    real, others = st.columns(2, gap="large")
    with real:
        st.header("How it really does")
        scores.real_scores(pick)
        pins.pins(pick)
    with others, explaining_mistakes():
        st.header("Other ways to spend the labels")
        if decision := alternatives.comparison(pick):
            lead.html(f"<p class='lead verdict'>{decision}</p>")
    better, budget = st.columns(2, gap="large")
    with better, explaining_mistakes():
        st.header("If you must keep to a few families")
        advice.recommendation(pick)
    with budget, explaining_mistakes():
        st.header("How many families, and how many labels?")
        alternatives.curve(pick)
    look_closer(DETAILS, pick)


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
    lead.html(
        "<p class='lead verdict'>Choose what to train on. Models are scored on everything else, "
        "and set against an even spread of as many labels.</p>"
    )
    chosen = controls.choose_pick(dataset, first_row, panel)
    show_pick(chosen)
    for problem in chosen.results.notes:
        st.warning(escape(problem), icon=":material/warning:")
elif task == "label":
    lead.html(
        "<p class='lead'>Label these rows next. They are spread over the families and cover their "
        "inputs, so the list needs no label to start.</p>"
    )
    labelling.rows_to_label(dataset, first_row, panel)
else:
    lead.html("<p class='lead'>Train on the labels that you have, and predict other rows.</p>")
    labelling.predict_the_rest(dataset, first_row, panel)
