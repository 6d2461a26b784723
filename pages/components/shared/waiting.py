"""Waiting for a few results from the worker or a thread, and redrawing when they arrive."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

import streamlit as st

from metaxfam_core.api.progress import enqueue, queued_studies, request_state, withdraw
from metaxfam_core.execution.queue import Request
from pages.components.shared.text import escape

_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 0.15
_PROGRESS_SECONDS = 2
_WATCHED, _QUEUED = "watched", "queued at the start"
# A run that a click has cut short goes on for a moment beside the next one.
_asking = threading.Lock()


def begin_waiting() -> None:
    """Call it before any fit is read."""
    st.session_state[_WATCHED], st.session_state[_QUEUED] = [], set(queued_studies())


def has_a_study_ended() -> bool:
    """Since this run began. If so, the run may have read its fits before the last were stored."""
    return bool(st.session_state[_QUEUED] - set(queued_studies()))


def wait_for(
    requests: Sequence[Request], doing: str, gradually: bool = False, patience: float = 0
) -> None:
    """Call it while results are missing. It queues the requests, and redraws as each one ends.

    What this tab last asked for while `doing` the same is withdrawn, if it is no longer wanted.
    With `gradually`, it also redraws now and then as fits arrive.
    """

    def look() -> list[tuple[str, str]]:
        return [(state.phase, state.detail) for state in map(request_state, requests)]

    def done() -> int:
        return sum(request_state(request).progress.done for request in requests)

    # What this tab has asked for and seen fail is not sent again until the user says so.
    asked, wanted = st.session_state.setdefault("asked", set()), {each.name for each in requests}
    with _asking:
        earlier = st.session_state.setdefault(f"waiting {doing}", set())
        withdraw(earlier - wanted)
        earlier.clear()
        earlier |= wanted
        for request in requests:
            if request.name not in asked or request_state(request).phase == "finished":
                asked.add(request.name)
                enqueue(request)
    if not requests:
        return
    hold_back(lambda: any(phase != "running" for phase, _ in look()), patience)
    drawn = look()
    if reasons := [detail for phase, detail in drawn if phase in ("blocked", "interrupted")]:
        st.warning(escape(reasons[0]), icon=":material/warning:")
        st.button("Try again", key=f"again-{doing}", on_click=asked.clear)
        return
    if any(phase == "finished" for phase, _ in drawn):
        st.rerun()
    due, count = time.monotonic() + _PROGRESS_SECONDS, done()
    redraw_when(
        lambda: look() != drawn or (gradually and time.monotonic() > due and done() != count),
        f"{doing} {drawn[0][1]}",
        _PROGRESS_SECONDS / 2 if gradually else _POLL_SECONDS,
    )


def is_ready(future: Future[Any], doing: str, patience: float = _PATIENCE_SECONDS) -> bool:
    """If the result is not there within a moment, the page goes on, and is redrawn when it is."""
    hold_back(future.done, patience)
    if future.done():
        return True
    redraw_when(future.done, doing)
    return False


def hold_back(has_ended: Callable[[], bool], patience: float) -> None:
    """Waits up to `patience` seconds, since drawing the page would delay a quick result."""
    deadline = time.monotonic() + patience
    while not has_ended() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS / 20)


def redraw_when(has_changed: Callable[[], bool], doing: str, every: float = _POLL_SECONDS) -> None:
    """One timer serves the whole page, at the pace of the first thing that it waits for."""
    st.info(escape(doing), icon="spinner")
    (watched := st.session_state[_WATCHED]).append(has_changed)
    if len(watched) > 1:
        return

    @st.fragment(run_every=every)
    def watch() -> None:
        if any(each() for each in watched):
            st.rerun()

    with st.container():
        watch()
