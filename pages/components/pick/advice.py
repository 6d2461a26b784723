"""Better picks: the shortlist, the best single change, and the map of pairs."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import streamlit as st

from metaxfam_core.analysis.advice.search import Question
from metaxfam_core.api import advice
from metaxfam_core.api.results import each_subset
from metaxfam_core.figures import labels
from metaxfam_core.figures.labels import Names
from metaxfam_core.figures.subsets import pair_map_figure
from metaxfam_core.study.subsets import Subset
from pages.components.pick.controls import Pick, choose_families, take_button
from pages.components.shared import url_state
from pages.components.shared.charts import chart, download
from pages.components.shared.text import escape
from pages.components.shared.waiting import is_ready

_SHOWN = 3
_SEARCHING = "Searching for the best subsets of this size."


def recommendation(pick: Pick) -> None:
    """The shortlist of `recommend`, at the size of the pick."""
    shown, (question, is_named) = st.container(), _choose_question(pick)
    budget = max(len(pick.subset) or pick.results.plan.study.budgets[0], len(question.required))
    with shown:
        if not is_ready(found := advice.search(question, budget), _SEARCHING):
            return
        table = advice.shortlist_of(question, found.result(), pick.results, pick.settings, is_named)
        _shortlist(pick, table)
        if pick.subset and question.criterion.group != "own":
            _changes(pick, question)
        with st.container(horizontal=True, vertical_alignment="top", wrap=False):
            st.caption(escape(" ".join(table.attrs["notes"][:-1])), width="stretch")
            download(lambda: table, "shortlist")


def _choose_question(pick: Pick) -> tuple[Question, bool]:
    """And whether the user named a criterion, which then ranks alone."""
    results, pool = pick.results, pick.results.plan.labelled.pool
    allowed = [each for each in results.plan.scope.candidates if each not in pick.excluded]
    with st.expander("Required families, more targets, another criterion"):
        required = choose_families(results.plan, "Must train on", "require", allowed)
        alike = (each for each in pool.pilot_labels if pool.kind_of(each) == results.score.kind)
        others = [name for name in alike if name != pick.target]
        also = url_state.choose_many(
            st.multiselect, "Also good for", others, "also", [], placeholder="No other target"
        )
        names = {"": "Stored scores, then the pilot probe", **Names.of(results).criteria}
        name = url_state.choose_one(
            st.selectbox, "Rank by", list(names), "by", format_func=names.get
        )
    return advice.question_about(
        results, (pick.target, *also), name, required, pick.excluded
    ), bool(name)


def _shortlist(pick: Pick, table: pd.DataFrame) -> None:
    plan = pick.results.plan
    st.markdown(escape(table.attrs["notes"][-1]))
    for row in table.head(_SHOWN).to_dict("records"):
        subset, percentile = plan.family_indices(row["families"]), row.get("percentile", np.nan)
        basis = "estimated" if np.isnan(percentile) else f"real percentile {percentile:.0f}"
        title = "Recommended" if row["rank"] == 1 else f"Number {row['rank']}"
        text = f"**{title}:** {_named(pick, subset)} :gray[({basis})]"
        _offer(pick, subset, text, "Use", f"use-{row['rank']}")


def _changes(pick: Pick, question: Question) -> None:
    found = advice.single_changes(question, pick.subset)
    if not is_ready(found, "Trying single changes."):
        return
    added, swapped = found.result()
    if added:
        new = _named(pick, set(added) - set(pick.subset))
        _offer(pick, added, f"**Best to add:** {new} :gray[(estimated)]", "Add", "add")
    if swapped:
        old = _named(pick, set(pick.subset) - set(swapped))
        new = _named(pick, set(swapped) - set(pick.subset))
        _offer(pick, swapped, f"**Best swap:** {old} → {new} :gray[(estimated)]", "Swap", "swap")


def pair_map(pick: Pick) -> None:
    results, plan = pick.results, pick.results.plan
    pairs = pick.at_budget(2).rankable if plan.scope.largest_budget > 1 else results.only([])
    settings = {each.model: each for each in pairs.settings}
    if not settings:
        st.info("No pairs have been fitted under these models yet. Run them on the Studies page.")
        return
    model = url_state.choose_one(
        st.segmented_control,
        "Model",
        list(settings),
        "map",
        format_func=lambda name: escape(Names.of(results).model(name)),
    )
    table = each_subset(pairs, settings[model])
    figure = pair_map_figure(table, labels.Names.of(results), plan.family_names(pick.subset))
    note = "Real scores. A pair with no tile has not been fitted. Click a pair to pick it."
    chart(figure, table, "pair-map", note, lambda names: url_state.write(families=names))


def _named(pick: Pick, families: Iterable[int]) -> str:
    plan = pick.results.plan
    return escape(labels.subset_label(plan.family_names(families), plan.family_label))


def _offer(pick: Pick, subset: Subset, text: str, action: str, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(text, width="stretch")
        take_button(pick, subset, action, key)
