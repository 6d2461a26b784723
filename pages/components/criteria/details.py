"""The Criteria page's closer looks. Only the one that is open is computed."""

import html
from dataclasses import replace
from functools import partial

import streamlit as st

from metaxfam_core.analysis.results import Results
from metaxfam_core.api import results as api
from metaxfam_core.api import views
from metaxfam_core.datasets.library import dataset_names
from metaxfam_core.figures import answers, labels
from metaxfam_core.figures.agreement import agreement_figure, factors_figure, families_figure
from metaxfam_core.figures.labels import Names
from metaxfam_core.figures.leaderboard import each_family_figure
from metaxfam_core.figures.matrix import spread_figure
from pages.components.criteria.sections import View, explain
from pages.components.shared import judging, url_state
from pages.components.shared.charts import chart, downloads
from pages.components.shared.text import escape, html_table, term

_DOWNLOADS = {
    "comparisons": "Criterion against criterion",
    "differences": "Setting against setting",
    "scores": "Every score",
    "costs": "Every cost",
}
_GROUPS = {
    "published": "The published study's nine",
    "added": "Added here",
    "control": "Controls, which a useful criterion must beat",
    "own": "Yours",
}


def reasons(results: Results, _view: View) -> None:
    table = api.results(results, "verdicts")
    summaries = {name: each.summary for name, each in results.criteria.items()}
    judging.reasons(table, Names.of(results), summaries)
    with st.container(horizontal=True, horizontal_alignment="right"):
        downloads(lambda: table, "verdicts", "Verdicts")
        for name, label in _DOWNLOADS.items():
            downloads(partial(api.results, results, name), f"table-{name}", label)


def transfer(results: Results, view: View) -> None:
    followed = {view.criterion: results.criteria[view.criterion]}
    table = api.results(replace(results.only([view.setting]), criteria=followed), "transfer")
    names = Names.of(results)
    st.markdown(
        escape(f"{names.setting(view.setting)}. Click a tile above to see another setting.")
    )
    if len(table):
        judging.transfer_matrix(table, names, view.criterion, results.score.higher_is_better)


def floor(results: Results, _view: View) -> None:
    table, names = api.results(results, "floor"), Names.of(results)
    st.markdown(
        "Each fit is set beside the constant guess from its own training rows. A model gives "
        "evidence on a target only if its typical loss is clearly lower in some setting."
    )
    rows = [
        (
            html.escape(names.setting(row)),
            f"{labels.number(100 * row.beats_constant, 0)}%",
            *map(labels.number, (row.ratio, row.needed)),
            "yes" if row.learned else "<b>no</b>",
        )
        for row in table.itertuples()
    ]
    heads = "Cases that beat the constant", "Typical loss, as a share of the constant's", "Needed"
    html_table(["Setting", *heads, "Model has learned"], rows)
    downloads(lambda: table, "floor")


def each_family(results: Results, view: View) -> None:
    table, names = api.results(results, "each_family"), Names.of(results)
    own = table[table.criterion == view.criterion]
    st.markdown(
        escape(
            f"How well {names.criteria[view.criterion]} ranks the subsets for each unseen family."
        )
    )
    chart(
        each_family_figure(own, names),
        table,
        "each-family",
        "One dot a setting, weakest family first.",
    )


def datasets(results: Results, _view: View) -> None:
    known = {
        key: each
        for name in dataset_names()
        for key, each in views.studies_of(name).items()
        if key != views.ALL
    }
    others = [name for name in dataset_names() if name != results.plan.study.dataset]
    chosen = url_state.choose_many(
        st.multiselect,
        "Studies to set beside this view",
        list(known),
        "across",
        [each.id for each in views.broadest_studies(others).values()],
        format_func=lambda key: known[key][0] or f"{known[key][1].dataset}, study {key[:6]}",
    )
    readings = [
        api.read(study, api.fitting_score(study, results.score.name)).correlated_by(
            results.correlation
        )
        for study in (known[key][1] for key in chosen)
    ]
    if len(readings := [results, *(each for each in readings if each.rankable.fits)]) < 2:
        st.info("Choose one or more studies that have been run.")
        return
    note = (
        "The column after it is this view, under Settings. Each other covers its whole study. A "
        "gap is a criterion that does not apply there."
    )
    each, overall = (api.results(readings, name) for name in ("verdicts", "overall"))
    judging.across(each, overall, Names.of(*readings), note)


