"""What Criteria and Check both show of criteria's verdicts."""

import html
from collections.abc import Callable, Mapping

import pandas as pd
import streamlit as st

from metaxfam_core.analysis.statistics.rule import VERDICTS
from metaxfam_core.figures import answers, labels, transfer
from metaxfam_core.figures.labels import Names
from metaxfam_core.figures.leaderboard import (
    across_figure,
    differences_figure,
    leaderboard_figure,
    leaderboard_key,
)
from metaxfam_core.figures.style import VERDICT_COLOURS
from pages.components.shared import url_state
from pages.components.shared.charts import chart, downloads
from pages.components.shared.text import escape, html_table

# A result table by its name, and perhaps `against` one criterion.
Tables = Callable[..., pd.DataFrame]
_SCORE_WORDS = {"r2": "R²", "balanced_accuracy": "balanced accuracy"}


def leaderboard(tables: Tables, names: Names, followed: str, title: str, choice: str) -> None:
    """A click on a criterion sets that `choice` of the view."""
    table = tables("verdicts")
    board, aside = st.columns([3, 2], gap="large")
    with board:
        st.header(escape(title), anchor="leaderboard")
        chart(
            leaderboard_figure(table, names),
            table,
            "leaderboard",
            leaderboard_key(table),
            lambda key: url_state.write(**{choice: key}),
        )
    with aside:
        st.header(escape(f"How does {names.criteria[followed]} stand?"), anchor="differences")
        row = table.set_index("criterion").loc[followed]
        st.markdown(f"**{row.verdict.capitalize()}.** {escape(row.reason)}")
        if pd.isna(row.p):
            return
        others = tables("comparisons", against=followed)
        st.markdown(answers.standing(others, names, escape))
        with st.container(horizontal=True, wrap=False):
            note = (
                "A tie is a difference that chance could give. "
                "Unlike the star, it allows for making this many comparisons."
            )
            st.caption(note, width="stretch")
            downloads(lambda: others, "against")
        effects = tables("effects")
        if len(effects := effects[effects.criterion == followed]):
            note = "Each is pooled over the other settings. A brown one is beyond chance."
            chart(differences_figure(effects, names), effects, "paired-differences", note)


def reasons(table: pd.DataFrame, names: Names, summaries: Mapping[str, str]) -> None:
    def name(criterion: str) -> str:
        label, summary = html.escape(names.criteria[criterion]), summaries.get(criterion)
        return f'<abbr title="{html.escape(summary)}">{label}</abbr>' if summary else label

    rows = [
        (
            name(row.criterion),
            f'<b style="color:{VERDICT_COLOURS[row.verdict]}" '
            f'title="{VERDICTS[row.verdict]}">{row.verdict}</b>',
            answers.estimate_in_words(row.rho, row.low, row.high),
            html.escape(labels.p_value(row.p)),
            html.escape(row.reason),
        )
        for row in table.itertuples()
    ]
    html_table(["Criterion", "Verdict", f"Mean&nbsp;{names.symbol}", "p", "Why"], rows)


def transfer_matrix(table: pd.DataFrame, names: Names, criterion: str, is_gain: bool) -> None:
    """Of one setting. `is_gain` says that a higher score is better."""
    figures = transfer.transfer_figures(table, criterion, is_gain, names.family)
    left, right = st.columns(2, gap="large")
    score = _SCORE_WORDS.get(table.score_name.iloc[0], table.score_name.iloc[0])
    note = (
        "A row is what was trained on, and a column an unseen family. Purple is the best in its "
        "column, and brown the worst."
    )
    subsets, unseen = table.families.map(tuple).nunique(), table.unseen.nunique()
    if subsets > transfer.MOST_ROWS:
        note += f" It shows {transfer.MOST_ROWS} of {subsets:,} rows, from the best to the worst."
    if unseen > transfer.MOST_COLUMNS:
        note += f" It shows the first {transfer.MOST_COLUMNS} of {unseen:,} columns."
    with left:
        st.markdown(f"**{escape(f'Real scores ({score})')}**")
        chart(figures[0], table, "transfer", note)
    with right:
        st.markdown(f"**{escape(f'What {names.criteria[criterion]} expects, as a cost')}**")
        note = "A good criterion's colours match those of the real scores."
        chart(figures[1], table, "transfer-costs", note)


def across(each: pd.DataFrame, overall: pd.DataFrame, names: Names, note: str = "") -> None:
    st.markdown(escape(" ".join(answers.dataset_effect(overall, names.criteria))))
    key = f"Each verdict with its mean {names.symbol}. Overall weighs the datasets equally."
    chart(across_figure(each, overall, names), overall, "across-datasets", f"{key} {note}")
