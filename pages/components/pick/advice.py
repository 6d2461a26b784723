"""Better picks: the shortlist, the best single change, and the map of pairs."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from metaxfam_core.analysis.advice.shortlist import REAL
from metaxfam_core.api import advice
from metaxfam_core.api.results import each_subset
from metaxfam_core.figures import labels
from metaxfam_core.figures.labels import Names
from metaxfam_core.figures.subsets import pair_map_figure
from pages.components.pick.advising import Advice
from pages.components.pick.controls import Pick, take_button
from pages.components.shared import url_state
from pages.components.shared.charts import chart, download
from pages.components.shared.text import escape
from pages.components.shared.training import train
from pages.components.shared.waiting import is_ready

SHOWN = 3


def recommendation(pick: Pick, found: Advice) -> None:
    """The shortlist of `recommend`, at the size of the pick."""
    if (table := found.table) is not None:
        st.markdown(escape(table.attrs["notes"][-1]))
        for row in table.head(SHOWN).to_dict("records"):
            title = "Recommended" if row["rank"] == 1 else f"Number {row['rank']}"
            text = f"**{title}:** {_named(pick, row['families'])} :gray[({basis_of(row)})]"
            _offer(pick, row["families"], text, "Use", f"use-{row['rank']}")
    found.wait()
    if table is None:
        return
    if pick.subset and found.question.criterion.group != "own" and not any(found.missing):
        _changes(pick, found.begun)
    with st.container(horizontal=True, vertical_alignment="top", wrap=False):
        st.caption(escape(" ".join(table.attrs["notes"][:-1])), width="stretch")
        download(lambda: pick.as_shown(table), "shortlist")


def basis_of(row: Any) -> str:
    if row["basis"] == REAL:
        return f"real percentile {row['percentile']:.0f}"
    return "rehearsed" if row["basis"] == "rehearsal" else "estimated"


def _changes(pick: Pick, begun: advice.Advising) -> None:
    question = begun.question
    if not is_ready(found := advice.changes_to(question, pick.names), "Trying single changes."):
        return
    (added, swapped), missing = advice.best_changes(begun, pick.names, found.result())
    basis = f":gray[({'rehearsed' if question.rehearsals else 'estimated'})]"

    def beyond(these: Sequence[str], those: Sequence[str]) -> str:
        return _named(pick, [name for name in these if name not in those])

    if added:
        _offer(pick, added, f"**Best to add:** {beyond(added, pick.names)} {basis}", "Add", "add")
    if swapped:
        change = f"{beyond(pick.names, swapped)} → {beyond(swapped, pick.names)}"
        _offer(pick, swapped, f"**Best swap:** {change} {basis}", "Swap", "swap")
    train(question.plan, missing, "Trying single changes.")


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
    table: pd.DataFrame = each_subset(pairs, settings[model])
    figure = pair_map_figure(table, Names.of(results), pick.names)
    note = "Real scores. A pair with no tile has not been fitted. Click a pair to pick it."
    shown = pick.as_shown(table)
    chart(figure, shown, "pair-map", note, lambda names: url_state.write(families=names))


def _named(pick: Pick, names: Sequence[str]) -> str:
    return escape(labels.subset_label(names, pick.results.plan.family_label))


def _offer(pick: Pick, names: Sequence[str], text: str, action: str, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(text, width="stretch")
        take_button(pick, pick.results.plan.family_indices(names), action, key)
