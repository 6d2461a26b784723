"""Setting up a study, seeing what it would cost, and starting it."""

import streamlit as st

from metaxfam_core.api import studies
from metaxfam_core.api.progress import outlook
from metaxfam_core.datasets.library import dataset_names
from metaxfam_core.figures.labels import counted, dataset_label, duration
from metaxfam_core.storage import plugins
from metaxfam_core.study.spec import Study
from pages.components.shared import url_state
from pages.components.shared.frame import explaining_mistakes
from pages.components.shared.text import escape
from pages.components.studies.cards import usual_name
from pages.components.studies.grid import choose_grid
from pages.components.studies.presets import show_presets, starting_study

_NAME = "study-name"


def show_editor() -> None:
    st.session_state[_NAME] = st.session_state.get(_NAME, "")  # Kept while its box is hidden.
    presets = st.container(gap="xsmall")
    grid, summary = st.columns([2, 1], gap="medium")
    with grid, st.container(border=True):
        dataset = url_state.choose_one(
            st.selectbox,
            "Dataset",
            dataset_names(),
            "dataset",
            "metaxfam-d",
            resets=True,
            format_func=dataset_label,
            width=320,
        )
        for problem in plugins.problems(plugins.launch_plugins()):
            st.warning(escape(problem), icon=":material/warning:")
        preset, start = starting_study(dataset)
        usual = studies.plan(start)
        study = choose_grid(usual)
    with presets:
        show_presets(dataset, preset, is_changed=study != usual.study)
    with summary, st.card("Before you start", height="content"), explaining_mistakes():
        if study:
            _offer_to_start(study)
        else:
            st.info("Choose at least one target, model, preprocessing and budget.")


def _offer_to_start(study: Study) -> None:
    ahead = outlook(plan := studies.plan(study))
    for note in plan.notes:
        st.info(escape(note))
    new = ahead.total - ahead.done
    with st.container(horizontal=True, gap="medium"):
        st.metric("Fits cached", f"{ahead.done:,}", width="content")
        st.metric("Fits new", f"{new:,}", width="content")
        st.metric(
            "Time, roughly",
            duration(ahead.seconds_left) if new else "none",
            help="On every core of this machine. A model's first use also compiles it, once.",
            width="content",
        )
    draws = " and ".join(f"{plan.subset_count(budget):,}" for budget in study.budgets)
    st.caption(f"{counted(len(plan.settings), 'setting')}, on {draws} subsets.")
    if not new:
        st.success("Every fit is already stored, so there is nothing to compute.")
    if ahead.failed:
        st.warning(f"{ahead.failed:,} of the cached fits failed. You can retry them from the list.")
    if len(study.models) < 2:
        st.info("With one model, a study cannot tell whether a criterion depends on the model.")
    if (known := studies.listed_as(plan.study)) and known.name:
        name = known.name
        st.caption(escape(f"This grid is already among your studies, as “{name}”."))
    else:
        name = st.text_input(
            "Name (optional)", key=_NAME, max_chars=120, placeholder=usual_name(study)
        )
    label, icon = ("Start study", "play_arrow") if new else ("Add to your studies", "add")
    if st.button(label, type="primary", icon=f":material/{icon}:", width="stretch"):
        added = studies.add(plan, name)
        if new:
            studies.resume(added)
        del st.session_state[_NAME]
        url_state.write(section=["list"])
        st.rerun()
