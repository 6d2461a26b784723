"""The dashboard's entry point: navigation only."""

import streamlit as st

from metaxfam_core.api.studies import never_wait
from pages.components.shared.frame import (
    explaining_mistakes,
    noting_unknown_names,
    scroll_to_the_chart_in_question,
    set_up_page,
)
from pages.components.shared.privacy import keep_to_this_machine
from pages.components.shared.url_state import begin_view
from pages.components.shared.warm_up import warm_up

WIDEST_PAGE = 1256
PAGES = {
    "finding": (":material/auto_stories:", "The result, in five scenes."),
    "criteria": (":material/leaderboard:", "Which criteria hold up, under which settings."),
    "check": (":material/fact_check:", "Judge criteria from a table of results alone."),
    "pick": (":material/grid_view:", "Choose training families by hand, and see how they do."),
    "data": (":material/dataset:", "Browse, audit and import datasets."),
    "studies": (":material/science:", "Start, watch and manage studies."),
}


def main() -> None:
    never_wait()
    set_up_page()
    pages = [
        st.Page(f"pages/{name}.py", title=name.title(), icon=icon, help=summary)
        for name, (icon, summary) in PAGES.items()
    ]
    page = st.navigation(pages, position="top")
    begin_view(page.url_path)
    column = st.container(horizontal_alignment="center").container(width=WIDEST_PAGE)
    with column, noting_unknown_names(), explaining_mistakes():
        page.run()
    scroll_to_the_chart_in_question()


# As an App, a first visit straight to a sub-page still goes through `main`.
app = st.App(main, lifespan=warm_up, middleware=keep_to_this_machine())
