"""The user's studies: what each is, how far it has come, and what can be done with it."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import pandas as pd
import streamlit as st

from metaxfam_core.api import progress as watching
from metaxfam_core.api import storage, studies
from metaxfam_core.api.progress import State
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.errors import UserError
from metaxfam_core.figures import labels
from metaxfam_core.figures.labels import counted, preprocessing_label
from metaxfam_core.study.listing import ListedStudy, read_list
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.spec import Study
from pages.components.shared import url_state
from pages.components.shared.deletion import ask
from pages.components.shared.frame import explaining_mistakes
from pages.components.shared.paging import one_page
from pages.components.shared.text import escape
from pages.components.studies.files import offer_downloads, offer_outside_scores

_STUDIES_A_PAGE = 6
_MOST_REASONS_SHOWN = 3
_MOST_FAILURES_SHOWN = 200
_BADGES = {
    "running": ":violet-badge[:material/autorenew: Running]",
    "paused": ":gray-badge[:material/pause: Paused]",
    "interrupted": ":orange-badge[:material/warning: Interrupted]",
    "finished": ":green-badge[:material/check: Finished]",
    "flawed": ":orange-badge[:material/error: Finished with failures]",
    "blocked": ":red-badge[:material/block: Cannot run]",
    "replaced": ":orange-badge[:material/swap_horiz: Dataset replaced]",
    "deleted": ":gray-badge[:material/delete: Dataset deleted]",
}
_WITHOUT_RESULTS = ("blocked", "replaced", "deleted")


def usual_name(study: Study) -> str:
    models = ", ".join(map(labels.model_label, study.models))
    return f"{models} on {labels.dataset_label(study.dataset).partition(' (')[0]}"


def show_studies() -> None:
    listed, problems = read_list()
    for problem in problems:
        st.warning(escape(problem), icon=":material/warning:")
    if not listed:
        st.info("You have no studies yet. The Quick look preset makes a first one in seconds.")
        st.button(
            "Set up a study", type="primary", on_click=lambda: url_state.write(section=["new"])
        )
        return
    queued = {study.id for study in watching.queued_studies()}
    listed.sort(key=lambda each: each.study.id not in queued)
    waiting = sum(each.study.id in queued for each in listed)
    if waiting > 1:
        st.caption(
            f"{waiting} studies are in the queue. They share the worker, and come first here."
        )
    cards = st.container()
    for each in one_page(listed, _STUDIES_A_PAGE, "studies"):
        with cards.container(border=True, key=f"study-{each.study.id}"), explaining_mistakes():
            _show_study(each)


def _show_study(each: ListedStudy) -> None:
    if action := st.session_state.pop(f"pressed-{each.study.id}", None):
        with explaining_mistakes():
            action(each)
            st.rerun()  # The cards are ordered by the queue.
    state = watching.state(each)
    badge = _BADGES[
        "flawed" if state.phase == "finished" and state.progress.failed else state.phase
    ]
    with st.container(gap="xxsmall"):
        st.markdown(f"**{escape(each.name or usual_name(each.study))}** &nbsp; {badge}")
        st.caption(escape(_describe(each.study)))
    if state.phase == "running":
        _watch(each, state)
    elif state.phase not in _WITHOUT_RESULTS:
        _show_progress(state)
    if state.detail and state.phase != "running":
        kept = " The fits so far are kept." if state.phase == "interrupted" else ""
        st.warning(escape(state.detail + kept), icon=":material/warning:")
    if state.progress.failed:
        _show_failures(each)
    _offer_actions(each, state)


@st.fragment(run_every=1)
def _watch(each: ListedStudy, drawn: State) -> None:
    with explaining_mistakes():
        now = watching.state(each)
        if _outline(now) != _outline(drawn):
            st.rerun()
        _show_progress(now)


def _outline(state: State) -> tuple[object, ...]:
    """What the rest of a study's card depends on."""
    progress = state.progress
    return state.phase, progress.failed > 0, progress.done > progress.failed


def _show_progress(state: State) -> None:
    progress = state.progress
    parts = [f"{progress.done:,} of {counted(progress.total, 'fit')}"]
    if progress.failed:
        parts.append(f"{progress.failed:,} failed")
    if progress.done < progress.total:
        parts.append(f"about {labels.duration(progress.seconds_left)} left")
    if state.phase == "running" and state.detail:
        parts.append(state.detail)
    st.progress(
        progress.done / progress.total if progress.total else 1.0, escape(" · ".join(parts))
    )


