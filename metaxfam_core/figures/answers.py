"""The results in sentences, for the Criteria page, the report and the commands' notes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from metaxfam_core.analysis.families import decider
from metaxfam_core.analysis.floor import floor_table
from metaxfam_core.analysis.rankings import correlations, criteria_table
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics.relabelling import FEWEST_FAMILIES
from metaxfam_core.analysis.statistics.rule import NOTHING_LEARNED
from metaxfam_core.analysis.statistics.verdicts import by_verdict
from metaxfam_core.analysis.verdicts import MOST_COPIES, copied_share, verdicts_table
from metaxfam_core.figures import labels
from metaxfam_core.figures.labels import Names, joined, number, span

_MOST_NAMED = 4
_STRONG = 0.5
# The tables that say something of criteria.
_JUDGING = ("criteria", "verdicts", "overall", "comparisons", "effects", "differences")


def both_questions(results: Results) -> dict[str, Results]:
    """The same fits, asked about any one family and about these families together."""
    whole = results.asking("worst") if results.score.combine == "each" else results
    is_worst = whole.score.combine == "worst"
    title = "The worst of these families" if is_worst else "These families together"
    return {"Any one family": results.asking("each"), title: whole}


def has_intervals(results: Results) -> bool:
    return any(not each.cause for each in correlations(results.rankable).values())


def is_relabelled(results: Results) -> bool:
    return any(len(each.relabelled) for each in correlations(results.rankable).values())


def scope(results: Results) -> str:
    """What the intervals and tests speak for."""
    if nothing_learned(results):
        return ""
    if not has_intervals(results) and is_relabelled(results):
        return (
            "There are too few families for intervals, so verdicts speak for these ones only, and "
            "only a strong criterion can beat chance. Pooling further datasets gives more power."
        )
    if not has_intervals(results):
        return (
            f"No test could be made, so no criterion has a verdict. It takes {FEWEST_FAMILIES} or "
            "more families, half of their subsets, and three subsets for a family to rank."
        )
    if results.score.combine == "each" and not results.plan.scope.test_families:
        return "Intervals drop a family from training and scoring, so they speak for new families."
    return "Intervals drop training families only, so they take the scored families as given."


def nothing_learned(results: Results) -> str:
    """Empty unless every model is below the floor."""
    floor = floor_table(results)
    if floor.empty or floor.learned.any():
        return ""
    best = floor.loc[floor.ratio.idxmin()]
    return (
        "Nothing learned: no model clearly beats a constant guess on the unseen families. The best "
        f"typical loss is {number(best.ratio)} times the constant's, and under "
        f"{number(best.needed)} is needed. Such scores are no evidence for any criterion."
    )


def remarks(readings: Mapping[str, Results], table: str, frame: pd.DataFrame) -> dict[str, Any]:
    """A table's `notes`. The first `leading` of them belong above it."""
    leading, notes, names = [], [], Names.of(*readings.values())
    for name, found in readings.items():
        about = f"{name}: " if len(readings) > 1 else ""
        if table in _JUDGING and (idle := nothing_learned(found)):
            leading.append(about + idle)
        elif table in _JUDGING:
            notes += [about + each for each in idle_models(found)]
    if len(readings) == 1 and table in ("criteria", "verdicts"):
        notes += found.inapplicable
        notes += [scope(found), *_doubts(found)] if table == "verdicts" and not leading else []
    if len({each.score.name for each in readings.values()}) > 1:
        used = "; ".join(f"{name}, {each.score.name}" for name, each in readings.items())
        notes.append(f"Scores: {used}.")
    elif table in _JUDGING:
        notes.append(f"The score is {found.score.name} ({found.score.label}).")
    notes += dataset_effect(frame, names.criteria) if table == "overall" else []
    notes += naming(names) if table in _JUDGING else []
    return {"notes": leading + notes, "leading": len(leading)}


def naming(names: Names) -> list[str]:
    if names.symbol == "ρ":
        return []
    return [f"The fields named rho hold {names.method.label}. Relabelling tests Spearman's ρ."]


def dataset_effect(overall: pd.DataFrame, criteria: Mapping[str, str]) -> list[str]:
    if overall.datasets.max() < 2:
        return []
    moved = overall.criterion[["dataset" in each for each in overall.changes_with]]
    if moved.empty:
        return ["No criterion is shown to change with the dataset."]
    return [f"The dataset changes the answer for {joined(criteria.get(c, c) for c in moved)}."]


def standing(comparisons: pd.DataFrame, names: Names, escape: Callable[[str], str]) -> str:
    """Of one criterion against each of the others, in Markdown."""
    if comparisons.empty:
        return "There is no other criterion to compare it with."
    parts = []
    for outcome, verb in (("beats", "beats"), ("ties", "ties with"), ("loses", "loses to")):
        others = comparisons.b[comparisons.outcome == outcome].map(names.criteria)
        parts += [f"**{verb}** {escape(joined(others))}"] if len(others) else []
    own = escape(names.criteria[comparisons.a.iloc[0]])
    untested = comparisons.b[comparisons.outcome == "untested"].map(names.criteria)
    if len(untested) == len(comparisons):
        return f"{own} cannot be tested against the others here."
    rest = f" It cannot be tested against {escape(joined(untested))}." if len(untested) else ""
    return f"{own} {'. It '.join(parts)}.{rest}"