def agreement(results: Results, view: View) -> None:
    target, budget = view.setting.target, view.setting.budget
    shown = results.only([s for s in results.settings if (s.target, s.budget) == (target, budget)])
    names, table = Names.of(results), api.results(shown, "agreement")
    st.markdown(
        "Do two settings rank the **subsets** alike? "
        + escape(f"Shown for {target} and {labels.budget_label(budget)}.")
    )
    left, right = st.columns([3, 2], gap="large")
    with left:
        if table.empty:
            st.info("Choose a second model or preprocessing to compare with.")
        else:
            chart(agreement_figure(table, names), table, "agreement")
    with right:
        rows = [
            (
                html.escape(names.column(row.model, row.preprocessing)),
                row.cause or f"{labels.number(row.seed_agreement)} over {row.n} subsets",
                labels.number(row.ceiling),
            )
            for row in api.results(shown, "ceilings").itertuples()
        ]
        html_table(["Setting", "Agreement between seeds", term("ceiling", "Ceiling")], rows)
        downloads(partial(api.results, shown, "ceilings"), "ceilings")


def factors(results: Results, _view: View) -> None:
    table = api.results(results, "factors")
    defined = table.dropna(subset="criterion_agreement")
    if len(defined):
        most = defined.iloc[0]
        st.markdown(
            f"Changing the **{most.factor}** moves the ranking of these {len(results.criteria)} "
            f"criteria most: before and after agree at {labels.number(most.criterion_agreement)}."
        )
    note = (
        "Medians over pairs of settings that differ in that factor alone. Across budgets, a subset "
        "is compared with the mean rank of the smaller subsets inside it."
    )
    chart(factors_figure(table), table, "factors", note)


def regret(results: Results, _view: View) -> None:
    st.html(
        f"If you trained on each criterion's first pick, how much {term('regret')} would you have?"
    )
    table = api.results(results, "criteria")
    figure = spread_figure(table, api.results(results, "verdicts"), Names.of(results), "regret")
    chart(figure, table, "regret", "One dot a setting, on the logarithm of the error.")


def families(results: Results, view: View) -> None:
    results = list(answers.both_questions(results).values())[-1]
    table = api.results(results, "families")
    leaders = table.head(2 if len(table) > 4 and table.decides.iloc[1] > 0 else 1)
    named = escape(" or ".join(map(results.plan.family_label, leaders.family)))
    share = labels.number(100 * leaders.decides.sum(), 0)
    st.markdown(f"The largest error is on **{named}** in {share}% of these fits.")
    chart(
        families_figure(table, results.plan.family_label),
        table,
        "families",
        "Over all chosen settings. 50 is average worth.",
    )
    followed = results.criteria[view.criterion].label
    fragile, names = api.results(results, "fragility"), Names.of(results)
    st.markdown(escape(f"How much {followed} rests on one family, under {results.score.label}:"))
    rows = [
        (
            *map(html.escape, (names.setting(row), names.family(row.family))),
            f"{labels.number(100 * row.decides, 0)}%",
            *map(labels.number, (row.rho, row.rho_without)),
        )
        for row in fragile[fragile.criterion == view.criterion].itertuples()
    ]
    html_table(["Setting", "Deciding family", "Scores it sets", names.symbol, "Without it"], rows)
    downloads(lambda: fragile, "fragility")


def definitions(results: Results, _view: View) -> None:
    st.markdown(
        "Each criterion is a cost, and lower is better. Where it gives one for each unseen family, "
        "the subset takes the largest, or the mean under an averaging score."
    )
    for group, heading in _GROUPS.items():
        if members := [each for each in results.criteria.values() if each.group == group]:
            st.subheader(heading)
            grid = st.grid(2, min_column_width=420, border=True)
            for criterion in members:
                with grid.cell():
                    st.markdown(f"**{escape(criterion.label)}**")
                    explain(criterion, results)
    if results.inapplicable:
        st.subheader("Not applicable here")
        st.markdown("\n".join(f"- {escape(each)}" for each in results.inapplicable))
