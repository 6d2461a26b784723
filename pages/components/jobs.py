"""Asking the worker for a few results, and redrawing when they arrive."""

from collections.abc import Callable, Hashable

import streamlit as st

from metaxfam_core.study import queue
from metaxfam_core.study.queue import Request
from metaxfam_core.study.saved import enqueue
from pages.components.text import escape


def redraw_on_change(read: Callable[[], Hashable], seconds: float, drawn: Hashable) -> None:
    """Redraws the page once `read()` differs from what it was `drawn` with. It only ever looks."""

    @st.fragment(run_every=seconds)
    def watch() -> None:
        if read() != drawn:
            st.rerun()

    watch()


def is_queued(request: Request) -> bool:
    return request.name in queue.pending()


def await_job(
    request: Request, doing: str, progress: Callable[[], Hashable] = lambda: None
) -> None:
    """Call it while a result is missing. It queues the request once, and shows what is going on.

    The page is redrawn when the request ends, or when `progress()` changes.
    """

    def look() -> tuple[bool, bool, str, Hashable]:
        return is_queued(request), queue.worker_is_running(), queue.read_status().step, progress()

    # A request that failed is not sent again until the user says so.
    asked = st.session_state.get("last_asked") == request.name
    if not asked or (not is_queued(request) and not queue.refusal(request.group)):
        st.session_state["last_asked"] = request.name
        enqueue(request)
    queued, running, step, _ = seen = look()
    if reason := queue.refusal(request.group) or (
        queued and not running and (queue.read_status().error or "The worker stopped unexpectedly.")
    ):
        st.warning(escape(reason), icon=":material/warning:")
        if st.button("Try again", key=f"again-{request.name}"):
            enqueue(request)
            st.rerun()
    elif not queued:
        st.rerun()
    else:
        st.info(escape(f"{doing} {step}"), icon="spinner")
        redraw_on_change(look, 0.2, seen)
