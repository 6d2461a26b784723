"""The results in sentences, for the Criteria page, the report and the commands' notes."""

from collections.abc import Iterable

import pandas as pd

from metaxfam_core.analysis.families import decider
from metaxfam_core.analysis.rankings import correlations
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.scores import SCORES
from metaxfam_core.analysis.statistics.jackknife import FEWEST_FAMILIES
from metaxfam_core.analysis.statistics.verdicts import by_verdict
from metaxfam_core.analysis.verdicts import MOST_COPIES, copied_share, verdicts_table
from metaxfam_core.figures import labels
from metaxfam_core.figures.labels import joined, number, span

CORRELATION_LABELS = {
    "spearman": "Spearman's ρ",
    "kendall": "Kendall's τ",
    "weighted_kendall": "weighted Kendall's τ",
}
_MOST_NAMED = 4


def both_questions(results: Results) -> dict[str, Results]:
    """The same fits, asked about any one family and about these families together."""
    whole = SCORES["worst_r2"] if results.score.combine == "each" else results.score
    title = "The worst of these families" if whole.combine == "worst" else "These families together"
    return {"Any one family": results.under(SCORES["each_family"]), title: results.under(whole)}


def has_intervals(results: Results) -> bool:
    return any(not each.cause for each in correlations(results.rankable).values())


def scope(results: Results) -> str:
    """What the intervals speak for."""
    if not has_intervals(results):
        return (
            "No interval or test could be computed, so no criterion has a verdict. They take "
            f"{FEWEST_FAMILIES} or more families, and a budget that leaves out two or more."
        )
    if results.score.combine == "each" and not results.plan.scope.test_families:
        return "Intervals drop a family from training and scoring, so they speak for new families."
    return "Intervals drop training families only, so they take the scored families as given."


def answer(results: Results) -> list[tuple[str, str]]:
    """A verdict, and a sentence on the criteria that have it. All are plain text."""
    lines = {"holds": "None.", "depends": "None is shown to depend on the model or the setting."}
    for verdict, rows in by_verdict(verdicts_table(results)).items():
        names = [results.criteria[name].label for name in rows.criterion]
        if verdict == "holds":
            names = [f"{name} ({number(rho)})" for name, rho in zip(names, rows.rho, strict=True)]
        if verdict == "depends":
            names = [
                f"{n} (on the {joined(f)})" for n, f in zip(names, rows.changes_with, strict=True)
            ]
        lines[verdict] = (
            f"{_some(names)}. {_strength(results, rows) * (verdict == 'holds')}".strip()
        )
    return list(lines.items())


def cautions(results: Results) -> list[str]:
    """What the verdicts rest on, where that is little."""
    notes, found = [], decider(results)
    if found:
        name = results.plan.family_label(found.family)
        notes.append(f"One family, {name}, sets {found.share:.0%} of a target's scores.")
        notes += [
            "Its target barely varies, so any error gives it a very low R²."
        ] * found.is_narrow
    if (copies := copied_share(results)) > MOST_COPIES:
        notes.append(
            f"{copies:.0%} of the scored rows are copies of pilot rows, so no criterion that sees "
            "the pilot can hold here."
        )
    return notes


def settings_in_words(results: Results) -> str:
    targets, models, inputs, budgets = (
        dict.fromkeys(each) for each in zip(*results.fits, strict=True)
    )
    names = labels.Names.of(results)
    parts = map(names.model, models), map(labels.preprocessing_label, inputs), targets
    return " · ".join(", ".join(each) for each in (*parts, map(labels.budget_label, budgets)))


def methods(results: Results) -> str:
    """A paragraph for a paper, stating what was run."""
    plan, pool = results.plan, results.plan.labelled.pool
    targets, models, inputs, budgets = (
        list(dict.fromkeys(e)) for e in zip(*results.fits, strict=True)
    )
    sizes = {k: sorted({len(f) for s, f in results.fits.items() if s.budget == k}) for k in budgets}
    drawn = [
        f"{' to '.join(map(str, dict.fromkeys((n[0], n[-1]))))} subsets of {k}"
        for k, n in sizes.items()
    ]
    described = (
        f"{plan.models[m].label} ({plan.models[m].summary.removesuffix('.')})" for m in models
    )
    seeds = sorted({str(fits.series.seed) for fits in results.fits.values()})
    tested = plan.family_names(plan.scope.test_families)
    treatment = {True: " without its duplicates", "control": " cut to its size without duplicates"}
    pilot = max(map(len, pool.split_pilot(pool.pilot_rows)))
    intervals = [
        "The 95% intervals come from a jackknife over families (Fisher's z, Student's t).",
        scope(results),
        "Comparisons are paired by family, and adjusted by Holm's method.",
    ]
    return " ".join(
        [
            f"We used {plan.study.dataset}{treatment.get(plan.study.deduplicate, '')}: "
            f"{len(plan.scope.families)} families, from a pool of {len(pool.family_index):,} rows.",
            f"For each target ({joined(targets)}), we trained on {joined(drawn)} families, "
            "drawn in one seeded order for all models, and scored on "
            + (f"the test families {joined(tested)}." if tested else "each of the other families."),
            f"The models were {joined(described)}, on "
            f"{joined(map(labels.preprocessing_label, inputs))}, with seed {joined(seeds)}.",
            f"The score was {results.score.name}. {results.score.summary}",
            f"We compared {len(results.criteria)} criteria, which saw the inputs and at most "
            f"{pilot} pilot labels a family. Pilot rows were never scored.",
            f"A criterion's quality is {CORRELATION_LABELS[results.correlation]} between its cost "
            f"and the error over subsets, averaged over the {len(results.fits)} settings.",
            *(intervals if has_intervals(results) else [scope(results)]),
        ]
    )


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
    return f"{number(rho)} ({span(low, high)})"
