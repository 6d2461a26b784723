"""What surrounds every page, and the parts that pages share."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from metaxfam_core.api.storage import past_users
from metaxfam_core.datasets.library import dataset_names
from metaxfam_core.errors import UserError
from pages.components.shared import url_state
from pages.components.shared.controls import with_control_names
from pages.components.shared.text import escape
from pages.components.shared.waiting import begin_waiting

_HERE = Path(__file__).parent
# A chart that can be clicked would take a finger for a drag. This lets it scroll, and still tap.
# In a narrow window, the menu stays over the page until the page is pressed, so a link does that.
_TOUCHES = """<script>addEventListener("touchstart", (event) => {
  if (event.target.closest("[class*=st-key-chart-]")) event.stopPropagation();
}, true);
addEventListener("click", (event) => {
  const press = new MouseEvent("mousedown", { bubbles: true });
  if (event.target.closest("nav a")) document.querySelector("h1")?.dispatchEvent(press);
}, true);</script>"""
# The charts above it are still taking their places, so it scrolls again as they do.
_SCROLL = """<script>for (const wait of [0, 500, 1500]) setTimeout(() => {
  document.getElementById(ANCHOR)?.scrollIntoView();
}, wait);</script>"""


def set_up_page() -> None:
    st.set_page_config(page_icon=str(_HERE / "logo.svg"), layout="wide")
    st.logo(str(_HERE / "logo.svg"))
    st.html(_HERE / "style.css")
    st.html(_TOUCHES, unsafe_allow_javascript=True)
    begin_waiting()


def base_path() -> str:
    """Where the dashboard is served, from slash to slash."""
    return f"/{st.get_option('server.baseUrlPath').strip('/')}/".replace("//", "/")


def scroll_to_the_chart_in_question() -> None:
    """Once the page is drawn, to the heading that its link named in `at`."""
    if anchor := url_state.arrival_anchor():
        st.html(_SCROLL.replace("ANCHOR", json.dumps(anchor)), unsafe_allow_javascript=True)


@contextmanager
def noting_unknown_names() -> Iterator[None]:
    """Says so above the page when its link names something that is not here."""
    notice = st.empty()
    yield
    if names := url_state.unknown_names():
        named = " or ".join(f"“{name[:40]}”" for name in names[:5])
        text = f"This view has no {named}, so it shows the rest of what was chosen, or its default."
        gone = [past_users(name) for name in names[:5] if name not in dataset_names()]
        text = " ".join([*gone, text])
        notice.warning(escape(text), icon=":material/link_off:")


@contextmanager
def explaining_mistakes() -> Iterator[None]:
    """Shows a UserError as a message, and lets the rest of the page go on."""
    try:
        yield
    except UserError as error:
        st.error(escape(with_control_names(str(error))), icon=":material/error:")


def look_closer(details: Mapping[str, tuple[str, Callable[..., None]]], *subject: object) -> None:
    """A choice of labelled views. Unlike with tabs, only the open one is computed."""
    st.header("Look closer", anchor="look-closer")
    chosen = url_state.choose_one(
        st.segmented_control,
        "Look closer",
        list(details),
        "show",
        format_func=lambda name: details[name][0],
        label_visibility="collapsed",
    )
    details[chosen][1](*subject)
