"""The progress of studies that are filling a view in, and the offer to run what is missing."""

from typing import Literal

import streamlit as st

from metaxfam_core.analysis.results import Results
from metaxfam_core.api import studies, views
from metaxfam_core.api.progress import outlook, request_state
from metaxfam_core.execution.queue import Request
from metaxfam_core.figures import labels
from metaxfam_core.study.plan import Plan
from pages.components.shared.text import escape
from pages.components.shared.waiting import has_a_study_ended

_REDRAW_SECONDS = 3


def offer_missing_settings(results: Results, offer: str = "Not run yet") -> None:
    queued, missing = views.work_left(results)
    states = [request_state(Request(study)) for study in queued]
    if any(state.phase == "interrupted" for state in states):
        st.warning("A study of these settings was interrupted. Resume it on the Studies page.")
    elif states:
        parts = [state.progress for state in states]
        done, total = sum(part.done for part in parts), sum(part.total for part in parts)
        left = labels.duration(sum(part.seconds_left for part in parts))
        text = (
            f"Filling in: {done:,} of {total:,} fits, about {left} left." if total else "Starting."
        )
        st.progress(done / max(total, 1), escape(f"{text} {states[0].detail}"))
        st.set_page_config(run_every=_REDRAW_SECONDS)
    if has_a_study_ended():
        st.set_page_config(run_every=_REDRAW_SECONDS)
    if not missing:
        return
    absent = [s for s in results.fits if s not in results.rankable.fits]
    named = escape("; ".join(labels.setting_label(s, results.plan.models) for s in absent[:2]))
    named += f" and {len(absent) - 2} more" if len(absent) > 2 else ""
    plans = list(map(studies.plan, missing))
    ahead = list(map(outlook, plans))
    if all(each.done == each.total for each in ahead):
        cause = "fits failed" if any(each.failed for each in ahead) else "there are too few subsets"
        st.warning(f"Cannot rank {named}: {cause}. The Studies page has the details.")
        return
    _offer_to_run(plans, f"**{offer}:** {named}.", "Run now", "primary")


def offer_rehearsal(results: Results) -> None:
    if results.settings and (plans := list(map(studies.plan, views.unrehearsed_studies(results)))):
        text = (
            "**Rehearsal** is not among these criteria yet. It trains each model once more for "
            "each subset, on stand-in labels, so it saves labels and not computing."
        )
        _offer_to_run(plans, text, "Rehearse", "secondary")


def _offer_to_run(
    plans: list[Plan], text: str, action: str, look: Literal["primary", "secondary"]
) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f":material/science: {text}", width="stretch")
        seconds = sum(outlook(plan).seconds_left for plan in plans)
        if st.button(f"{action} (about {labels.duration(seconds)})", type=look):
            for plan in plans:
                studies.resume(studies.add(plan))
            st.rerun()
