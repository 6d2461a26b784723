"""The Criteria page's controls."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from operator import attrgetter
from typing import Any

import streamlit as st

from metaxfam_core.analysis.results import Results, Source
from metaxfam_core.analysis.statistics.relabelling import FEWEST_FAMILIES
from metaxfam_core.api import views
from metaxfam_core.api.results import read
from metaxfam_core.figures import labels
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.setting import Setting
from pages.components.shared import url_state
from pages.components.shared.choices import (
    choose_correlation,
    choose_dataset,
    choose_score,
    choose_study,
    choose_test_families,
)
from pages.components.shared.text import escape

_USUAL_BUDGETS = (1, 2, 3, 4, 6)


def choose_results() -> Results:
    """Call it in a row. The settings, which are changed least often, open from one button."""
    # It opens on the published setting, where the model matters.
    plan, source = choose_study(choose_dataset("metaxfam22"))
    is_study = source == Source.STUDY
    # A study opens on the score that its report and the commands use. With few families,
    # too few subsets leave out any one of them.
    is_few = len(plan.scope.families) < FEWEST_FAMILIES
    score = choose_score(plan, source, None if is_study or is_few else "each_family")
    with st.popover("Settings", icon=":material/tune:"):
        grid = st.container()
        with st.container(horizontal=True):
            group = url_state.choose_one(
                st.segmented_control,
                "Criteria",
                ["all", "published"],
                "group",
                clears=["criterion"],
                format_func=str.capitalize,
                help="**Published**: only the criteria of the original study.",
            )
            correlation = choose_correlation()
        plan = choose_test_families(plan)
        with grid:
            settings = _choose_settings(plan, is_study, score)
    results = read(plan, score, settings, source)
    return (results.published if group == "published" else results).correlated_by(correlation)


def _choose_settings(plan: Plan, is_study: bool, score: str) -> list[Setting]:
    scorable = views.scorable_targets(plan, score)
    stored = plan.settings if is_study else views.stored_settings(plan)
    stored = [each for each in stored if each.target in scorable]
    # A forecast fits every set of all families but one, which is a poor view to open on.
    worth_opening = {*range(plan.scope.largest_budget), *plan.study.budgets}
    opening = [each for each in stored if each.budget in worth_opening]
    targets = [each for each in plan.study.targets if each in scorable] or scorable[:1]
    usual = replace(plan.study, targets=tuple(targets))

    def row(
        name: str, offered: Sequence[Any], most: int, show: Callable[[Any], str], hint: str
    ) -> list[Any]:
        """A study opens on all of its grid. All stored fits open on the first few that were run."""
        value_in = attrgetter(name.removesuffix("s"))
        run, opened = list(map(value_in, stored)), set(map(value_in, opening))
        options = [each for each in dict.fromkeys([*offered, *run]) if each in run or not is_study]
        default = [
            each for each in dict.fromkeys([*getattr(usual, name), *options]) if each in opened
        ]
        return url_state.choose_many(
            st.pills,
            name.capitalize(),
            options,
            name,
            default[: None if is_study else most] or getattr(usual, name),
            format_func=lambda value: escape(show(value)),
            help=hint,
        )

    about = (f"**{escape(m.label)}**: {escape(m.summary)}" for m in plan.models.values())
    models = row(
        "models",
        [*plan.models],
        2,
        lambda name: labels.model_label(name, plan.models),
        "\n\n".join(about),
    )
    hint = f"What the model sees. **PCA**: {labels.GLOSSARY['PCA']}"
    offered = plan.labelled.pool.kind.preprocessing
    inputs = row("preprocessing", offered, 1, labels.preprocessing_label, hint)
    hint = escape("; ".join(map(labels.target_label, scorable)))
    apart = (
        []
        if is_study
        else [t for t in views.offered_targets(plan) if t not in plan.labelled.labels]
    )
    targets = row("targets", [*scorable, *apart], 1, str, hint)
    if left_out := [each for each in targets if each in apart]:
        st.caption(escape(f"{', '.join(left_out)}: labelled on other rows, so choose it alone."))
        targets = [each for each in targets if each not in apart]
    sizes = {*_USUAL_BUDGETS, *(each.budget for each in stored)}
    possible = sorted(size for size in sizes if size <= plan.scope.largest_budget)
    budgets = row("budgets", possible, 1, str, labels.GLOSSARY["budget"])
    return [Setting(t, m, p, k) for t, k, p, m in product(targets, budgets, inputs, models)]
