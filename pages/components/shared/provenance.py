"""Saying where the scores came from, and recomputing a sample to compare."""

import html
from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from metaxfam_core.analysis.results import Results
from metaxfam_core.api import views
from metaxfam_core.api.background import started
from metaxfam_core.figures import labels
from metaxfam_core.figures.provenance import provenance
from metaxfam_core.study.setting import Setting
from pages.components.shared.text import escape, html_table
from pages.components.shared.waiting import is_ready


def show_provenance(readings: Sequence[Results], setting: Setting) -> None:
    """The sample comes from the first results: every model at `setting`'s other three factors."""
    first, models = replace(readings[0].rankable, criteria={}), readings[0].plan.models
    sample = first.only(
        s for s in first.fits if s == setting._replace(model=s.model) and models[s.model].build
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(provenance(*readings), width="stretch")
        if sample.fits and st.button("Recompute a sample here", icon=":material/replay:"):
            st.session_state["refitting"] = sample.key
    if st.session_state.get("refitting") != sample.key:
        return
    refits = started(views.refits_table, sample)
    if not is_ready(refits, "Refitting a few subsets on this machine."):
        return
    table = refits.result()
    rows = [
        (
            html.escape(labels.model_label(row.model, models)),
            html.escape(labels.subset_label(row.families, sample.plan.family_label)),
            labels.rounded(row.stored),
            labels.rounded(row.refitted),
            "same" if row.same else "differs",
        )
        for row in table.itertuples()
    ]
    html_table(["Model", "Subset", "Stored score", "Refitted here", ""], rows)
    st.caption(
        escape(f"{table.same.sum()} of {len(table)} match to six figures, on {setting.target}.")
        + " Networks can round differently on another processor. Trees that scikit-learn grew are "
        "other draws of the same model, so they differ from ours as two seeds do."
    )
