"""Pinned picks, side by side. They live in the URL, as family indices."""

import numpy as np
import pandas as pd
import streamlit as st

from metaxfam_core.api import picks
from metaxfam_core.api.progress import Missing
from metaxfam_core.figures import labels
from metaxfam_core.figures.labels import Names
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.subsets import Subset
from pages.components.pick.controls import Pick, take_button
from pages.components.pick.scores import TRAINING
from pages.components.shared import url_state
from pages.components.shared.charts import download
from pages.components.shared.text import escape
from pages.components.shared.training import train

_MOST_PINS = 12
_COLUMNS = ["families", "model", "error", "score", "percentile"]


def pins(pick: Pick) -> None:
    plan = pick.results.plan
    known = set(map(str, range(len(plan.labelled.families))))
    valid = [
        text
        for text in url_state.texts("pin")
        if set(parts := text.split(".")) <= known and len(set(parts)) == len(parts)
    ]
    pinned, current = url_state.read("pin", valid, [])[:_MOST_PINS], Rows(pick.subset).key
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Pin this pick to compare",
            icon=":material/push_pin:",
            disabled=current in pinned or len(pinned) == _MOST_PINS,
            on_click=lambda: url_state.write(pin=[*pinned, current]),
        )
        if pinned:
            st.button("Clear pins", type="tertiary", on_click=lambda: url_state.write(pin=[]))
    records: list[tuple[object, ...]] = []
    untrained = Missing([], {})
    for item in pinned:
        subset = tuple(sorted(Rows.from_key(item).families))
        title = escape(labels.subset_label(plan.family_names(subset), plan.family_label))
        allowed = set(plan.scope.candidates) - set(pick.excluded)
        is_usable = set(subset) <= allowed and len(subset) <= plan.scope.largest_budget
        lines = ["It cannot be scored while one of its families is kept out of training."]
        if is_usable:
            lines = _scores(pick, subset, records, untrained)
        with st.container(horizontal=True, vertical_alignment="center", key=f"pin-{item}"):
            st.markdown("  \n".join([f"**{title}**", *map(escape, lines)]), width="stretch")
            if is_usable:
                take_button(pick, subset, "Open", f"open-{item}")
    train(plan, untrained, TRAINING.format("the pins"))
    if records:
        download(lambda: pick.as_shown(pd.DataFrame(records, columns=_COLUMNS)), "pinned-picks")


def _scores(
    pick: Pick, subset: Subset, records: list[tuple[object, ...]], untrained: Missing
) -> list[str]:
    """A line for each model. It adds what it finds to `records`, or else to `untrained`."""
    results, lines = pick.at_budget(len(subset)), []
    table, missing = picks.scores(results, subset)
    if subset != pick.subset:
        untrained.requests.extend(missing.requests)
    for model in (setting.model for setting in results.settings):
        is_training = any(model in each.study.models for each in missing.requests)
        text = "training now" if is_training else "no score"
        if model in table.index:
            error, _, score, rank = table.loc[model]
            records.append((results.plan.family_names(subset), model, error, score, rank))
            text = f"{pick.measure.label} {labels.rounded(error)}, "
            text += f"{results.score.label} {labels.rounded(score)}"
            text += "" if np.isnan(rank) else f", percentile {rank:.0f}"
        lines.append(f"{Names.of(results).model(model)}: {text}")
    return lines
