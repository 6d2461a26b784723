"""What surrounds every page."""

import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import streamlit as st

from metaxfam_core.errors import UserError
from pages.components import url_state
from pages.components.text import escape

_HERE = Path(__file__).parent


def set_up_page() -> None:
    st.set_page_config(page_icon=str(_HERE / "logo.svg"), layout="wide")
    st.logo(str(_HERE / "logo.svg"))
    st.html(_HERE / "style.css")
    url_state.begin_view()


@contextmanager
def explaining_mistakes() -> Iterator[None]:
    """Shows a UserError as a message, and lets the rest of the page go on."""
    try:
        yield
    except UserError as error:
        st.error(escape(str(error)), icon=":material/error:")


@asynccontextmanager
async def preload(_app: object) -> AsyncIterator[None]:
    """Reads the built-in results while the browser is still opening."""

    def read() -> None:
        from metaxfam_core.analysis.story import read_story

        with suppress(UserError):
            read_story()

    from threadpoolctl import threadpool_limits

    import metaxfam_core.figures.style  # noqa: F401  Importing from two threads at once can deadlock.
    import metaxfam_core.analysis.story  # noqa: F401

    # Pages multiply small matrices, where threads only fight with the worker for cores.
    threadpool_limits(1)
    threading.Thread(target=read, daemon=True).start()
    yield
