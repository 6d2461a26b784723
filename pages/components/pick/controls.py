"""The Pick page's controls and gallery."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from metaxfam_core.analysis.results import Results
from metaxfam_core.api.results import fitting_score, read
from metaxfam_core.api.views import offered_targets
from metaxfam_core.datasets.measures import Measure
from metaxfam_core.errors import UserError
from metaxfam_core.figures import labels
from metaxfam_core.figures.cells import family_uris
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.subsets import Subset
from pages.components.shared import url_state
from pages.components.shared.choices import (
    choose_score,
    choose_study,
    choose_test_families,
    preprocessing_options,
)
from pages.components.shared.text import escape

_MOST_UNSCROLLED = 40


@dataclass(frozen=True)
class Pick:
    """There is one setting a chosen model, at the subset's size. With no subset, none is read."""

    results: Results
    target: str
    subset: Subset
    excluded: Subset
    settings: list[Setting]

    @property
    def measure(self) -> Measure:
        return self.results.score.kind.error

    def at_budget(self, budget: int) -> Results:
        return self.results.at(each._replace(budget=budget) for each in self.settings)


def choose_pick(dataset: str, first_row: DeltaGenerator, panel: DeltaGenerator) -> Pick:
    with first_row:
        plan, source = choose_study(dataset)
        score, plan = choose_score(plan, source), choose_test_families(plan)
    with panel, st.container(horizontal=True, gap="medium"):
        models = url_state.choose_many(
            st.pills,
            "Models",
            list(plan.models),
            "models",
            plan.study.models,
            format_func=lambda name: escape(labels.model_label(name, plan.models)),
        )
        preprocessing = url_state.choose_one(
            st.pills,
            "Preprocessing",
            preprocessing_options(plan),
            "preprocessing",
            format_func=labels.preprocessing_label,
        )
        target = url_state.choose_one(
            st.pills,
            "Target",
            offered_targets(plan, source),
            "target",
            plan.study.targets[0],
            format_func=escape,
        )
        excluded = choose_families(plan, "Never train on", "exclude", plan.scope.candidates)
    subset = plan.family_indices(_gallery(plan, excluded))
    if len(subset) > plan.scope.largest_budget:
        raise UserError(
            f"Pick at most {plan.scope.largest_budget} families, so that some are left to score."
        )
    settings = [Setting(target, model, preprocessing, len(subset)) for model in models]
    aimed = replace(plan, study=replace(plan.study, targets=(target,)))
    results = read(aimed, fitting_score(aimed.study, score), settings if subset else [], source)
    return Pick(results, target, subset, excluded, settings)


def take_button(pick: Pick, subset: Subset, action: str, key: str) -> None:
    """Makes the subset the pick."""
    names, is_taken = pick.results.plan.family_names(subset), subset == pick.subset
    st.button(
        "Picked" if is_taken else action,
        key=key,
        on_click=lambda: url_state.write(families=names),
        disabled=is_taken,
        width=76,
        size="small",
    )


def choose_families(
    plan: Plan, label: str, name: str, options: Iterable[int], placeholder: str = "None"
) -> Subset:
    names = url_state.choose_many(
        st.multiselect,
        label,
        [plan.labelled.families[family] for family in options],
        name,
        [],
        plan.labelled.families,
        format_func=plan.family_label,
        placeholder=placeholder,
        select_all=False,
        width="stretch",
    )
    return plan.family_indices(names)


def _gallery(plan: Plan, excluded: Subset) -> list[str]:
    pool, scope = plan.labelled.pool, plan.scope
    names = [pool.families[family] for family in scope.candidates if family not in excluded]
    drawn = scope.subsets(plan.study.budgets[0], 231).values()
    start = next((each for each in drawn if set(each).isdisjoint(excluded)), ())

    def card(name: str) -> str:
        picture = f"![]({family_uris(pool)[name]})" if pool.kind.is_picture else ""
        return picture + escape(plan.family_label(name))

    key = "gallery" if pool.kind.is_picture else "family-list"
    with st.container(key=key, height=330 if len(names) > _MOST_UNSCROLLED else "content"):
        return url_state.choose_many(
            st.pills,
            "Families to train on",
            names,
            "families",
            plan.family_names(start),
            pool.families,
            format_func=card,
            label_visibility="collapsed",
        )
