"""A report's paragraph on what was run."""

from collections import defaultdict
from typing import Any

from metaxfam_core.analysis.results import Results
from metaxfam_core.figures import labels
from metaxfam_core.figures.answers import (
    has_intervals,
    idle_models,
    is_relabelled,
    nothing_learned,
    scope,
)
from metaxfam_core.figures.labels import Names, joined


def methods(results: Results) -> str:
    plan, pool = results.plan, results.plan.labelled.pool
    models = dict.fromkeys(each.model for each in results.fits)
    described = (
        f"{plan.models[m].label} ({plan.models[m].summary.removesuffix('.')})" for m in models
    )
    seeds = sorted({str(fits.series.seed) for fits in results.fits.values()})
    tested = plan.family_names(plan.scope.test_families)
    treatment = {True: " without its duplicates", "control": " cut to its size without duplicates"}
    pilot = max(map(len, pool.split_pilot(pool.pilot_rows)))
    tests = []
    if has_intervals(results):
        tests.append(
            "The 95% intervals come from a jackknife over families (Fisher's z, Student's t)."
        )
    if is_relabelled(results):
        tests.append(
            "Where at least half of the subsets were fitted, p is the share of relabellings of the "
            "families in a criterion's costs that give as high a Spearman's ρ."
        )
    tests += ["Comparisons are paired by family, and adjusted by Holm's method."] if tests else []
    floor = nothing_learned(results) or " ".join(idle_models(results))
    return " ".join(
        [
            f"We used {plan.study.dataset}{treatment.get(plan.study.deduplicate, '')}: "
            f"{len(plan.scope.families)} families, from a pool of {len(pool.family_index):,} rows.",
            f"We trained {'; '.join(_trained(results))}. Subsets were drawn in one seeded order "
            "for all models, and scored on "
            + (f"the test families {joined(tested)}." if tested else "each of the other families."),
            f"The models were {joined(described)}, with seed {joined(seeds)}.",
            floor or "Every model class beat the constant guess from its own training rows.",
            f"The score was {results.score.name}. {results.score.summary}",
            f"We compared {len(results.criteria)} criteria, which saw the inputs and at most "
            f"{pilot} pilot labels a family. Pilot rows were never scored.",
            f"A criterion's quality is {Names.of(results).method.label} between its cost "
            "and the error over subsets, averaged over the settings that a test covers.",
            *tests,
            scope(results),
        ]
    )


def _trained(results: Results) -> list[str]:
    """A phrase for each full grid among the settings, so that none names a fit that was not run."""
    names = Names.of(results)
    grids = [
        (
            (s.target,),
            (labels.preprocessing_label(s.preprocessing),),
            (names.model(s.model),),
            (f"{len(fits):,} subsets of {s.budget}",),
        )
        for s, fits in results.fits.items()
    ]
    merged: list[tuple[tuple[str, ...], ...]] = list(grids)
    for at in range(4):
        groups: dict[Any, tuple[str, ...]] = defaultdict(tuple)
        for grid in merged:
            groups[grid[:at], grid[at + 1 :]] += grid[at]
        merged = [(*before, own, *after) for (before, after), own in groups.items()]
    return [
        f"{joined(models)} on {joined(subsets)} families, for {joined(targets)}, "
        f"with {joined(inputs)}"
        for targets, inputs, models, subsets in merged
    ]
