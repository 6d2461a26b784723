"""The Check page's table, and which of its columns is which."""

from functools import partial
from typing import Any

import streamlit as st

from metaxfam_core.analysis.claims.claims import Claims
from metaxfam_core.analysis.claims.rows import Columns
from metaxfam_core.api import checking
from pages.components.shared.charts import download
from pages.components.shared.choices import choose_correlation
from pages.components.shared.controls import CONTROLS, choose_table_reading

_HINTS = {
    "source": "What was trained on: a family, several joined by ` + `, or a pretrained network.",
    "unseen": "The family that it was scored on.",
    "score": "How well it did there.",
    "model": "The model class. A criterion can hold only under two or more.",
    "dataset": "The benchmark, if the table has several.",
    "target": "The quantity that was predicted, if the table has several.",
    "preprocessing": "If the table has several.",
}
_RARE = ("target", "preprocessing")


def choose_claims() -> Claims | None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        file = st.file_uploader("A table of results", width="stretch", key="claims")
        download(checking.example, "example", "Example, as a template")
    panel = st.container(border=True, gap="xsmall")
    first, second = (panel.container(horizontal=True, vertical_alignment="bottom") for _ in "12")
    numbers = second.container(horizontal=True)
    more = second.popover("More options", icon=":material/tune:")
    # Each file starts from its own guesses.
    key = partial("check-{}-{}".format, file.file_id if file else "example")
    with more:
        correlation = choose_correlation()
        options = choose_table_reading(lambda name: {"key": key(name)})
    source = (file.name, file.getvalue()) if file else None
    table, guess = checking.opened(source, *options.values())
    names, chosen = list(table.frame.columns), dict[str, Any]()
    for role, hint in _HINTS.items():
        usual = vars(guess)[role]
        chosen[role] = (more if role in _RARE else first).selectbox(
            CONTROLS[role],
            names,
            names.index(usual) if usual else None,
            placeholder="None",
            help=hint,
            key=key(role),
        ) or ""
    for role, label in (("criteria", "criterion"), ("lower_is_better", "lower-is-better")):
        chosen[role] = numbers.multiselect(
            CONTROLS[label], names, vars(guess)[role], placeholder="None", key=key(role)
        )
    if file is None:
        st.caption(
            "This is the example: the built-in fits of six families of MetaXFam-D, in pairs, under "
            "the forest and the CNN."
        )
    if not all(chosen[role] for role in ("source", "unseen", "score", "criteria")):
        st.info("Choose the columns of the source, the unseen target, the score and the criteria.")
        return None
    columns = Columns(**chosen)
    chosen["lower_is_better"] = [c for c in columns.lower_is_better if c in columns.numbers]
    return checking.claims_in(source, tuple(options.values()), Columns(**chosen), correlation)
