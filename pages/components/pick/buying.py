"""The price list, what a sum of money buys, and the error to expect on the unlabelled families."""

from dataclasses import replace
from math import inf
from typing import Any

import pandas as pd
import streamlit as st

from metaxfam_core.api.asking import Asked
from metaxfam_core.api.forecasting import forecast_so_far
from metaxfam_core.figures import labels
from metaxfam_core.figures.decision import MOST_FAMILIES, forecast_figure, purchase_in_words
from metaxfam_core.study.plan import Plan
from pages.components.pick.advice import SHOWN, basis_of
from pages.components.pick.advising import Advice
from pages.components.shared import url_state
from pages.components.shared.charts import chart, download
from pages.components.shared.text import escape
from pages.components.shared.training import train

_MOST_UNSCROLLED = 15


def price_list(asked: Asked, offered: list[str]) -> Asked:
    """The same question, with the prices and the sum that the page's address holds."""
    pairs = (text.rpartition("=") for text in url_state.texts("price") if text)
    entered = {name: _amount(price) for name, _, price in pairs}
    shown = {name: entered.get(name, 1.0) for name in offered}
    spend = _amount("".join(url_state.texts("spend")))
    spend = max(filter(None, shown.values()), default=1.0) if spend is None else spend

    def with_edits(state: dict[str, Any]) -> dict[str, float | None]:
        return shown | {offered[row]: each["price"] for row, each in state["edited_rows"].items()}

    def priced(new: dict[str, float | None]) -> None:
        url_state.write(price=[f"{name}={p}" for name, p in (entered | new).items() if p != 1])

    key, changed = url_state.bind("spend", spend, lambda new: url_state.write(spend=[new]))
    st.number_input("To spend", 0.0, None, spend, 1.0, "%g", key, on_change=changed)
    key, changed = url_state.bind("price", shown, priced, with_edits)
    table = pd.DataFrame({"family": offered, "price": pd.Series(shown.values(), dtype=float)})
    with st.container(key="prices"):
        st.data_editor(
            # It keeps its edits apart from the table that it was first given.
            st.session_state.setdefault(f"first-{key}", table),
            key=key,
            on_change=changed,
            hide_index=True,
            disabled=["family"],
            height=560 if len(offered) > _MOST_UNSCROLLED else "auto",
            column_config={"price": st.column_config.NumberColumn(min_value=0)},
        )
    with st.container(horizontal=True, vertical_alignment="top", wrap=False):
        st.caption("Edit the prices. Press Delete on any that is not for sale.", width="stretch")
        download(table.dropna, "prices")
    return replace(asked, prices=table.dropna().set_index("family").price.to_dict(), spend=spend)


def _amount(text: str) -> float | None:
    number = float(pd.to_numeric(text, errors="coerce"))
    return number if 0 <= number < inf else None


def what_to_buy(asked: Asked) -> str:
    """Draws the best purchases, and returns the first in a sentence."""
    found = Advice.on(asked, "purchases")
    if (table := found.table) is None:
        found.wait()
        return ""
    family_label = found.question.plan.family_label
    for row in table.head(SHOWN).to_dict("records"):
        title = "Buy" if row["rank"] == 1 else f"Number {row['rank']}"
        names = escape(labels.subset_label(row["families"], family_label))
        st.markdown(f"**{title}:** {names}, for {row['price']:,g} :gray[({basis_of(row)})]")
    found.wait()
    with st.container(horizontal=True, vertical_alignment="top", wrap=False):
        st.caption(escape(" ".join(table.attrs["notes"])), width="stretch")
        download(lambda: table, "purchases")
    return purchase_in_words(table, family_label, set(asked.prices.values()) != {1})


def forecast(plan: Plan) -> pd.DataFrame | None:
    """Draws it for the plan's first setting, once its fits are stored."""
    table, missing = forecast_so_far(plan)
    if table is not None:
        target = plan.study.targets[0]
        figure = forecast_figure(table, plan.labelled.pool.kind_of(target).error, plan.family_label)
        note = escape(table.attrs["notes"][0])
        if len(table) > MOST_FAMILIES + 1:
            note += f" These are the worst {MOST_FAMILIES} of {len(table) - 1} unlabelled families."
        chart(figure, table, "forecast", note)
    train(plan, missing, "Leaving out each labelled family in turn.")
    return table
