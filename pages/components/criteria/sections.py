"""The Criteria page's main sections, from the rankings down to one tile's subsets."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from metaxfam_core.analysis.results import Results
from metaxfam_core.api import results as api
from metaxfam_core.api import views
from metaxfam_core.criteria.definition import SEES, Criterion
from metaxfam_core.figures import labels
from metaxfam_core.figures.answers import estimate_in_words, refit_in_words, test_in_words
from metaxfam_core.figures.labels import Names
from metaxfam_core.figures.matrix import matrix_figure
from metaxfam_core.figures.named import ranking_charts
from metaxfam_core.figures.subsets import cost_figure
from metaxfam_core.study.setting import Setting
from pages.components.shared import judging, url_state
from pages.components.shared.charts import chart
from pages.components.shared.pictures import show_families
from pages.components.shared.text import escape


@dataclass(frozen=True)
class View:
    """The criterion that is followed, and the setting whose subsets are shown."""

    criterion: str
    setting: Setting


def rankings(results: Results) -> View:
    settings, plan = results.settings, results.plan
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        st.header("Rankings side by side", anchor="rankings", width="stretch")
        targets = list(dict.fromkeys(each.target for each in settings))
        target = url_state.choose_one(
            st.segmented_control,
            "Target",
            targets,
            "target",
            plan.study.targets[0],
            format_func=escape,
        )
        budgets = list(dict.fromkeys(each.budget for each in settings if each.target == target))
        budget = url_state.choose_one(
            st.segmented_control,
            "Budget",
            budgets,
            "budget",
            format_func=labels.budget_label,
        )
        criterion = url_state.choose_one(
            st.selectbox,
            "Follow",
            list(results.criteria),
            "criterion",
            format_func=lambda name: results.criteria[name].label,
            width=210,
        )
    note = (
        f"{results.score.label}, best first. Grey is the range that chance gives, and a filled dot "
        "is beyond it. Coloured bars are 95% intervals. ▲ marks the ceiling that seed noise sets. "
        "Click a dot to follow its criterion."
    )
    for count, (figure, table) in enumerate(ranking_charts(results, target, budget, criterion)):
        chart(figure, table, f"rankings-{count}", "" if count else note, _select_tile)
    columns = {
        f"{each.model}/{each.preprocessing}": each
        for each in settings
        if (each.target, each.budget) == (target, budget)
    }
    first = next(iter(columns))
    return View(criterion, columns[(url_state.read("column", columns, [first]) or [first])[0]])


def leaderboard(results: Results, view: View) -> None:
    tables, title = partial(api.results, results), f"Leaderboard: {results.score.label}"
    judging.leaderboard(tables, Names.of(results), view.criterion, title, "criterion")


def every_setting(results: Results, view: View) -> None:
    st.header("Every criterion in every setting")
    table, judged = api.results(results, "criteria"), api.results(results, "verdicts")
    names = Names.of(results)
    figure = matrix_figure(table, judged, names, (view.criterion, view.setting))
    note = (
        f"Each tile is a {names.symbol}: purple works, brown is backwards. Bold or dotted tiles "
        "are beyond chance. Click a tile to see its subsets below."
    )
    verdicts = table.criterion.map(judged.set_index("criterion").verdict)
    chart(figure, table.assign(verdict=verdicts), "matrix", note, _select_tile)


def behind_one_tile(results: Results, view: View) -> None:
    criterion, setting = results.criteria[view.criterion], view.setting
    names = Names.of(results)
    st.subheader(escape(f"{criterion.label}: {names.setting(setting)}"), anchor="subsets")
    found = (
        api.results(results.only([setting]), "criteria").set_index("criterion").loc[criterion.name]
    )
    scatter, aside = st.columns([3, 2], gap="large")
    with aside:
        estimate = f"{names.symbol} = {estimate_in_words(found.rho, found.low, found.high)}"
        rest = filter(None, [test_in_words(found), refit_in_words(found)])
        st.markdown(f"**{estimate}.** " + escape(f"{'. '.join(rest)}. {found.cause}"))
        explain(criterion, results)
    if not found.n:
        return
    is_each = results.score.combine == "each"
    results = results.asking("mean") if is_each else results
    table = api.each_subset(results, setting, criterion.name)
    first = table.index[table.cost == table.cost.min()].tolist()
    position = (url_state.read("subset", table.index.tolist(), first) or first)[0]
    with scatter:
        figure = cost_figure(table, criterion.label, Names.of(results), setting.model, position)
        note = "One dot a subset. A good criterion's dots fall from left to right. Click one."
        note += " Costs and scores are means over families." if is_each else ""
        chart(
            figure,
            names.attached_to(table),
            "subsets",
            note,
            lambda key: url_state.write(subset=key),
        )
    with aside, st.container(border=True):
        title = "Selected" if position not in first else "Its first pick"
        if len(first) > 1 and not is_each:
            mean = labels.number(found.percentile, 0)
            st.markdown(f"**{len(first)} subsets tie for first.** Their mean percentile is {mean}.")
            title = title.replace("Its first pick", "One of them")
        _show_subset(results, setting, table.loc[position], title)


def explain(criterion: Criterion, results: Results) -> None:
    pool = results.plan.labelled.pool
    pilot = np.bincount(pool.family_index[pool.pilot_rows]).max()
    st.markdown(escape(f"{criterion.summary} {SEES[criterion.sees].format(pilot=pilot)}"))
    if criterion.formula:
        st.markdown(
            rf"$\small {criterion.formula}$",
            help="S is the subset, s a training row or family, and f an unseen one.",
        )
    if criterion.citation:
        st.caption(criterion.citation)


def _show_subset(results: Results, setting: Setting, row: Any, title: str) -> None:
    study = results.plan.study
    st.markdown(
        f"**{title}: {escape(labels.subset_label(row.families, results.plan.family_label))}**  \n"
        f"{results.score.label} "
        f"{labels.rounded(row.score)}, percentile {labels.number(row.percentile, 0)} "
        f"among {labels.among(len(results.fits[setting]), setting.budget, results)}"
    )
    show_families(results.plan.labelled.pool, row.families, 64)
    query = {
        "dataset": study.dataset,
        "study": url_state.texts("study") or views.ALL,
        "families": row.families,
        "target": setting.target,
        "models": list(dict.fromkeys(each.model for each in results.settings)),
        "preprocessing": setting.preprocessing,
        "score": results.score.name,
        "test_families": list(study.test_families),
        "back": "subsets",
    }
    st.page_link(
        "pages/pick.py", label="Open in Pick", icon=":material/arrow_forward:", query_params=query
    )


def _select_tile(key: Any) -> None:
    criterion, target, model, preprocessing, budget = key
    column = f"{model}/{preprocessing}"
    url_state.write(criterion=[criterion], target=[target], budget=[budget], column=[column])
