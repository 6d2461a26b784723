"""A random split's score beside a family-disjoint one's. The worker computes them."""

import streamlit as st

from metaxfam_core.api import browsing
from metaxfam_core.api.progress import enqueue, is_queued, request_state
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.errors import UserError
from metaxfam_core.figures.duplicates import split_scores
from metaxfam_core.figures.labels import number
from pages.components.data.families import choose_target
from pages.components.shared import waiting
from pages.components.shared.charts import chart
from pages.components.shared.text import escape


def show_split(dataset: Dataset) -> None:
    st.subheader("Does a random split flatter a model?", anchor=False)
    words, picture = st.columns([2, 3], gap="large")
    with words:
        st.markdown(
            "A random split tests a model on rows much like those it was trained on, and on any "
            "copies of them. Holding out whole families tests it on something new."
        )
        target = choose_target(dataset)
    with picture:
        try:
            table, missing = browsing.split_scores(dataset.name, target)
        except UserError as error:
            st.info(escape(error))
            return
        if len(table):
            random, family = map(number, table.iloc[:2, -1])
            st.markdown(
                f"The forest scores **{random}** on random rows, and **{family}** on unseen "
                "families."
            )
            note = "Four folds over the rows that a study uses, with all predictions pooled."
            chart(split_scores(table), table, "split-scores", note)
        elif any(map(is_queued, missing.requests)):
            waiting.wait_for(missing.requests, "Training forests on both kinds of split.")
        else:
            [request] = [*missing.requests, *missing.failed]
            if problem := missing.failed.get(request) or request_state(request).detail:
                st.warning(escape(problem), icon=":material/warning:")
            box = st.container(border=True)
            box.markdown(
                "This has not been computed for this target. It trains up to 16 forests in the "
                "background: seconds for a small dataset, and minutes for a large one."
            )
            if box.button("Compare the splits", type="primary", icon=":material/play_arrow:"):
                enqueue(request)
                st.rerun()
