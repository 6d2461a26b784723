"""Which criteria hold up: rankings, verdicts, and what lies behind them."""

import html

import streamlit as st

from metaxfam_core.figures.answers import nothing_learned, settings_in_words
from metaxfam_core.figures.labels import Names
from pages.components.criteria import answers, details, sections, upload
from pages.components.criteria.controls import choose_results
from pages.components.criteria.progress import showing_progress
from pages.components.shared.choices import say_if_replaced
from pages.components.shared.frame import explaining_mistakes, look_closer
from pages.components.shared.missing import offer_missing_settings, offer_rehearsal
from pages.components.shared.provenance import show_provenance
from pages.components.shared.text import escape, term

DETAILS = {
    "reasons": ("Reasons", details.reasons),
    "transfer": ("Transfer matrix", details.transfer),
    "each": ("Each family", details.each_family),
    "datasets": ("Across datasets", details.datasets),
    "agreement": ("Agreement", details.agreement),
    "factors": ("What moves the ranking", details.factors),
    "floor": ("Floor", details.floor),
    "regret": ("Regret", details.regret),
    "families": ("Fragility", details.families),
    "definitions": ("Definitions", details.definitions),
    "own": ("Your own criterion", upload.upload),
}

with st.container(horizontal=True, vertical_alignment="bottom"):
    st.title("Which criteria hold up?", width="stretch")
    requested = choose_results()
notices = st.container()
with notices:
    say_if_replaced(requested.plan.study.dataset)
    if idle := nothing_learned(requested):
        st.error(escape(idle), icon=":material/block:")
    for note in requested.notes:
        st.warning(escape(note), icon=":material/warning:")
    if not requested.settings:
        st.info("Choose at least one model, preprocessing, target and budget.")
    offer_missing_settings(requested)
results = requested.rankable

if results.settings:
    symbol = Names.of(results).symbol.replace("ρ", term("ρ"))
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.html(
            f"<p class='lead'>A {term('criterion')} ranks the {term('subset', 'subsets')} before "
            f"any training, and its {symbol} says how well that order matches the real scores.</p>"
            f"<small>This shows {results.source}: {html.escape(settings_in_words(results))}."
            "</small>"
        )
        answers.offer_report(requested)
    with showing_progress(results):
        answers.show_answers(results)
    if not idle:
        offer_rehearsal(results)
    view = sections.rankings(results)
    sections.leaderboard(results, view)
    sections.every_setting(results, view)
    sections.behind_one_tile(results, view)

    # Opening a closer look reruns nothing above it.
    st.fragment(explaining_mistakes()(look_closer))(DETAILS, results, view)
    st.divider()
    show_provenance([results], view.setting)
