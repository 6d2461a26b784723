"""The pick against the pilot and an even spread, and the same at other budgets."""

import streamlit as st

from metaxfam_core.analysis.advice.curve import SAMPLE
from metaxfam_core.api import picks
from metaxfam_core.figures import advice as figures
from metaxfam_core.figures.labels import Names
from pages.components.pick.controls import Pick
from pages.components.shared.charts import chart
from pages.components.shared.text import escape
from pages.components.shared.training import train
from pages.components.shared.waiting import is_ready


def comparison(pick: Pick) -> None:
    """What is fitted so far, and the decision that it supports."""
    results, names = pick.results, Names.of(pick.results)
    table, missing = picks.comparison(results, pick.subset, pick.excluded)
    if verdict := figures.verdict(table, pick.measure, names):
        st.html(f"<p class='prose verdict'>{verdict}</p>")
    if len(table):
        note = (
            f"All are scored on the same {table.scored_rows.iloc[0]:,} rows of the unseen "
            "families, which none trained on, even as copies. Figures are multiples of the pick's."
        )
        figure = figures.comparison_figure(table, pick.measure, names, pick.target)
        chart(figure, pick.as_shown(table), "compare", note)
    elif not missing.requests:
        st.info("This takes a model that trains here, and rows that no alternative trains on.")
    train(results.plan, missing, "Training on the alternatives.")


def curve(pick: Pick) -> None:
    results, names = pick.results, Names.of(pick.results)
    setting = next((each for each in results.fits if each.model == pick.model), None)
    if not (setting and results.plan.models[pick.model].build):
        st.info("This takes a model that trains here.")
        return
    rules = pick.required, pick.excluded
    drawing, search = st.container(), picks.curve_search(results, pick.target, *rules)
    is_searched = is_ready(search, "Searching for a subset of each size.")
    recommended = search.result() if is_searched else []
    table, missing = picks.budget_curve(results, setting, *rules, recommended)
    if table.budget.nunique() > 1:
        note = (
            f"{escape(names.model(pick.model))}. Typical is the median of up to {SAMPLE} random "
            "subsets, and the first estimate is a cheap criterion's choice. Each is scored on its "
            "unseen families, and the spread on those of the best subset named above."
        )
        with drawing:
            st.markdown(figures.against_spread(table, pick.measure))
            figure = figures.curve_figure(table, pick.measure, names, pick.target)
            chart(figure, pick.as_shown(table), "budgets", note)
    train(results.plan, missing, "Filling in.", gradually=True)
