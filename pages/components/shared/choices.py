"""Controls that pages share: the dataset, which fits to show, the score and the test families."""

import streamlit as st

from metaxfam_core.analysis.results import Source
from metaxfam_core.analysis.statistics.ranks import METHODS
from metaxfam_core.api import storage, studies, views
from metaxfam_core.datasets.library import dataset_names
from metaxfam_core.figures import labels
from metaxfam_core.study.plan import Plan
from pages.components.shared import url_state
from pages.components.shared.text import escape


def choose_dataset(default: str = "metaxfam-d") -> str:
    """It follows the user from page to page."""
    # The default is fixed on arrival, so that Back to a link with no dataset shows what it showed.
    if st.session_state.get("dataset_page") != st.context.url:
        st.session_state["dataset_page"] = st.context.url
        st.session_state["arrival_dataset"] = st.session_state.get("last_dataset", default)
    name = url_state.choose_one(
        st.selectbox,
        "Dataset",
        dataset_names(),
        "dataset",
        st.session_state["arrival_dataset"],
        resets=True,
        format_func=labels.dataset_label,
        width=250,
    )
    st.session_state["last_dataset"] = name
    return name


def say_if_replaced(dataset: str) -> None:
    if past := storage.past_users(dataset):
        advice = "This page is about the data as it is now. The Studies page can run them on it."
        st.warning(escape(f"{past} {advice}"), icon=":material/history:")


def choose_study(dataset: str) -> tuple[Plan, Source]:
    """Which of a dataset's fits to show: a study's own, or all that are stored."""
    known = views.studies_of(dataset)
    chosen = url_state.choose_one(
        st.selectbox,
        "Fits shown",
        list(known),
        "study",
        clears=["models", "preprocessing", "targets", "budgets", "test_families"],
        format_func=lambda key: known[key][0] or f"Study {key[:6]}",
        help="A study gives the same numbers as its report. All stored fits may hold more.",
        width=230,
    )
    study = known[chosen][1]
    if chosen != views.ALL:
        return studies.plan(study), Source.STUDY
    asked = [*url_state.texts("target"), *url_state.texts("targets")]
    return studies.plan(views.aimed_at(study, asked)), Source.POOL


def choose_score(plan: Plan, source: Source, default: str | None = None) -> str:
    scores = views.offered_scores(plan, source)
    return url_state.choose_one(
        st.selectbox,
        "Score",
        list(scores),
        "score",
        default,
        format_func=lambda name: scores[name].label,
        help="\n\n".join(f"**{each.label}**: {each.summary}" for each in scores.values()),
        width=190,
    )


def choose_correlation() -> str:
    return url_state.choose_one(
        st.selectbox,
        "Correlation",
        list(METHODS),
        "correlation",
        format_func=lambda name: METHODS[name].label,
        help="The weighted τ counts the order of the best subsets most.",
        width=200,
    )


def choose_test_families(plan: Plan) -> Plan:
    names = url_state.choose_many(
        st.multiselect,
        "Score on",
        plan.labelled.families,
        "test_families",
        plan.study.test_families,
        format_func=plan.family_label,
        placeholder="All unseen",
        help="Name the families that you will deploy on. They are then never trained on.",
        max_selections=len(plan.scope.families) - 1,
        select_all=False,
        width="stretch",
    )
    same = set(names) == set(plan.study.test_families)
    return plan if same else plan.scoring(names)


def preprocessing_options(plan: Plan) -> list[str]:
    """The usual ones, and any other PCA size that has been run."""
    run = sorted(setting.preprocessing for setting in views.stored_settings(plan))
    return list(dict.fromkeys([*plan.labelled.pool.kind.preprocessing, *run]))
