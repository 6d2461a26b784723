"""Asking the worker for the fits that an answer lacks."""

import streamlit as st

from metaxfam_core.api.progress import Missing, enqueue
from metaxfam_core.figures.labels import model_label
from metaxfam_core.study.plan import Plan
from pages.components.shared.text import escape
from pages.components.shared.waiting import wait_for


def train(
    plan: Plan, missing: Missing, doing: str, gradually: bool = False, patience: float = 0
) -> None:
    """Fits that failed are named, and tried again only when the user says so."""
    for request, reason in missing.failed.items():
        st.error(escape(f"{model_label(request.study.models[0], plan.models)}: {reason}"))
        st.button("Retry", key=f"retry-{doing}-{request.name}", on_click=enqueue, args=(request,))
    wait_for(missing.requests, doing, gradually, patience)
