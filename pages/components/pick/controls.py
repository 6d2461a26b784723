"""The Pick page's controls and gallery."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from metaxfam_core.analysis.results import Results
from metaxfam_core.api.asking import Asked
from metaxfam_core.api.results import fitting_score, read
from metaxfam_core.api.views import offered_stand_ins, offered_targets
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
    """There is one setting a chosen model, at the subset's size. With no subset, none is read.

    Advice is for the one `model`.
    """

    results: Results
    target: str
    model: str
    subset: Subset
    required: Subset
    excluded: Subset
    settings: list[Setting]

    @property
    def names(self) -> list[str]:
        return self.results.plan.family_names(self.subset)

    @property
    def measure(self) -> Measure:
        return self.results.score.kind.error

    def at_budget(self, budget: int) -> Results:
        return self.results.at(each._replace(budget=budget) for each in self.settings)

    def as_shown(self, table: pd.DataFrame) -> pd.DataFrame:
        return labels.with_shown_names(table, self.results.plan.family_label)

    def of(self, names: Sequence[str]) -> "Pick":
        """The same choices, with these families picked."""
        plan = self.results.plan
        if len(subset := plan.family_indices(names)) > plan.scope.largest_budget:
            raise UserError(
                f"Pick at most {plan.scope.largest_budget} families, so that some are left to "
                "score. For the error after training on them all, see this page's forecast."
            )
        settings = [each._replace(budget=len(subset)) for each in self.settings]
        results = self.results.at(settings if subset else [])
        return replace(self, results=results, subset=subset, settings=settings)


def choose_setting(dataset: str, first_row: DeltaGenerator, panel: DeltaGenerator) -> Pick:
    """With no family picked yet."""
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
    with panel, st.container(horizontal=True):
        model = choose_model(plan, models or plan.study.models[:1])
        excluded = choose_families(plan, "Never train on", "exclude", plan.scope.candidates)
        allowed = [each for each in plan.scope.candidates if each not in excluded]
        required = choose_families(plan, "Must train on", "require", allowed)
    aimed = replace(plan, study=replace(plan.study, targets=(target,)))
    results = read(aimed, fitting_score(aimed.study, score), [], source)
    settings = [Setting(target, each, preprocessing, 0) for each in models]
    return Pick(results, target, model, (), required, excluded, settings)


def choose_model(plan: Plan, options: Sequence[str], label: str = "Advice for") -> str:
    return url_state.choose_one(
        st.selectbox,
        label,
        options,
        "model",
        format_func=lambda name: labels.model_label(name, plan.models),
        width=160,
    )


def choose_question(pick: Pick) -> Asked:
    """For a subset as large as the one that the page's link names, if it names any."""
    results, plan, pool = pick.results, pick.results.plan, pick.results.plan.labelled.pool
    alike = (each for each in pool.pilot_labels if pool.kind_of(each) == results.score.kind)
    others = [name for name in alike if name != pick.target]
    also = url_state.choose_many(
        st.multiselect, "Also good for", others, "also", [], placeholder="No other target"
    )
    names = {"": "Real scores, then rehearsal", "rehearsal": "Rehearsal"}
    names |= labels.Names.of(results).criteria
    criterion = url_state.choose_one(
        st.selectbox, "Rank by", list(names), "by", format_func=names.get
    )
    allowed = set(plan.family_names(set(plan.scope.candidates) - set(pick.excluded)))
    size = len(allowed.intersection(url_state.texts("families"))) or plan.study.budgets[0]
    budget = min(max(size, len(pick.required)), len(allowed), plan.scope.largest_budget)
    study = replace(
        plan.study,
        targets=(pick.target, *also),
        models=(pick.model,),
        preprocessing=tuple(each.preprocessing for each in pick.settings) or ("raw",),
        budgets=(max(budget, 1),),
        stand_in=choose_stand_in(plan, pick.target),
    )
    rules = plan.family_names(pick.required), plan.family_names(pick.excluded)
    return Asked(study, results.score.name, criterion or None, *rules, source=results.source)


def choose_stand_in(plan: Plan, target: str) -> str | None:
    names = {"": "A teacher"} | offered_stand_ins(plan.study.dataset, target)
    chosen = url_state.choose_one(
        st.selectbox,
        "Stand-in labels from",
        list(names),
        "stand_in",
        plan.study.stand_in,
        format_func=names.get,
        help="A rehearsal trains on these. A teacher learns them from your labels, and a cheap "
        "estimate of your own needs no label at all.",
    )
    return chosen or None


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


def gallery(pick: Pick, recommended: Sequence[str]) -> list[str]:
    """The picked families. Until the user picks some, they are the recommended ones."""
    plan, pool = pick.results.plan, pick.results.plan.labelled.pool
    names = [pool.families[each] for each in plan.scope.candidates if each not in pick.excluded]
    asked = [name for name in url_state.texts("families") if name in pool.families]
    if barred := [plan.family_label(name) for name in asked if name not in names]:
        reason = "a family under Score on or Never train on is kept out of training"
        st.warning(escape(f"Your pick has lost {labels.joined(barred)}, since {reason}."))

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
            [] if asked else recommended,
            pool.families,
            format_func=card,
            label_visibility="collapsed" if pool.kind.is_picture else "visible",
        )
