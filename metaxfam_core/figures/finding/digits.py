"""The step that asks the same questions of another field: classifying shifted digits."""

import pandas as pd

from metaxfam_core.analysis.rankings import criteria_table
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.verdicts import verdicts_table
from metaxfam_core.datasets.digits import CREDIT
from metaxfam_core.figures.finding.parts import Step, Story, spread, view_of
from metaxfam_core.figures.labels import Names, number, term
from metaxfam_core.figures.matrix import spread_figure


def beyond_metamaterials(story: Story) -> Step:
    worst = story["shifted-digits-pairs"]
    each, names = worst.asking("each"), Names.of(worst)
    changes = {results: _changing(results) for results in (each, worst)}
    leader = _verdicts(each).criterion.iloc[0]
    text = (
        f"Now classify handwritten digits, in {len(worst.plan.scope.families)} families that are "
        f"turned, moved, blurred and so on. For any one unseen family, MMD's {term('ρ')} runs "
        f"{_over_models(each)}. {_tally(each)} For the worst family's balanced accuracy, it runs "
        f"{_over_models(worst)}. {_tally(worst)} For any one family, the strongest is "
        f"<b>{names.criteria[leader]}</b>, at {spread(_rows(each, leader).rho)}."
    )
    if changes[each]:
        finding = "the model matters too"
    elif changes[worst]:
        finding = "the model matters for the worst family"
    else:
        finding = "no criterion clearly changes with the model"
    shown = worst if changes[worst] and not changes[each] else each
    table = criteria_table(shown)
    return Step(
        "digits",
        f"On images of digits, {finding}",
        text,
        spread_figure(table, verdicts_table(shown), names),
        table,
        view_of(shown, shown.settings, criterion="mmd"),
        note=f"{shown.score.label}, over all {table.n.max()} pairs. One dot a model. {CREDIT}",
    )


def _verdicts(results: Results) -> pd.DataFrame:
    table = verdicts_table(results)
    return table[[results.criteria[name].group != "control" for name in table.criterion]]


def _changing(results: Results) -> int:
    return sum("model" in factors for factors in _verdicts(results).changes_with)


def _rows(results: Results, criterion: str) -> pd.DataFrame:
    table = criteria_table(results)
    return table[table.criterion == criterion].sort_values("rho")


def _over_models(results: Results) -> str:
    ends = _rows(results, "mmd").iloc[[0, -1]].itertuples()
    low, high = (f"<b>{number(row.rho)}</b> ({Names.of(results).model(row.model)})" for row in ends)
    return f"from {low} to {high}"


def _tally(results: Results) -> str:
    verdicts = _verdicts(results).verdict
    holding, changing = int((verdicts == "holds").sum()), _changing(results)
    return (
        f"Of {len(verdicts)} criteria, {holding or 'none'} hold{'s' * (holding < 2)}, and "
        f"{changing or 'none'} clearly change{'s' * (changing < 2)} with the model."
    )
