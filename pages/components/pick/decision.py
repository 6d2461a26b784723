"""The Families task as one decision: what you have, can get, should do, and can expect."""

import html
from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from metaxfam_core.api import studies
from metaxfam_core.api.advice import can_be_studied
from metaxfam_core.api.asking import Asked
from metaxfam_core.api.views import holdings
from metaxfam_core.figures import decision as words
from metaxfam_core.storage.plugins import launch_plugins
from metaxfam_core.study.plan import Plan, make_plan
from metaxfam_core.study.spec import Study
from pages.components.pick import advice, alternatives, buying, controls, pins, scores
from pages.components.pick.advising import Advice
from pages.components.pick.controls import Pick
from pages.components.pick.labelling import choose_target
from pages.components.shared.frame import explaining_mistakes, look_closer
from pages.components.shared.text import escape

_TITLES = ("What you have", "What you can get", "What to do", "What to expect")


class Summary:
    """The four answers above the controls. Each is filled in as it becomes known."""

    def __init__(self, place: DeltaGenerator) -> None:
        self._place, self._answers = place, dict.fromkeys(_TITLES, "")

    def say(self, first: int, *answers: str) -> None:
        self._answers |= {
            t: text for t, text in zip(_TITLES[first:], answers, strict=False) if text
        }
        parts = (
            f"<div><b>{t}</b>{html.escape(text or '…')}</div>" for t, text in self._answers.items()
        )
        self._place.html(f"<div class='decision'>{''.join(parts)}</div>")


def show(dataset: str, lead: DeltaGenerator, row: DeltaGenerator, panel: DeltaGenerator) -> None:
    (summary := Summary(lead)).say(0)
    if not can_be_studied(dataset):
        _without_labels(dataset, summary, row)
        return
    pick = controls.choose_setting(dataset, row, panel)
    held = holdings(dataset, pick.target)
    summary.say(0, words.what_is_had(held), words.what_can_be_got(held))
    purchase, gallery = st.container(), st.container()
    if held.unlabelled:
        gallery.header("Pick by hand among the labelled families")
    advised, expected = st.columns(2, gap="large")
    with advised:
        st.header("If you keep to a few of them" if held.unlabelled else "What to do")
        shortlist = st.container()
        with st.expander("More targets, another criterion, your own stand-in labels"):
            asked = controls.choose_question(pick)
    found = None
    with shortlist, explaining_mistakes():
        found = Advice.on(asked, "subsets of this size")
    first = found.table.families[0] if found and found.table is not None else []
    with gallery, explaining_mistakes():
        pick = pick.of(controls.gallery(pick, first))
    with expected:
        st.header("What to expect from your pick")
        if pick.subset:
            outcome = scores.real_scores(pick)
            pins.pins(pick)
        else:
            outcome = "Pick some families below."
            st.info("Choose one or more families above, or use a recommendation.")
    with shortlist, explaining_mistakes():
        if found:
            advice.recommendation(pick, found)
    if not held.unlabelled:
        summary.say(2, words.training_in_words(first, pick.results.plan.family_label), outcome)
    else:
        with purchase:
            _buying(replace(asked, score=None, criterion=None), held.unlabelled, summary)
    _beside_the_pick(pick, asked, bool(held.unlabelled))
    for problem in pick.results.notes:
        st.warning(escape(problem), icon=":material/warning:")


def _beside_the_pick(pick: Pick, asked: Asked, has_forecast: bool) -> None:
    details = {
        "families": ("Each unseen family", scores.unseen_families),
        "criteria": ("What the criteria expect", scores.opinions),
        "predictions": ("Predicted against true", scores.predictions),
        "pairs": ("Map of all pairs", advice.pair_map),
    }
    if pick.subset:
        others, budget = st.columns(2, gap="large")
        with others, explaining_mistakes():
            st.header("Other ways to spend the labels")
            alternatives.comparison(pick)
        with budget, explaining_mistakes():
            st.header("How many families, and how many labels?")
            alternatives.curve(pick)
    else:
        details = {"pairs": details["pairs"]}
    new = {"new": ("Forecast for a new family", lambda _: buying.forecast(_of_one_target(asked)))}
    look_closer(details | ({} if has_forecast else new), pick)


def _buying(asked: Asked, offered: list[str], summary: Summary) -> None:
    """With labels, it also forecasts the error if nothing is bought."""
    asked = replace(asked, study=replace(asked.study, families=()))
    prices, bought = st.columns(2, gap="large")
    with prices, explaining_mistakes():
        st.header("What you can get")
        priced = buying.price_list(asked, offered)
        with bought, explaining_mistakes():
            st.header("What to buy")
            summary.say(2, buying.what_to_buy(priced))
    if can_be_studied(asked.study.dataset):
        with bought, explaining_mistakes():
            st.header("Forecast, if you buy nothing")
            if (table := buying.forecast(plan := _of_one_target(asked))) is not None:
                measure = plan.labelled.pool.kind_of(plan.study.targets[0]).error
                summary.say(3, words.forecast_in_words(table, measure))


def _without_labels(dataset: str, summary: Summary, row: DeltaGenerator) -> None:
    plan = make_plan(Study(dataset, plugins=launch_plugins()), all_rows=True)
    with row:
        target = choose_target(plan)
        model = controls.choose_model(plan, [name for name, m in plan.models.items() if m.build])
        stand_in = controls.choose_stand_in(plan, target)
    held = holdings(dataset, target)
    summary.say(0, words.what_is_had(held), words.what_can_be_got(held), "", words.NO_FORECAST)
    study = Study(dataset, (target,), (model,), budgets=(1,), plugins=plan.study.plugins)
    _buying(Asked(replace(study, stand_in=stand_in)), held.unlabelled, summary)


def _of_one_target(asked: Asked) -> Plan:
    study = asked.study
    return studies.plan(replace(study, targets=study.targets[:1], test_families=(), stand_in=None))