def answer(results: Results) -> list[tuple[str, str]]:
    """A verdict, and a sentence on the criteria that have it. All are plain text."""
    if nothing_learned(results):
        return [(NOTHING_LEARNED, "No model beats a constant guess, so no criterion is judged.")]
    lines = {"holds": "None.", "depends": "None is shown to depend on the model or the setting."}
    for verdict, rows in by_verdict(verdicts_table(results)).items():
        names = [results.criteria[name].label for name in rows.criterion]
        if verdict == "holds":
            names = [f"{name} ({number(rho)})" for name, rho in zip(names, rows.rho, strict=True)]
        if verdict == "depends":
            names = [
                f"{n} (on the {joined(f)})" for n, f in zip(names, rows.changes_with, strict=True)
            ]
        strength = _strength(results, rows) if verdict == "holds" else ""
        lines[verdict] = f"{_some(names)}. {strength}".strip()
    return list(lines.items())


def by_model(results: Results, criterion: str) -> str:
    """What one criterion's signal is worth, with its mean ρ under each model."""
    table = criteria_table(results)
    rhos = table[table.criterion == criterion].groupby("model").rho.mean().dropna()
    rhos = rhos.sort_values(ascending=False)
    if nothing_learned(results) or len(rhos) < 2:
        return ""
    names, judged = Names.of(results), verdicts_table(results).set_index("criterion").loc[criterion]
    label, strength = names.criteria[criterion], "strong" if judged.rho >= _STRONG else "weak"
    if "model" in judged.changes_with:
        reading = f"{label}'s best figure belongs to one model"
    elif judged.verdict == "holds":
        reading = f"{label} carries a {strength} signal under more than one model"
    else:
        reading = f"{label}, by model"
    return f"{reading}: {', '.join(f'{names.model(m)} {number(rho)}' for m, rho in rhos.items())}."


def cautions(results: Results) -> list[str]:
    """What the verdicts rest on, where that is little."""
    return [] if nothing_learned(results) else [*idle_models(results), *_doubts(results)]


def idle_models(results: Results) -> list[str]:
    floor, names = floor_table(results), Names.of(results)
    return [
        f"{names.model(model)} does not beat a constant guess on {joined(rows.target.unique())}, "
        "so it gives no evidence there."
        for model, rows in floor[~floor.learned].groupby("model", sort=False)
    ]


def _doubts(results: Results) -> list[str]:
    notes, found = [], decider(results)
    if found:
        name = results.plan.family_label(found.family)
        notes.append(f"One family, {name}, does worst in {found.share:.0%} of a target's fits.")
        if found.is_narrow:
            notes.append("Its target barely varies, so any error gives it a very low R².")
    if (copies := copied_share(results)) > MOST_COPIES:
        ranked = (results.criteria[name] for name in verdicts_table(results).criterion)
        if best := next((each for each in ranked if each.sees == "pilot"), None):
            notes.append(
                f"{copies:.0%} of the scored rows are copies of pilot rows, so no criterion that "
                f"sees the pilot, such as {best.label}, can hold here."
            )
    return notes


def settings_in_words(results: Results) -> str:
    targets, models, inputs, budgets = (
        dict.fromkeys(each) for each in zip(*results.fits, strict=True)
    )
    names = labels.Names.of(results)
    parts = map(names.model, models), map(labels.preprocessing_label, inputs), targets
    return " · ".join(", ".join(each) for each in (*parts, map(labels.budget_label, budgets)))


def _strength(results: Results, rows: pd.DataFrame) -> str:
    if rows.beats_control.isna().all():
        return ""
    ahead = rows.criterion[rows.beats_control.fillna(False)]
    names = [results.criteria[name].label for name in ahead]
    control = results.criteria[rows.control.iloc[0]].label.removesuffix(" (control)")
    who = f"{'Only ' * (len(names) < len(rows))}{joined(names)}" if names else "None"
    return f"{who} clearly beat{'s' * (len(names) < 2)} the best control, {control}."


def _some(names: Iterable[str]) -> str:
    first = list(names)
    more = len(first) - _MOST_NAMED + 1
    return joined([*first[: _MOST_NAMED - 1], f"{more} more"] if more > 1 else first)


def estimate_in_words(rho: float, low: float, high: float) -> str:
    return number(rho) if pd.isna(low) else f"{number(rho)} ({span(low, high)})"


def refit_in_words(row: Any) -> str:
    """Of a record of the criteria table. Empty where no second seed has been run."""
    refit = getattr(row, "refit", None)
    return (
        ""
        if refit is None or pd.isna(refit)
        else f"A refit with every label reaches {number(refit)}"
    )


def test_in_words(row: Any) -> str:
    """Of a record with `p` and the range of chance."""
    if pd.isna(row.p):
        return "No test"
    return f"p = {labels.p_value(row.p)}; chance gives {span(row.chance_low, row.chance_high)}"
