"""Error against the budget, for whole families and for an even spread of as many labels."""

from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.analysis.advice.comparison import barred_families, record
from metaxfam_core.analysis.advice.question import Question
from metaxfam_core.analysis.advice.search import cheapest
from metaxfam_core.analysis.fit_table import errors
from metaxfam_core.analysis.results import Results
from metaxfam_core.study.keys import Fit
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.subsets import Subset, first_subsets

SAMPLE = 12
_BUDGETS = (1, 2, 4, 8)
# The spread is also tried with less than one family's labels.
_FRACTIONS = (1 / 8, 1 / 4, 1 / 2)
_FEWEST_LABELS = 8

# Each fit of the curve, with its budget and its part: spread, sample, recommended or known.
Points = list[tuple[float, str, Rows]]


def _budgets(question: Question) -> list[int]:
    largest = min(question.plan.scope.usual_budget(_BUDGETS[-1]), len(question.allowed))
    least = max(1, len(question.required))
    return sorted({max(min(budget, largest), least) for budget in _BUDGETS})


def recommended_subsets(question: Question) -> list[Subset]:
    """The criterion's first choice at each budget."""
    return [cheapest(question, budget)[0][0] for budget in _budgets(question)]


def curve_table(results: Results, setting: Setting, points: Points) -> pd.DataFrame:
    """A row for each line and budget, from the fits that are stored so far.

    `choice` is best, recommended, typical (the sample's median) or spread. `among` counts subsets.
    Families differ in how hard they are, so the spread is scored on the same ones as its rival:
    the best subset at the budget nearest the setting's, which `attrs["budget"]` gives.
    """
    plan, series = results.plan, results.fits[setting].series
    column = results.score.kind.error.column

    def scored(spread: bool, outside: Subset = ()) -> list[dict[str, Any]]:
        return [
            {"budget": budget, "part": part, "pick": rows.families} | found
            for budget, part, rows in points
            if rows.spread == spread
            and (found := record(results, Fit(series, rows), rows.families or outside))
        ]

    whole = scored(False)
    rival = min(
        whole, key=lambda r: (abs(r["budget"] - setting.budget), r["budget"], r[column]), default={}
    )
    fitted = pd.DataFrame(
        whole + scored(True, rival.get("pick", ())),
        columns=["budget", "part", "pick", "labels", column, "baseline"],
    )
    records = []
    for budget, rows in fitted.sort_values(column, kind="stable").groupby("budget"):
        groups = {
            "best": rows[rows.part != "spread"].drop_duplicates("pick"),
            "recommended": rows[rows.part == "recommended"],
            "typical": rows[rows.part == "sample"],
            "spread": rows[rows.part == "spread"],
        }
        for choice, group in groups.items():
            if len(group):
                row = group.iloc[len(group) // 2 if choice == "typical" else 0]
                names = plan.family_names(row.pick)
                values = row.labels, row[column], row.baseline
                records.append((choice, series.model, budget, *values, names, len(group)))
    columns = ["choice", "model", "budget", "labels", column, "baseline", "families", "among"]
    table = pd.DataFrame(records, columns=columns)
    table.attrs["budget"] = rival.get("budget")
    return table


def curve_points(
    results: Results, setting: Setting, question: Question, recommended: list[Subset]
) -> Points:
    """A random sample of each budget's subsets, with the best of those that studies have fitted."""
    plan, allowed, required = question.plan, question.allowed, question.required
    studied = results.at(setting._replace(budget=budget) for budget in _budgets(question))
    size = np.isin(plan.labelled.pool.family_index, allowed).sum() / len(allowed)
    barred, points = barred_families(plan, question.excluded), Points()
    known = {each.budget: fits for each, fits in studied.fits.items()}
    for budget in (*_FRACTIONS, *known):
        labels = round(budget * size)
        picks = [("recommended", each) for each in recommended if len(each) == budget]
        if isinstance(budget, int):
            drawn = first_subsets(tuple(question.free), budget - len(required), SAMPLE)
            picks += [("sample", tuple(sorted(required + each))) for each in drawn]
            order = np.argsort(errors(known[budget], question.score), kind="stable")
            ranked = known[budget].subsets[order]
            holds_required = np.isin(ranked, required).sum(axis=1) == len(required)
            usable = ranked[np.isin(ranked, allowed).all(axis=1) & holds_required]
            picks += [("known", tuple(each)) for each in usable[:1].tolist()]
        if picks or labels >= _FEWEST_LABELS:
            points.append((budget, "spread", Rows((), labels, barred, spread=True)))
        points += [(budget, part, Rows(each, labels, barred)) for part, each in picks]
    return points