def _show_failures(each: ListedStudy) -> None:
    plan = studies.plan(each.study)
    failures = watching.failures_table(plan)
    reasons = Counter(failures.reason).most_common(_MOST_REASONS_SHOWN)
    lines = (f"- {counted(count, 'fit')}: {escape(reason)}" for reason, count in reasons)
    st.error("\n".join(["Why fits failed:", *lines]), icon=":material/error:")
    records = [
        (
            labels.setting_label(Setting(*setting)),
            labels.subset_label(names, plan.family_label),
            reason,
        )
        for *setting, names, reason in failures.head(_MOST_FAILURES_SHOWN).itertuples(index=False)
    ]
    with st.expander(f"Show {len(records):,} of them", type="compact"):
        table = pd.DataFrame(records, columns=["Setting", "Trained on", "Reason"])
        st.dataframe(table, hide_index=True)


def _offer_actions(each: ListedStudy, state: State) -> None:
    study, phase = each.study, state.phase

    def offer(label: str, icon: str, action: Callable[..., None], primary: bool = False) -> None:
        """A callback keeps the click even if the study has moved on, and the button is gone."""
        st.button(
            label,
            f"{label}-{study.id}",
            on_click=lambda: st.session_state.update({f"pressed-{study.id}": action}),
            icon=f":material/{icon}:",
            type="primary" if primary else "secondary",
        )

    with st.container(horizontal=True, vertical_alignment="center"):
        if phase == "running":
            offer("Pause", "pause", studies.pause)
        if phase in ("paused", "interrupted"):
            offer("Resume", "play_arrow", studies.resume, primary=True)
        if phase == "replaced":
            offer("Run on the new data", "play_arrow", studies.resume)
        if phase != "running" and state.progress.failed:
            offer("Retry failed fits", "refresh", partial(studies.resume, retry=True))
        if phase not in _WITHOUT_RESULTS:
            st.page_link(
                "pages/criteria.py",
                label="**Open in Criteria**",
                icon=":material/leaderboard:",
                query_params={"dataset": study.dataset, "study": study.id},
            )
        st.space("stretch")
        if phase not in _WITHOUT_RESULTS:
            offer_downloads(study, has_scores=state.progress.done > state.progress.failed)
            offer_outside_scores(study)
        if st.button("Delete", f"delete-{study.id}", icon=":material/delete:", type="tertiary"):
            _ask_to_delete(each)


def _ask_to_delete(each: ListedStudy) -> None:
    own, answers = storage.to_clear(each), {}
    consequence = "It stops and leaves this list."
    if own.count:
        consequence += (
            f" It alone uses {counted(own.count, 'stored fit')}, which you can clear too."
        )
        answers["Clear only its fits"] = partial(storage.clear_study, each)
        answers["Delete it and its fits"] = partial(storage.delete_study, each, fits=True)
    if own.spared:
        consequence += f" The {counted(own.spared, 'fit')} that other studies use will stay."
    answers["Yes, delete the study"] = partial(storage.delete_study, each)
    ask(f"Delete the study “{each.name or usual_name(each.study)}”?", consequence, answers)


def _describe(study: Study) -> str:
    family_label: labels.FamilyLabel = str
    with suppress(UserError):  # The card says so if the dataset is gone or damaged.
        family_label = load_dataset(study.dataset).family_label if study.test_families else str
    tested = labels.subset_label(study.test_families, family_label)
    parts = [
        labels.dataset_label(study.dataset),
        ", ".join(study.targets),
        ", ".join(map(labels.model_label, study.models)),
        ", ".join(map(preprocessing_label, study.preprocessing)),
        ", ".join(map(labels.budget_label, study.budgets)),
        f"{len(study.seeds)} seeds" if len(study.seeds) > 1 else "",
        f"{len(study.families)} families" if study.families else "",
        f"tested on {tested}" if study.test_families else "",
        f"{study.rows_per_family:,} rows a family" if study.rows_per_family else "",
    ]
    return " · ".join(filter(None, parts))
