"""Uploading a criterion that was computed elsewhere. The browser takes numbers, never code."""

import streamlit as st

from metaxfam_core.analysis.results import Results
from metaxfam_core.api import exchange
from pages.components.criteria.sections import View
from pages.components.shared import url_state
from pages.components.shared.charts import download
from pages.components.shared.frame import explaining_mistakes
from pages.components.shared.text import escape

_ADDED = "criterion added"


def upload(results: Results, _view: View) -> None:
    dataset = results.plan.study.dataset
    st.markdown(
        "Fill in a cost for each subset, lower meaning better, and upload the table. It is judged "
        "beside the others with no refit. Add a `target` or `model` column if the cost depends on "
        "them, and `unseen` for a cost that is about one family. To plug in a Python function, "
        "start the dashboard with `metaxfam --plugin FILE`."
    )
    download(lambda: exchange.cost_template(results), "costs", "Subsets to fill in")
    with st.form("own-criterion"):
        file = st.file_uploader("Table of subsets and costs")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Name", placeholder="my_criterion", width=260)
            replace = st.checkbox("Replace one of that name")
            submitted = st.form_submit_button("Add criterion", type="primary")
    if submitted and file is None:
        st.error("Choose a file first.")
    elif submitted and file is not None:
        with explaining_mistakes():
            name = name.strip() or file.name.rpartition(".")[0]
            source = (file.name, file.getvalue())
            count = exchange.import_costs(
                dataset, source, name, replace, results.plan.study.plugins
            )
            st.session_state[_ADDED] = dataset, name, count
            url_state.write(criterion=[name], group=["all"])
            st.rerun()
    added = st.session_state.get(_ADDED, ())
    for name, summary in exchange.uploaded_costs(dataset).items():
        if added[:2] == (dataset, name):
            st.success(escape(f"Added {name}, with {added[2]:,} costs."), icon=":material/check:")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{escape(name)}**: {summary}", width="content")
            with st.popover("Remove", key=f"remove-{name}", type="tertiary"):
                if st.button("Yes, remove it", key=f"confirm-{name}"):
                    exchange.delete_costs(dataset, name)
                    url_state.write(criterion=[])
                    st.rerun()
