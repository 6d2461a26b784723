"""The Check page's verdicts, and what lies behind them."""

from functools import partial

import pandas as pd
import streamlit as st

from metaxfam_core.analysis.claims.claims import Claims
from metaxfam_core.api import checking
from metaxfam_core.figures.labels import Names
from metaxfam_core.study.setting import Setting
from pages.components.shared import judging, url_state
from pages.components.shared.charts import downloads
from pages.components.shared.controls import with_control_names
from pages.components.shared.text import escape

_DOWNLOADS = {
    "criteria": "Each model",
    "each_family": "Each target",
    "agreement": "Models' agreement",
}


def show_claims(claims: Claims) -> None:
    names = checking.names_of(claims)
    st.markdown(escape(with_control_names(" ".join(claims.notes))))
    is_several = len(claims.cases) > 1
    table = checking.claims_table(claims, "overall" if is_several else "verdicts")
    for trap in table.attrs["traps"]:
        st.warning(escape(with_control_names(trap)), icon=":material/warning:")
    st.header("Verdicts over all the datasets" if is_several else "Verdicts")
    judging.reasons(table, names, {})
    with st.container(horizontal=True, horizontal_alignment="right"):
        downloads(lambda: table, "verdicts")
    if is_several:
        judging.across(checking.claims_table(claims), table, names)
    with st.container(horizontal=True):
        dataset = _choose("Look at", list(claims.cases), "benchmark")
        followed = _choose("Follow", list(table.criterion), "follow")
    _show_one(checking.one_dataset(claims, dataset), names, followed)


def _show_one(claims: Claims, names: Names, followed: str) -> None:
    tables = partial(checking.claims_table, claims)
    judging.leaderboard(tables, names, followed, "Leaderboard", "follow")
    matrix = tables("transfer")
    settings = {
        names.setting(key): rows
        for own, rows in matrix.groupby(list(Setting._fields), sort=False)
        for key in [Setting(*own)]
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header("The transfer matrix", width="stretch")
        shown: pd.DataFrame = settings[_choose("Setting", list(settings), "setting", 340)]
    judging.transfer_matrix(shown, names, followed, claims.columns.sign(claims.columns.score) < 0)
    with st.container(horizontal=True, horizontal_alignment="right"):
        for name, label in _DOWNLOADS.items():
            downloads(partial(tables, name), f"table-{name}", label)


def _choose(label: str, options: list[str], name: str, width: int = 240) -> str:
    if len(options) == 1:
        return options[0]
    # A choice that was made for an earlier file lapses without a remark.
    known = url_state.texts(name)
    return url_state.choose_one(st.selectbox, label, options, name, known=known, width=width)
