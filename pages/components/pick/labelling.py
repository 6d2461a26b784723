"""The rows to label next, and predictions for the rows that have no label."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from metaxfam_core.api.advice import recommend, rows_in_first
from metaxfam_core.api.asking import Asked
from metaxfam_core.api.background import started_on
from metaxfam_core.api.labelling import add_labels, label_counts
from metaxfam_core.api.prediction import predict
from metaxfam_core.datasets.library import BUILT_IN
from metaxfam_core.figures import labels
from metaxfam_core.figures.advice import counts_figure
from metaxfam_core.storage.plugins import launch_plugins
from metaxfam_core.study.plan import Plan, make_plan
from metaxfam_core.study.spec import Study
from pages.components.pick.advising import Advice
from pages.components.pick.controls import choose_families, choose_model
from pages.components.shared import url_state
from pages.components.shared.charts import chart, download
from pages.components.shared.controls import CONTROLS, choose_table_reading, with_control_names
from pages.components.shared.frame import explaining_mistakes
from pages.components.shared.text import escape
from pages.components.shared.waiting import is_ready

_LABELS_A_FAMILY = 10
_MOST_SHOWN = 5_000
_ADDED, _UPLOADS = "labels added", "labels uploads"


def rows_to_label(dataset: str, first_row: DeltaGenerator, panel: DeltaGenerator) -> None:
    plan = make_plan(Study(dataset, plugins=launch_plugins()), all_rows=True)
    everyone, pool = plan.scope.families, plan.labelled.pool
    with first_row:
        target = choose_target(plan)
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
    if (added := st.session_state.get(_ADDED)) and added[0] == dataset:
        lacking = labels.counted(int(label_counts(dataset)[target].sum()), "row")
        st.success(
            escape(
                f"Added {labels.counted(added[1], 'label')}, which leaves {lacking} without one. "
                "Open Predict the rest, or label the next list below."
            ),
            icon=":material/check:",
        )
    if (
        table := _next_rows(replace(plan.study, targets=(target,)), count, budget, *rules)
    ) is not None:
        counts = table.groupby("family").size().rename("rows").reset_index()
        beside = _show(table, "to-label", plan, counts)
        if dataset not in BUILT_IN:
            with beside, explaining_mistakes():
                _take_labels(dataset, target)


def _next_rows(
    study: Study,
    count: int,
    budget: int | None,
    require: list[str],
    exclude: list[str],
    aim: list[str],
) -> pd.DataFrame | None:
    """As `recommend --labels`, once the rows are chosen."""
    if budget is None:
        found = started_on(
            recommend, study.dataset, study.targets, None, require, exclude, aim, labels=count
        )
        return found.result() if is_ready(found, "Choosing the rows.") else None
    study = Study(
        study.dataset, study.targets, ("forest",), budgets=(budget,), test_families=tuple(aim)
    )
    advice = Advice.on(Asked(study, None, None, require, exclude), "families")
    advice.wait()
    if advice.table is None or any(advice.missing):
        return None
    with st.spinner("Choosing the rows."):
        return rows_in_first(study, count, advice.table)


def _take_labels(dataset: str, target: str) -> None:
    # A new key empties the box, so that a list is added once.
    key = f"labels-{dataset}-{st.session_state.setdefault(_UPLOADS, 0)}"
    file = st.file_uploader(
        escape(f"Fill in {target} in that file, in whole or in part, and upload it here"),
        key=key,
        on_change=lambda: st.session_state.pop(_ADDED, None),
    )
    if file is None:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        options = _more_options(key)
        replacing = st.checkbox(f"{CONTROLS['replace']} existing labels", key=f"{key}-replace")
    count = add_labels(dataset, (file.name, file.getvalue()), replacing, **options)
    st.session_state.update({_ADDED: (dataset, count), _UPLOADS: st.session_state[_UPLOADS] + 1})
    # With labels, the page would otherwise open on another task.
    url_state.write(task=["label"])
    st.rerun()


def _more_options(key: str) -> dict[str, Any]:
    with st.popover("More options", icon=":material/tune:"):
        return choose_table_reading(lambda name: {"key": f"{key}-{name}"})


def predict_the_rest(dataset: str, first_row: DeltaGenerator, panel: DeltaGenerator) -> None:
    plan = make_plan(Study(dataset, plugins=launch_plugins()), all_rows=True)
    with first_row:
        target = choose_target(plan)
        model = choose_model(plan, [name for name, m in plan.models.items() if m.build], "Model")
        subset = choose_families(plan, "Train on", "train_on", plan.scope.families, "Every label")
    new: dict[str, Any] = {}
    if not plan.labelled.pool.kind.is_picture:
        file = panel.file_uploader(
            f"{CONTROLS['rows']} to predict instead, with the same feature columns",
            key=f"rows-{dataset}",
        )
        if file is not None:
            with panel:
                new = {"rows": (file.name, file.getvalue())} | _more_options(file.file_id)
    question = dataset, target, plan.family_names(subset), model, "raw", plan.study.plugins
    # A user's model may change unseen, so its answers are never kept.
    if plan.models[model].is_users:
        with st.spinner("Training."):
            table = predict(*question, **new)
    elif is_ready(found := started_on(predict, *question, **new), "Training."):
        table = found.result()
    else:
        return
    counts = (
        table.groupby(table.family.fillna("no family"))
        .far.agg(rows="size", far="sum")
        .reset_index()
    )
    _show(table, "predictions", plan, counts)
    st.caption(
        "A row is far when its distance is above 1. It then has a category or a range of values "
        "that training lacked, or is farther from the training rows than 95% of them are from "
        "each other."
    )


def _show(table: pd.DataFrame, name: str, plan: Plan, counts: pd.DataFrame) -> DeltaGenerator:
    """Returns the place beside the download."""
    st.markdown(escape(with_control_names(" ".join(table.attrs["notes"]))))
    rows, families = st.columns(2, gap="large")
    with rows:
        download(
            lambda: labels.with_shown_names(table, plan.family_label),
            name,
            f"Download all {labels.counted(len(table), 'row')}",
        )
        beside = st.container()
        st.dataframe(table.head(_MOST_SHOWN), hide_index=True, placeholder="")
    with families:
        chart(counts_figure(counts, plan.family_label), counts, f"{name}-by-family")
    return beside


def choose_target(plan: Plan) -> str:
    targets = list(plan.labelled.labels)
    return url_state.choose_one(
        st.selectbox, "Target", targets, "target", plan.study.targets[0], width=160
    )
