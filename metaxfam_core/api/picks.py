"""How a hand-picked subset does, alone and beside the other ways to spend its labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from metaxfam_core.analysis.advice import curve
from metaxfam_core.analysis.advice.comparison import alternatives, comparison_table
from metaxfam_core.analysis.advice.question import Aim, question_on
from metaxfam_core.analysis.cost_table import cost_table
from metaxfam_core.analysis.picks import UnseenErrors, real_scores, standing
from metaxfam_core.analysis.results import Results, Source, read_results
from metaxfam_core.analysis.scores import R2
from metaxfam_core.api import studies
from metaxfam_core.api.background import started
from metaxfam_core.api.progress import Missing, missing_fits
from metaxfam_core.criteria.costs import CriterionError
from metaxfam_core.criteria.rehearsal import REHEARSAL
from metaxfam_core.errors import UserError
from metaxfam_core.execution.background import Job
from metaxfam_core.study.keys import Fit
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.spec import Study, as_names
from metaxfam_core.study.subsets import Subset


def compare(
    dataset: str,
    target: str,
    families: Sequence[str],
    models: Sequence[str] = (),
    test_families: Sequence[str] = (),
    exclude: Sequence[str] = (),
    preprocessing: str = "raw",
    plugins: Sequence[str] = (),
) -> pd.DataFrame:
    """Train on the pick, the pick and the pilot, the pilot, and as many labels spread evenly.

    All four are scored on the same rows of the unseen families, which none of them trained on.
    """
    study = Study(
        dataset,
        (target,),
        as_names(models),
        (preprocessing,),
        budgets=(1,),
        test_families=as_names(test_families),
        plugins=as_names(plugins),
    )
    plan = studies.plan(study)
    pick, excluded = (plan.family_indices(as_names(each)) for each in (families, exclude))
    ways = alternatives(plan, pick, excluded)
    if not 1 <= len(pick) <= plan.scope.largest_budget:
        raise UserError(
            f"Pick 1 to {plan.scope.largest_budget} families, not {len(pick)}, so that a labelled "
            "one is left to score. For the error to expect after training on them all, use "
            "`metaxfam forecast`."
        )
    for name in plan.study.models:
        plan.models[name].check_trainable()
    # The pick's ordinary fit comes too, so that `recommend` and Pick can rank it.
    results, rows = read_results(plan, Source.STUDY), [Rows(pick), *ways.values()]
    studies.fit_now(plan, missing_fits(plan, {fits.series: rows for fits in results.fits.values()}))
    table, _ = comparison(results, pick, excluded)
    if table.empty:
        raise UserError("No row is left that none of the four trained on. Pick fewer families.")
    guessing = plan.labelled.pool.kind_of(target).error.guessing
    table.attrs["notes"] = [f"baseline is the error of {guessing}, on the same rows."]
    return table


def comparison(results: Results, pick: Subset, excluded: Subset) -> tuple[pd.DataFrame, Missing]:
    """The table of `compare` for each setting, as far as its fits are stored."""
    ways = alternatives(results.plan, pick, excluded)
    wanted = {fits.series: list(ways.values()) for fits in results.fits.values()}
    missing = missing_fits(results.plan, wanted)
    return comparison_table(results, wanted, ways), missing


def scores(results: Results, pick: Subset) -> tuple[pd.DataFrame, Missing]:
    """For each setting that has fitted the pick: its error, score and percentile, by model."""
    every = [Fit(fits.series, Rows(pick)) for fits in results.fits.values()]
    wanted = {f.series: [f.rows] for f in every if not isinstance(results.stored(f), np.ndarray)}
    # With its predictions, so that looking at those needs no second fit.
    missing, records = missing_fits(results.plan, wanted, predictions=True), []
    for setting, fits in results.fits.items():
        if unseen := UnseenErrors.of(results, Fit(fits.series, Rows(pick)), pick):
            found = real_scores(results, setting, [pick])[pick]
            records.append((setting.model, unseen.overall, unseen.overall_baseline, *found))
    table = pd.DataFrame(records, columns=["model", "error", "baseline", "score", "percentile"])
    return table.set_index("model"), missing


def family_errors(results: Results, pick: Subset) -> pd.DataFrame:
    """A record for each fitted model and unseen family. It *fails* where the guess does better."""
    names, records = results.plan.labelled.families, []
    for setting, fits in results.fits.items():
        fit = Fit(fits.series, Rows(pick))
        if unseen := UnseenErrors.of(results, fit, pick):
            r2 = np.full(len(names), np.nan)
            if results.score.kind == R2.kind:
                r2 = 1 - R2.family_errors(np.asarray(results.stored(fit)), fits.labels)
            records += [
                (setting.model, names[family], *own, r2[family])
                for family, *own in zip(
                    unseen.families, unseen.rows, unseen.errors, unseen.baselines, strict=True
                )
            ]
    columns = ["model", "family", "rows", "error", "baseline", "r2"]
    table = pd.DataFrame(records, columns=columns)
    return table.assign(fails=table.error > table.baseline)


def opinions(results: Results, target: str, subset: Subset) -> pd.DataFrame:
    """Each criterion's cost for the subset, and its percentile among the same subsets as the real
    scores: the fitted ones, or those that the study plans if they are more.
    """
    plan, score, budget, records = results.plan, results.score, len(subset), []
    count = max([plan.draws(budget), *(each.draws for each in results.fits.values())])
    drawn, pool = plan.scope.subsets(budget, count), plan.labelled.pool.aimed_at(target)
    among = np.array(list(drawn.values()), int).reshape(-1, budget)
    aim = Aim(plan, target, score)
    for name, criterion in results.criteria.items():
        if name == REHEARSAL.name:
            continue  # It has a cost for each model.
        try:
            cost = aim.costs(criterion, [subset])[0]
        except CriterionError:
            continue  # The results' notes name it.
        table = cost_table(criterion, pool, plan.scope.families, budget, count, score)
        others = aim.combine(table.values[list(drawn)], among)
        records.append((name, cost, standing(cost, subset, others, among), len(among)))
    return pd.DataFrame(records, columns=["criterion", "cost", "percentile", "among"])


def predictions(results: Results, pick: Subset) -> tuple[dict[str, pd.DataFrame], Missing]:
    """For each model, the true and predicted labels of the picked and the scored families."""
    wanted = {fits.series: [Rows(pick)] for fits in results.fits.values()}
    missing, tables = missing_fits(results.plan, wanted, predictions=True), {}
    for setting, fits in results.fits.items():
        found = results.stored(Fit(fits.series, Rows(pick)), predictions=True)
        if isinstance(found, np.ndarray):
            tables[setting.model] = _predictions(results, setting, pick, found)
    return tables, missing


def curve_search(results: Results, target: str, required: Subset, excluded: Subset) -> Job:
    """The recommended subset at each budget of the curve, which is slow to find."""
    return started(curve.recommended_subsets, question_on(results, target, required, excluded))


def budget_curve(
    results: Results,
    setting: Setting,
    required: Subset,
    excluded: Subset,
    recommended: list[Subset],
) -> tuple[pd.DataFrame, Missing]:
    """Error against the budget, as far as its fits are stored."""
    question = question_on(results, setting.target, required, excluded)
    points = curve.curve_points(results, setting, question, recommended)
    rows = list(dict.fromkeys(each for *_, each in points))
    missing = missing_fits(results.plan, {results.fits[setting].series: rows})
    return curve.curve_table(results, setting, points), missing


def _predictions(
    results: Results, setting: Setting, subset: Subset, predictions: np.ndarray
) -> pd.DataFrame:
    labelled, scope = results.plan.labelled, results.plan.scope
    pool, rows = labelled.pool, labelled.scored_rows
    rows = rows[np.isin(pool.family_index[rows], [*scope.scored, *subset])]
    true, predicted = labelled.labels[setting.target][rows], predictions[pool.input_index[rows]]
    kind = pool.kind_of(setting.target)
    return pd.DataFrame(
        {
            "model": setting.model,
            "family": np.array(pool.families, object)[pool.family_index[rows]],
            "trained_on": np.isin(pool.family_index[rows], subset),
            "true": kind.readable(true),
            "predicted": kind.readable(predicted),
        }
    )
