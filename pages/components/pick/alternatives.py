"""The pick against the pilot and an even spread, and the same at other budgets."""

import streamlit as st

from metaxfam_core.analysis.advice.curve import SAMPLE
from metaxfam_core.api import picks
from metaxfam_core.figures import advice as figures
from metaxfam_core.figures.labels import Names, counted
from pages.components.pick.controls import Pick
from pages.components.shared import url_state
from pages.components.shared.charts import chart
from pages.components.shared.text import escape
from pages.components.shared.training import train
from pages.components.shared.waiting import is_ready


def comparison(pick: Pick) -> str:
    """Draws what is fitted so far, and returns the decision that it supports, as HTML."""
    results, names = pick.results, Names.of(pick.results)
    table, missing = picks.comparison(results, pick.subset, pick.excluded)
    if len(table):
        note = (
            f"All are scored on the same {table.scored_rows.iloc[0]:,} rows of the unseen "
            "families, which none trained on, even as copies."
        )
        figure = figures.comparison_figure(table, pick.measure, names, pick.target)
        chart(figure, table, "compare", note)
    elif not missing.requests:
        st.info("This takes a model that trains here, and rows that no alternative trains on.")
    train(results.plan, missing, "Training on the alternatives.")
    return figures.verdict(table, pick.measure, names)


def curve(pick: Pick) -> None:
    results, names = pick.results, Names.of(pick.results)
    settings = {each.model: each for each in results.fits if results.plan.models[each.model].build}
    if not settings:
        st.info("This takes a model that trains here.")
        return
    model = url_state.choose_one(
        st.segmented_control,
        "Model",
        list(settings),
        "curve",
        format_func=lambda name: escape(names.model(name)),
        label_visibility="collapsed",
    )
    drawing, search = st.container(), picks.curve_search(results, pick.target, pick.excluded)
    is_searched = is_ready(search, "Searching for the recommended subset of each size.")
    recommended = search.result() if is_searched else []
    table, missing = picks.budget_curve(results, settings[model], pick.excluded, recommended)
    if table.budget.nunique() > 1:
        note = (
            f"Typical is the median of up to {SAMPLE} random subsets, and recommended is the "
            "pilot probe's estimate. Each is scored on its unseen families, and the spread on all."
        )
        best = table[table.choice == "best"]
        with drawing:
            for row in best.loc[
                (best.budget - len(pick.subset)).abs().nsmallest(1).index
            ].itertuples():
                if enough := figures.matching_spread(table, pick.measure, row.budget):
                    whole = counted(int(row.budget), "whole family", "whole families")
                    st.markdown(
                        f"The best {whole} tried took {row.labels:,} labels. An even spread does "
                        f"as well with **{enough:,}**."
                    )
            figure = figures.curve_figure(table, pick.measure, names, pick.target)
            chart(figure, table, "budgets", note)
    train(results.plan, missing, "Filling in.", gradually=True)
