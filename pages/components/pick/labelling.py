"""The rows to label next, and predictions for the rows that have no label."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from metaxfam_core.api.advice import recommend
from metaxfam_core.api.background import started_on
from metaxfam_core.api.labelling import label_counts
from metaxfam_core.api.prediction import predict
from metaxfam_core.figures import labels
from metaxfam_core.figures.advice import counts_figure
from metaxfam_core.storage.plugins import launch_plugins
from metaxfam_core.study.plan import Plan, make_plan
from metaxfam_core.study.spec import Study
from pages.components.pick.controls import choose_families
from pages.components.shared import url_state
from pages.components.shared.charts import chart, download
from pages.components.shared.text import escape
from pages.components.shared.waiting import is_ready

_LABELS_A_FAMILY = 10
_MOST_SHOWN = 5_000


def rows_to_label(dataset: str, first_row: DeltaGenerator, panel: DeltaGenerator) -> None:
    plan = make_plan(Study(dataset, plugins=launch_plugins()), all_rows=True)
    everyone, pool = plan.scope.families, plan.labelled.pool
    with first_row:
        target = _choose_target(plan)
        free = int(label_counts(dataset)[target].sum()) or len(pool.family_index)
        usual = min(_LABELS_A_FAMILY * len(everyone), -(-free // 3))
        count = url_state.choose_number("Rows to label", "labels", range(1, free + 1), usual)
        budget = url_state.choose_number(
            "Most families", "budget", range(1, len(everyone)), None, placeholder="No limit"
        )
    with panel.container(horizontal=True):
        rules = [
            plan.family_names(choose_families(plan, label, name, everyone, placeholder))
            for label, name, placeholder in (
                ("Must label", "require", "None"),
                ("Never label", "exclude", "None"),
                ("Aim at", "test_families", "All families"),
            )
        ]
    found = started_on(recommend, dataset, target, budget, *rules, labels=count)
    if is_ready(found, "Choosing the rows."):
        table = found.result()
        counts = table.groupby("family").size().rename("rows").reset_index()
        _show(table.assign(**{target: None}), "to-label", plan, counts)
        st.markdown(
            "**Next:** fill in these rows' labels, and import the data again under the same name "
            "on the Data page. Then open **Predict the rest**, or ask for more rows."
        )
        st.caption(
            "`row` is a table's data row, counted from 0, or a picture's file. For pictures, the "
            "filled-in list can be their `labels.csv`."
        )


def predict_the_rest(dataset: str, first_row: DeltaGenerator, panel: DeltaGenerator) -> None:
    plan = make_plan(Study(dataset, plugins=launch_plugins()), all_rows=True)
    with first_row:
        target = _choose_target(plan)
        model = url_state.choose_one(
            st.selectbox,
            "Model",
            [name for name, each in plan.models.items() if each.build],
            "model",
            format_func=lambda name: labels.model_label(name, plan.models),
            width=160,
        )
        subset = choose_families(plan, "Train on", "train_on", plan.scope.families, "Every label")
    question = dataset, target, plan.family_names(subset), model, "raw", plan.study.plugins
    # A user's model may change unseen, so its answers are never kept.
    if plan.models[model].is_users:
        with st.spinner("Training."):
            table = predict(*question)
    elif is_ready(found := started_on(predict, *question), "Training."):
        table = found.result()
    else:
        return
    counts = table.groupby("family").far.agg(rows="size", far="sum").reset_index()
    _show(table, "predictions", plan, counts)
    st.caption(
        "A row is far when its distance is above 1: it is then farther from the training rows than "
        "95% of them are from each other."
    )


def _show(table: pd.DataFrame, name: str, plan: Plan, counts: pd.DataFrame) -> None:
    st.markdown(escape(" ".join(table.attrs["notes"])))
    rows, families = st.columns(2, gap="large")
    with rows:
        download(lambda: table, name, f"Download all {labels.counted(len(table), 'row')}")
        st.dataframe(table.head(_MOST_SHOWN), hide_index=True, placeholder="")
    with families:
        chart(counts_figure(counts, plan.family_label), counts, f"{name}-by-family")


def _choose_target(plan: Plan) -> str:
    targets = list(plan.labelled.labels)
    return url_state.choose_one(
        st.selectbox, "Target", targets, "target", plan.study.targets[0], width=160
    )
