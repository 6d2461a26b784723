"""The Criteria page's first screen: the answer to both questions, in sentences."""

import html

import streamlit as st

from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics.rule import VERDICTS
from metaxfam_core.api import results as api
from metaxfam_core.api import studies, views
from metaxfam_core.figures import answers
from metaxfam_core.figures.style import VERDICT_COLOURS
from metaxfam_core.study.spec import Study
from pages.components.shared import url_state
from pages.components.shared.text import escape

_ASKS = (
    "Does it find the best training subset for a typical family, taken one at a time?",
    "Does it find the subset that does best on all the unseen families at once?",
)


def show_answers(results: Results) -> None:
    questions = answers.both_questions(results)
    usual = list(results.criteria)[:1]
    cards, [followed, *_] = [], url_state.read("criterion", results.criteria, usual) or usual
    for asks, (title, asked) in zip(_ASKS, questions.items(), strict=True):
        lines = "".join(
            f'<dt style="color:{VERDICT_COLOURS[verdict]}" title="{VERDICTS[verdict]}">'
            f"{verdict.capitalize()}</dt><dd>{html.escape(text)}</dd>"
            for verdict, text in answers.answer(asked)
        )
        notes = html.escape(" ".join([answers.scope(asked), *answers.cautions(asked)]))
        cards.append(
            f'<div class="answer"><h3>{title}</h3><p>{asks}</p><dl>{lines}</dl>'
            f"<p class='followed'>{html.escape(answers.by_model(asked, followed))}</p>"
            f"<small>{notes}</small></div>"
        )
    st.html(f'<div class="answers">{"".join(cards)}</div>')
    if study := views.deduplicated_study(results):
        _offer_deduplicated(results, study)


def offer_report(results: Results) -> None:
    st.download_button(
        "Report",
        lambda: api.report_html(results),
        f"{results.plan.study.dataset}-report.html",
        key="download-report",
        help="This view as one offline page, with a methods paragraph.",
        on_click="ignore",
        icon=":material/download:",
    )


def _offer_deduplicated(results: Results, study: Study) -> None:
    if st.button(escape("Ask again without the duplicates"), icon=":material/filter_alt:"):
        study = (plan := studies.plan(study)).study
        if study.id not in views.studies_of(study.dataset):
            studies.resume(studies.add(plan, "Without duplicates"))
        url_state.start_over(dataset=[study.dataset], study=[study.id], score=[results.score.name])
        st.rerun()
