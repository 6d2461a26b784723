"""The finding, in five scenes."""

import streamlit as st

from metaxfam_core.analysis.published import CREDIT
from metaxfam_core.api import finding
from metaxfam_core.figures.finding.parts import FOREST
from pages.components.shared.charts import chart, download
from pages.components.shared.frame import base_path
from pages.components.shared.provenance import show_provenance
from pages.components.shared.text import escape

st.title("Can a cheap number choose your training data?")
st.html(finding.scenes(base_path()), unsafe_allow_javascript=True)

with st.container(horizontal=True, vertical_alignment="center"):
    st.download_button(
        "Download these scenes",
        finding.scenes,
        "metaxfam-finding.html",
        key="download-scenes",
        help="One HTML file that works offline, with its switches.",
        on_click="ignore",
        icon=":material/download:",
    )
    download(finding.pairs, "pairs", "Every pair's ranks")

if (sure := st.expander("How sure is this?", key="how-sure", on_change="rerun")).open:
    with sure:
        for doubt in finding.doubts():
            words, picture = st.columns([2, 3], gap="large")
            words.subheader(doubt.question, anchor=False)
            words.markdown(escape(doubt.answer))
            with picture:
                chart(doubt.figure, doubt.table, doubt.name)
        show_provenance(list(finding.story().values()), FOREST)
st.caption(f"Published figures are from {CREDIT}. All others come from our own stored fits.")
