"""Tables with a record for each subset: its score, and its costs."""

import numpy as np
import pandas as pd

from metaxfam_core.analysis.fit_table import error_table, errors
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics.ranks import percentiles
from metaxfam_core.analysis.statistics.tables import combined
from metaxfam_core.criteria.rehearsal import REHEARSAL
from metaxfam_core.criteria.uploaded import for_model
from metaxfam_core.study.setting import Setting

_OPTIONAL = ("model", "preprocessing")


def scores_table(results: Results) -> pd.DataFrame:
    """Every subset's score, for each setting and seed."""
    records = [
        (*setting, fits.series.seed, results.plan.family_names(subset), score)
        for setting, first in results.fits.items()
        for fits in (first, *results.repeats[setting])
        for subset, score in zip(
            fits.subsets.tolist(), results.score.value(errors(fits, results.score)), strict=True
        )
    ]
    table = pd.DataFrame(records, columns=[*Setting._fields, "seed", "families", "score"])
    return table.assign(score_name=results.score.name)


def subsets_table(results: Results, setting: Setting, criterion: str = "") -> pd.DataFrame:
    """One setting's subsets by their place in the order: score, percentile, a criterion's cost."""
    fits, score = results.fits[setting], results.score
    table = pd.DataFrame(index=fits.positions)
    table["families"] = [results.plan.family_names(subset) for subset in fits.subsets.tolist()]
    table["score"] = score.value(errors(fits, score))
    table["percentile"] = percentiles(errors(fits, score))
    if criterion:
        costs = results.costs(criterion, setting).values[fits.positions]
        table["cost"] = combined(costs, fits.counted(score), score.combine)
    return table


def costs_table(results: Results) -> pd.DataFrame:
    """The costs that are ranked, for the fitted subsets of each target and budget.

    `each_family` adds the column `unseen`. Costs that differ by model add `model`, and a
    rehearsal's also add `preprocessing`.
    """
    names, frames = np.array(results.plan.labelled.families, object), []
    longest_first = sorted(results.fits, key=lambda each: -len(results.fits[each]))
    for name, criterion in results.criteria.items():
        is_rehearsal, done = name == REHEARSAL.name, set()
        by_model = (
            is_rehearsal or len({for_model(criterion, s.model).key for s in results.fits}) > 1
        )
        for setting in longest_first:
            fits = results.fits[setting]
            model = setting.model if by_model else ""
            row = (
                setting.target,
                setting.budget,
                model,
                setting.preprocessing if is_rehearsal else "",
            )
            if row in done:
                continue
            done.add(row)
            costs = error_table(fits, results.score).to_rank(results.costs(name, setting)).T
            subset, family = np.nonzero(~np.isnan(costs))
            members = pd.Series(map(results.plan.family_names, fits.subsets.tolist()), dtype=object)
            columns = dict(zip(("target", "budget", *_OPTIONAL), row, strict=True))
            columns |= {"criterion": name, "families": members.to_numpy()[subset]}
            columns |= {"unseen": names[family]} if results.score.combine == "each" else {}
            frames.append(pd.DataFrame(columns | {"cost": costs[subset, family].astype(float)}))
    table = pd.concat(frames, ignore_index=True)
    return table.drop(columns=[name for name in _OPTIONAL if (table[name] == "").all()])
