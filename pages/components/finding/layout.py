"""How the Finding page's opening and steps are laid out."""

from pathlib import PurePosixPath
from urllib.parse import urlencode

import streamlit as st

from metaxfam_core.api.views import Step, Story
from metaxfam_core.figures.finding.parts import CNN, FOREST, with_published
from metaxfam_core.figures.labels import number, span, term
from metaxfam_core.figures.style import model_colour
from pages.components.shared.charts import chart
from pages.components.shared.pictures import show_families


def opening(story: Story) -> None:
    pool = story["metaxfam22-pairs"].plan.labelled.pool
    forest, cnn = with_published(story["metaxfam22-pairs"], [FOREST, CNN]).itertuples()
    words, cells = st.columns([6, 5], gap="large", vertical_alignment="center")
    with words:
        st.title("Can a cheap number choose your training data?")
        st.html(
            f"<p class='lead'>Here are {len(pool.families)} {term('family', 'families')} of "
            "mechanical metamaterial. Train on two, and predict how stiff the rest are along y. "
            f"{term('MMD')} claims to know which two to take. We trained on all {forest.n} pairs, "
            f"and checked its ranking with {term('ρ', 'a rank correlation, ρ')}.</p>"
        )
        cards = "".join(
            f'<div style="border-color:{model_colour(row.model)}"><span>{name}</span>'
            f'<strong style="color:{model_colour(row.model)}">{number(row.rho)}</strong>'
            f"<small>95% {term('interval')} {span(row.low, row.high)}<br>"
            f"published: {number(row.published)}</small></div>"
            for row, name in (
                (forest, "ρ under a random forest"),
                (cnn, f"ρ under a {term('CNN')}"),
            )
        )
        st.html(
            f"<div class='headline'>{cards}</div><p class='lead'>Same cells, same pairs, same "
            "criterion. <b>Only the model changed.</b></p>"
        )
    with cells, st.container(key="opening-cells"):
        show_families(pool, pool.families, 76)


def show_step(number: int, step: Step, story: Story, with_chart: bool) -> None:
    st.divider()
    words, picture = st.columns([2, 3], gap="large")
    with words:
        st.html(f"<span class='step'>Step {number}</span>")
        st.header(step.title, anchor=step.name)
        st.html(f"<p class='prose'>{step.text}</p>")
        if step.published:
            st.html(f"<p class='published'><b>Published:</b> {step.published}</p>")
        if step.families:
            show_families(story["metaxfam22-pairs"].plan.labelled.pool, step.families, 64)
        path = PurePosixPath("/", st.get_option("server.baseUrlPath").strip("/"), step.page)
        # A new tab, because a page that is drawn again cannot return to the reader's place.
        link = f"{path}?{urlencode(step.view, doseq=True)}"
        label = f"See this in {step.page.title()}"
        st.link_button(label, link, icon=":material/open_in_new:", type="tertiary")
    with picture:
        if with_chart:
            chart(step.figure, step.table, step.name, step.note)
        else:
            st.skeleton(height=step.figure.layout.height)
